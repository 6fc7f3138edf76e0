"""Models of format 1, which release 0.1 wrote: the attributes of its estimators, as they were.

Its projections and anchors are carried over as data, because the remembered rows alone are too few to draw
the old borders again where classes overlap. What it lacked is learned from those rows.
"""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from subspan.arrays import Array, unit_rows
from subspan.cluster.classify import Classifier, identities
from subspan.cluster.embed import embed
from subspan.cluster.projection import Projection
from subspan.cluster.space import Space
from subspan.graph.neighbors import nearest
from subspan.prepare.preprocessor import Preprocessor
from subspan.store.encoding import decode
from subspan.store.schema import attributes, part_class
from subspan.stream.memory import Memory
from subspan.stream.model import Levels, Model, Outcome
from subspan.stream.start import novelty_of, scales_of
from subspan.views.identity import scramble

_RECORDS = {
    "view_schema": ("view", ""),
    "extractor": ("extractor", ""),
    "extractors": ("extractors", ""),
    "preparation": ("preparation", ""),
    "correction": ("correction", ""),
    "front": ("preprocessor", ""),
    "factors": ("factors", ""),
    "space": ("space", "lenses=projections"),
    "subspaces": ("gaussians", ""),
    "anchors": ("classifier", ""),
    "history": ("history", ""),
    "memory": ("memory", ""),
    "gmpmvc_generator": ("generator", "lenses=projections"),
    "jssc_image_input": ("image_input", ""),
    "jssc_table_input": ("table_input", ""),
    "jssc_backbone": ("backbone", ""),
    "jssc_model": ("network", ""),
}
"""What each record has become, and the fields that have another name there."""

_INPUT = (
    "views=schema_ n_features=n_features_in_ feature_names=feature_names_in_ output=_sklearn_output_config"
)
_LAST_CALL = "labels=labels_ confidence=confidence_ ids=sample_ids_ n_clusters=n_clusters_"
_KEPT = {
    "auto": _INPUT,
    "gmpmvc": f"{_INPUT} {_LAST_CALL} preprocessor=_front generator=_generator classifier=_anchors "
    "memory=_memory latent=latent_ completed=completed_views_ affinity=affinity_ residuals=residuals_ "
    "n_iter=n_iter_ converged=converged_",
    "jssc": f"{_INPUT} {_LAST_CALL} network=model_ doubtful=doubtful_ tallies=tallies_ history=events_ "
    "losses=loss_history_",
}
"""By method, the attributes that go into the schema as they are."""
_DOUBTFUL_BELOW = 0.6


def migrated(document: dict[str, Any], arrays: dict[str, Array]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters and the fitted parts."""
    state, method = decode(document["state"], arrays, _part), document["method"]
    parameters = {name: value for name, value in state.items() if name == name.strip("_")}
    fitted = {name: state[old] for name, old in attributes(_KEPT[method]).items() if old in state}
    return parameters, fitted | ({"model": _model(state)} if method == "auto" else {})


def _part(kind: str, fields: dict[str, Any]) -> Any:
    if kind == "model":
        return SimpleNamespace(**fields)
    if kind == "lens":
        return _projection(**fields)
    if kind == "anchors":
        fields["centres_say"] = 0.0
    part, renamed = _RECORDS[kind]
    names = attributes(renamed)
    return part_class(part)(**{names.get(name, name): value for name, value in fields.items()})


def _projection(expressive: bool, usual_reach: Array, **kept: Any) -> Projection:
    by_cosine = kept["preparation"].recipe in ("text", "counts")
    geometry = "subspaces" if expressive else "neighbors"
    return Projection(geometry, **kept, radial_power=0.0 if by_cosine else 1.0, signal=0.0)


def _applied(preprocessor: Preprocessor, space: Space) -> Preprocessor:
    """With the recipes that the projections apply: self-expression passed over most of those listed."""
    pairs = zip(preprocessor.recipes, space.projections, strict=True)
    recipes = (listed if listed == "image" else projection.preparation.recipe for listed, projection in pairs)
    return replace(preprocessor, recipes=tuple(recipes))


def _model(state: dict[str, Any]) -> Model:
    old, ids, labels, confidence = (
        state[name] for name in ("_model", "sample_ids_", "labels_", "confidence_")
    )
    tallies = tuple(state["_batches"])
    last = Outcome(
        ids,
        labels,
        confidence,
        (labels >= 0) & (confidence < _DOUBTFUL_BELOW),
        _digests(ids, len(tallies) - 1, old.memory),
        repeated=state["repeated_"],
        claimed=state["_claimed"],
    )
    scores = state["_evidence"]
    levels = Levels(
        evidence=tuple((count, score, np.nan) for count, score in sorted(scores.items())),
        chosen=max(scores, key=scores.get, default=len(old.history.live)),
    )
    # Only the last call's labels were kept, and those are the fit's if nothing came after it.
    is_untouched = len(tallies) == 1 and len(old.history.events) == len(old.history.live)
    if is_untouched and len(ids) == tallies[0][0] and not last.repeated:
        levels = replace(levels, ids=ids, digests=last.digests, labels={len(old.history.live): labels})
    preprocessor = _applied(old.front, old.anchors.space)
    return Model(
        preprocessor=preprocessor,
        classifier=_recognising(old.anchors, old.memory),
        novelty=novelty_of(old.memory, old.history, preprocessor.recipes, old.anchors.space.weights),
        memory=old.memory,
        history=old.history,
        seed=old.seed,
        last=last,
        levels=levels,
        tallies=tallies,
        learned=len(tallies) - 1,
        scales=scales_of(preprocessor, old.memory.views),
    )


def _recognising(classifier: Classifier, memory: Memory) -> Classifier:
    """With a hash for each anchor that is a remembered row, by which edits find it."""
    rows = embed(classifier.space.projections, memory.views)
    anchors = classifier.completed * rows.per_column(classifier.mask)
    found, cosines = nearest(unit_rows(anchors), 1, unit_rows(rows.padded()).astype(np.float32))
    same = cosines[:, 0] > 1 - 1e-5
    digests = scramble(~np.arange(len(anchors), dtype=np.uint64))
    digests[found[same, 0]] = identities(memory.views)[same]
    return replace(classifier, digests=digests)


def _digests(ids: Array, batch: int, memory: Memory) -> Array:
    """Hashes of a batch's rows: true ones for those that are remembered, and else ones that match no row."""
    ours = (memory.batches == batch) & ~pd.MultiIndex.from_arrays([memory.batches, memory.ids]).duplicated()
    places = pd.Index(memory.ids[ours], tupleize_cols=False).get_indexer(pd.Index(ids, tupleize_cols=False))
    digests = scramble(np.arange(len(ids), dtype=np.uint64))
    digests[places >= 0] = identities(memory.views)[ours][places[places >= 0]]
    return digests
