"""The autoencoder: its architectures, its first weights, and its two halves as functions of the weights."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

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
    """The inputs and each layer's output: (n, d) rows, or (n, height, width, channels) maps."""
    maps = [inputs]
    for weight, bias in encoder:
        maps.append((F.linear if weight.ndim == 2 else _convolve)(maps[-1], weight, bias).relu())
    return maps


def decode(decoder: Layers, codes: Tensor, like: Sequence[Tensor]) -> Tensor:
    """Inputs rebuilt from (n, t) codes, through maps shaped `like` those that `encode` gave."""
    maps = codes.reshape(-1, *like[-1].shape[1:])
    for depth, (weight, bias) in reversed(list(enumerate(decoder))):
        if weight.ndim == 2:
            maps = F.linear(maps, weight.T, bias)
        else:
            height, width = like[depth].shape[1:3]
            maps = _convolve_transposed(maps, weight, bias)[:, :height, :width]
        maps = maps.relu() if depth else maps
    return maps


def _convolve(maps: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Halves the sides, rounding up. Channels stay last in memory, where torch's kernels are fastest."""
    kernel = weight.shape[2]
    if kernel % 2 == 0:
        maps = F.pad(maps, (0, 0, 0, maps.shape[2] % 2, 0, maps.shape[1] % 2))
    return F.conv2d(maps.movedim(3, 1), weight, bias, 2, (kernel - 1) // 2).movedim(1, 3)


def _convolve_transposed(maps: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Doubles the sides."""
    kernel = weight.shape[2]
    return F.conv_transpose2d(maps.movedim(3, 1), weight, bias, 2, (kernel - 1) // 2, kernel % 2).movedim(
        1, 3
    )
