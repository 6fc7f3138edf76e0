import numpy as np
import pytest
from scipy import sparse

from subspan import InputError
from subspan.datasets import make_counts
from subspan.prepare.recipes import choose_recipe, fit_preparation

rng = np.random.default_rng(0)
KINDS = [
    ("counts", make_counts(100)[0]),
    ("counts", rng.poisson(rng.lognormal(-5, 2.5, 5000) * rng.uniform(0.5, 2, (100, 1)))),
    ("text", (rng.random((100, 2000)) < 0.02) * rng.geometric(0.7, (100, 2000))),
    ("text", (rng.random((100, 2000)) < 0.02) * 1),
    ("none", np.eye(50)[rng.integers(50, size=100)]),
    ("magnitudes", rng.integers(256, size=(100, 64))),
    ("embedding", rng.standard_normal((100, 50))),
    ("measurements", rng.random((100, 4)) * [1, 10, 1000, 0.01]),
    ("none", np.ones((100, 3))),
]


@pytest.mark.parametrize(("recipe", "rows"), KINDS)
def test_the_kind_is_told_from_values_not_from_container_or_scale(recipe, rows):
    forms = (rows, sparse.csr_array(rows), (rows * 255).astype(np.float32), rows / 7)
    assert [choose_recipe(form) for form in forms] == [recipe] * 4


@pytest.mark.parametrize("odd", [-1, 0.37, 1e6])
@pytest.mark.parametrize(("recipe", "rows"), KINDS[:-1])
def test_one_odd_cell_does_not_change_the_recipe(recipe, rows, odd):
    rows = rows.astype(float)
    rows[3, 1] = odd
    assert choose_recipe(rows) == recipe


def test_deep_and_shallow_sequencing_of_one_sample_agree():
    counts = make_counts(50)[0]
    prepare = fit_preparation(counts, "counts", "rna").apply
    np.testing.assert_allclose(prepare(counts * 10), prepare(counts), atol=1e-5)


def test_negative_counts_are_refused():
    with pytest.raises(InputError, match="'rna' has negative values"):
        fit_preparation(-np.ones((3, 3)), "counts", "rna")
