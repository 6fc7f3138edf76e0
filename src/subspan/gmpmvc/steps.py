"""The sub-problems of one GM-PMVC round. Each returns its exact minimiser, on NumPy or on torch."""

from collections.abc import Callable

from array_api_compat import array_namespace, device, to_device

from subspan.linalg.tensor import Tensor

RIDGE = 1e-3
"""Keeps the latent and its loadings defined when the data has fewer directions than the latent."""


def _inverse(gram: Tensor, ridge: Tensor | float = 1.0) -> Tensor:
    """(gram + diag(ridge))^-1. Multiplying by it is several times faster than solving for many columns."""
    xp = array_namespace(gram)
    return xp.linalg.inv(gram + ridge * xp.eye(len(gram), dtype=gram.dtype, device=device(gram)))


def regress(inputs: Tensor, target: Tensor) -> Tensor:
    """The B that minimises ||inputs B - target||^2 + RIDGE ||B||^2: the P step, and transposed the H step."""
    xp = array_namespace(inputs)
    # So small a ridge would drown in the rounding errors of a float32 Gram matrix, and MPS has no float64.
    precise = xp.astype(to_device(inputs, "cpu"), xp.float64, copy=False)
    projector = _inverse(precise.mT @ precise, RIDGE) @ precise.mT
    return to_device(xp.astype(projector, inputs.dtype, copy=False), device(inputs)) @ target


def express(view: Tensor, spectrum: Tensor, seen: Tensor, target: Tensor, coefficients: Tensor) -> Tensor:
    """The Z step: overwrite `coefficients`, Q, with the minimiser of ||Z' view - target||^2 + ||Z - Q||^2.

    The Gram matrix of the view's `seen` rows must be diag(`spectrum`). Woodbury's identity, used once or
    twice, then leaves one system with as many unknowns as there are columns or missing rows.

    Returns
    -------
    misfit : array shaped like `view`
        target - Z' view, which that identity gives for free.
    """
    misfit = target - coefficients.mT @ view
    filled = view[~seen]
    if filled.shape[1] <= len(filled):
        misfit = misfit @ _inverse(filled.mT @ filled, 1 + spectrum)
        coefficients += view @ misfit.mT
        return misfit
    root = (1 + spectrum) ** -0.5
    filled *= root
    gram = filled @ filled.mT
    filled *= root
    on_filled = (_inverse(gram) @ filled) @ misfit.mT
    misfit *= root**2
    misfit -= on_filled.mT @ filled
    coefficients[~seen] += on_filled
    coefficients[seen] += view[seen] @ misfit.mT
    return misfit


def complete(view: Tensor, missing: Tensor, generated: Tensor, coefficients: Tensor, misfit: Tensor) -> None:
    """The Xc step: move the view's `missing` rows to minimise ||view - generated||^2 + ||misfit||^2.

    `generated` has those rows only. `misfit` is view - Z' view plus a constant; it moves along, in place.
    """
    xp = array_namespace(view)
    effect = -coefficients[missing]
    effect[xp.arange(len(missing), device=device(view)), missing] += 1
    move = _inverse(effect @ effect.mT) @ (generated - view[missing] - effect @ misfit)
    view[missing] += move
    misfit += effect.mT @ move


class Split:
    """A constraint `gap = value` with a norm on the value: the step for E1, E2 or G, and its multiplier.

    Attributes
    ----------
    multiplier : array
        The Lagrange multiplier divided by the penalty.
    pull : array
        value - multiplier, where the next round's other steps should bring the gap.
    """

    def __init__(self, like: Tensor, shrink: Callable[[Tensor, float], Tensor], weight: float) -> None:
        xp = array_namespace(like)
        self.shrink, self.weight = shrink, weight
        self.multiplier, self.pull = xp.zeros_like(like), xp.zeros_like(like)

    def step(self, gap: Tensor, penalty: float, next_penalty: float) -> Tensor:
        """Minimise over the value, step the multiplier, and return the residual gap - value."""
        self.multiplier += gap
        self.pull = value = self.shrink(self.multiplier, self.weight / penalty)
        residual = gap - value
        self.multiplier -= value
        self.multiplier *= penalty / next_penalty
        self.pull -= self.multiplier
        return residual
