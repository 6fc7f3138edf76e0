"""The t-product algebra of real (n1, n2, n3) tensors.

A tensor acts as its block-circulant matrix, which an FFT along the last axis makes block diagonal.
Slices k and n3 - k of that FFT are conjugates, so only the first half is ever computed.
"""

from typing import Any, TypeAlias

import numpy as np
from array_api_compat import array_namespace, device

from subspan.errors import InputError

Tensor: TypeAlias = Any
"""A floating-point array of any library that follows the array API, such as NumPy or torch."""


def fourier_slices(tensor: Tensor, norm: str = "backward") -> Tensor:
    """The (n3 // 2 + 1, n1, n2) distinct frontal slices after an FFT along the last axis."""
    xp = array_namespace(tensor)
    if tensor.ndim != 3:
        raise InputError(f"Expected a tensor with three axes, not one of shape {tuple(tensor.shape)}.")
    return xp.fft.rfft(xp.permute_dims(tensor, (2, 0, 1)), axis=0, norm=norm)


def from_fourier_slices(slices: Tensor, depth: int, norm: str = "backward") -> Tensor:
    """The real (n1, n2, depth) tensor that has these `fourier_slices`."""
    xp = array_namespace(slices)
    return xp.permute_dims(xp.fft.irfft(slices, n=depth, axis=0, norm=norm), (1, 2, 0))


def t_product(left: Tensor, right: Tensor) -> Tensor:
    """fold(bcirc(left) unfold(right)), of shape (n1, n4, n3), for shapes (n1, n2, n3) and (n2, n4, n3)."""
    if left.shape[1:] != right.shape[::2]:
        raise InputError(
            "A t-product needs shapes (n1, n2, n3) and (n2, n4, n3), "
            f"not {tuple(left.shape)} and {tuple(right.shape)}."
        )
    return from_fourier_slices(fourier_slices(left) @ fourier_slices(right), left.shape[2])


def t_transpose(tensor: Tensor) -> Tensor:
    """Each frontal slice transposed, and all but the first in reverse order."""
    xp = array_namespace(tensor)
    return xp.roll(xp.flip(xp.permute_dims(tensor, (1, 0, 2)), axis=2), 1, axis=2)


def t_identity(size: int, depth: int) -> Tensor:
    """The NumPy (size, size, depth) tensor whose first frontal slice is the identity, and the rest zero."""
    return np.eye(size)[:, :, None] * (np.arange(depth) == 0)


def t_svd(tensor: Tensor, full_matrices: bool = True) -> tuple[Tensor, Tensor, Tensor]:
    """Factor a tensor as U * S * V', with U and V orthogonal and each frontal slice of S diagonal.

    Parameters
    ----------
    tensor : array of shape (n1, n2, n3)
    full_matrices : bool
        If false, U and V keep only their first min(n1, n2) lateral slices.

    Returns
    -------
    U, S, V : arrays of shapes (n1, n1, n3), (n1, n2, n3) and (n2, n2, n3)
    """
    xp = array_namespace(tensor)
    slices, depth = fourier_slices(tensor), tensor.shape[2]
    left, values, right = xp.linalg.svd(slices, full_matrices=full_matrices)
    # A slice that is its own conjugate needs real factors, which a complex SVD does not promise.
    for k in (0,) if depth % 2 else (0, depth // 2):
        left[k], values[k], right[k] = xp.linalg.svd(xp.real(slices[k]), full_matrices=full_matrices)
    middle = xp.zeros((len(slices), left.shape[2], right.shape[1]), dtype=slices.dtype, device=device(slices))
    for i in range(values.shape[1]):
        middle[:, i, i] = values[:, i]
    return (
        from_fourier_slices(left, depth),
        from_fourier_slices(middle, depth),
        from_fourier_slices(xp.conj(right).mT, depth),
    )


def _singular_values(tensor: Tensor) -> Tensor:
    """Those of all n3 Fourier slices, which together are those of the block-circulant matrix."""
    xp = array_namespace(tensor)
    half = xp.linalg.svdvals(fourier_slices(tensor))
    return xp.concat([half, xp.flip(half[1 : (tensor.shape[2] + 1) // 2], axis=0)])


def multi_rank(tensor: Tensor, tolerance: float | None = None) -> Tensor:
    """The (n3,) ranks of the Fourier slices; singular values up to `tolerance` count as zero.

    The default tolerance is the one that `numpy.linalg.matrix_rank` takes for the block-circulant matrix.
    """
    xp = array_namespace(tensor)
    values = _singular_values(tensor)
    if tolerance is None:
        tolerance = xp.max(values) * max(tensor.shape[:2]) * tensor.shape[2] * xp.finfo(values.dtype).eps
    return xp.count_nonzero(values > tolerance, axis=1)


def tensor_nuclear_norm(tensor: Tensor) -> float:
    """The sum of the slices' nuclear norms after a unitary FFT, which is ||bcirc(tensor)||_* / sqrt(n3)."""
    return float(array_namespace(tensor).sum(_singular_values(tensor))) / tensor.shape[2] ** 0.5
