"""The FFT-based algebra against its definitions by block-circulant matrices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from subspan import linalg
from subspan.errors import InputError

sizes, seeds = st.integers(1, 4), st.integers(0, 1000)
quick = settings(max_examples=8, derandomize=True, deadline=None, database=None)
depths = pytest.mark.parametrize("depth", [1, 2, 5, 6])


def bcirc(tensor):
    depth = tensor.shape[2]
    return np.block([[tensor[:, :, (i - j) % depth] for j in range(depth)] for i in range(depth)])


def draw(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


@depths
@quick
@given(sizes, sizes, sizes, seeds)
def test_product_and_transpose(depth, n1, n2, n4, seed):
    left, right = draw(seed, n1, n2, depth), draw(seed + 1, n2, n4, depth)
    assert_allclose(bcirc(linalg.t_product(left, right)), bcirc(left) @ bcirc(right), atol=1e-12)
    assert_allclose(bcirc(linalg.t_transpose(left)), bcirc(left).T)
    assert_allclose(bcirc(linalg.t_identity(n1, depth)), np.eye(n1 * depth))


@depths
@pytest.mark.parametrize("full", [True, False])
@quick
@given(sizes, sizes, seeds)
def test_svd(depth, full, n1, n2, seed):
    tensor = draw(seed, n1, n2, depth)
    left, middle, right = linalg.t_svd(tensor, full)
    assert middle.shape[:2] == ((n1, n2) if full else (min(n1, n2),) * 2)
    assert_allclose(bcirc(left) @ bcirc(middle) @ bcirc(right).T, bcirc(tensor), atol=1e-12)
    for factor in map(bcirc, (left, right)):
        assert_allclose(factor.T @ factor, np.eye(factor.shape[1]), atol=1e-12)
    assert not middle[~np.eye(*middle.shape[:2], dtype=bool)].any()


@depths
@quick
@given(sizes, sizes, seeds)
def test_nuclear_norm(depth, n1, n2, seed):
    tensor = draw(seed, n1, n2, depth)
    assert_allclose(linalg.tensor_nuclear_norm(tensor), np.linalg.norm(bcirc(tensor), "nuc") / depth**0.5)


@pytest.mark.parametrize("ranks", [[2], [0, 3], [3, 1, 2, 2, 1], [1, 0, 2, 3, 2, 0]])
def test_multi_rank(ranks):
    depth = len(ranks)
    slices = [draw(k, 5, rank) @ draw(k + 9, rank, 4) for k, rank in enumerate(ranks[: depth // 2 + 1])]
    tensor = np.fft.irfft(np.stack(slices, axis=2), depth)
    assert linalg.multi_rank(tensor).tolist() == ranks
    assert np.linalg.matrix_rank(bcirc(tensor)) == sum(ranks)
    assert not linalg.multi_rank(tensor, tolerance=1e3).any()


@depths
@quick
@given(sizes, sizes, seeds, st.sampled_from([0.0, 0.3, 1.5, 100.0]))
def test_shrinking_a_tensor_shrinks_its_block_circulant_matrix(depth, n1, n2, seed, threshold):
    tensor = draw(seed, n1, n2, depth)
    left, values, right = np.linalg.svd(bcirc(tensor), full_matrices=False)
    expected = (left * np.maximum(values - threshold * depth**0.5, 0)) @ right
    assert_allclose(bcirc(linalg.shrink_tensor(tensor, threshold)), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("shrink", "norm", "shape"),
    [
        (linalg.shrink_rows, lambda x: np.linalg.norm(x, axis=1).sum(), (9, 3)),
        (linalg.shrink_singular_values, lambda x: np.linalg.norm(x, "nuc"), (6, 4)),
        (linalg.shrink_tensor, linalg.tensor_nuclear_norm, (5, 2, 7)),
        (linalg.shrink_tensor, linalg.tensor_nuclear_norm, (2, 5, 4)),
    ],
)
def test_proximal_maps_minimise_their_objective(shrink, norm, shape):
    start = draw(0, *shape)
    best = shrink(start, 1.4)
    costs = [
        1.4 * norm(x) + np.sum((x - start) ** 2) / 2 for x in [best, *(best + 1e-4 * draw(1, 50, *shape))]
    ]
    assert np.argmin(costs) == 0
    assert not shrink(np.zeros(shape), 0.0).any()


@pytest.mark.parametrize("depth", [5, 6])
def test_torch_gives_what_numpy_gives(depth):
    torch = pytest.importorskip("torch")
    tensor = draw(0, 4, 3, depth)
    for function in (
        lambda t: linalg.t_product(t, linalg.t_transpose(t)),
        lambda t: linalg.t_svd(t)[1],
        lambda t: linalg.shrink_tensor(t, 1.0),
        lambda t: linalg.shrink_rows(t[0], 2.0),
        linalg.multi_rank,
    ):
        assert_allclose(function(torch.asarray(tensor)).numpy(), function(tensor), atol=1e-10)
    assert_allclose(linalg.tensor_nuclear_norm(torch.asarray(tensor)), linalg.tensor_nuclear_norm(tensor))


def test_wrong_shapes_are_named():
    with pytest.raises(InputError, match=r"\(2, 3, 4\) and \(3, 2, 5\)"):
        linalg.t_product(np.ones((2, 3, 4)), np.ones((3, 2, 5)))
    with pytest.raises(InputError, match="three axes"):
        linalg.t_svd(np.ones((2, 3)))
