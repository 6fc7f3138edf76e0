"""A trained JSSC model, and the steps that make it, extend it and apply it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from subspan.arrays import Array, Matrix
from subspan.errors import InputError
from subspan.jssc.autoencoder import pretrain, train_jointly, unit_codes
from subspan.jssc.descent import Session, to_array, to_tensor
from subspan.jssc.discovery import discover, first_of_each
from subspan.jssc.head import initial_head, train_head
from subspan.jssc.inputs import ImageInput, TableInput, table_input
from subspan.jssc.network import PRESETS, preset_for
from subspan.jssc.pseudo_labels import best_input, count_clusters, pseudo_labels
from subspan.jssc.subspaces import features, whitened, whitening
from subspan.views.identity import row_digests

_DEFAULT_EPOCHS = 20
_MOST_HELD, _HELD_BATCHES = 500, 3


@dataclass(frozen=True)
class Settings:
    """The parameters of `JSSC` that training reads, under the same names."""

    architecture: str
    epochs: int | str
    pretrain_epochs: int
    head_epochs: int
    subspace_dim: int
    zeta: float
    penalty: str
    alpha: float
    eta1: float
    eta2: float


@dataclass(frozen=True, eq=False)
class Backbone:
    """What `fit` learns and no update changes."""

    prepare: ImageInput | TableInput
    encoder: tuple[tuple[Array, Array], ...]
    bases: Array
    """(k, r, t)"""
    penalty: str
    alpha: float

    def features(self, inputs: Array, device: torch.device) -> Array:
        encoder = [(to_tensor(weight, device), to_tensor(bias, device)) for weight, bias in self.encoder]
        codes = to_array(unit_codes(encoder, to_tensor(inputs, device)))
        return features(codes, self.bases, self.penalty, self.alpha)


@dataclass(frozen=True, eq=False)
class Model:
    backbone: Backbone
    axes: Array
    """Whitens the backbone's features for the head."""
    head: Array
    """(clusters, r, axes)"""
    memory: Array
    """A uniform sample of each cluster's inputs, which stands for the old rows in an update."""
    memory_labels: Array
    """-b for a row that fitted no cluster in b batches. It joins the next, so that slow arrivals add up."""

    def points(self, rows: Matrix, device: torch.device) -> Array:
        return whitened(self.backbone.features(self.backbone.prepare(rows), device), self.axes)


def fit(rows: Matrix, n_clusters: int | None, settings: Settings, session: Session) -> Model:
    """Train on distinct rows or images in random order."""
    prepare = (
        table_input(rows, session.seed) if rows.ndim == 2 else best_input(rows, n_clusters, session.seed)
    )
    inputs = prepare(rows)
    name = preset_for(inputs.shape[1:]) if settings.architecture == "auto" else settings.architecture
    if (name == "mlp") != (rows.ndim == 2):
        raise InputError(f"architecture={name!r} does not suit rows of shape {rows.shape[1:]}; use 'auto'.")
    usual = _DEFAULT_EPOCHS if settings.architecture == "auto" else PRESETS[name].epochs
    epochs = usual if settings.epochs == "auto" else int(settings.epochs)
    count = n_clusters or count_clusters(inputs, session.seed)
    relabel = partial(pseudo_labels, n_clusters=count, seed=session.seed)
    tensor = session.tensor(inputs)
    halves = pretrain(tensor, PRESETS[name], settings.pretrain_epochs, session)
    bases, labels = train_jointly(
        tensor, halves, relabel, epochs, settings.subspace_dim, settings.zeta, session
    )
    encoder = tuple((to_array(weight), to_array(bias)) for weight, bias in halves[0])
    backbone = Backbone(prepare, encoder, bases, settings.penalty, settings.alpha)
    axes, points = _whitened_features(backbone, inputs, session)
    head = _head(points, labels, len(labels), settings, session)
    return Model(backbone, axes, head, *_remembered(inputs, labels))


def update(model: Model, rows: Matrix, n_new: int | None, settings: Settings, session: Session) -> Model:
    """The model after a batch of distinct rows in random order; `n_new` more clusters, if that is given."""
    batch, held = model.backbone.prepare(rows), model.memory_labels < 0
    batch = batch[~np.isin(row_digests(batch), row_digests(model.memory))]
    if (n_new or 0) > len(batch):
        raise InputError(
            f"Cannot make {n_new} new cluster(s) from {len(batch)} distinct sample(s) not seen before."
        )
    if not len(batch):
        return model
    known = model.memory_labels[~held]
    inputs = np.concatenate([model.memory[~held], batch, model.memory[held]])
    axes, points = _whitened_features(model.backbone, inputs, session)
    labels, provisional = discover(points, known, n_new, session.seed)
    head = _head(points, labels, len(known), settings, session)
    waited = np.concatenate([np.zeros(len(known) + len(batch), int), -model.memory_labels[held]])
    labels = np.where(provisional & (waited < _HELD_BATCHES), -1 - waited, labels)
    return Model(model.backbone, axes, head, *_remembered(inputs, labels))


def _whitened_features(backbone: Backbone, inputs: Array, session: Session) -> tuple[Array, Array]:
    raw = backbone.features(inputs, session.device)
    axes = whitening(raw, session.seed)
    return axes, whitened(raw, axes)


def _head(points: Array, labels: Array, n_old: int, settings: Settings, session: Session) -> Array:
    """A head that starts from all the rows' labels, and is then held to those of the old rows alone."""
    start, prior = initial_head(points, labels, settings.subspace_dim), np.bincount(labels) / len(labels)
    etas = (settings.eta1, settings.eta2)
    return train_head(start, points, labels[:n_old], prior, etas, settings.head_epochs, session)


def _remembered(inputs: Array, labels: Array) -> tuple[Array, Array]:
    """Each cluster's rows of lowest hash, a uniform sample of all it has had; the latest unplaced rows."""
    order = row_digests(inputs).argsort()
    order = order[first_of_each(labels[order]) & (labels[order] >= 0)]
    kept = np.concatenate([order, np.flatnonzero(labels < 0)[:_MOST_HELD]])
    return inputs[kept], labels[kept]
