"""Learning a model from scratch, on input of any length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from subspan import tuning
from subspan.arrays import Array
from subspan.blocks import threads_for_blocks
from subspan.cluster.choose import clearest_view
from subspan.cluster.classify import place_in_cluster
from subspan.cluster.extend import Extended, extend
from subspan.cluster.method import Clustering, find_clusters
from subspan.cluster.options import Options
from subspan.cluster.sampling import missed_cluster, sample_size
from subspan.errors import InputError, listed
from subspan.features import Extractors, fit_extractors
from subspan.features.extractors import Extractor
from subspan.prepare.preprocessor import IMAGE_CELLS, Preprocessor
from subspan.prepare.recipes import choose_recipe
from subspan.views import View, Views, check_enough_rows, distinct_rows
from subspan.views.sampling import draw

_RECIPE_ROWS = 500


@dataclass(frozen=True, eq=False)
class Fit:
    preprocessor: Preprocessor
    sample: Views
    """The distinct rows that were clustered, as numbers, in canonical order."""
    place: Array
    """Each input row's place in the sample, or -1."""
    found: Clustering
    """Of the sample."""
    extended: Extended
    """To every input row."""


@threads_for_blocks()
def fit_rows(views: Views, options: Options, cohort_names: Sequence[str], known: Array | None = None) -> Fit:
    """Cluster a sample of the rows (all, if they are few enough), and label the rest block by block.

    `known` gives each row's class, from 0, or -1.
    """
    n_clusters, seed = options.n_clusters, options.seed
    cells = sum(IMAGE_CELLS // 2 if view.form == "images" else view.row_cells for view in views)
    kept, place = _sampled(views, sample_size(cells, n_clusters or 1), known)
    check_enough_rows(n_clusters or 1, len(kept))
    raw = views.subset(kept).loaded()
    extractors = _clearest(fit_extractors(raw, encoder=options.encoder), raw, options)
    sample = extractors.apply(raw)
    preprocessor = Preprocessor(extractors, recipes_for(sample, extractors, options.recipes), {})
    preprocessor, views = preprocessor.with_cohorts(views, cohort_names, None, seed)
    cohorts = None if views.cohorts is None else views.cohorts[kept]
    sample = replace(preprocessor, extractors=Extractors(())).numeric(replace(sample, cohorts=cohorts))

    def fitted(sample: Views, kept: Array, place: Array) -> Fit:
        copies = np.bincount(place[place >= 0], minlength=len(kept))
        found = find_clusters(
            sample, preprocessor.recipes, options, copies, None if known is None else known[kept]
        )
        applied = replace(
            preprocessor, recipes=tuple(one.preparation.recipe for one in found.graph.space.projections)
        )
        return Fit(applied, sample, place, found, extend(views, place, applied, found))

    fit = fitted(sample, kept, place)
    graph, typicality = fit.found.graph, fit.extended.typicality
    if len(missed := missed_cluster(preprocessor, views, -typicality, graph.space, graph.embedding)):
        # Spread through the sample, so that choices made on its first rows see them too.
        places = np.concatenate([np.arange(len(kept)), np.linspace(0, len(kept) / 3, len(missed))])
        order = np.argsort(places, kind="stable")
        sample = sample.followed_by(preprocessor.numeric(views.subset(missed))).subset(order)
        place[missed] = len(kept) + np.arange(len(missed))
        place = np.where(place >= 0, np.argsort(order)[place], -1)
        fit = fitted(sample, np.concatenate([kept, missed])[order], place)
    return fit


def _sampled(views: Views, size: int, known: Array | None) -> tuple[Array, Array]:
    """Like `draw`, with the rows of known class besides. A known row stands for its copies."""
    kept, place = draw(views, size)
    if known is None:
        return kept, place
    if len(outside := np.flatnonzero((known >= 0) & (place < 0) & views.has_data)):
        # A class's first rows are enough to teach it, and so the sample stays small however many are known.
        more, among = distinct_rows(views.subset(outside))
        taken = place_in_cluster(known[outside[more]]) < size // (known.max() + 1)
        place[outside] = np.where(taken, len(kept) + np.cumsum(taken) - 1, -1)[among]
        kept = np.concatenate([kept, outside[more[taken]]])
    given = np.flatnonzero((known >= 0) & (place >= 0))
    kept[place[given]] = given
    return kept, place


def _clearest(extractors: Extractors, raw: Views, options: Options) -> Extractors:
    """Keep one description of each stack of images: they are rivals, not independent witnesses."""
    kept: list[Extractor] = []
    for view in raw:
        rivals = tuple(one for one in extractors.derived if one.source == view.name)
        if len(rivals) > 1:
            pilot = Views((view,), raw.ids).subset(np.flatnonzero(view.observed)[: tuning.PILOT_ROWS])
            rivals = (rivals[clearest_view(Extractors(rivals).apply(pilot), options)],)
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
        first = replace(view, position=view.position[view.observed][:_RECIPE_ROWS])
        return extractors.recipes.get(view.name) or choose_recipe(first.rows())

    return tuple(map(recipe, sample, sources))
