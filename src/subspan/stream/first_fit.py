"""Learning a model from scratch, on input of any length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspan.arrays import Array
from subspan.blocks import threads_for_blocks
from subspan.errors import InputError, listed
from subspan.features import Extractors, fit_extractors
from subspan.features.extractors import Extractor
from subspan.multiview.anchors import Anchors, fit_anchors, vote_shares
from subspan.multiview.consensus import Consensus, clearest_view, find_clusters
from subspan.multiview.sampling import draw, sample_size
from subspan.preprocessing import choose_recipe
from subspan.stream.history import History
from subspan.stream.memory import remember
from subspan.stream.model import IMAGE_CELLS, Front, Model
from subspan.views import View, Views, check_enough_rows

_PILOT_ROWS = 2500


@dataclass(frozen=True, eq=False)
class FirstFit:
    model: Model
    labels: Array
    confidence: Array
    evidence: dict[int, float]


@threads_for_blocks()
def first_fit(
    views: Views,
    n_clusters: int | None,
    recipes: str | Mapping[str, str],
    encoder: str | None,
    cohort_names: Sequence[str],
    seed: int,
) -> FirstFit:
    """Cluster a sample of the rows (all, if they are few enough), and label the rest block by block."""
    cells = sum(IMAGE_CELLS // 2 if view.form == "images" else view.row_cells for view in views)
    kept, copy_of = draw(views, sample_size(cells, n_clusters or 1))
    check_enough_rows(n_clusters or 1, len(kept))
    raw = views.subset(kept).loaded()
    extractors = _clearest(fit_extractors(raw, encoder=encoder), raw, n_clusters, seed)
    sample = extractors.apply(raw)
    front = Front(extractors, recipes_for(sample, extractors, recipes), {})
    front, views = front.with_cohorts(views, cohort_names, None, seed)
    cohorts = None if views.cohorts is None else views.cohorts[kept]
    sample = replace(front, extractors=Extractors(())).numeric(replace(sample, cohorts=cohorts))

    found = find_clusters(sample, front.recipes, n_clusters, seed)
    anchors, labels, confidence, fit = _label_all(views, copy_of, front, found)
    if extra := front.missed_cluster(views, -fit, found.layout.space, found.layout.points):
        # Spread through the sample, so that lenses and choices made on its first rows see them too.
        places = np.concatenate([np.arange(len(kept)), np.linspace(0, len(kept) / 3, extra.n_samples)])
        order = np.argsort(places, kind="stable")
        sample = sample.followed_by(extra).subset(order)
        copy_of = np.where(copy_of >= 0, np.argsort(order)[copy_of], -1)
        found = find_clusters(sample, front.recipes, n_clusters, seed)
        anchors, labels, confidence, _ = _label_all(views, copy_of, front, found)

    memory = remember(sample, found.labels, np.zeros(sample.n_samples, int), np.zeros(sample.n_samples, bool))
    history = History.of_fit(np.bincount(labels[labels >= 0], minlength=anchors.n_clusters))
    return FirstFit(Model(front, anchors, memory, history, {}, seed), labels, confidence, found.evidence)


def _clearest(extractors: Extractors, raw: Views, n_clusters: int | None, seed: int) -> Extractors:
    """Keep one description of each stack of images: they are rivals, not independent witnesses."""
    kept: list[Extractor] = []
    for view in raw:
        rivals = tuple(one for one in extractors.derived if one.source == view.name)
        if len(rivals) > 1:
            pilot = Views((view,), raw.ids).subset(np.flatnonzero(view.observed)[:_PILOT_ROWS])
            rivals = (rivals[clearest_view(Extractors(rivals).apply(pilot), n_clusters, seed)],)
        kept += rivals
    return Extractors(tuple(kept))


def recipes_for(sample: Views, extractors: Extractors, asked: str | Mapping[str, str]) -> tuple[str, ...]:
    sources = [extractors.sources.get(name, name) for name in sample.names]
    by_view = dict.fromkeys(sources, asked) if isinstance(asked, str) else asked
    if unknown := set(by_view) - set(sources):
        raise InputError(
            f"preprocessing names {listed(sorted(unknown))}, but the views are {listed(sources, 20)}."
        )

    def recipe(view: View, source: str) -> str:
        if by_view.get(source, "auto") != "auto":
            return by_view[source]
        first = replace(view, position=view.position[view.observed][:1000])
        return extractors.recipes.get(view.name) or choose_recipe(first.rows())

    return tuple(map(recipe, sample, sources))


def _label_all(
    views: Views, copy_of: Array, front: Front, found: Consensus
) -> tuple[Anchors, Array, Array, Array]:
    """Every row's label, confidence and fit: from the graph for the sample, else from the anchors."""
    anchors = fit_anchors(found.layout, found.labels)
    sampled, fit = copy_of >= 0, np.full(views.n_samples, np.inf, np.float32)
    labels = np.where(sampled, found.labels[copy_of], -1)
    confidence = np.where(sampled, vote_shares(found.layout, found.labels)[copy_of], 0).astype(float)
    if len(rest := np.flatnonzero(~sampled & views.has_data)):
        labels[rest], confidence[rest], fit[rest] = front.label(anchors, views.subset(rest))
    return anchors, labels, confidence, fit
