"""Whether there are any clusters at all.

A view is compared with data that keeps its correlations and each column's own distribution, less any
valleys in it: a Gaussian copula with unimodal margins, which noise of any kind is close to.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from subspan import tuning
from subspan.arrays import Array, dense, squared_norms, unit_rows
from subspan.cluster.projection import Projection
from subspan.cluster.space import Space
from subspan.graph.neighbors import by_rank, nearest, neighbor_graph
from subspan.graph.spectral import degrees
from subspan.prepare.recipes import without_wild_rows
from subspan.views import View, Views

_ROWS, _COLUMNS, _DRAWS = 300, 300, 12
_LEAST_DEVIATION = 0.03
"""The reference is itself an estimate, so a cut that is 3% cheaper proves nothing."""


def has_clusters(views: Views, space: Space, copies: Array) -> bool:
    """Whether some view's graph cuts more cleanly than chance allows."""
    return any(
        _surprise(views.views[v], space.projections[v], copies) > tuning.SIGNIFICANCE
        for v in np.argsort(-space.weights)[:3]
    )


def _surprise(view: View, projection: Projection, copies: Array) -> float:
    """By how many deviations the view's cheapest cuts beat those of like data without clusters."""
    rng, positions = np.random.default_rng(0), view.position[view.observed][:_ROWS]
    repeats = np.repeat(np.arange(len(positions)), copies[view.observed][:_ROWS].astype(int))
    if len(positions) < 2 or len(repeats) < 2 * tuning.SMALLEST_CLUSTER:
        return 0.0
    rows = replace(view, position=positions).rows()
    prepare: Callable[[Array], Array] = np.asarray
    if rows.shape[1] > _COLUMNS:
        columns = projection.scores(rows)
    else:
        columns, prepare = dense(rows).astype(np.float64), projection.preparation.apply
        columns = np.where(np.isnan(columns), np.nanmedian(np.nan_to_num(columns), axis=0), columns)
    columns = columns[rng.permutation(repeats)[:_ROWS]]
    if columns.size == 0:
        return 0.0
    columns = without_wild_rows(columns)
    draw = _without_clusters(columns, rng)
    real, chance = _cut_costs(prepare(columns), rng), []
    while True:
        chance += [_cut_costs(prepare(draw()), rng) for _ in range(2)]
        deviations = np.hypot(np.std(chance, axis=0, ddof=1), _LEAST_DEVIATION)
        surprise = float(((np.mean(chance, axis=0) - real) / deviations).max())
        # The fewer the draws, the further from the threshold an early answer must be.
        if len(chance) >= _DRAWS or abs(surprise - tuning.SIGNIFICANCE) > 30 / len(chance) ** 2 + 0.5:
            return surprise


def _without_clusters(columns: Array, rng: np.random.Generator) -> Callable[[], Array]:
    """A source of tables with these columns' rank correlations and, but for valleys, their distributions."""
    from scipy.special import ndtri
    from scipy.stats import rankdata

    n, ordered = len(columns), np.sort(columns, axis=0)
    normal = ndtri((rankdata(columns, axis=0) - 0.5) / n).astype(np.float32)
    root = np.linalg.qr(normal - normal.mean(axis=0), mode="r")
    varied = (np.diff(ordered, axis=0) > 0).mean(axis=0) > 0.5
    for column in np.flatnonzero(varied):
        ordered[:, column] = _unimodal(ordered[:, column])

    def draw() -> Array:
        basis = rng.standard_normal((n, len(root)), np.float32)
        basis = np.linalg.qr(basis - basis.mean(axis=0))[0]
        # Evenly spaced quantiles would lack the small clumps that chance gives to real samples.
        places = np.sort(rng.random(n)) * (n - 1)
        below = places.astype(int)
        fresh = ordered[below] + (ordered[below + 1] - ordered[below]) * (places - below)[:, None]
        table = np.empty_like(ordered)
        np.put_along_axis(table, (basis @ root).argsort(axis=0), np.where(varied, fresh, ordered), axis=0)
        return table

    return draw


def _unimodal(ordered: Array) -> Array:
    """Sorted values whose spacing only grows from their densest quarter outward."""
    from scipy.optimize import isotonic_regression

    steps, span = np.diff(ordered), len(ordered) // 4 + 1
    mode = (ordered[span:] - ordered[:-span]).argmin() + span // 2
    sides = isotonic_regression(steps[:mode], increasing=False).x, isotonic_regression(steps[mode:]).x
    return ordered[0] + np.cumsum(np.concatenate([[0], *sides]))


def _cut_costs(columns: Array, rng: np.random.Generator) -> Array:
    """The log of the eigenvalues' bound on the normalised cut into 2, 3, 5, 9... clusters."""
    points = columns - columns.mean(axis=0)
    points = (points / (np.sqrt(np.mean(points**2)) + 1e-300) + 1e-3 * rng.random(points.shape)).astype(
        np.float32
    )
    points = unit_rows(points) if points.shape[1] >= tuning.WIDE else points
    # With one more column, the largest inner product is the smallest distance.
    asked = np.column_stack([points, np.full(len(points), -0.5, np.float32)])
    count = min(tuning.NEIGHBORS, len(points) // 3)
    found = nearest(np.column_stack([points, squared_norms(points)]), count, asked, others=True)[0]
    graph = neighbor_graph(found, by_rank(count))
    scale = degrees(graph) ** -0.5
    costs = np.cumsum(1 - np.linalg.eigvalsh(graph.toarray() * scale * scale[:, None])[-2::-1])
    counts = 2 ** np.arange(int(np.log2(len(points) / 4)) + 1)
    return np.log(np.maximum(costs[counts - 1] / counts, 0) + 1e-3)
