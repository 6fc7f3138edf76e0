"""The augmented-Lagrangian solver of GM-PMVC."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import array_api_compat.numpy as numpy_api
import numpy as np
from array_api_compat import array_namespace, to_device

from subspan.arrays import Array
from subspan.devices import torch_device
from subspan.errors import require
from subspan.gmpmvc.steps import Split, complete, express, regress
from subspan.linalg.proximal import row_lengths, shrink_rows, shrink_tensor
from subspan.linalg.tensor import Tensor
from subspan.progress import track

FIRST_PENALTY, PENALTY_GROWTH, LAST_PENALTY = 0.1, 1.5, 1e10


@dataclass(frozen=True)
class Settings:
    """`n_components=0` drops the generative part, which leaves t-SVD-MSC on mean-filled views."""

    lambda1: float = 1.0
    lambda2: float = 1.0
    n_components: int = 100
    max_iter: int = 100
    tol: float = 1e-4
    dtype: str = "float32"
    device: str | None = None
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Solution:
    latent: Array
    """(n, n_components) H."""
    loadings: list[Array]
    """Per view, (n_components, d) P."""
    completed: list[Array]
    """Per view, (n, d) Xc."""
    coefficients: Array
    """(V, n, n) Z; column j of a view's matrix expresses sample j."""
    residuals: dict[str, Array]
    """Per constraint, its largest violation after each round."""
    converged: bool


def solve(rows: Sequence[Array], mask: Array, settings: Settings) -> Solution:
    """Minimise ||Z||_tnn + lambda1 ||Xc - H P||_2,1 + lambda2 ||Xc - Z' Xc||_2,1 over H, P, Z and Xc's gaps.

    Parameters
    ----------
    rows : list of arrays
        Each view's observed rows, of about unit length. The tensor norm depends on the samples' order.
    mask : array of shape (n, V)
        True where a sample has a view.
    """
    xp, device = _backend(settings.device)

    def put(array: Array) -> Tensor:
        return xp.asarray(array.astype(settings.dtype) if array.dtype.kind == "f" else array, device=device)

    n = len(mask)
    coordinates, spectra, widenings = zip(*map(_row_space, rows), strict=True)
    spans = [slice(*ends) for ends in pairwise([0, *accumulate(map(len, spectra))])]
    completed = put(
        np.hstack([_filled(c, has, c.mean(axis=0)) for c, has in zip(coordinates, mask.T, strict=True)])
    )
    gaps = [put(np.flatnonzero(~observed)) for observed in mask.T]
    seen = put(mask)
    spectra = tuple(map(put, spectra))
    latent = put(first_latent(n, settings))
    loadings = put(np.zeros((0, completed.shape[1])))
    # Z_v is [:, v, :]: the axis that the FFT reads comes first, so that each Fourier slice is contiguous.
    coefficients = xp.zeros((n, len(rows), n), dtype=completed.dtype, device=device)
    generation = Split(completed, shrink_rows, settings.lambda1)
    expression = Split(completed, shrink_rows, settings.lambda2)
    low_rank = Split(coefficients, _shrink_rotated, 1.0)
    history: list[dict[str, float]] = []
    penalty = FIRST_PENALTY
    for _ in track(range(settings.max_iter), "Solving", settings.max_iter):
        if settings.n_components:
            target = completed - generation.pull
            loadings = regress(latent, target)
            latent = regress(loadings.mT, target.mT).mT
            generated = latent @ loadings
        coefficients, unexpressed = low_rank.pull, completed - expression.pull
        for v, (span, spectrum, missing) in enumerate(zip(spans, spectra, gaps, strict=True)):
            view = completed[:, span]
            misfit = express(view, spectrum, seen[:, v], unexpressed[:, span], coefficients[:, v])
            if settings.n_components:
                wanted = generated[missing, span] + generation.pull[missing, span]
                complete(view, missing, wanted, coefficients[:, v], misfit)
            unexpressed[:, span] = misfit
        unexpressed += expression.pull
        penalties = penalty, (penalty := min(penalty * PENALTY_GROWTH, LAST_PENALTY))
        sizes = {
            "expression": float(xp.max(row_lengths(expression.step(unexpressed, *penalties)))),
            "tensor": _largest_cell(low_rank.step(coefficients, *penalties)),
        }
        if settings.n_components:
            sizes["generation"] = float(
                xp.max(row_lengths(generation.step(completed - generated, *penalties)))
            )
        history.append(sizes)
        if converged := max(sizes.values()) < settings.tol:
            break

    whole, full_loadings = [], []
    for part, has, span, missing, widened in zip(rows, mask.T, spans, gaps, widenings, strict=True):
        full_loadings.append(widened(_fetch(loadings[:, span])))
        whole.append(_filled(part.astype(settings.dtype), has, widened(_fetch(completed[missing, span]))))
    return Solution(
        _fetch(latent),
        full_loadings,
        whole,
        _fetch(coefficients).swapaxes(0, 1),
        {name: np.array([sizes[name] for sizes in history]) for name in history[0]},
        converged,
    )


def first_latent(n_samples: int, settings: Settings) -> Array:
    """A random H with columns of about unit length."""
    shape = n_samples, settings.n_components
    return np.random.default_rng(settings.seed).standard_normal(shape) / np.sqrt(n_samples)


def affinity(coefficients: Array) -> Array:
    """The (n, n) mean over the views of (|Z| + |Z|') / 2."""
    total = sum(np.abs(matrix) for matrix in coefficients)
    return np.add(total, np.transpose(total)) / (2 * len(coefficients))


def _backend(device: str | None) -> tuple[Any, Any]:
    if device is None:
        return numpy_api, "cpu"
    chosen = torch_device(device)
    return require("array_api_compat.torch", "torch"), chosen


def _fetch(tensor: Tensor) -> Array:
    return np.asarray(to_device(tensor, "cpu"))


def _row_space(rows: Array) -> tuple[Array, Array, Callable[[Array], Array]]:
    """The rows' coordinates on their principal axes, each axis's sum of squares, and the way back.

    No iterate leaves the span of a view's observed rows, so the solver never needs the full width.
    """
    rows = rows.astype(np.float64, copy=False)
    if rows.shape[1] <= len(rows):
        spectrum, axes = np.linalg.eigh(rows.T @ rows)
        return rows @ axes, np.abs(spectrum), lambda some: some @ axes.T.astype(some.dtype)
    spectrum, vectors = np.linalg.eigh(rows @ rows.T)
    kept = spectrum > spectrum[-1] * len(rows) * np.finfo(np.float64).eps
    lengths = np.sqrt(spectrum[kept])
    mixture = (vectors[:, kept] / lengths).T
    return (
        vectors[:, kept] * lengths,
        spectrum[kept],
        lambda some: (some @ mixture).astype(some.dtype) @ rows.astype(some.dtype),
    )


def _filled(rows: Array, observed: Array, others: Array) -> Array:
    filled = np.empty((len(observed), rows.shape[1]), rows.dtype)
    filled[observed], filled[~observed] = rows, others
    return filled


def _shrink_rotated(coefficients: Tensor, threshold: float) -> Tensor:
    xp = array_namespace(coefficients)
    return xp.permute_dims(shrink_tensor(xp.permute_dims(coefficients, (1, 2, 0)), threshold), (2, 0, 1))


def _largest_cell(tensor: Tensor) -> float:
    xp = array_namespace(tensor)
    return max(float(xp.max(tensor)), -float(xp.min(tensor)))
