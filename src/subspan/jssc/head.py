"""JSSC's second module: a classifier with one output per cluster, old and new."""

import numpy as np
import torch
from torch import Tensor

from subspan.arrays import Array
from subspan.graph.neighbors import nearest
from subspan.jssc import losses
from subspan.jssc.descent import Session, to_array
from subspan.jssc.subspaces import cluster_axes
from subspan.progress import track

_SHARPNESS = 10.0
_PARTNERS = 3


def log_probabilities(head: Tensor, points: Tensor) -> Tensor:
    """log softmax(10 ||W_c f||) for a (k, r, d) head: each output is a subspace, not one direction."""
    parts = (points @ head.flatten(0, 1).T).unflatten(1, head.shape[:2])
    return (_SHARPNESS * parts.norm(dim=2)).log_softmax(1)


def probabilities(head: Array, points: Array) -> Array:
    return to_array(log_probabilities(torch.tensor(head), torch.tensor(points)).exp())


def initial_head(points: Array, labels: Array, rank: int) -> Array:
    """Each cluster's leading directions, the weak ones shrunk."""
    axes, energies = cluster_axes(points, labels, rank)
    return axes * np.sqrt(energies / (energies + 0.2 * energies[:, :1] + 1e-12))[..., None]


def train_head(
    head: Array,
    points: Array,
    known: Array,
    prior: Array,
    etas: tuple[float, float],
    epochs: int,
    session: Session,
) -> Array:
    """Minimise cross-entropy + eta1 pairwise + eta2 KL(mean P || prior).

    `known` holds the pseudo-labels of the old rows, which come first. An old row's partner is any row
    with its label, and a new row's is one of its nearest rows, drawn anew each epoch.
    """
    rng = np.random.default_rng(session.seed)
    n_new = len(points) - len(known)
    neighbors = nearest(points, _PARTNERS)[0][len(known) :] if n_new else np.empty((0, 1), int)
    weights, rows, shares = (
        session.tensor(head),
        session.tensor(points),
        session.tensor(prior.astype(np.float32)),
    )
    targets = session.tensor(np.concatenate([known, np.full(n_new, -1)])).long()
    partners = torch.empty_like(targets)
    optimizer = session.optimizer([weights])

    def objective(batch: Tensor) -> dict[str, Tensor]:
        own, theirs = log_probabilities(weights, rows[torch.cat([batch, partners[batch]])]).chunk(2)
        return {
            "cross_entropy": losses.cross_entropy(own, targets[batch]),
            "pairwise": etas[0] * losses.pairwise(own, theirs),
            "entropy": etas[1] * losses.entropy_term(own, shares),
        }

    for _ in track(range(epochs), "Training the head", epochs):
        near = neighbors[np.arange(n_new), rng.integers(neighbors.shape[1], size=n_new)]
        partners.copy_(session.tensor(np.concatenate([classmates(known, rng), near])))
        session.epoch("head", objective, optimizer, len(points))
    return to_array(weights)


def classmates(labels: Array, rng: np.random.Generator) -> Array:
    """For each row, a random row with the same label."""
    partners = np.empty(len(labels), int)
    partners[labels.argsort(kind="stable")] = np.lexsort((rng.random(len(labels)), labels))
    return partners
