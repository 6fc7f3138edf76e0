"""The model that a fit leaves, and learning its space again from the rows that it remembers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from subspan.arrays import Array
from subspan.cluster.classify import fit_classifier, identities
from subspan.cluster.fit import Fit, fit_rows
from subspan.cluster.options import Options
from subspan.cluster.space import relink
from subspan.errors import InputError, listed
from subspan.graph.spectral import renumbered
from subspan.prepare.preprocessor import Preprocessor
from subspan.prepare.scale import CountScale, ValueScale, learn_scales
from subspan.stream.batch import Batch, Known
from subspan.stream.history import History, tally
from subspan.stream.memory import Memory, remember
from subspan.stream.model import Levels, Model, Outcome
from subspan.stream.names import contradicted, doubts
from subspan.stream.novelty import Novelty, fit_novelty, trust
from subspan.stream.tuning import FALSE_ALARMS, HANDFUL
from subspan.views import Views

_RANKED_ROWS = 100_000


def start(batch: Batch, options: Options, known: Known) -> Model:
    """Find the clusters of a first batch."""
    views, given = batch.views, known.given
    fit = fit_rows(views, options, batch.cohort_names, known.codes if given.any() else None)
    digests, found, size = identities(views), fit.found, fit.sample.n_samples
    sampled = np.flatnonzero(fit.place >= 0)
    own = np.empty(size, np.uint64)
    own[fit.place[sampled]] = digests[sampled]
    sample = replace(fit.sample, digests=own, exact_digests=own)

    codes = known.at(fit.place, size)
    clusters = _clusters_of_classes(codes, found.labels, len(known.names))
    if len(lost := np.flatnonzero(given & (np.append(clusters, 0)[known.codes] < 0))):
        raise InputError(
            f"Class {listed([known.names[known.codes[lost[0]]]])} is known only for "
            f"{listed(views.ids[lost])}, but identical rows are given another class."
        )
    labels = fit.extended.levels[0]
    labels[given] = clusters[known.codes[given]]
    test, of_sample = fit_novelty(sample, found.labels, fit.preprocessor.recipes, found.graph.space.weights)
    novelty = np.append(of_sample, 0)[fit.place]
    # The rows outside the sample are ranked by how well they fit, which spares them a second reading.
    if (rest := np.isfinite(misfit := -fit.extended.typicality)).any():
        some = misfit[rest][:: 1 + rest.sum() // _RANKED_ROWS]
        odd = rest & (misfit > np.quantile(some, 1 - FALSE_ALARMS))
        novelty[odd] = replace(test, ordinary=np.sort(some)).from_scores(misfit[odd])
    novelty[given] = 0
    confidence, doubtful = fit.extended.confidence, novelty > 1
    confidence[doubtful] *= trust(novelty[doubtful])
    confidence[given] = 1
    likelier = np.append(contradicted(found.graph.affinity, found.labels, codes >= 0), -1)[fit.place[given]]
    last = Outcome(
        views.ids,
        labels,
        confidence,
        doubtful,
        digests,
        contradicted=doubts(views.ids[given], labels[given], likelier),
    )
    return Model(
        fit.preprocessor,
        fit.extended.classifier,
        test,
        remember(sample, found.labels, np.zeros(size, int), np.zeros(size, bool), digests[given]),
        History.of_fit(np.bincount(labels[labels >= 0], minlength=found.labels.max() + 1)),
        options.seed,
        last=last,
        levels=_levels(fit, last),
        tallies=(tally(labels, labels[:0], last.doubtful),),
        fingerprints=(batch.fingerprint,),
        names={int(cluster): name for cluster, name in zip(clusters, known.names, strict=True)},
        known=digests[given],
        scales=scales_of(fit.preprocessor, sample),
        provisional=size * (size < HANDFUL),
    )


def _clusters_of_classes(codes: Array, labels: Array, n_classes: int) -> Array:
    clusters = np.full(n_classes, -1)
    clusters[codes[codes >= 0]] = labels[codes >= 0]
    return clusters


def _levels(fit: Fit, last: Outcome) -> Levels:
    counts = [int(level.max()) + 1 for level in fit.found.levels]
    labels = dict(zip(counts, (last.labels, *fit.extended.levels[1:]), strict=True))
    evidence = tuple((int(k), float(score), float(stability)) for k, score, stability in fit.found.evidence)
    return Levels(last.ids, last.digests, labels, evidence, counts[0])


def scales_of(preprocessor: Preprocessor, rows: Views) -> dict[str, CountScale | ValueScale]:
    return learn_scales(rows, preprocessor.recipes, skipped=preprocessor.extractors.sources)


def novelty_of(
    memory: Memory, history: History, recipes: Sequence[str], weights: Array, summary: bool = False
) -> Novelty:
    """The test that the memory calibrates. Held rows count, or each update would narrow what is ordinary."""
    labels = np.searchsorted(history.live, memory.labels)
    return fit_novelty(memory.views, labels, recipes, weights, memory.standing, summary)[0]


def rebuilt(
    preprocessor: Preprocessor, memory: Memory, history: History, geometry: str, weights: Array, seed: int
) -> Model:
    """A model whose space, classifier and tests owe nothing to any row but those remembered."""
    labels, views = renumbered(memory.labels), memory.views
    graph = relink(views, preprocessor.recipes, geometry, weights, labels.max() + 1, seed)
    classifier = fit_classifier(graph, labels, memory.standing, identities(views))
    novelty = novelty_of(memory, history, preprocessor.recipes, weights)
    return Model(
        preprocessor, classifier, novelty, memory, history, seed, scales=scales_of(preprocessor, views)
    )
