from dataclasses import fields, replace

import numpy as np
import pytest
from scipy import sparse

from subspan.errors import InputError
from subspan.prepare.scale import check_scales, learn_scales
from subspan.views import View, Views

WIDTH = 30
CENTRES = 8 + 1.5 * np.random.default_rng(0).normal(size=(6, WIDTH))


def as_view(rows):
    n, names = rows.shape[0], np.array([f"c{j}" for j in range(rows.shape[1])])
    return Views((View.from_rows("lab", rows, np.ones(n, bool), names),), np.arange(n))


def draw(classes, n, seed=1):
    rng = np.random.default_rng(seed)
    return CENTRES[rng.choice(classes, n)] + rng.normal(size=(n, WIDTH))


def reads(classes, n, depth, seed=1):
    rates = np.exp(np.random.default_rng(0).normal(0, 1, (4, 300)) + np.linspace(-2, 2, 300))
    rng = np.random.default_rng(seed)
    return rng.poisson(depth * (rates / rates.sum(axis=1, keepdims=True))[rng.choice(classes, n)]) * 1.0


def in_column(factor, offset=0):
    third = np.arange(WIDTH) == 3
    return lambda rows: np.where(third, rows * factor + offset, rows)


@pytest.fixture(scope="module")
def scales():
    return learn_scales(as_view(draw([0, 1, 2, 3], 300, seed=0)), ["embedding"])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda rows: 1000 * rows, r"about (9\d\d|1,0\d0) times"),
        (lambda rows: rows / 2.54, r"about 0\.(39|4)\d* times"),
        (np.exp2, "times the size"),
        (np.log1p, "times the size"),
        (in_column(1000), "column 'c3' is typically"),
        (in_column(0.001), "column 'c3' is typically"),
        (in_column(1, 273), "column 'c3' is typically 28"),
        (lambda rows: rows * np.where(np.arange(WIDTH) < 3, 100, 1), "'c0' .* 'c1', 'c2'"),
        (lambda rows: (rows - rows.mean(axis=0)) / rows.std(axis=0), "centred"),
    ],
)
def test_another_scale_is_refused_and_named(scales, spoil, words, container):
    with pytest.raises(InputError, match=f"View 'lab' .*({words}).*check_scale=False"):
        check_scales(scales, as_view(container(spoil(draw([0, 1, 2, 3], 60)))))


@pytest.mark.parametrize("classes", [[0], [5]])
def test_one_class_with_gaps_in_other_units_is_refused(scales, classes):
    rows = 100 * draw(classes, 10)
    rows[::2, ::3] = np.nan
    with pytest.raises(InputError):
        check_scales(scales, as_view(rows))


@pytest.mark.parametrize(
    "rows",
    [
        draw([0, 1, 2, 3], 500),
        draw([4, 5], 50),
        draw([4], 50) + 100,
        draw([0], 50) - CENTRES[0],
        in_column(1, 50)(draw([0], 50)),
        draw([0], 1) + 1e-3 * draw([0], 40),
        1000 * draw([0, 1], 9),
        np.vstack([draw([0, 1], 50), 1000 * draw([0, 1], 30)]),
        np.zeros((20, WIDTH)),
        draw([0, 1, 2, 3], 100) + 8 * np.random.default_rng(0).normal(size=WIDTH),
    ],
    ids=["known", "new", "far", "origin", "one column", "copies", "few", "minority", "zeros", "cohort"],
)
def test_new_classes_and_odd_rows_pass(scales, rows):
    check_scales(scales, as_view(rows))


def test_junk_passes_but_known_rows_of_its_size_do_not():
    scales = learn_scales(as_view(draw([0, 1, 2, 3], 300) - 8), ["embedding"])
    check_scales(scales, as_view(np.random.default_rng(0).uniform(-10, 10, (40, WIDTH))))
    with pytest.raises(InputError):
        check_scales(scales, as_view(4 * (draw([0], 40) - 8)))


def test_a_named_cohort_passes(scales):
    check_scales(scales, replace(as_view(1000 * draw([0, 1], 20)), cohorts=np.zeros(20, int)))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_counts_may_have_any_depth_but_no_logarithm(container):
    scales = learn_scales(as_view(container(reads([0, 1, 2], 200, 5000, seed=0))), ["counts"])
    rows, shallow = reads([0, 1, 2], 40, 5000), reads([0, 1, 2], 40, 50)
    per_million = 1e6 * shallow / shallow.sum(axis=1, keepdims=True)
    for sound in (rows, shallow, per_million, reads([3], 40, 1e6)):
        check_scales(scales, as_view(container(sound)))
    for spoiled, words in ((np.log1p(rows), "had been taken"), (rows - rows.mean(axis=0), "negative")):
        with pytest.raises(InputError, match=words):
            check_scales(scales, as_view(container(spoiled)))
    with pytest.raises(InputError, match="had not been taken"):
        check_scales(learn_scales(as_view(np.log1p(rows)), ["counts"]), as_view(container(rows)))


def test_the_summary_is_small(scales):
    assert sum(np.size(getattr(scales["lab"], field.name)) for field in fields(scales["lab"])) < 15 * WIDTH
