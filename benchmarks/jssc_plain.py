"""JSSC's network and losses as a plain eager float32 loop: the yardstick for speed, and the tests' oracle."""

import math

import torch
from torch import nn
from torch.nn import functional as F

from subspan.jssc.autoencoder import GAMMA, PRETRAINING_BATCH
from subspan.jssc.subspaces import cluster_axes


class Autoencoder(nn.Module):
    """Standard layers that start from the given weights. Images are (n, channels, h, w)."""

    def __init__(self, encoder, decoder):
        super().__init__()
        self.down, self.up = nn.ModuleList(), nn.ModuleList()
        for (weight, bias), (back, back_bias) in zip(encoder, decoder, strict=True):
            n_out, n_in, kernel = weight.shape[:3]
            self.down.append(nn.Conv2d(n_in, n_out, kernel, 2, (kernel - 1) // 2))
            self.up.append(nn.ConvTranspose2d(n_out, n_in, kernel, 2, (kernel - 1) // 2))
            self.down[-1].load_state_dict({"weight": weight, "bias": bias})
            self.up[-1].load_state_dict({"weight": back, "bias": back_bias})

    def encode(self, x):
        self.shapes = []
        for layer in self.down:
            self.shapes.append(x.shape)
            x = F.relu(layer(x))
        return x

    def decode(self, x):
        for depth in reversed(range(len(self.up))):
            x = self.up[depth](x, output_size=self.shapes[depth])
            x = F.relu(x) if depth else x
        return x

    @torch.no_grad()
    def codes(self, images):
        return torch.cat([F.normalize(self.encode(part).flatten(1)) for part in images.split(360)]).numpy()


def joint_terms(network, bases, images, labels, zeta):
    """The five terms, as their formulas read."""
    maps = network.encode(images)
    lengths, codes = maps.flatten(1).norm(dim=1, keepdim=True), F.normalize(maps.flatten(1))
    identity = torch.eye(len(images))
    with torch.no_grad():
        inverse = torch.linalg.inv(codes @ codes.T + GAMMA * identity)
        layer = identity - inverse / inverse.diag()[:, None]
    expressed = layer @ codes
    rebuilt = network.decode((expressed * lengths).view_as(maps))
    vectors, block = bases.flatten(0, 1), torch.arange(len(bases)).repeat_interleave(bases.shape[1])
    projected = (codes @ vectors.T * (labels[:, None] == block)) @ vectors
    gram = vectors @ vectors.T
    return [
        F.mse_loss(rebuilt, images) / 2,
        (((codes - expressed) ** 2).sum() + GAMMA * (layer**2).sum()) / len(images),
        ((codes - projected) ** 2).sum(1).mean(),
        zeta / 2 * ((gram * (block[:, None] != block)) ** 2).sum(),
        zeta / 2 * ((gram.diag() - 1) ** 2).sum(),
    ]


def train(network, images, labels, pretrain_epochs, epochs, generator, rank=10, zeta=0.001):
    """Both stages, on fixed pseudo-labels. Returns the last epoch's loss."""

    def run(loss_of, parameters, n_epochs, size):
        optimizer = torch.optim.Adam(parameters, 0.001)
        for _ in range(n_epochs):
            values = []
            for batch in torch.randperm(len(images), generator=generator).tensor_split(
                math.ceil(len(images) / size)
            ):
                loss = loss_of(batch)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                values.append(loss.item())
        return sum(values) / len(values)

    def reconstruction(batch):
        return F.mse_loss(network.decode(network.encode(images[batch])), images[batch]) / 2

    def joint(batch):
        return sum(joint_terms(network, bases, images[batch], targets[batch], zeta))

    run(reconstruction, network.parameters(), pretrain_epochs, PRETRAINING_BATCH)
    bases = torch.tensor(cluster_axes(network.codes(images), labels, rank)[0], requires_grad=True)
    targets = torch.tensor(labels)
    return run(joint, [bases, *network.parameters()], epochs, 360)
