from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from subspan.arrays import unit_rows
from subspan.datasets import make_subspaces
from subspan.graph.cut import cost_for, cut
from subspan.graph.neighbors import by_rank, largest, nearest, neighbor_graph
from subspan.graph.spectral import eigenvectors
from subspan.metrics import accuracy

seeds = st.integers(0, 10_000)


def random_graph(seed, n, count=4):
    points = unit_rows(np.random.default_rng(seed).standard_normal((n, 4), np.float32))
    return neighbor_graph(nearest(points, count)[0], by_rank(count))


def cliques(*sizes):
    return sparse.block_diag([1 - np.eye(size) for size in sizes], format="csr")


def literal_cost(graph, labels, cost):
    weights, leak, entropy = graph.toarray(), 0, 0
    for label in set(labels):
        inside, volume = (
            weights[np.ix_(labels == label, labels == label)].sum(),
            weights[labels == label].sum(),
        )
        leak += 1 - inside / (volume + cost.doubt) + 1e-3
        entropy -= volume / weights.sum() * np.log(volume / weights.sum())
    return np.log(leak) - cost.balance * entropy


@given(seeds, st.integers(1, 700), st.integers(1, 12))
def test_largest_is_a_sort(seed, width, count):
    scores = np.random.default_rng(seed).random((5, width))
    columns, values = largest(scores, count)
    assert_array_equal(columns, np.argsort(-scores)[:, :count])
    assert_array_equal(values, -np.sort(-scores)[:, :count])


@pytest.mark.parametrize("parts", [(), (slice(0, 3), slice(3, 8))])
@pytest.mark.parametrize("absolute", [False, True])
def test_neighbours_match_a_full_search(absolute, parts):
    points = np.random.default_rng(0).standard_normal((60, 8))
    scores = np.abs(points @ points.T) if absolute else points @ points.T
    if absolute and parts:
        scores = sum((points[:, part] @ points[:, part].T) ** 2 for part in parts)
    np.fill_diagonal(scores, -np.inf)
    assert_array_equal(nearest(points, 5, absolute=absolute, parts=parts)[0], np.argsort(-scores)[:, :5])


def test_the_inverted_file_finds_most_neighbours():
    points = unit_rows(make_subspaces(7000, 5, widths=[20])[0][0])
    found, exact = nearest(points, 5)[0], nearest(points, 6, points[:300])[0][:, 1:]
    assert (found != np.arange(7000)[:, None]).all()
    assert np.mean([np.isin(a, b).mean() for a, b in zip(found, exact, strict=False)]) > 0.9


def test_eigenvalues_match_a_dense_solver_also_when_they_repeat():
    graph = sparse.block_diag([random_graph(seed, 100, 8) for seed in range(4)], format="csr")
    scale = graph.sum(axis=1) ** -0.5
    exact = np.linalg.eigvalsh(scale[:, None] * graph.toarray() * scale)[::-1]
    assert_allclose(eigenvectors(graph, 10)[0], exact[:10], atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_cut_is_as_cheap_as_the_best_of_all(seed):
    graph = random_graph(seed, 10, 3)
    cost = cost_for(graph)
    every = [np.array((0, *bits)) for bits in product([0, 1], repeat=9) if any(bits)]
    assert (
        literal_cost(graph, cut(graph, 2), cost) < min(literal_cost(graph, one, cost) for one in every) + 0.05
    )


@given(st.integers(1, 19))
def test_every_k_is_met_on_a_graph_in_pieces_with_a_lone_node(k):
    assert set(cut(cliques(6, 6, 6, 1), k)) == set(range(k))


def test_a_dominant_cluster_is_not_halved():
    assert accuracy(np.repeat([0, 1, 2], [200, 15, 10]), cut(cliques(200, 15, 10), 3)) == 1
