"""Proximal maps: each gives the X that minimises threshold * norm(X) + ||X - input||^2 / 2."""

from array_api_compat import array_namespace, device, to_device

from subspan.linalg.tensor import Tensor, fourier_slices, from_fourier_slices


def _kept_share(sizes: Tensor, threshold: float) -> Tensor:
    """max(1 - threshold / sizes, 0), also where a size is zero."""
    xp = array_namespace(sizes)
    large = sizes > threshold
    return xp.where(large, sizes - threshold, 0.0) / xp.where(large, sizes, 1.0)


def row_lengths(matrix: Tensor) -> Tensor:
    xp = array_namespace(matrix)
    return xp.sqrt(xp.vecdot(matrix, matrix))


def shrink_rows(matrix: Tensor, threshold: float) -> Tensor:
    """The proximal map of the l2,1 norm, the sum of the rows' lengths."""
    return matrix * _kept_share(row_lengths(matrix), threshold)[:, None]


def shrink_singular_values(matrices: Tensor, threshold: float) -> Tensor:
    """The proximal map of the nuclear norm, for each real or complex matrix on the last two axes.

    It solves the eigenproblem of the shorter side's Gram matrix, which for long thin matrices is much
    faster than an SVD. The price: singular values under sqrt(eps) of the largest are not resolved.
    """
    xp = array_namespace(matrices)
    if matrices.shape[-2] > matrices.shape[-1]:
        return shrink_singular_values(matrices.mT, threshold).mT
    # With so few rows, dot products beat a batched matrix product, and need no conjugated copy.
    gram = xp.stack(
        [xp.vecdot(matrices[..., i : i + 1, :], matrices) for i in range(matrices.shape[-2])], axis=-1
    )
    # These eigenproblems are tiny, and MPS has no solver for them.
    squares, vectors = xp.linalg.eigh(to_device(gram, "cpu"))
    kept = _kept_share(xp.sqrt(xp.abs(squares)), threshold)
    return to_device((vectors * kept[..., None, :]) @ xp.conj(vectors).mT, device(matrices)) @ matrices


def shrink_tensor(tensor: Tensor, threshold: float) -> Tensor:
    """The proximal map of `tensor_nuclear_norm`, for a real (n1, n2, n3) tensor."""
    slices = shrink_singular_values(fourier_slices(tensor, "ortho"), threshold)
    return from_fourier_slices(slices, tensor.shape[2], "ortho")
