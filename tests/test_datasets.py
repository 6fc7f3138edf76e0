import numpy as np
import pytest
from numpy.testing import assert_array_equal

from subspan import InputError
from subspan.datasets import make_subspaces, missing_view_plan, split_classes, stream_batches


def test_the_missing_view_protocol_step_by_step():
    rng, expected = np.random.default_rng(5), np.ones((30, 4), bool)
    order, protected = rng.permutation(30), rng.integers(4, size=30)
    cells = [(row, view) for row in range(30) for view in range(4) if view != protected[row]]
    for cell in rng.choice(len(cells), 36, replace=False):
        expected[cells[cell]] = False
    assert_array_equal(missing_view_plan(30, 4, 0.3, 5)[0], order)
    assert_array_equal(missing_view_plan(30, 4, 0.3, 5)[1], expected)


def test_a_rate_that_would_empty_a_sample_is_refused():
    with pytest.raises(InputError, match=r"from 0 to 0\.5"):
        missing_view_plan(10, 2, 0.6)


def test_the_stream_protocol():
    labels = np.repeat(np.arange(7), 60)
    batches = stream_batches(labels, 3)
    assert sorted(np.concatenate(batches)) == list(range(420))
    counts = sorted(np.array([np.bincount(labels[batch], minlength=7) for batch in batches]).T.tolist())
    assert counts == [[0, 0, 0, 0, 30, 30]] + [[0, 0, 30, 10, 10, 10]] * 2 + [[30, 6, 6, 6, 6, 6]] * 4
    old, new = split_classes(labels, 3)
    assert (len(set(labels[old])), len(set(labels[new])), len(old) + len(new)) == (4, 3, 420)


def test_classes_lie_in_subspaces_that_share_their_codes():
    views, labels = make_subspaces(200, 2, dimension=3, noise=0)
    assert np.linalg.matrix_rank(np.hstack(views)[labels == 0], tol=1e-3) == 3
