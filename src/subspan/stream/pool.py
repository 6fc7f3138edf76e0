"""The remembered rows and a batch's together, which is what an update learns from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from subspan.arrays import Array
from subspan.cluster.classify import identities, place_in_cluster, places_of
from subspan.graph.spectral import renumbered
from subspan.prepare.cohorts import Correction
from subspan.prepare.preprocessor import Preprocessor
from subspan.stream.batch import Known
from subspan.stream.memory import Memory
from subspan.stream.model import Model
from subspan.stream.novelty import Novelty, fit_novelty, trust
from subspan.stream.predict import assessed
from subspan.stream.spacing import is_class
from subspan.stream.tuning import BATCH_ROWS, REFERENCES, ROWS_PER_CLUSTER
from subspan.views import Views, distinct_rows
from subspan.views.sampling import draw


@dataclass(frozen=True, eq=False)
class Arrivals:
    """The distinct rows of a batch that are learned from, as the model sees them before it has."""

    raw: Views
    numeric: Views
    labels: Array
    shares: Array
    novelty: Array
    picked: Array
    """For a row that is here for being odd, and not by lot, the number of rows in the batch; else 0."""


def arrivals_of(model: Model, views: Views, known: Known, n_new: int | None) -> Arrivals:
    """A sample of the batch in which no cluster is flooded, and of the rest the known and the oddest rows.

    So the size of a batch hides no class, and remembered rows never get too scarce to tell one by.
    """
    drawn, copy_of = draw(views, max(BATCH_ROWS, 20 * (n_new or 0)))
    arrivals = _seen(model, views.subset(drawn))
    sizes = np.bincount(model.memory.labels)
    quota = np.maximum(2 * sizes, max(ROWS_PER_CLUSTER, 20 * (n_new or 0)))
    sampled = place_in_cluster(arrivals.labels) < quota.take(arrivals.labels, mode="clip")
    rest = np.flatnonzero((copy_of < 0) & views.has_data)
    if sampled.all() and not len(rest):
        return arrivals
    novelty, labels = np.append(arrivals.novelty, 0)[copy_of], np.append(arrivals.labels, -1)[copy_of]
    outcome, novelty[rest] = assessed(model, views.subset(rest))
    labels[rest], left_out = outcome.labels, views.has_data & ~np.append(sampled, False)[copy_of]
    # As many ordinary rows as the sample has doubtful ones are this odd.
    odd = np.flatnonzero(left_out & (trust(novelty) < sampled.sum() / views.n_samples))
    odd = odd[np.lexsort((identities(views)[odd], -novelty[odd]))]
    odd = odd[place_in_cluster(labels[odd]) < REFERENCES]
    wanted = np.union1d(odd, np.flatnonzero(left_out & known.given))
    picked = wanted[distinct_rows(views.subset(wanted))[0][:BATCH_ROWS]]
    arrivals = _seen(model, views.subset(np.append(drawn[sampled], picked)))
    return replace(arrivals, picked=views.n_samples * (np.arange(len(arrivals.labels)) >= sampled.sum()))


def _seen(model: Model, raw: Views) -> Arrivals:
    numeric = _identified(model.preprocessor.numeric(raw), raw)
    shares = model.classifier.judge(numeric)[0]
    best = shares.argmax(axis=1)
    novelty = model.novelty.of(numeric, best)
    return Arrivals(
        raw, numeric, model.history.live[best], shares.max(axis=1), novelty, np.zeros(len(best), int)
    )


def _identified(numeric: Views, raw: Views) -> Views:
    return replace(numeric, digests=identities(raw), exact_digests=identities(raw))


@dataclass(frozen=True, eq=False)
class Pool:
    """In the order of their hashes. An arrival is held, with its guessed label, unless it is a twin."""

    preprocessor: Preprocessor
    weights: Array
    rows: Memory
    novelty: Array
    """Of the held rows; 0 for the rest."""
    exposure: Array
    """For a row that was picked from many, the share of the pool that all those would have; else 0."""

    def is_class(self, group: Array) -> bool:
        """Whether these rows are spaced as those of a class are, judged by the rows that are not held."""
        return is_class(self._settled, self.rows.views.subset(group), self.novelty[group])

    @cached_property
    def _settled(self) -> Novelty:
        # The model's own references may lack the newest terms.
        rows = self.rows.subset(~self.rows.held)
        return fit_novelty(rows.views, renumbered(rows.labels), self.preprocessor.recipes, self.weights)[0]

    def places(self, views: Views) -> Array:
        """Where each of these rows is, or -1."""
        return np.where(views.has_data, places_of(identities(views), identities(self.rows.views)), -1)


def pooled(model: Model, arrivals: Arrivals) -> Pool:
    memory, batch = model.memory, model.batch + 1
    novelty, held = np.zeros(len(memory.ids)), memory.views.subset(memory.held)
    novelty[memory.held] = model.novelty.of(
        held, np.searchsorted(model.history.live, memory.labels[memory.held])
    )
    # Rows that were held back are the odd ones among many, and look like a crowd unless those are counted.
    left = memory.held & (memory.batches <= model.learned)
    passed = sum(model.tallies[earlier][0] for earlier in np.unique(memory.batches[left]))
    among = np.append(left * passed, arrivals.picked)
    exposure = among / (among + (~memory.held).sum() + 1)

    preprocessor, memory, numeric = _with_new_terms(model.preprocessor, memory, arrivals)
    rows, places = memory.followed_by(numeric, arrivals.labels, batch, held=True).distinct()
    firsts = np.unique(places, return_index=True)[1]
    rows = replace(rows, held=~rows.standing)
    return Pool(
        preprocessor,
        model.novelty.weights,
        rows,
        np.append(novelty, arrivals.novelty)[firsts],
        exposure[firsts],
    )


def _with_new_terms(
    preprocessor: Preprocessor, memory: Memory, arrivals: Arrivals
) -> tuple[Preprocessor, Memory, Views]:
    """All three after the vocabulary has gained the terms that two arrivals share."""
    extractors = preprocessor.extractors.extended(arrivals.raw)
    if extractors is preprocessor.extractors:
        return preprocessor, memory, arrivals.numeric
    memory = replace(memory, rows=tuple(view.rows() for view in extractors.widened(memory.views)))
    cohorts = {
        name: tuple(
            fix and _widened(fix, rows.shape[1]) for fix, rows in zip(fixes, memory.rows, strict=True)
        )
        for name, fixes in preprocessor.cohorts.items()
    }
    preprocessor = replace(preprocessor, extractors=extractors, cohorts=cohorts)
    return preprocessor, memory, _identified(preprocessor.numeric(arrivals.raw), arrivals.raw)


def _widened(correction: Correction, width: int) -> Correction:
    added = (0, width - len(correction.gain))
    return Correction(np.pad(correction.gain, added, "median"), np.pad(correction.offset, added))
