"""Labelling rows without learning from them. Nothing that this imports loads scikit-learn."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from subspan.arrays import Array
from subspan.cluster.classify import best_of, identities
from subspan.prepare.scale import check_scales
from subspan.stream.batch import Batch
from subspan.stream.model import Model, Outcome
from subspan.stream.novelty import trust
from subspan.views import Views

T = TypeVar("T")


def admit(model: Model, batch: Batch, check_scale: bool = True) -> tuple[Model, Views]:
    """A model that knows the batch's cohorts, and the rows as its preprocessor takes them."""
    if check_scale:
        check_scales(model.scales, batch.views)
    preprocessor, views = model.preprocessor.with_cohorts(
        batch.views, batch.cohort_names, model.memory.views, model.seed
    )
    return model if preprocessor is model.preprocessor else replace(model, preprocessor=preprocessor), views


def assign(model: Model, views: Views, among: Array | None = None) -> Outcome:
    """What `predict` gives each row, with its confidence and doubt, in one pass."""
    return assessed(model, views, among)[0]


def assessed(model: Model, views: Views, among: Array | None = None) -> tuple[Outcome, Array]:
    """`assign`, and each row's novelty."""

    def assess(block: Views) -> tuple[Array, Array, Array]:
        best, share = _best(model, block, among)
        return best, share, model.novelty.of(block, best)

    best, shares, novelty = map(np.concatenate, zip(*_mapped(model, assess, views), strict=True))
    labels = np.where(views.has_data, model.history.live[best], -1)
    return Outcome(views.ids, labels, shares * trust(novelty), novelty > 1, identities(views)), novelty


def predict(model: Model, views: Views, among: Array | None = None) -> Array:
    """The id of each row's best cluster, of all or of those in `among`; -1 for a row with no data."""
    best = np.concatenate(_mapped(model, lambda block: _best(model, block, among)[0], views))
    return np.where(views.has_data, model.history.live[best], -1)


def probabilities(model: Model, views: Views) -> Array:
    """(n, k) in the order of the live clusters. The more novel a row, the more even; zero with no data."""

    def tempered(block: Views) -> Array:
        shares = model.classifier.judge(block)[0]
        kept = trust(model.novelty.of(block, best_of(shares)[0]))[:, None]
        # Some of the vote always stays, so that the best cluster remains the largest.
        shares = (kept + 1e-6) * shares + (1 - kept) / shares.shape[1]
        shares = shares.astype(np.float64)
        return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)

    return np.concatenate(_mapped(model, tempered, views))


def coordinates(model: Model, views: Views) -> Array:
    return np.concatenate(_mapped(model, model.classifier.space.latent, views))


def _best(model: Model, block: Views, among: Array | None) -> tuple[Array, Array]:
    shares = model.classifier.judge(block)[0]
    return best_of(shares if among is None else np.where(np.isin(model.history.live, among), shares, -1))


def _mapped(model: Model, function: Callable[[Views], T], views: Views) -> list[T]:
    return model.preprocessor.map(function, views, "Labelling", 8 * model.classifier.n_clusters)
