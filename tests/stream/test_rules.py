"""The rules of births, each on a graph where it alone decides."""

import numpy as np
import pytest

from subspan import SubspaceClustering
from subspan.graph.neighbors import nearest
from subspan.stream.births import Clues, discover
from subspan.stream.halves import halves
from subspan.stream.neighborhoods import Neighborhoods
from subspan.stream.spacing import is_class
from subspan.stream.tuning import NEIGHBORS
from subspan.views import as_views


def around(settled, labels, arrivals):
    points = np.vstack([settled, arrivals])
    squares = np.square(points).sum(axis=1, keepdims=True)
    ones = np.ones_like(squares)
    known, asked = np.hstack([points, ones, squares]), np.hstack([2 * points, -squares, -ones])
    return Neighborhoods.of(
        *nearest(known, NEIGHBORS, asked, others=True), np.append(labels, [-1] * len(arrivals))
    )


def births(graph, **clues):
    return discover(graph, None, 0, Clues(**clues)).labels.max() + 1 - graph.n_known


def test_odd_rows_held_from_many_are_no_crowd_unless_they_are_outlying(source):
    draw = source(10)
    graph = around(draw(100, 100), draw.classes, draw(20, 20, 12))
    last = np.arange(252) >= 240
    assert births(graph) == 1
    assert births(graph, exposure=0.95 * last, novelty=1.5 * last) == 0
    assert births(graph, exposure=0.95 * last, novelty=3.0 * last) == 1


def test_small_groups_with_a_weak_link_are_one_class_and_large_ones_two(source):
    draw = source(10)
    draw.centres[3] = draw.centres[2] + 4.5 / np.sqrt(10)
    settled, labels = draw(150, 150), draw.classes
    assert [births(around(settled, labels, draw(30, 30, n, n))) for n in (25, 150)] == [1, 2]


def test_a_known_cluster_does_not_wear_a_small_new_one_away(source):
    draw = source(20)
    draw.centres[3] = draw.centres[0] + 4 / np.sqrt(20)
    graph = around(draw(150, 150, 150), draw.classes, draw(5, 5, 5, 40))
    assert np.mean(discover(graph, None, 0).labels[-40:] == 3) >= 0.9


def test_a_chain_that_grows_at_one_end_is_drift():
    rng = np.random.default_rng(0)

    def chains(*spans):
        return np.vstack(
            [
                np.column_stack([np.arange(*span), np.full(len(range(*span)), 99 * i)])
                for i, span in enumerate(spans)
            ]
        )

    settled, arrivals = chains((0, 40), (0, 40), (0, 40)), chains((40, 80), (40, 43), (40, 43))
    found = discover(around(settled, np.arange(120) // 40, rng.normal(arrivals, 0.1)), None, 0)
    assert (found.labels[120:160] == 0).all()
    assert found.explained[120:160].all()


def test_a_batch_from_one_part_of_a_cluster_is_not_new(source):
    draw = source(12)
    graph = around(draw(40, 150, 150, 150), np.maximum(draw.classes - 1, 0), draw(150, 0, 15, 15))
    assert births(graph) == 0


@pytest.mark.parametrize(("shift", "plain"), [(0, False), (11, True)])
def test_the_gap_between_halves_is_the_literal_one(shift, plain):
    points = np.random.default_rng(0).normal(size=(60, 1)) + shift * (np.arange(60) < 20)[:, None]
    side, gap = halves(points, 5)
    one, other = points[side], points[~side]
    within = np.sqrt((len(one) * one.var() + len(other) * other.var()) / 60)
    assert gap == pytest.approx(abs(one.mean() - other.mean()) / within, rel=1e-4)
    assert (gap > 5) == plain


def test_two_related_classes_among_many_columns_are_born_apart(source):
    draw = source(1536)
    draw.centres[5] = draw.centres[4] + 0.28 * draw.rng.normal(size=1536)
    model = SubspaceClustering(4).fit(draw(100, 100, 100, 100))
    assert model.partial_fit(draw(20, 20, 20, 20, 30, 30)).n_clusters_ == 6


@pytest.mark.parametrize(
    ("centre", "spread", "expected"), [(9, 1, True), (9, 0.1, False), (99, 5, False), (0, 2.5, False)]
)
def test_the_spacing_of_a_class_of_copies_and_of_junk(source, centre, spread, expected):
    draw = source(30)
    known = SubspaceClustering(3).fit(draw(60, 60, 60))._model.novelty
    assert is_class(known, as_views(draw.rng.normal(centre, spread, (40, 30))), np.full(40, 5)) == expected


def test_an_odd_row_waits_for_batches_as_well_as_for_rows(source):
    draw = source(20)
    model = SubspaceClustering(2).fit(draw(60, 60)).partial_fit(draw(0, 0, 3))
    assert (
        len(model.partial_fit(draw(200, 200)).partial_fit(draw(9, 9, 30)).claimed_.query("batch == 1")) == 3
    )


def test_a_few_very_novel_rows_do_not_wait(source):
    draw = source(20)
    assert SubspaceClustering(3).fit(draw(150, 150, 150)).partial_fit(draw(0, 0, 0, 15)).n_clusters_ == 4
