import numpy as np
import pytest
import torch

from benchmarks import jssc_plain
from subspan.jssc.autoencoder import joint_terms, renamed_like
from subspan.jssc.network import PRESETS, decode, encode, initial_layers, preset_for


@pytest.mark.parametrize("preset", ["coil20", "coil100", "mnist", "cifar10", "yaleb"])
def test_losses_and_gradients_match_the_plain_network(preset):
    generator = torch.Generator().manual_seed(0)
    images, labels = torch.randn(12, 32, 16, 3, generator=generator), torch.arange(12) % 3
    encoder, decoder = initial_layers(PRESETS[preset], 3, generator)
    for _, bias in (*encoder, *decoder):
        bias.normal_(0, 0.1, generator=generator)
    plain = jssc_plain.Autoencoder(encoder, decoder)
    bases = 0.1 * torch.randn(*encode(encoder, images)[-1].shape[1:], 3, 2, generator=generator)
    first, last = encoder[0][0].requires_grad_(), decoder[-1][0].requires_grad_()

    ours = list(
        joint_terms(encoder, decoder, bases.flatten(0, 2).permute(1, 2, 0), images, labels, 0.1).values()
    )
    theirs = jssc_plain.joint_terms(
        plain, bases.permute(3, 4, 2, 0, 1).flatten(2), images.movedim(3, 1), labels, 0.1
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-3)
    expected = torch.autograd.grad(sum(theirs), (plain.down[0].weight, plain.up[-1].weight))
    torch.testing.assert_close(torch.autograd.grad(sum(ours), (first, last)), expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("preset", ["coil100", "mnist", "cifar10"])
@pytest.mark.parametrize("size", [(1, 2), (7, 10), (21, 13)])
def test_odd_sides_are_halved_upwards_and_come_back(preset, size):
    generator = torch.Generator().manual_seed(0)
    encoder, decoder = initial_layers(PRESETS[preset], 3, generator)
    maps = encode(encoder, images := torch.randn(2, *size, 3, generator=generator))
    weight, kernel = encoder[0][0], PRESETS[preset].kernels[0]
    padded = torch.nn.functional.pad(images.movedim(3, 1), ((kernel - 1) // 2, kernel // 2) * 2)
    torch.testing.assert_close(maps[1].movedim(3, 1), torch.conv2d(padded, weight, stride=2).relu())
    assert decode(decoder, maps[-1].flatten(1), maps).shape == images.shape


def test_the_default_architecture_follows_the_shape():
    shapes = [(384,), (8, 8, 1), (28, 28, 1), (32, 32, 3)]
    assert [preset_for(shape) for shape in shapes] == ["mlp", "coil20", "mnist", "cifar10"]


def test_refreshed_labels_keep_their_names():
    renamed = renamed_like(np.array([2, 2, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 1, 2, 2]))
    assert renamed.tolist() == [0, 0, 1, 1, 2, 2, 2]
