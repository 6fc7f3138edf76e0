"""Labelling rows without learning from them. Nothing that this imports loads scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from subspan.arrays import Array
from subspan.prepare.scale import check_scales
from subspan.stream.model import Model, Outcome
from subspan.views import Views, sample_digests

_DOUBTFUL_BELOW = 0.6


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows in the model's schema, with the names of the cohorts that `views.cohorts` numbers."""

    views: Views
    cohort_names: tuple[str, ...] = ()


def admit(model: Model, batch: Batch, check_scale: bool = True) -> tuple[Model, Views]:
    """A model that knows the batch's cohorts, and the rows as its preprocessor takes them."""
    if check_scale:
        check_scales(model.scales, batch.views)
    preprocessor, views = model.preprocessor.with_cohorts(
        batch.views, batch.cohort_names, model.memory.views, model.seed
    )
    return model if preprocessor is model.preprocessor else replace(model, preprocessor=preprocessor), views


def assign(model: Model, views: Views, among: Array | None = None) -> Outcome:
    """Each row's best cluster, of all or of the ids in `among`, in one pass over the rows."""
    live = model.history.live
    allowed = np.ones(len(live), bool) if among is None else np.isin(live, among)

    def label(block: Views) -> tuple[Array, Array]:
        shares = model.classifier.judge(block)[0]
        best = np.where(allowed, shares, -1).argmax(axis=1)
        return np.where(block.has_data, live[best], -1), shares[np.arange(len(best)), best]

    blocks = model.preprocessor.map(label, views, "Labelling", 8 * len(live))
    labels, confidence = map(np.concatenate, zip(*blocks, strict=True))
    return Outcome(views.ids, labels, confidence, doubted(labels, confidence), sample_digests(views))


def doubted(labels: Array, confidence: Array) -> Array:
    return (labels >= 0) & (confidence < _DOUBTFUL_BELOW)


def probabilities(model: Model, views: Views) -> Array:
    """(n, k) in the order of the live clusters; all zero for a row with no data."""
    shares = _mapped(model, lambda block: model.classifier.judge(block)[0], views).astype(np.float64)
    return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)


def novelty(model: Model, views: Views) -> Array:
    return _mapped(model, model.classifier.novelty, views)


def coordinates(model: Model, views: Views) -> Array:
    return _mapped(model, model.classifier.space.latent, views)


def _mapped(model: Model, function: Callable[[Views], Array], views: Views) -> Array:
    return np.concatenate(
        model.preprocessor.map(function, views, "Comparing", 8 * model.classifier.n_clusters)
    )
