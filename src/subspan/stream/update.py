"""Learning from one more batch."""

from dataclasses import dataclass, replace

import numpy as np

from subspan.arrays import Array, Sparse
from subspan.cluster.classify import fit_classifier, label_rows, vote_shares
from subspan.cluster.embed import embed_in_blocks
from subspan.cluster.sampling import missed_cluster
from subspan.cluster.space import relink
from subspan.errors import InputError, warn
from subspan.graph.cohesion import cohesion, smooth_signals
from subspan.graph.spectral import renumbered
from subspan.stream.discovery import discover
from subspan.stream.history import History, tally
from subspan.stream.memory import remember
from subspan.stream.model import Model, Outcome
from subspan.stream.names import Known
from subspan.stream.predict import Batch, admit, assign
from subspan.stream.predict import doubted as is_doubted
from subspan.stream.repeats import REMEMBERED_BATCHES, fingerprint
from subspan.stream.start import scales_of
from subspan.views import Views, distinct_rows, sample_digests
from subspan.views.sampling import draw

_MOST_ROWS = 4000
_HELD_BATCHES, _HELD_ROWS = 3, 300
"""A doubtful row waits until both this many batches and this many rows have followed it."""
_UNUSUAL, _OUTLYING = 1.03, 1.6


@dataclass(frozen=True, eq=False)
class _Pool:
    """Memory and arrivals together, in canonical order. A twin of a remembered row is that row."""

    views: Views
    arrived: Array
    """Where each arrival is."""
    labels: Array
    """A remembered row's place in the list of clusters; -1 for an arrival."""
    batches: Array
    unsettled: Array


def _pooled(model: Model, arrivals: Views, batch: int) -> _Pool:
    memory, both = model.memory, model.memory.followed_by(arrivals)
    order, place_of = distinct_rows(both)
    remembered, arrived = np.split(place_of, [len(memory.ids)])
    labels, batches, unsettled = (np.full(len(order), value) for value in (-1, batch, True))
    labels[remembered] = np.searchsorted(model.history.live, memory.labels)
    batches[remembered], unsettled[remembered] = memory.batches, memory.held
    return _Pool(both.subset(order).loaded(), arrived, labels, batches, unsettled)


def _arrivals(model: Model, sample: Views, others: Views) -> Views:
    """The batch's sample as numbers, with any cluster among its other rows that the sample missed."""
    preprocessor, space, arrivals = (
        model.preprocessor,
        model.classifier.space,
        model.preprocessor.numeric(sample),
    )
    if others.n_samples:
        novelty = np.concatenate(
            preprocessor.map(model.classifier.novelty, others, "Looking for small clusters")
        )
        embedded = embed_in_blocks(space.projections, arrivals)
        if len(missed := missed_cluster(preprocessor, others, novelty, space, embedded)):
            return arrivals.followed_by(preprocessor.numeric(others.subset(missed)))
    return arrivals


def update(model: Model, batch: Batch, known: Known, n_new: int | None, check_scale: bool) -> Model:
    """The model after it has labelled a batch and learned from it."""
    admitted, views = admit(model, batch, check_scale)
    mark = fingerprint(batch)
    repeated = bool(
        views.has_data.any() and mark in model.fingerprints and not n_new and not known.given.any()
    )
    if repeated or not (views.has_data.any() or n_new):
        if repeated:
            warn("This batch has been seen before: it is labelled, and nothing is learned from it.")
        return replace(model, last=replace(assign(admitted, views), repeated=repeated))
    learned = _learned(admitted, views, known, n_new)
    born = np.arange(model.history.next_id, learned.history.next_id)
    if len(born) or not check_scale:
        learned = replace(learned, scales=scales_of(learned.preprocessor, learned.memory.views))
    return replace(
        learned,
        tallies=(*model.tallies, tally(learned.last.labels, born, learned.last.doubtful)),
        fingerprints=(*model.fingerprints[-REMEMBERED_BATCHES:], mark),
    )


def _learned(model: Model, views: Views, known: Known, n_new: int | None) -> Model:
    sizes = [counts[0] for counts in model.tallies]
    preprocessor, memory, batch, live = model.preprocessor, model.memory, len(sizes), model.history.live
    kept, copy_of = draw(views, max(_MOST_ROWS, 20 * (n_new or 0)))
    rest = np.flatnonzero((copy_of < 0) & views.has_data)
    pool = _pooled(model, _arrivals(model, views.subset(kept), views.subset(rest)), batch)
    unsettled, batches = pool.unsettled, pool.batches
    if n_new and n_new > unsettled.sum():
        raise InputError(f"Cannot make {n_new} new clusters from {unsettled.sum()} distinct new sample(s).")

    space, k = model.classifier.space, len(live) + (n_new or 0)
    linked = relink(pool.views, preprocessor.recipes, space.geometry, space.weights, k, model.seed)
    graph, guesses, novelty = linked.affinity, pool.labels.copy(), np.zeros(len(batches))
    guesses[unsettled] = model.classifier.judge(pool.views.subset(unsettled))[0].argmax(axis=1)
    novelty[unsettled] = model.classifier.novelty(pool.views.subset(unsettled))
    # Held rows are the odd ones among many, and look like a crowd unless the others are counted.
    passed = sum(min(sizes[earlier], _MOST_ROWS) for earlier in np.unique(memory.batches[memory.held]))
    exposure = 1 + passed / max(unsettled.sum(), 1)
    discovery = discover(graph, np.where(unsettled, -1, pool.labels), n_new, model.seed, guesses, exposure)
    found, born = discovery.labels, discovery.labels >= len(live)
    labels = np.where(born | (pool.labels < 0), found, pool.labels)
    codes, named = known.at(np.append(pool.arrived, -1)[copy_of], len(labels)), {}
    places = {name: np.searchsorted(live, cluster) for cluster, name in model.names.items()}
    for code, name in enumerate(known.names):
        if (rows := codes == code).any():
            place = places.get(name, np.bincount(labels[rows]).argmax())
            if name not in places and place in places.values():
                place = max(found.max(), labels.max()) + 1
            labels[rows] = places[name] = named[name] = place

    trust = np.minimum(discovery.trust, (_UNUSUAL / np.maximum(novelty, _UNUSUAL)) ** 3)
    doubted = (trust < 1) & ~discovery.explained
    confidence = vote_shares(linked, labels) * np.where(doubted, trust / 2, 1)
    rows_since = np.append(np.cumsum([views.n_samples, *sizes[:0:-1]])[::-1], 0)
    waited = (batch - batches >= _HELD_BATCHES) & (rows_since[batches] >= _HELD_ROWS)
    held, stays = doubted & ~waited, ~(doubted & waited & (novelty > _OUTLYING))

    history = model.history
    id_of = np.append(live, history.next_id + np.arange(labels.max() + 1 - len(live)))
    ids, held = id_of[labels], held & (codes < 0)
    names = model.names | {int(id_of[place]): name for name, place in named.items()}
    for size in np.bincount(labels)[len(live) :]:
        history = history.born(batch, size)
    watched = model.watched | dict.fromkeys(np.unique(ids[born]).tolist() if n_new is None else [], np.inf)
    watched = {cluster: link for cluster, link in watched.items() if cluster not in names}
    history, watched = _merge_connected(graph, ids, history, watched, batch, model.seed)
    ids = history.resolve(ids)

    classifier = fit_classifier(linked, renumbered(ids), stays & ~held, pool.views.digests)
    memory = remember(pool.views.subset(stays), ids[stays], batches[stays], held[stays])
    model = replace(
        model, classifier=classifier, memory=memory, history=history, watched=watched, names=names
    )
    given, sureness = (
        np.append(ids[pool.arrived], -1)[copy_of],
        np.append(confidence[pool.arrived], 0)[copy_of],
    )
    if len(rest):
        best, sureness[rest], _ = label_rows(preprocessor, classifier, views.subset(rest))
        given[rest] = history.live[best]
    taken = born & (pool.labels >= 0)
    claimed = (batches[taken], pool.views.ids[taken], ids[taken])
    digests = sample_digests(views)
    last = Outcome(views.ids, given, sureness, is_doubted(given, sureness), digests, claimed=claimed)
    return replace(model, last=last, known=np.union1d(model.known, digests[known.given]))


def _merge_connected(
    graph: Sparse, ids: Array, history: History, watched: dict[int, float], batch: int, seed: int
) -> tuple[History, dict[int, float]]:
    """Merge each watched cluster whose link to another has grown, since birth, to rival its cohesion."""
    if not watched:
        return history, watched
    live, labels, sizes = np.unique(ids, return_inverse=True, return_counts=True)
    found = cohesion(graph, labels, smooth_signals(graph, np.random.default_rng(seed)))
    watched = dict(watched)
    for cluster, at_birth in list(watched.items()):
        place = np.searchsorted(live, cluster)
        links, rival = found.links[place], 0.55 * np.maximum(found.inner, found.inner[place])
        watched[cluster] = at_birth if np.isfinite(at_birth) else float(links.max())
        for other in live[links > np.maximum(2 * at_birth + 0.02, rival)]:
            older, younger = np.sort(history.resolve([cluster, other]))
            if older != younger and younger in watched:
                history = history.merged(batch, younger, older, sizes[np.searchsorted(live, younger)])
    return history, {cluster: link for cluster, link in watched.items() if cluster in history.live}
