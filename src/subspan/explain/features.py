"""The features that set each cluster apart."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from subspan.arrays import Array, Matrix, dense, one_hot
from subspan.errors import InputError
from subspan.explain.sampling import labelled, sampled_view
from subspan.prepare.recipes import fit_preparation
from subspan.views import View, Views

_COLUMNS = ["cluster", "view", "feature", "effect", "error", "mean_in", "mean_out"]
_MOST_CELLS = 4_000_000
_ROWS = (500, 20_000)
_TITLE_TERMS = 3


def markers(X: Any, labels: Any, top: int = 10, *, apart: bool = False, mask: Any = None) -> pd.DataFrame:
    """Each cluster's `top` distinguishing columns and words, strongest first. Images have none.

    With `apart`, each cluster has its `top` raised features and then its `top` lowered ones.
    There are no p-values: the clusters were drawn from these same values, so a test would be circular.
    Sequencing counts and words are compared as logarithms, after allowing for each sample's total.

    Returns
    -------
    DataFrame
        `cluster`, `view`, `feature`; `effect`, the mean in the cluster less that outside it, in standard
        deviations (Cohen's d); its standard `error`; `mean_in` and `mean_out`, in the data's own units.
        Features are ranked by |effect| - 3 error, so one seen in few samples does not win by chance.
    """
    views, clusters, codes = labelled(X, labels, mask)
    found = [
        _strongest(views, view, codes, top) for view in views if view.form != "images" and view.observed.any()
    ]
    if not any(len(part) for part in found):
        return pd.DataFrame(columns=_COLUMNS, dtype=float)
    table = pd.concat(part for part in found if len(part))
    table = table.assign(side=apart & (table["effect"] < 0))
    table = table.sort_values(["cluster", "side", "strength"], ascending=[True, True, False])
    table = table.groupby(["cluster", "side"]).head(top)
    return table.assign(cluster=clusters[table["cluster"]])[_COLUMNS].reset_index(drop=True)


def titles(X: Any, labels: Any, *, mask: Any = None) -> pd.Series:
    """By cluster, the three terms most raised in its texts. A cluster with no such term is left out."""
    views, clusters, codes = labelled(X, labels, mask)
    if not (texts := tuple(view for view in views if view.form == "text")):
        raise InputError("Titles are made from text, and no view holds any.")
    return titles_from(markers(Views(texts, views.ids), clusters[codes], apart=True))


def titles_from(found: pd.DataFrame) -> pd.Series:
    # A word that every text has weighs more in the short ones, and names nothing.
    raised = clear_markers(found).query("effect > 0 and mean_in > 2 * mean_out")
    return raised.groupby("cluster")["feature"].agg(_title).rename("title")


def clear_markers(found: pd.DataFrame) -> pd.DataFrame:
    """Among thousands of columns, some differ by two or three standard errors by chance alone."""
    return found[found["effect"].abs() > np.maximum(3.5 * found["error"], 0.3)]


def _title(terms: pd.Series) -> str:
    """Forms of one word, such as "charge" and "charged", count once."""
    kept: list[str] = []
    for term in terms:
        if not any(
            len(stem := min(term, other, key=len)) > 3 and term[: len(stem)] == other[: len(stem)]
            for other in kept
        ):
            kept.append(term)
    return ", ".join(kept[:_TITLE_TERMS])


def _strongest(views: Views, view: View, codes: Array, top: int) -> pd.DataFrame:
    table, recipe, sampled = sampled_view(views, view, codes, np.clip(_MOST_CELLS // view.row_cells, *_ROWS))
    rows = table.rows()
    groups = one_hot(sampled).T.tocsr()
    # A sampled row stands for this many rows of its cluster.
    weights = np.bincount(codes[view.observed])[: groups.shape[0]] / np.maximum(groups.sum(axis=1), 1)

    (count, count_out), raw_means, deviations = _moments(rows, groups, weights)
    means = raw_means
    if recipe in ("counts", "text") and not (rows < 0).sum():
        _, means, deviations = _moments(fit_preparation(rows, recipe, view.name).apply(rows), groups, weights)
    difference = means[0] - means[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        # The second term keeps the effect finite, at 20 or less, for a feature that is constant on each side.
        effect = difference / np.hypot(np.hypot(*deviations) / np.sqrt(2), difference / 20)
        error = np.sqrt(1 / count + 1 / count_out + effect**2 / 8 * (1 / (count - 1) + 1 / (count_out - 1)))
        strength = abs(effect) - 3 * error
    usable = np.isfinite(effect) & (count > 2) & (count_out > 2) & (abs(difference) > 1e-12 * abs(means[0]))
    sides = usable & np.array([effect > 0, effect < 0])
    columns = np.argsort(np.where(sides, -strength, np.inf), axis=2, kind="stable")[:, :, :top]
    side, cluster, rank = np.nonzero(np.take_along_axis(sides, columns, axis=2))
    at = cluster, columns[side, cluster, rank]
    return pd.DataFrame(
        {
            "cluster": cluster,
            "view": view.name,
            "feature": at[1] if table.features is None else table.features[at[1]],
            "effect": effect[at],
            "error": error[at],
            "mean_in": raw_means[0][at],
            "mean_out": raw_means[1][at],
            "strength": strength[at],
        }
    )


def _moments(rows: Matrix, groups: Any, weights: Array) -> tuple[Array, Array, Array]:
    """Counts, means and deviations, ignoring gaps; each has axes (inside or outside, cluster, column)."""
    rows = rows.astype(np.float64)
    cells = rows.data if sparse.issparse(rows) else rows
    gaps = np.isnan(cells)
    count = np.broadcast_to(groups.sum(axis=1)[:, None], (groups.shape[0], rows.shape[1]))
    origin = np.zeros(rows.shape[1])
    # Squares keep their digits and their range once the values are near zero and below one.
    if not sparse.issparse(rows):
        origin = np.nan_to_num(np.fmax.reduce(rows))
        cells -= origin
    if gaps.any():
        cells[gaps] = 0
        marks = sparse.csr_array((gaps, rows.indices, rows.indptr), rows.shape) if gaps.ndim == 1 else gaps
        count = count - dense(groups @ marks)
    unit = max(cells.max(initial=0), -cells.min(initial=0)) or 1
    cells /= unit
    totals = dense(groups @ rows)
    cells *= cells
    sums = np.array([count, totals, dense(groups @ rows)]) * weights[:, None]
    mass, first, second = np.stack([sums, sums.sum(axis=1, keepdims=True) - sums], axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = first / mass
        deviations = np.sqrt(np.maximum(second / mass - means**2, 0))
    return np.array([count, count.sum(axis=0) - count]), origin + unit * means, unit * deviations
