"""Choosing the geometry: whether the clusters are linear subspaces, and which description of images shows them."""

from collections.abc import Sequence
from dataclasses import replace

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
from subspan.views import Views, first_of_each_view

_ENSEMBLES = {"neighbors": neighbor_ensemble, "subspaces": subspace_ensemble}


def first_guess(options: Options, n_samples: int) -> int:
    """The number of clusters for which graphs are made before it is known."""
    return min(options.n_clusters or 1 + int(np.sqrt(min(n_samples, tuning.PILOT_ROWS)) / 2), n_samples)


def chosen_ensemble(views: Views, recipes: Sequence[str], options: Options, copies: Array) -> Ensemble:
    """The samples' graphs in the geometry that was asked for, or else in the one that a pilot bears out."""
    k = first_guess(options, views.n_samples)
    if options.geometry or set(recipes) == {"image"}:
        ensemble = _ENSEMBLES[options.geometry or "subspaces"](views, recipes, options, k, copies)
        small = views.n_samples <= tuning.PILOT_ROWS and set(recipes) != {"image"}
        return with_less_ridge(ensemble) if small and options.geometry == "subspaces" else ensemble
    asked = [options.names_recipe(view.name) for view in views]
    # Counts and categories repeat exactly, and any such heap of rows is a thin subspace.
    discrete = any(recipe in ("text", "counts") or (recipe == "none" and not told) for recipe, told in zip(recipes, asked, strict=True))
    if discrete or max(view.row_shape[0] for view in views) < 3:
        return neighbor_ensemble(views, recipes, options, k, copies)
    # A root would bend a subspace, so a recipe that nobody asked for is left out there.
    linear = [
        "none" if recipe in ("magnitudes", "embedding") and not told else recipe
        for told, recipe in zip(asked, recipes, strict=True)
    ]
    pilot = (np.arange(views.n_samples) < max(tuning.PILOT_ROWS, 8 * k)) | first_of_each_view(views.mask, 200)
    some = views if pilot.all() else views.subset(pilot)
    near = neighbor_ensemble(views, recipes, options, k, copies) if pilot.all() else None
    flat = subspace_ensemble(some, linear, replace(options, view_weights=near.graphs[0].space.weights) if near and tuning.X["sw"] else options, k, copies[pilot])
    graph = flat.graphs[0]
    if (t:=thinness(graph, cut(graph.affinity, k, options.seed))) > tuning.THINNESS:
        flat = with_less_ridge(flat)
        if _subspaces_lead(flat, near or neighbor_ensemble(some, recipes, options, k, copies[pilot]), options):
            return flat if near else subspace_ensemble(views, linear, options, k, copies)
    del tuning.X["log"][3:]
    tuning.X["log"].append(("thin",round(t,2)))
    if near:
        return replace(near, guests=[graph] * tuning.X["se"])
    return neighbor_ensemble(views, recipes, options, k, copies)


def _subspaces_lead(flat: Ensemble, near: Ensemble, options: Options) -> bool:
    """Whether self-expression finds other clusters than neighbours do, which are thinner or cut more cleanly."""
    k = options.n_clusters or best_counts(flat.evidence, flat.pieces.max() + 1)[0][0]
    graph, ours, theirs = flat.graph(k), flat.partition(k), near.partition(k)
    thinner = thinness(graph, ours) - thinness(graph, theirs)
    cleaner = np.log((conductance(near.graph(k).affinity, theirs) + 0.02) / (conductance(graph.affinity, ours) + 0.02))
    from subspan.graph.communities import agreement
    tuning.X["log"].append((round(thinness(graph, ours),2),round(thinner,2), round(cleaner,2), round(agreement(ours,theirs),2)))
    return bool(thinner > 0.06 or (cleaner > 0.1 and agreement(ours, theirs) < 0.6))


def clearest_view(views: Views, options: Options) -> int:
    """Of several descriptions of the same images, the one whose graph cuts most cleanly."""
    k, costs = min(max(first_guess(options, views.n_samples), 2), views.n_samples), []
    for view in views:
        graph = relink(Views((view,), views.ids), ["image"], options.geometry or "subspaces", np.ones(1, np.float32), k, options.seed)
        costs.append(cut_share(graph.affinity, cut(graph.affinity, k, options.seed)))
    return int(np.argmin(costs))
