"""Telling a class from a burst of near copies and from scattered junk, which a graph of ranks cannot do."""

import numpy as np

from subspan.arrays import Array, Matrix
from subspan.stream.novelty import Novelty, References, squared_distances
from subspan.stream.tuning import OUTLYING, REFERENCES, SPACING
from subspan.views import Views

_AS_FAR = 0.95


def is_class(known: Novelty, group: Views, novelty: Array) -> bool:
    """Whether a group's rows, which have this novelty, are spaced as those of a class are."""
    level, ratios, weights = float(np.median(novelty)), [], []
    for view, references, weight in zip(group, known.views, known.weights, strict=True):
        if references is not None and view.observed.sum() > 2 and np.bincount(references.labels).max() > 1:
            ratios.append(_ratios(references, references.prepared(view.rows()[:REFERENCES]), level > 1))
            weights.append(weight * view.observed.mean() + 1e-9)
    if not ratios:
        return True
    tight, loose, apart = np.exp(np.average(np.log(ratios), axis=0, weights=weights) / 2)
    copies, junk = tight < 1 / SPACING, loose > SPACING or (apart > _AS_FAR and level > OUTLYING)
    return not (copies or junk)


def _ratios(references: References, rows: Matrix, novel: bool) -> tuple[float, float, float]:
    """The rows' squared distances over those in the tightest cluster, in the loosest, and to known rows.

    Among known rows, a group is a burst if it is much narrower than a cluster. Far from them it may be a
    tight class, unless it is narrower even than the gap between neighbours.
    """
    among, least = squared_distances(rows, rows), 1e-6 * references.radius
    widths, gaps = [], []
    for label in np.flatnonzero(np.bincount(references.labels) > 1):
        theirs = references.rows[np.flatnonzero(references.labels == label)]
        within = squared_distances(theirs, theirs)
        widths.append(_gap(within) if novel else _width(within))
        # Gaps shrink with more rows, so equally many are compared.
        count = min(len(among), len(within))
        gaps.append((_gap(among[:count, :count]) + least) / (_gap(within[:count, :count]) + least))
    to_known = float(np.median(squared_distances(rows, references.rows).min(axis=1)))
    return (
        (_width(among) + least) / (min(widths) + least),
        min(gaps),
        (_gap(among) + least) / (to_known + least),
    )


def _gap(squares: Array) -> float:
    """The median squared distance from a row to the nearest other."""
    return float(np.median(np.partition(squares, 1, axis=1)[:, 1]))


def _width(squares: Array) -> float:
    return float(np.median(squares[np.triu_indices(len(squares), 1)]))
