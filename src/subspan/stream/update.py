"""Labelling one more batch, and learning from it."""

from dataclasses import replace

import numpy as np

from subspan.arrays import Array
from subspan.cluster.classify import identities, places_of
from subspan.cluster.options import Options
from subspan.errors import warn
from subspan.stream.batch import Batch, Known
from subspan.stream.history import tally
from subspan.stream.learn import learn
from subspan.stream.model import Model, Outcome
from subspan.stream.novelty import trust
from subspan.stream.pool import Arrivals, arrivals_of
from subspan.stream.predict import admit, assign
from subspan.stream.start import scales_of
from subspan.stream.tuning import OUTLYING, REMEMBERED_BATCHES, ROWS_PER_CLUSTER, WAITING_SHARE
from subspan.views import Views


def update(
    model: Model, batch: Batch, known: Known, n_new: int | None, options: Options, check_scale: bool
) -> Model:
    """The model after a batch. `options` are the fit's, for clusters that are still provisional."""
    admitted, views = admit(model, batch, check_scale)
    mark, steered = batch.fingerprint, bool(n_new or known.given.any())
    repeated = bool(mark in model.fingerprints and views.has_data.any())
    if not steered and (repeated or not views.has_data.any()):
        if repeated:
            warn("This batch has been seen before: it is labelled, and nothing is learned from it.")
        return replace(model, last=replace(assign(admitted, views), repeated=repeated))

    arrivals = arrivals_of(admitted, views, known, n_new)
    if steered or _is_due(admitted, arrivals, views.n_samples):
        after = learn(admitted, views, arrivals, known, n_new, options)
    else:
        after = _waiting(admitted, views, arrivals)
    if after.history.next_id > model.history.next_id or model.provisional or not check_scale:
        after = replace(after, scales=scales_of(after.preprocessor, after.memory.views))
    counts = tally(after.last.labels, after.history.births(model.batch + 1), after.last.doubtful)
    marks = (*model.fingerprints[-REMEMBERED_BATCHES:], mark)
    return replace(after, tallies=(*model.tallies, counts), fingerprints=marks)


def _is_due(model: Model, arrivals: Arrivals, n_rows: int) -> bool:
    """Learning costs about as much as a fit of the memory, so it waits for enough rows or enough novelty."""
    memory = model.memory
    waiting = (memory.batches > model.learned).sum() + n_rows
    surprise = np.maximum(arrivals.novelty - 1, 0).sum()
    return bool(waiting >= min(WAITING_SHARE * len(memory.ids), ROWS_PER_CLUSTER) or surprise >= OUTLYING - 1)


def _waiting(model: Model, views: Views, arrivals: Arrivals) -> Model:
    """Label a few ordinary rows as `predict` would, and hold them for the next update that learns."""
    digests = identities(arrivals.numeric)
    fresh = ~np.isin(digests, identities(model.memory.views))
    memory = model.memory.followed_by(
        arrivals.numeric.subset(fresh), arrivals.labels[fresh], model.batch + 1, held=True
    )
    places = np.where(views.has_data, places_of(identities(views), digests), -1)

    def given(values: Array, empty: float) -> Array:
        return np.append(values, np.array(empty, values.dtype))[places]

    confidence = arrivals.shares * trust(arrivals.novelty)
    last = Outcome(
        views.ids,
        given(arrivals.labels, -1),
        given(confidence, 0),
        given(arrivals.novelty > 1, 0),
        identities(views),
    )
    return replace(model, memory=memory, last=last)
