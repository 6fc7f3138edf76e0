"""Edits that need no clustering: merging, naming and forgetting."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from subspan.arrays import Array
from subspan.cluster.classify import identities, place_in_cluster
from subspan.errors import InputError, listed
from subspan.features.extractors import Extractor, Extractors
from subspan.prepare.preprocessor import Preprocessor
from subspan.stream.memory import Memory
from subspan.stream.model import Model
from subspan.stream.start import novelty_of, rebuilt
from subspan.stream.tuning import FEWEST_PER_CLUSTER


def merge(model: Model, kept: int, absorbed: int) -> Model:
    """Join two clusters under the first one's id, and under its name unless only the other has one."""
    history = model.history.merged(model.batch, absorbed, kept, model.history.size(absorbed))
    model, labels = _vouched_for(model, kept), model.memory.labels
    pinned = np.isin(labels, [kept, absorbed]) & (place_in_cluster(labels) < FEWEST_PER_CLUSTER)
    places = np.searchsorted(history.live, history.resolve(model.history.live))
    inherited = {int(history.resolve(cluster)): name for cluster, name in model.names.items()}
    memory = replace(model.memory, labels=history.resolve(model.memory.labels))
    return replace(
        model,
        history=history,
        classifier=model.classifier.merged(places),
        novelty=novelty_of(memory, history, model.preprocessor.recipes, model.novelty.weights),
        memory=memory,
        pinned=np.union1d(model.pinned, identities(memory.views)[pinned]),
        last=replace(model.last, labels=history.resolve(model.last.labels)),
        names={cluster: model.names.get(cluster, name) for cluster, name in inherited.items()},
        watched={cluster: link for cluster, link in model.watched.items() if cluster in history.live},
    )


def _vouched_for(model: Model, cluster: int) -> Model:
    """What the user has edited is no longer merged away or found again unasked."""
    watched = {other: link for other, link in model.watched.items() if other != cluster}
    return replace(model, watched=watched, provisional=0)


def rename(model: Model, names: Mapping[int, Hashable]) -> Model:
    """Give clusters names, or take them away with None."""
    merged = {
        cluster: name for cluster, name in sorted((model.names | dict(names)).items()) if name is not None
    }
    if twice := [name for name, count in pd.Series(merged, dtype=object).value_counts().items() if count > 1]:
        raise InputError(f"Two clusters would be called {listed(twice)}. If they are one class, merge them.")
    for cluster in names:
        model = replace(
            _vouched_for(model, cluster), history=model.history.noted(model.batch, "rename", cluster)
        )
    return replace(model, names=merged)


def forget(model: Model, ids: Array) -> Model:
    """Remove every row with one of these ids, and learn the space again without them."""
    memory, last, levels, history = model.memory, model.last, model.levels, model.history
    in_memory, in_last, in_fit = (_among(one.ids, ids) for one in (memory, last, levels))
    if in_memory.all():
        raise InputError("These are all the rows that the model remembers. Delete the model instead.")
    gone = np.concatenate(
        [identities(memory.views)[in_memory], last.digests[in_last], levels.digests[in_fit]]
    )
    memory = memory.subset(~in_memory)
    history = history.noted(model.batch, "forget", -1, size=len(pd.unique(ids)))
    for emptied in np.setdiff1d(history.live, memory.labels):
        history = history.merged(model.batch, emptied, -1, 0)
    last = replace(
        last.subset(~in_last),
        labels=history.resolve(last.labels[~in_last]),
        claimed=_without(last.claimed, _among(last.claimed[1], ids)),
        contradicted=_without(last.contradicted, _among(last.contradicted[0], ids)),
    )
    space = model.classifier.space
    return replace(
        rebuilt(
            _without_unused_terms(model.preprocessor, memory),
            memory,
            history,
            space.geometry,
            space.weights,
            model.seed,
        ),
        tallies=model.tallies,
        learned=model.learned,
        provisional=model.provisional,
        last=last,
        levels=levels.subset(~in_fit),
        names={cluster: name for cluster, name in model.names.items() if cluster in history.live},
        watched={cluster: link for cluster, link in model.watched.items() if cluster in history.live},
        known=np.setdiff1d(model.known, gone),
        pinned=np.setdiff1d(model.pinned, gone),
    )


def _without_unused_terms(preprocessor: Preprocessor, memory: Memory) -> Preprocessor:
    """A term that only forgotten texts had may be a name. Its column stays, under a name that is no term."""

    def blanked(extractor: Extractor) -> Extractor:
        if extractor.terms is None:
            return extractor
        used = memory.rows[memory.names.index(extractor.name)].sum(axis=0) > 0
        blanks = np.array([f"#{column}" for column in range(len(used))], object)
        return replace(extractor, terms=np.where(used, extractor.terms, blanks))

    return replace(preprocessor, extractors=Extractors(tuple(map(blanked, preprocessor.extractors.derived))))


def _among(held: Array, ids: Array) -> Array:
    """Which of the held ids are among these, be they written as numbers or as text."""
    ours, theirs = (pd.Index(some, tupleize_cols=False) for some in (held, ids))
    return np.asarray(ours.isin(theirs) | ours.map(str).isin(theirs.map(str)))


def _without(columns: tuple[Array, Array, Array], rows: Array) -> tuple[Array, Array, Array]:
    return columns[0][~rows], columns[1][~rows], columns[2][~rows]
