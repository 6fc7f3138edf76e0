"""Choosing the geometry, and for images the description that shows their clusters best."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from subspan import tuning
from subspan.arrays import Array
from subspan.cluster.count import best_counts
from subspan.cluster.ensemble import Ensemble, neighbor_ensemble, subspace_ensemble, with_less_ridge
from subspan.cluster.likelihood import thinness
from subspan.cluster.options import Options
from subspan.cluster.space import relink
from subspan.graph.communities import conductance, cut_share
from subspan.graph.cut import cut
from subspan.prepare.recipes import column_moments
from subspan.views import View, Views, first_of_each_view


def first_guess(options: Options, n_samples: int) -> int:
    """The number of clusters for which graphs are made before it is known."""
    return min(options.n_clusters or 1 + int(np.sqrt(min(n_samples, tuning.PILOT_ROWS)) / 2), n_samples)


def chosen_ensemble(views: Views, recipes: Sequence[str], options: Options, copies: Array) -> Ensemble:
    """The samples' graphs in the geometry that was asked for, or else in the one that a pilot bears out."""
    k, linear = first_guess(options, views.n_samples), _linear(views, recipes, options)
    if options.geometry == "subspaces":
        return with_less_ridge(subspace_ensemble(views, linear, options, k, copies))
    if options.geometry is None and set(recipes) == {"image"}:
        return subspace_ensemble(views, linear, options, k, copies)
    if options.geometry or not _may_be_subspaces(views, recipes, options):
        return neighbor_ensemble(views, recipes, options, k, copies)
    pilot = first_of_each_view(views.mask, 200)
    pilot[: max(tuning.PILOT_ROWS, 8 * k)] = True
    some, everyone = views.subset(pilot), pilot.all()
    flat = subspace_ensemble(some, linear, options, k, copies[pilot])
    near = cache(lambda: neighbor_ensemble(some, recipes, options, k, copies[pilot]))
    if thinness(flat.graphs[0], flat.first_cut(k)) > tuning.THINNESS:
        flat = with_less_ridge(flat)
        if _subspaces_lead(flat, near(), options):
            return flat if everyone else subspace_ensemble(views, linear, options, k, copies)
    return (
        replace(near(), guests=flat.graphs[:1])
        if everyone
        else neighbor_ensemble(views, recipes, options, k, copies)
    )


def _linear(views: Views, recipes: Sequence[str], options: Options) -> list[str]:
    """The recipes without those that nobody asked for and that would bend a subspace or skew its noise."""
    return [
        "none" if recipe in ("magnitudes", "embedding") and not options.names_recipe(name) else recipe
        for name, recipe in zip(views.names, recipes, strict=True)
    ]


def _may_be_subspaces(views: Views, recipes: Sequence[str], options: Options) -> bool:
    """Counts and categories repeat exactly, and any heap of like rows would pass for a thin subspace."""
    discrete = (
        recipe in ("text", "counts")
        or (recipe == "none" and not options.names_recipe(view.name) and _varies(view))
        for view, recipe in zip(views, recipes, strict=True)
    )
    return not any(discrete) and max(view.row_shape[0] for view in views) > 2


def _varies(view: View) -> bool:
    return bool(column_moments(replace(view, position=view.position[view.observed][:100]).rows())[1].any())


def _subspaces_lead(flat: Ensemble, near: Ensemble, options: Options) -> bool:
    """Whether self-expression finds thinner clusters than neighbours do, or thin ones by a cleaner cut.

    The second is needed where a nuisance makes thinner groups still, as lighting does among faces.
    """
    k = options.n_clusters or best_counts(flat.evidence, flat.pieces.max() + 1)[0][0]
    graph, theirs = flat.graph(k), near.first_cut(k)
    ours = flat.partition(k) if len(flat.graphs) > 1 else flat.first_cut(k)
    thin = max(thinness(graph, ours), 0)
    lead = max(thin - thinness(graph, theirs), 0) / tuning.THINNER
    cut_cost = min(conductance(graph.affinity, one) for one in (ours, flat.first_cut(k)))
    # The less thin they are, the cleaner the cut must be; very thin ones win a tie. A few edges mean nothing.
    allowed = min((thin / (2 * tuning.THINNESS)) ** 2, 1.05) * (1 + lead)
    return lead > 1 or cut_cost + 0.02 < allowed * (conductance(near.graph(k).affinity, theirs) + 0.02)


def clearest_view(views: Views, options: Options) -> int:
    """Of several descriptions of the same images, the one whose graph cuts most cleanly."""
    k, costs = min(max(first_guess(options, views.n_samples), 2), views.n_samples), []
    for view in views:
        graph = relink(
            Views((view,), views.ids),
            ["image"],
            options.geometry or "subspaces",
            np.ones(1, np.float32),
            k,
            options.seed,
        )
        costs.append(cut_share(graph.affinity, cut(graph.affinity, k, options.seed)))
    return int(np.argmin(costs))
