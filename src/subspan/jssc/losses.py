"""The terms of JSSC's two objectives. Each is a mean over rows, except the constraints on the bases."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def reconstruction(inputs: Tensor, rebuilt: Tensor) -> Tensor:
    """||x - x^||^2 / 2d for rows of d numbers, which puts it on the scale of the unit-length codes."""
    return F.mse_loss(rebuilt, inputs) / 2


@torch.no_grad()
def self_expressive_layer(codes: Tensor, gamma: float) -> Tensor:
    """The weights S with a zero diagonal that minimise ||H - SH||^2 + gamma ||S||^2."""
    identity = torch.eye(len(codes), device=codes.device)
    # A failure is not raised here: it comes from NaN codes, which show in the loss.
    inverse = torch.linalg.inv_ex(torch.addmm(identity, codes, codes.T, beta=gamma))[0]
    return identity - inverse / inverse.diagonal()[:, None]


def self_expression(codes: Tensor, expressed: Tensor, layer: Tensor, gamma: float) -> Tensor:
    """(||H - SH||^2 + gamma ||S||^2) / n, given SH."""
    return (F.mse_loss(expressed, codes, reduction="sum") + gamma * layer.square().sum()) / len(codes)


def projection(codes: Tensor, labels: Tensor, bases: Tensor) -> Tensor:
    """||h - B_p B_p' h||^2 for unit codes, their clusters p, and bases of shape (k, r, t).

    With c = B_p' h this is 1 - 2 c'c + c' B_p'B_p c, so no projection is ever formed.
    """
    own = (bases.flatten(0, 1) @ codes.T).unflatten(0, bases.shape[:2])[labels, :, torch.arange(len(codes))]
    through = ((bases @ bases.mT)[labels] * own[:, None]).sum(2)
    return 1 + (own * (through - 2 * own)).sum(1).mean()


def constraints(bases: Tensor) -> tuple[Tensor, Tensor]:
    """||B'B o D||^2 / 2, with D zero on the diagonal blocks, and ||diag(B'B) - 1||^2 / 2."""
    vectors = bases.flatten(0, 1)
    gram = vectors @ vectors.T
    block = torch.arange(len(vectors), device=bases.device) // bases.shape[1]
    return (gram * (block[:, None] != block)).square().sum() / 2, (gram.diagonal() - 1).square().sum() / 2


def cross_entropy(log_probabilities: Tensor, labels: Tensor) -> Tensor:
    """-log P_p over the rows that have a pseudo-label; the others have -1."""
    total = F.nll_loss(log_probabilities, labels, ignore_index=-1, reduction="sum")
    return total / (labels >= 0).sum().clamp(min=1)


def pairwise(log_probabilities: Tensor, partners: Tensor) -> Tensor:
    """-log <P_i, P_j>, given each row's log-probabilities and those of its partner."""
    return -(log_probabilities + partners).logsumexp(1).mean()


def entropy_term(log_probabilities: Tensor, prior: Tensor) -> Tensor:
    """KL(mean P || prior)."""
    log_mean = log_probabilities.logsumexp(0) - math.log(len(log_probabilities))
    return (log_mean.exp() * (log_mean - prior.log())).sum()
