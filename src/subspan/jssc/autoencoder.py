"""JSSC's first module: the self-expressive autoencoder and the subspace bases, trained together."""

from collections.abc import Callable, Sequence

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn import functional as F

from subspan.arrays import Array, one_hot
from subspan.jssc import losses
from subspan.jssc.descent import Session, to_array
from subspan.jssc.network import Architecture, Layers, decode, encode, initial_layers
from subspan.jssc.subspaces import cluster_axes
from subspan.progress import track

GAMMA = 0.1
PRETRAINING_BATCH = 64
_REFRESHES = 2
_DECODED_ROWS, _ENCODING_ROWS = 64, 128


@torch.no_grad()
def unit_codes(encoder: Layers, inputs: Tensor) -> Tensor:
    parts = [encode(encoder, part)[-1].flatten(1) for part in inputs.split(_ENCODING_ROWS)]
    return F.normalize(torch.cat(parts))


def pretraining_terms(encoder: Layers, decoder: Layers, inputs: Tensor) -> dict[str, Tensor]:
    maps = encode(encoder, inputs)
    rebuilt = decode(decoder, maps[-1], maps)
    return {"pretraining": losses.reconstruction(maps[0], rebuilt)}


def joint_terms(
    encoder: Layers, decoder: Layers, bases: Tensor, inputs: Tensor, labels: Tensor, zeta: float
) -> dict[str, Tensor]:
    """The loss of one batch, whose rows express each other on their way to the decoder.

    Only the first rows are decoded. Batches are shuffled, so that estimates the same loss without bias.
    """
    maps = encode(encoder, inputs)
    rows = maps[-1].flatten(1)
    lengths = ((rows * rows).sum(1, keepdim=True) + 1e-12).sqrt()
    codes = rows / lengths
    layer = losses.self_expressive_layer(codes, GAMMA)
    expressed = layer @ codes
    rebuilt = decode(decoder, expressed[:_DECODED_ROWS] * lengths[:_DECODED_ROWS], maps)
    apart, unit = losses.constraints(bases)
    return {
        "reconstruction": losses.reconstruction(inputs[:_DECODED_ROWS], rebuilt),
        "self_expression": losses.self_expression(codes, expressed, layer, GAMMA),
        "projection": losses.projection(codes, labels, bases),
        "orthogonality": zeta * apart,
        "unit_length": zeta * unit,
    }


def pretrain(
    inputs: Tensor, architecture: Architecture, epochs: int, session: Session
) -> tuple[Layers, Layers]:
    """An encoder and a decoder trained on reconstruction alone. Small batches get there in fewer epochs."""
    encoder, decoder = (
        [(weight.to(session.device), bias.to(session.device)) for weight, bias in half]
        for half in initial_layers(architecture, inputs.shape[-1], session.generator)
    )
    optimizer = session.optimizer(_parameters(encoder, decoder))

    def objective(batch: Tensor) -> dict[str, Tensor]:
        return pretraining_terms(encoder, decoder, inputs.index_select(0, batch))

    for _ in track(range(epochs), "Pretraining", epochs):
        session.epoch("pretraining", objective, optimizer, len(inputs), PRETRAINING_BATCH)
    return encoder, decoder


def train_jointly(
    inputs: Tensor,
    halves: tuple[Layers, Layers],
    relabel: Callable[[Array], Array],
    epochs: int,
    rank: int,
    zeta: float,
    session: Session,
) -> tuple[Array, Array]:
    """Train both halves in place, along with the bases. Returns the (k, r, t) bases and pseudo-labels.

    `relabel` clusters unit codes. It is called before training, in the middle of it and at its end.
    """
    encoder, decoder = halves
    codes = to_array(unit_codes(encoder, inputs))
    labels = relabel(codes)
    rank = max(1, min(rank, codes.shape[1] // (labels.max() + 1)))
    bases = session.tensor(cluster_axes(codes, labels, rank)[0])
    targets = session.tensor(labels).long()
    optimizer = session.optimizer([bases, *_parameters(encoder, decoder)])

    def objective(batch: Tensor) -> dict[str, Tensor]:
        return joint_terms(encoder, decoder, bases, inputs.index_select(0, batch), targets[batch], zeta)

    refreshes = {epochs * part // _REFRESHES for part in range(1, _REFRESHES + 1)}
    for epoch in track(range(1, epochs + 1), "Training", epochs):
        session.epoch("joint", objective, optimizer, len(inputs))
        if epoch in refreshes:
            labels = renamed_like(relabel(to_array(unit_codes(encoder, inputs))), labels)
            targets.copy_(session.tensor(labels))
    return to_array(bases), labels


def renamed_like(labels: Array, earlier: Array) -> Array:
    """The same partition, named to agree best with the earlier one, so that each basis keeps its rows."""
    overlap = (one_hot(labels).T @ one_hot(earlier)).toarray()
    return linear_sum_assignment(overlap, maximize=True)[1][labels]


def _parameters(encoder: Layers, decoder: Layers) -> Sequence[Tensor]:
    return [tensor for layer in (*encoder, *decoder) for tensor in layer]
