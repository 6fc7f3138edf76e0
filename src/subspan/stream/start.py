"""The model that a fit leaves, and learning its space again from the rows that it remembers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from subspan.arrays import Array
from subspan.cluster.classify import fit_classifier, identities, label_rows
from subspan.cluster.fit import Fit, fit_rows
from subspan.cluster.options import Options
from subspan.cluster.space import relink
from subspan.graph.spectral import renumbered
from subspan.prepare.preprocessor import Preprocessor
from subspan.prepare.scale import CountScale, ValueScale, learn_scales
from subspan.stream.batch import Batch, Known
from subspan.stream.history import History, tally
from subspan.stream.memory import Memory, remember
from subspan.stream.model import Levels, Model, Outcome
from subspan.stream.names import contradicted, doubts
from subspan.stream.novelty import Novelty, fit_novelty, trust
from subspan.stream.tuning import HANDFUL
from subspan.views import Views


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
    labels = np.where(given, clusters[known.codes], fit.labels) if given.any() else fit.labels
    test, of_sample = fit_novelty(sample, found.labels, fit.preprocessor.recipes, found.graph.space.weights)
    novelty = np.where(given, 0, np.append(of_sample, 0)[fit.place])
    likelier = np.append(contradicted(found.graph.affinity, found.labels, codes >= 0), -1)[fit.place[given]]
    last = Outcome(
        views.ids,
        labels,
        np.where(given, 1, fit.confidence * trust(novelty)),
        novelty > 1,
        digests,
        contradicted=doubts(views.ids[given], labels[given], likelier),
    )
    return Model(
        fit.preprocessor,
        fit_classifier(found.graph, found.labels, digests=own),
        test,
        remember(sample, found.labels, np.zeros(size, int), np.zeros(size, bool), digests[given]),
        History.of_fit(np.bincount(labels[labels >= 0], minlength=found.labels.max() + 1)),
        options.seed,
        last=last,
        levels=_levels(fit, batch, last),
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


def _levels(fit: Fit, batch: Batch, last: Outcome) -> Levels:
    """Each level for all the rows. Those outside the sample are labelled by the levels' common parts."""
    levels, count = np.array(fit.found.levels), fit.found.labels.max() + 1
    labels = {int(count): last.labels}
    if len(levels) > 1:
        parts, part_of = np.unique(levels, axis=1, return_inverse=True)
        of_row = np.append(part_of, -1)[fit.place]
        if len(rest := np.flatnonzero((fit.place < 0) & batch.views.has_data)):
            classifier = fit_classifier(fit.found.graph, part_of.ravel())
            of_row[rest] = label_rows(fit.preprocessor, classifier, _numbered(fit, batch).subset(rest))[0]
        labels |= {int(level.max()) + 1: np.append(level, -1).astype(np.int32)[of_row] for level in parts[1:]}
    evidence = tuple((int(k), float(score), float(stability)) for k, score, stability in fit.found.evidence)
    return Levels(last.ids, last.digests, labels, evidence, int(count))


def _numbered(fit: Fit, batch: Batch) -> Views:
    """The rows with their cohorts numbered as the fit's preprocessor numbers them."""
    return fit.preprocessor.with_cohorts(batch.views, batch.cohort_names, fit.sample, 0)[1]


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
