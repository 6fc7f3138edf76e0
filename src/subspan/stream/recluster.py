"""Edits that cluster rows again: splitting one cluster, or changing the number of them.

Both work on the classifier's anchors, which are many more than the remembered rows, and leave the space as
it is. So `predict`, the memory and the last call's labels all change together.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from subspan.arrays import Array, one_hot
from subspan.cluster.classify import MOST_ANCHORS, identities, places_of
from subspan.cluster.method import Clustering, find_clusters
from subspan.cluster.options import Options
from subspan.errors import InputError, warn
from subspan.stream.history import History
from subspan.stream.model import Model
from subspan.stream.predict import assign, predict
from subspan.stream.start import novelty_of
from subspan.views import View, Views
from subspan.views.sampling import draw


def split(model: Model, cluster: int, n_parts: int | None, views: Views | None = None) -> Model:
    """Divide one cluster. Its id and name stay with the part that has its known rows, or else the largest."""
    model = _with_rows(model, views, cluster)
    ids = _anchor_ids(model)
    members = ids == cluster
    parts = _clustered(model, members, n_parts, f"cluster {cluster}").labels
    history, part_ids = _successors_of_anchors(model, members, parts)
    ids[members] = part_ids[parts]
    return _relabelled(model, history, ids, views)


def recut(model: Model, n_clusters: int | None, views: Views | None = None) -> Model:
    """Cluster the anchors afresh, or take a level of the fit if it has this many clusters."""
    model = _with_rows(model, views)
    everyone, levels = np.ones(len(model.classifier.completed), bool), model.levels
    if n_clusters is not None and (stored := _stored_level(model, n_clusters)) is not None:
        used, labels = np.unique(stored, return_inverse=True)
        history, ids = _successors_of_anchors(model, everyone, labels)
        level = np.append(ids, -1)[places_of(levels.labels[n_clusters], used)]
        levels = replace(levels, labels=levels.labels | {n_clusters: level})
        if views is None and model.batch == 0 and np.array_equal(model.last.digests, levels.digests):
            return replace(_relabelled(model, history, ids[labels], None, level), levels=levels)
    else:
        found = _clustered(model, everyone, n_clusters, "the data")
        labels, (history, ids) = found.labels, _successors_of_anchors(model, everyone, found.labels)
        levels = replace(levels, labels={k: level for k, level in levels.labels.items() if k != n_clusters})
        if found.evidence:
            levels = replace(
                levels,
                evidence=tuple((k, score, stability) for k, score, stability in found.evidence),
                chosen=len(ids),
            )
    return replace(_relabelled(model, history, ids[labels], views), levels=levels)


def _anchor_ids(model: Model) -> Array:
    return model.history.live[model.classifier.anchor_labels]


def _with_rows(model: Model, views: Views | None, cluster: int | None = None) -> Model:
    """The model with more anchors and remembered rows: a sample of these, or of those in one cluster."""
    if views is None:
        return model
    labels = predict(model, views)
    wanted = np.flatnonzero((labels >= 0) & (cluster is None or labels == cluster))
    drawn = wanted[draw(views.subset(wanted), MOST_ANCHORS // 2)[0]]
    rows = model.preprocessor.numeric(views.subset(drawn))
    classifier = model.classifier.with_anchors(rows, np.searchsorted(model.history.live, labels[drawn]))
    # No quota yet: the parts will each need their share of these rows.
    memory = model.memory.followed_by(rows, labels[drawn], model.batch, held=False).distinct()[0]
    return replace(model, classifier=classifier, memory=memory)


def _stored_level(model: Model, count: int) -> Array | None:
    """The anchors' labels in the fit's level of this count; later anchors follow those of the fit."""
    if count not in model.levels.labels:
        return None
    places = places_of(model.classifier.anchor_digests, model.levels.digests)
    labels = np.append(model.levels.labels[count], -1)[places]
    return model.classifier.filled(labels) if len(np.unique(labels[labels >= 0])) == count else None


def _clustered(model: Model, members: Array, n_clusters: int | None, what: str) -> Clustering:
    """The default method on some of the anchors, with the known rows of each class kept together."""
    if (n_clusters or 1) > (most := min(members.sum(), len(model.memory.ids))):
        raise InputError(
            f"Cannot make {n_clusters} clusters of {what}: the model holds only {most} of its rows."
        )
    classifier = model.classifier
    known = np.isin(classifier.anchor_digests, model.known)[members]
    classes, codes = np.unique(classifier.anchor_labels[members][known], return_inverse=True)
    if len(classes) > (n_clusters or np.inf):
        raise InputError(
            f"Cannot make {n_clusters} clusters of rows that have {len(classes)} known classes. "
            "Merge the classes that belong together."
        )
    given = np.full(len(known), -1)
    given[known] = codes
    points, space = classifier.anchors.subset(members), classifier.space
    present = np.flatnonzero(points.mask.any(axis=0))
    views = tuple(View.from_rows(str(v), points.parts[v], points.mask[:, v]) for v in present)
    weights = space.weights[present] + 1e-9
    options = Options(n_clusters, space.geometry, weights / weights.sum(), model.seed)
    rows = Views(views, np.arange(len(points)))
    return find_clusters(rows, ["none"] * len(views), options, None, given if known.any() else None)


def _successors_of_anchors(model: Model, members: Array, labels: Array) -> tuple[History, Array]:
    known = np.isin(model.classifier.anchor_digests, model.known)
    return successors(model.history, model.batch, _anchor_ids(model)[members], labels, known[members])


def successors(
    history: History, batch: int, ids: Array, labels: Array, known: Array
) -> tuple[History, Array]:
    """An id for each new cluster of rows that had these ids: as many as can stay do, the rest are events.

    An id follows its known rows before all others.
    """
    before, places = np.unique(ids, return_inverse=True)
    overlap = (one_hot(labels).T @ one_hot(places)).toarray()
    claims = overlap.copy()
    np.add.at(claims, (labels[known], places[known]), len(labels))
    after = np.full(len(overlap), -1)
    for new, old in zip(*linear_sum_assignment(claims, maximize=True), strict=True):
        after[new] = before[old] if overlap[new, old] else -1
    for new in np.flatnonzero(after < 0):
        after[new] = history.next_id
        history = history.born(batch, overlap[new].sum(), parent=before[overlap[new].argmax()])
    for old in np.flatnonzero(~np.isin(before, after)):
        history = history.merged(batch, before[old], after[overlap[:, old].argmax()], overlap[:, old].sum())
    return history, after


def _relabelled(
    model: Model, history: History, ids: Array, views: Views | None, labels: Array | None = None
) -> Model:
    """The model whose anchors have these ids. The last call's rows become `views`, or get `labels`."""
    before, memory = _anchor_ids(model), model.memory
    divided = np.unique(before[ids != history.resolve(before)])
    classifier = model.classifier.relabelled(np.searchsorted(history.live, ids))
    shares = classifier.judge(memory.views)[0]
    remembered = np.where(
        np.isin(memory.labels, divided), history.live[shares.argmax(axis=1)], history.resolve(memory.labels)
    )
    # Updates follow a cluster by its remembered rows, so one with none takes the closest to spare.
    for place in np.flatnonzero(~np.isin(history.live, remembered)):
        spare = np.bincount(remembered)[remembered] > 1
        remembered[np.where(spare, shares[:, place], -1).argmax()] = history.live[place]
    memory = replace(memory, labels=remembered)
    novelty = novelty_of(memory, history, model.preprocessor.recipes, model.novelty.weights)
    model = replace(
        model,
        classifier=classifier,
        novelty=novelty,
        memory=memory.trimmed(model.wanted),
        history=history,
        names={cluster: name for cluster, name in model.names.items() if cluster in history.live},
        watched={},
        provisional=0,
    )
    if views is not None:
        return replace(model, last=assign(model, views))
    if labels is not None:
        return replace(model, last=replace(model.last, labels=labels))
    digests = np.append(classifier.anchor_digests, identities(memory.views))
    return _following(model, digests, np.append(ids, memory.labels), divided)


def _following(model: Model, digests: Array, ids: Array, divided: Array) -> Model:
    """Bring the last call's labels up to date, as far as the model holds those rows."""
    last = model.last
    places = places_of(last.digests, digests)
    moving = np.isin(last.labels, divided)
    labels = np.where(moving & (places >= 0), ids[places], model.history.resolve(last.labels))
    if (lost := moving & (places < 0)).any():
        warn(
            f"The model does not hold {lost.sum():,} rows of the last call whose clusters were divided, so "
            "they are marked doubtful in labels_. Pass the rows as X to have them all labelled."
        )
    confidence = np.where(lost, 0, last.confidence)
    return replace(
        model, last=replace(last, labels=labels, confidence=confidence, doubtful=last.doubtful | lost)
    )
