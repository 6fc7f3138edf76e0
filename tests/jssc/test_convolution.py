import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional as F

from subspan.jssc.convolution import convolve, convolve_transposed


def library(maps, weight):
    kernel = weight.shape[-1]
    padded = F.pad(maps.permute(3, 2, 0, 1), ((kernel - 1) // 2, kernel // 2) * 2)
    return F.conv2d(padded, weight, stride=2).permute(2, 3, 1, 0)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.sampled_from([3, 5, 8]), st.integers(1, 11), st.integers(1, 11), st.integers(1, 3), st.integers(1, 3)
)
def test_both_directions_and_their_gradients_match_the_librarys(kernel, height, width, channels, n):
    generator = torch.Generator().manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, generator=generator, dtype=torch.float64, requires_grad=True)

    fine, weight = draw(height, width, channels, n), draw(2, channels, kernel, kernel)
    expected = library(fine, weight)
    coarse = draw(*expected.shape)
    for_fine, for_weight = torch.autograd.grad(expected, (fine, weight), coarse)

    down, up = convolve(fine, weight), convolve_transposed(coarse, weight, (height, width))
    torch.testing.assert_close((down, up), (expected, for_fine))
    torch.testing.assert_close(torch.autograd.grad(down, (fine, weight), coarse), (for_fine, for_weight))
    torch.testing.assert_close(torch.autograd.grad(up, (coarse, weight), fine), (expected, for_weight))
