from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from subspan.arrays import unit_rows
from subspan.datasets import make_subspaces
from subspan.graph.communities import agreement, modularity
from subspan.graph.cut import cut
from subspan.graph.hierarchy import hierarchy
from subspan.graph.kmeans import kmeans
from subspan.graph.neighbors import by_rank, largest, nearest, neighbor_graph
from subspan.graph.spectral import eigenvectors
from subspan.metrics import accuracy

seeds = st.integers(0, 10_000)


def random_graph(seed, n, count=4):
    points = unit_rows(np.random.default_rng(seed).standard_normal((n, 4), np.float32))
    return neighbor_graph(nearest(points, count)[0], by_rank(count))


def cliques(*sizes):
    return sparse.block_diag([1 - np.eye(size) for size in sizes], format="csr")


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


@given(seeds)
def test_the_hierarchy_is_average_linkage_and_knows_its_modularities(seed):
    graph = random_graph(seed, 12, 5)
    tree, weights, labels = hierarchy(graph, np.arange(12)), graph.toarray(), np.arange(12)
    for k in range(12, 1, -1):
        assert accuracy(labels, tree.labels(k)) == 1
        assert tree.modularities[k - 1] == pytest.approx(modularity(graph, labels), abs=1e-5)
        links = {
            (a, b): weights[labels == a][:, labels == b].sum()
            / (weights[labels == a].sum() * weights[labels == b].sum())
            for a, b in combinations(set(labels), 2)
        }
        a, b = max(links, key=links.get)
        assert tree.link(np.array([k]))[0] == pytest.approx(links[a, b] * weights.sum(), abs=1e-5)
        labels = np.where(labels == b, a, labels)


@given(seeds)
def test_agreement_is_the_adjusted_rand_index(seed):
    one, other = np.random.default_rng(seed).integers(4, size=(2, 30))
    assert agreement(one, other) == pytest.approx(adjusted_rand_score(one, other), abs=1e-6)


def test_k_means_ends_at_the_weighted_optimum():
    points = np.array([[0.0], [4], [7], [9.9]])
    assert accuracy([0, 1, 1, 1], kmeans(points, 2, weights=np.array([100, 100, 100, 1]), starts=5)) == 1
    assert accuracy([0, 0, 1, 1], kmeans(points, 2, weights=np.array([1, 100, 100, 100]), starts=5)) == 1


def test_the_halves_of_a_small_cluster_are_joined_before_two_whole_ones():
    graph = cliques(5, 5, 10, 10).tolil()
    graph[0, 5] = graph[5, 0] = 1
    graph[10:15, 20] = graph[20, 10:15] = 1
    assert accuracy(np.repeat([0, 1, 2], 10), cut(graph.tocsr(), 3)) == 1


@given(st.integers(1, 19))
def test_every_k_is_met_on_a_graph_in_pieces_with_a_lone_node(k):
    assert set(cut(cliques(6, 6, 6, 1), k)) == set(range(k))


def test_a_dominant_cluster_is_not_halved():
    assert accuracy(np.repeat([0, 1, 2], [200, 15, 10]), cut(cliques(200, 15, 10), 3)) == 1
