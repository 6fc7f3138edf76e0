"""Clustering the remembered rows afresh, keeping as many ids as possible."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from subspan.arrays import one_hot
from subspan.cluster.classify import fit_classifier
from subspan.cluster.count import Evidence
from subspan.cluster.method import find_clusters
from subspan.cluster.options import Options
from subspan.errors import InputError
from subspan.graph.spectral import renumbered
from subspan.stream.memory import remember
from subspan.stream.model import Model


def recut(model: Model, n_clusters: int | None, batch: int) -> tuple[Model, tuple[Evidence, ...]]:
    """The model after a new cut, with its splits and merges in the history, and the evidence for k."""
    memory, history, live = model.memory, model.history, model.history.live
    if (n_clusters or 1) > len(memory.ids):
        raise InputError(
            f"Cannot make {n_clusters} clusters: the model remembers only {len(memory.ids)} rows."
        )
    found = find_clusters(memory.views, model.preprocessor.recipes, Options(n_clusters, seed=model.seed))
    overlap = (one_hot(found.labels).T @ one_hot(np.searchsorted(live, memory.labels))).toarray()
    ids = np.full(len(overlap), -1)
    for new, old in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
        ids[new] = live[old] if overlap[new, old] else -1
    for new in np.flatnonzero(ids < 0):
        ids[new] = history.next_id
        history = history.born(batch, overlap[new].sum(), parent=live[overlap[new].argmax()])
    for old in np.flatnonzero(~np.isin(live, ids)):
        history = history.merged(batch, live[old], ids[overlap[:, old].argmax()], overlap[:, old].sum())
    labels = ids[found.labels]
    classifier = fit_classifier(found.graph, renumbered(labels))
    memory = remember(memory.views, labels, memory.batches, np.zeros(len(labels), bool))
    return replace(model, classifier=classifier, memory=memory, history=history, watched={}), found.evidence
