"""The autoencoder: its architectures, its first weights, and its two halves as functions of the weights."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from subspan.jssc.convolution import convolve, convolve_transposed

Layers = Sequence[tuple[Tensor, Tensor]]
"""A weight and a bias per layer, from the outermost layer to the one beside the code."""


class Architecture(NamedTuple):
    kernels: tuple[int, ...]
    """Empty for an MLP."""
    channels: tuple[int, ...]
    epochs: int


PRESETS = {
    "coil20": Architecture((3,), (15,), 25),
    "coil100": Architecture((5,), (50,), 130),
    "mnist": Architecture((5, 3, 3), (10, 20, 30), 128),
    "cifar10": Architecture((8, 5, 5, 3), (20, 30, 40, 50), 128),
    "yaleb": Architecture((5, 3, 3), (10, 20, 30), 175),
    "mlp": Architecture((), (512, 512), 25),
}


def preset_for(shape: tuple[int, ...]) -> str:
    """The preset for rows of shape (d,) or (height, width, channels). Deep ones would crush tiny images."""
    if len(shape) == 1:
        return "mlp"
    if min(shape[:2]) <= 16:
        return "coil20"
    return "cifar10" if shape[2] > 1 else "mnist"


def initial_layers(
    architecture: Architecture, width: int, generator: torch.Generator
) -> tuple[Layers, Layers]:
    """An encoder and a decoder for inputs of `width` channels or columns.

    Filters are orthogonal and come in pairs of opposite sign, so a ReLU loses nothing at the start, and
    the decoder starts as the encoder's transpose. Training then has little to undo.
    """
    encoder, decoder = [], []
    for depth, (n_in, n_out) in enumerate(pairwise((width, *architecture.channels))):
        kernel = (architecture.kernels[depth],) * 2 if architecture.kernels else ()
        weight = torch.empty(math.ceil(n_out / 2), math.ceil(n_in / 2) if depth else n_in, *kernel)
        torch.nn.init.orthogonal_(weight, generator=generator)
        if depth:
            weight = torch.cat([weight, -weight], dim=1)[:, :n_in]
        weight = torch.cat([weight, -weight])[:n_out].contiguous()
        encoder.append((weight, torch.zeros(n_out)))
        decoder.append((weight.clone(), torch.zeros(n_in)))
    return encoder, decoder


def encode(encoder: Layers, inputs: Tensor) -> list[Tensor]:
    """The inputs and each layer's output, all with the batch as their last axis."""
    maps = [inputs.flatten(1).T.contiguous().unflatten(0, inputs.shape[1:])]
    for weight, bias in encoder:
        mixed = weight @ maps[-1] if weight.ndim == 2 else convolve(maps[-1], weight)
        maps.append((mixed + bias[:, None]).relu_())
    return maps


def decode(decoder: Layers, codes: Tensor, like: Sequence[Tensor]) -> Tensor:
    """Inputs rebuilt from (t, batch) codes, through maps shaped `like` those that `encode` gave."""
    maps = codes.reshape(*like[-1].shape[:-1], -1)
    for depth, (weight, bias) in reversed(list(enumerate(decoder))):
        size = like[depth].shape[:2]
        mixed = weight.T @ maps if weight.ndim == 2 else convolve_transposed(maps, weight, size)
        maps = (mixed + bias[:, None]).relu_() if depth else mixed + bias[:, None]
    return maps
