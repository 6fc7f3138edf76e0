import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from subspan.arrays import dense
from subspan.errors import DataWarning
from subspan.features import Extractors
from subspan.prepare.matching import fit_corrections
from subspan.prepare.preprocessor import Preprocessor
from subspan.views import View, Views

WIDTH = 12
CENTRES = 10 + 3 * np.random.default_rng(0).normal(size=(7, WIDTH))
SHIFT = np.random.default_rng(1).normal(size=WIDTH)


def draw(sizes, seed=2):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    return CENTRES[classes] + np.random.default_rng(seed).normal(size=(len(classes), WIDTH))


def as_views(*tables, cohorts=None):
    views = []
    for v, table in enumerate(tables):
        observed = ~np.isnan(dense(table)).all(axis=1)
        views.append(View.from_rows(f"view{v}", table[observed], observed))
    return Views(tuple(views), np.arange(tables[0].shape[0]), cohorts=cohorts)


def correction(rows, container=np.asarray):
    reference = as_views(container(draw([80] * 4, seed=3)))
    fixes = fit_corrections(reference, as_views(container(rows)), ["embedding"], 0)
    return fixes and fixes[0]


@pytest.mark.parametrize(
    ("sizes", "gain", "shift"),
    [
        ([30] * 4, 1, 3),
        ([120, 10], 1, 3),
        ([10, 0, 10], 1.5, 5),
        ([30, 30, 30, 0, 60], 0.7, 3),
        ([100], 1, 1),
        ([100], 1000, 0),
        ([30] * 4, np.where(np.arange(WIDTH) == 2, 1000, 1), 1),
        ([30] * 4, np.exp(SHIFT), 1e9),
    ],
    ids=["all", "lopsided", "few", "one new", "one class", "its units", "a column's units", "own gains"],
)
def test_a_cohort_is_put_back_where_it_belongs(sizes, gain, shift):
    rows = draw(sizes)
    moved = rows * gain + shift * SHIFT
    assert np.sqrt(np.mean((correction(moved).apply(moved) - rows) ** 2)) < 0.7


@pytest.mark.parametrize("sizes", [[100], [12], [40, 40], [30] * 4, [40, 0, 0, 0, 40]])
def test_a_cohort_without_a_shift_is_left_exactly_as_it_is(sizes):
    assert_array_equal(correction(rows := draw(sizes)).apply(rows), rows)


@pytest.mark.parametrize("sizes", [[0] * 4 + [80], [0] * 4 + [40, 40], [0] * 4 + [30] * 3])
def test_new_classes_are_not_moved_onto_old_ones(sizes):
    fix = correction(rows := draw(sizes) + 0.2 * SHIFT)
    assert fix is None or np.array_equal(fix.apply(rows), rows)


@pytest.mark.parametrize(("width", "apart"), [(2, 3), (5, 1.5), (30, 0.4)])
def test_faint_classes_in_the_same_mix_are_corrected(width, apart):
    rng = np.random.default_rng(0)
    reference, rows = apart * rng.normal(size=(3, width))[np.arange(150) % 3] + rng.normal(
        size=(2, 150, width)
    )
    moved = rows + 4 * rng.normal(size=width)
    (fix,) = fit_corrections(as_views(reference), as_views(moved), ["embedding"], 0)
    assert np.abs(fix.apply(moved) - rows).mean() < 0.3


def test_narrow_columns_of_noise_do_not_drown_the_classes():
    reference, rows = 8 * np.eye(3, 12)[np.arange(45) % 3] + np.random.default_rng(0).random((2, 45, 12))
    moved = rows + np.linspace(0, 3, 12)
    (fix,) = fit_corrections(as_views(reference), as_views(moved), ["embedding"], 0)
    assert np.abs(fix.apply(moved) - rows).mean() < 0.15


def test_the_container_changes_nothing():
    moved = draw([30] * 4) + 3 * SHIFT
    assert_allclose(correction(moved, sparse.csr_array).offset, correction(moved).offset)


def test_counts_keep_their_zeros():
    rng = np.random.default_rng(0)
    rates, bias = np.exp(rng.normal(size=(3, 200))), np.exp(0.7 * rng.normal(size=200))
    reference, cohort = (rng.poisson(np.repeat(rates, 60, axis=0) * times) for times in (1, bias))
    (fix,) = fit_corrections(as_views(reference), as_views(sparse.csr_array(cohort)), ["counts"], 0)
    assert sparse.issparse(fix.apply(sparse.csr_array(cohort)))
    assert np.corrcoef(np.log(fix.gain), np.log(bias))[0, 1] < -0.95


def test_gaps_a_constant_view_and_an_absent_one():
    def tables(rows):
        first, second = rows[:, :6].copy(), rows[:, 6:].copy()
        first[::3], second[1::3], first[1::9, 0] = np.nan, np.nan, np.nan
        return first, second, np.ones((len(rows), 2))

    reference, rows = draw([80] * 4, seed=3), draw([40] * 4)
    cohort = as_views(*tables(rows + 3 * SHIFT), np.nan * rows)
    fixes = fit_corrections(as_views(*tables(reference), reference), cohort, ["embedding"] * 4, 0)
    assert np.abs(fixes[1].apply((rows + 3 * SHIFT)[:, 6:]) - rows[:, 6:]).mean() < 0.4
    assert fixes[3] is None


def test_cohorts_link_through_each_other_and_an_unclear_one_is_named():
    parts = draw([60, 60, 60]), draw([0, 40, 40, 40, 40]), draw([0, 0, 0, 40, 40]), draw([0] * 6 + [40])
    moved = np.vstack([part + times * SHIFT for part, times in zip(parts, (0, 3, -3, 0), strict=True)])
    views = as_views(moved, cohorts=np.repeat(np.arange(4), [len(part) for part in parts]))
    with pytest.warns(DataWarning, match=r"not corrected: 'd'\."):
        learned, views = Preprocessor(Extractors(()), ("embedding",), {}).with_cohorts(views, "abcd", None, 0)
    assert list(learned.cohorts) == ["a", "b", "c"]
    assert np.abs(learned.numeric(views).views[0].rows() - np.vstack(parts)).mean() < 0.3
