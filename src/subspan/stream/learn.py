"""Learning the space again from the memory and a batch together: a new class may lie outside the old one."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from subspan.arrays import Array
from subspan.cluster.classify import fit_classifier, identities, neighbors_within, vote_shares
from subspan.cluster.method import Clustering, find_clusters
from subspan.cluster.options import Options
from subspan.cluster.space import SampleGraph, relink
from subspan.errors import InputError
from subspan.graph.spectral import renumbered
from subspan.stream.batch import Known
from subspan.stream.births import Clues, Discovery, discover
from subspan.stream.history import History
from subspan.stream.model import Model, Outcome
from subspan.stream.names import contradicted, doubts, with_classes
from subspan.stream.neighborhoods import Neighborhoods
from subspan.stream.novelty import trust
from subspan.stream.pool import Arrivals, Pool, pooled
from subspan.stream.predict import assign
from subspan.stream.recluster import successors
from subspan.stream.start import novelty_of
from subspan.stream.tuning import (
    HANDFUL,
    HELD_BATCHES,
    NEIGHBORS,
    OUTLYING,
    ROWS_PER_CLUSTER,
    SAME_CLASS,
)
from subspan.views import Views


@dataclass(frozen=True, eq=False)
class _Verdict:
    """What has been decided about the rows of the pool."""

    graph: SampleGraph
    ids: Array
    history: History
    names: dict[int, Hashable]
    watched: dict[int, float]
    explained: Array
    """True for a row that is not to be doubted, however novel it was."""


def learn(
    model: Model, views: Views, arrivals: Arrivals, known: Known, n_new: int | None, options: Options
) -> Model:
    """The model after it has learned from a batch's arrivals, with the whole batch as its last call."""
    pool, space, live = pooled(model, arrivals), model.classifier.space, model.history.live
    rows, places = pool.rows, pool.places(views)
    if n_new and n_new > rows.held.sum():
        raise InputError(f"Cannot make {n_new} new clusters from {rows.held.sum()} distinct new sample(s).")
    graph = relink(
        rows.views,
        pool.preprocessor.recipes,
        space.geometry,
        space.weights,
        len(live) + (n_new or 0),
        model.seed,
    )
    guesses = renumbered(rows.labels)
    around = Neighborhoods.of(*neighbors_within(graph, NEIGHBORS), np.where(rows.held, -1, guesses))
    watched = np.flatnonzero(np.isin(np.unique(rows.labels), list(model.watched))).tolist()
    points = graph.completed * np.sqrt(graph.embedding.per_column(space.weights))
    clues = Clues(
        guesses, pool.novelty, pool.exposure, None if space.unsigned else points, watched, pool.is_class
    )
    found = discover(around, n_new, model.seed, clues)

    codes = known.at(places, len(guesses))
    verdict = _with_ids(model, pool, graph, around, found, Known(codes, known.names), watch=n_new is None)
    verdict = _with_merges(model, around, verdict)
    model = replace(model, known=np.union1d(model.known, identities(views)[known.given]))
    if n_new is None and 0 < 2 * model.provisional <= len(guesses):
        verdict = _found_again(model, pool, verdict, options)
        model = replace(model, provisional=len(guesses) * (len(guesses) < HANDFUL))

    after = _remembering(model, pool, verdict, views.n_samples)
    last = _outcome(after, views, places, pool, around, verdict, known)
    return replace(after, last=last, history=_with_sizes(after.history, model.batch + 1, last))


def _with_ids(
    model: Model,
    pool: Pool,
    graph: SampleGraph,
    around: Neighborhoods,
    found: Discovery,
    known: Known,
    watch: bool,
) -> _Verdict:
    """Put the known rows in their classes, and give each new cluster the next id."""
    history, before = model.history, np.unique(pool.rows.labels)
    named = {
        name: int(np.searchsorted(before, cluster))
        for cluster, name in model.names.items()
        if cluster in before
    }
    labels, named = with_classes(around, found.labels, pool.novelty > 1, known, named)
    ids = np.append(before, np.full(labels.max() + 1, -1))
    for label in np.unique(labels[labels >= len(before)]):
        ids[label], history = history.next_id, history.born(model.batch + 1, 0)
    for emptied in np.setdiff1d(history.live, ids[labels]):
        heirs = ids[labels][pool.rows.labels == emptied]
        history = history.merged(model.batch + 1, emptied, heirs[0] if len(heirs) else -1, len(heirs))
    names = {int(ids[label]): name for name, label in named.items() if ids[label] in history.live}
    born = dict.fromkeys(history.births(model.batch + 1).tolist() if watch else [], np.inf)
    watched = {
        one: link for one, link in (model.watched | born).items() if one in history.live and one not in names
    }
    explained = found.explained | known.given | (labels >= len(before))
    # An earlier row keeps the label that it was given, unless there is a reason to move it.
    stays = (pool.rows.batches <= model.batch) & ~explained & np.isin(pool.rows.labels, history.live)
    return _Verdict(
        graph,
        np.where(stays, pool.rows.labels, ids[labels]),
        history,
        names,
        watched,
        explained,
    )


def _with_merges(model: Model, around: Neighborhoods, verdict: _Verdict) -> _Verdict:
    """Merge away each cluster that was born unasked, and whose gap to an older one has since filled."""
    if not verdict.watched:
        return verdict
    history, watched = verdict.history, {}
    live, labels, sizes = np.unique(verdict.ids, return_inverse=True, return_counts=True)
    kinship = around.kinship(labels, model.seed)
    for cluster, at_birth in verdict.watched.items():
        place = np.searchsorted(live, cluster)
        closest = kinship[place, : max(place, 1)].argmax()
        if kinship[place, closest] > 2 * max(at_birth, SAME_CLASS):
            history = history.merged(
                model.batch + 1, cluster, int(history.resolve(live[closest])), sizes[place]
            )
        else:
            watched[cluster] = at_birth if np.isfinite(at_birth) else float(kinship[place, closest])
    return replace(verdict, ids=history.resolve(verdict.ids), history=history, watched=watched)


def _found_again(model: Model, pool: Pool, verdict: _Verdict, options: Options) -> _Verdict:
    """Cluster the pool as a fit would. A count that the user gave holds, plus the classes that are new."""
    known = np.isin(identities(pool.rows.views), model.known)
    codes = np.full(len(known), -1)
    codes[known] = np.unique(verdict.ids[known], return_inverse=True)[1]

    def clustered(count: int | None) -> Clustering:
        asked = replace(options, n_clusters=count, seed=model.seed)
        return find_clusters(
            pool.rows.views, pool.preprocessor.recipes, asked, None, codes if known.any() else None
        )

    found = clustered(None)
    if options.n_clusters:
        # So few settled rows are no match for the test of births, but a cluster with none of them is new.
        sizes = np.bincount(found.labels)
        luck = (1 - sizes / len(codes)) ** (~pool.rows.held).sum()
        unseen = (np.bincount(found.labels, ~pool.rows.held) == 0) & (luck * len(sizes) < 1)
        found = clustered(int(max(len(model.history.live) + unseen.sum(), codes.max() + 1)))
    history, ids = successors(verdict.history, model.batch + 1, verdict.ids, found.labels, known)
    names = {cluster: name for cluster, name in verdict.names.items() if cluster in history.live}
    everyone = np.ones(len(known), bool)
    return _Verdict(found.graph, ids[found.labels], history, names, {}, everyone)


def _remembering(model: Model, pool: Pool, verdict: _Verdict, n_rows: int) -> Model:
    """Hold the rows that are in doubt until they have waited long enough; then drop only the outlying."""
    rows, batch = pool.rows, model.batch + 1
    sizes = [*(counts[0] for counts in model.tallies[1:]), n_rows]
    rows_since = np.append(np.cumsum(sizes[::-1])[::-1], 0)[rows.batches]
    waited = (batch - rows.batches >= HELD_BATCHES) & (rows_since >= 2 * ROWS_PER_CLUSTER)
    doubted = rows.held & ~verdict.explained & (pool.novelty > 1)
    rows = replace(rows, labels=verdict.ids, held=doubted & ~waited)
    outlying = doubted & (pool.novelty > OUTLYING) & np.isin(rows.labels, rows.labels[~doubted])
    # Rows picked for being odd would make the memory odder than the stream.
    spare = (
        doubted
        & ~outlying
        & (pool.exposure > 0)
        & (rows.batches == batch)
        & np.isin(rows.labels, rows.labels[~doubted])
    )
    usable, weights = rows.standing & ~outlying, verdict.graph.space.weights
    recipes = tuple(one.preparation.recipe for one in verdict.graph.space.projections)
    return replace(
        model,
        preprocessor=replace(pool.preprocessor, recipes=recipes),
        classifier=fit_classifier(verdict.graph, renumbered(rows.labels), usable, identities(rows.views)),
        novelty=novelty_of(rows.subset(~outlying & ~spare), verdict.history, recipes, weights),
        memory=rows.subset(~(outlying & waited) & ~spare).trimmed(model.wanted),
        history=verdict.history,
        names=verdict.names,
        watched=verdict.watched,
        learned=batch,
    )


def _outcome(
    model: Model,
    views: Views,
    places: Array,
    pool: Pool,
    around: Neighborhoods,
    verdict: _Verdict,
    known: Known,
) -> Outcome:
    """The pool's results for the rows that are in it, and the new model's for the rest of a large batch."""
    ids, rows, novelty = verdict.ids, pool.rows, np.where(verdict.explained, 0, pool.novelty)
    labels = np.append(ids, -1)[places]
    confidence = np.append(vote_shares(verdict.graph, renumbered(ids)) * trust(novelty), 0)[places]
    doubtful = np.append(novelty > 1, False)[places]
    if len(rest := np.flatnonzero((places < 0) & views.has_data)):
        others = assign(model, views.subset(rest))
        labels[rest], confidence[rest], doubtful[rest] = others.labels, others.confidence, others.doubtful
    given, cluster_of = known.given, {name: cluster for cluster, name in model.names.items()}
    labels[given] = np.array([cluster_of.get(name, -1) for name in known.names], int)[known.codes[given]]
    confidence[given], doubtful[given] = 1, False
    likelier = np.append(contradicted(around.narrow, ids, known.at(places, len(ids)) >= 0), -1)[places[given]]
    taken = (rows.batches < model.learned) & (ids != model.history.resolve(rows.labels))
    return Outcome(
        views.ids,
        labels,
        confidence,
        doubtful,
        identities(views),
        claimed=(rows.batches[taken], rows.ids[taken], ids[taken]),
        contradicted=doubts(views.ids[given], labels[given], likelier),
    )


def _with_sizes(history: History, batch: int, last: Outcome) -> History:
    """A birth counts all its rows: those of the batch, sampled or not, and the earlier ones that it took."""
    labels = np.concatenate([last.labels, last.claimed[2]])
    events = tuple(
        (*event[:4], int((labels == event[2]).sum())) if event[:2] == (batch, "birth") else event
        for event in history.events
    )
    return History(events)
