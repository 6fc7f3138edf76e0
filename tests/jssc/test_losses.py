"""Each loss against a case worked out by hand."""

from math import log

import pytest
import torch
from torch import tensor

from subspan.jssc import losses


def test_reconstruction():
    # Squared errors 1 + 4 and 0 + 9, over 2 n d = 8.
    assert losses.reconstruction(tensor([[1.0, 2], [0, 3]]), torch.zeros(2, 2)) == pytest.approx(14 / 8)


def test_self_expression():
    # Each unit row has only the other, at cosine 0.6: the weight is 0.6 / (1 + gamma) = 0.5.
    codes = tensor([[1.0, 0], [0.6, 0.8]])
    layer = losses.self_expressive_layer(codes, gamma=0.2)
    torch.testing.assert_close(layer, tensor([[0, 0.5], [0.5, 0]]))
    # A row's error is 1 - 2 (0.5) (0.6) + 0.25 = 0.65, and its penalty 0.2 (0.25).
    assert losses.self_expression(codes, layer @ codes, layer, 0.2) == pytest.approx(0.7)


def test_the_layer_is_each_rows_ridge_regression_on_the_others():
    codes = torch.randn(7, 4, generator=torch.Generator().manual_seed(0))
    layer = losses.self_expressive_layer(codes, 0.3)
    for row in range(7):
        rest = torch.arange(7) != row
        weights = torch.linalg.solve(
            codes[rest] @ codes[rest].T + 0.3 * torch.eye(6), codes[rest] @ codes[row]
        )
        torch.testing.assert_close(layer[row, rest], weights, atol=1e-4, rtol=0)


def test_projection():
    # (0.6, 0.8) goes to (0.6, 0) on the first basis, and to (0, 3.2) on the second, which is too long.
    codes, bases = tensor([[0.6, 0.8], [0.6, 0.8]]), tensor([[[1.0, 0]], [[0, 2]]])
    assert losses.projection(codes, tensor([0, 1]), bases) == pytest.approx((0.64 + 0.36 + 2.4**2) / 2)


def test_constraints_ignore_products_within_a_block():
    # Across blocks the products are 0, 2, 1 and 2, each twice; squared lengths are 1, 2, 1 and 4.
    apart, unit = losses.constraints(tensor([[[1.0, 0], [1, 1]], [[0, 1], [2, 0]]]))
    assert (apart, unit) == (9, 5)


def test_cross_entropy_skips_rows_without_a_label():
    logs = tensor([[0.5, 0.5], [0.75, 0.25], [0.9, 0.1]]).log()
    assert losses.cross_entropy(logs, tensor([0, 1, -1])) == pytest.approx((log(2) + log(4)) / 2)
    assert losses.cross_entropy(logs, tensor([-1, -1, -1])) == 0


def test_pairwise():
    own, partners = tensor([[0.8, 0.2], [0.5, 0.5]]), tensor([[0.9, 0.1], [0.3, 0.7]])
    assert losses.pairwise(own.log(), partners.log()) == pytest.approx(-(log(0.74) + log(0.5)) / 2)


def test_the_entropy_term_judges_the_mean_and_not_each_row():
    logs = tensor([[0.9, 0.1], [0.1, 0.9]]).log()
    assert losses.entropy_term(logs, tensor([0.5, 0.5])) == pytest.approx(0, abs=1e-6)
    assert losses.entropy_term(logs, tensor([0.8, 0.2])) == pytest.approx(log(1.25))


def test_an_output_that_no_row_of_a_batch_wants_keeps_the_entropy_term_finite():
    assert losses.entropy_term(tensor([[0.0, -500]]), tensor([0.5, 0.5])) == pytest.approx(log(2))
