"""The JSSC estimator."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from subspan.arrays import Array, Matrix
from subspan.blocks import row_blocks
from subspan.devices import torch_device, torch_threads
from subspan.errors import InputError, listed
from subspan.estimators.base import Clusterer, check_choice, check_count, check_number, spread
from subspan.jssc import model as solver
from subspan.jssc.descent import Session
from subspan.jssc.head import probabilities
from subspan.jssc.network import PRESETS
from subspan.progress import shown, track
from subspan.stream.history import History, tally, tally_frame
from subspan.views import Views, check_enough_rows, distinct_rows

_TRAINING_ROWS = 6000
_MOST_CLUSTERS = 1000


class JSSC(TransformerMixin, Clusterer):
    """Joint self-expressive subspace clustering: deep subspace bases, and new classes batch after batch.

    Takes one view: a stack of images, (n, h, w) or (n, h, w, 3), or a table such as embeddings. Each
    call trains on a sample of at most 6,000 rows and labels all of them. Needs the `torch` extra.

    Parameters
    ----------
    n_clusters : int or "auto"
        How many clusters `fit` makes, at most 1,000.
    architecture : {"auto", "coil20", "coil100", "mnist", "cifar10", "yaleb", "mlp"}
        One of the paper's five autoencoders, or an MLP for tables. "auto" goes by the input's shape.
    epochs : int or "auto"
        Of joint training. "auto" is the paper's count if `architecture` names a preset, and otherwise 20.
    pretrain_epochs, head_epochs : int
        Of the plain autoencoder before that, and of the head in every `fit` and `partial_fit`.
    subspace_dim : int
        Basis vectors per cluster (r); fewer if the code has no room for them.
    zeta : float
        Weight of the two constraints on the bases.
    penalty : {"l2", "l1"}
        The norm that holds back a row's coefficients on the bases.
    alpha : float
        Its weight (lambda).
    eta1, eta2 : float
        Weights of the head's pairwise objective and entropy term.
    learning_rate : float
    batch_size : int
        From 2 to 4,096.
    device : {"auto", "cpu", "cuda", "cuda:N", "mps"}
        "auto" takes CUDA when present.
    random_state : int, optional
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    bases_ : array of shape (clusters of the fit, r, code size)
    loss_history_ : dict of arrays
        Each weighted loss term by epoch, over all calls; NaN in the stages that do not have it.
    history_ : DataFrame
        The batch in which each cluster began, and its size there.
    batches_ : DataFrame
        How many rows of each call were known, new or doubtful; batch 0 is the fit.
    doubtful_ : array of shape (n,)
        The rows of the last call whose cluster has a probability below one half.
    """

    method = "jssc"
    offered = frozenset(
        {"partial_fit", "predict_proba", "transform"}
        | {"doubtful_", "history_", "batches_", "loss_history_", "bases_"}
    )

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        architecture: str = "auto",
        epochs: int | str = "auto",
        pretrain_epochs: int = 5,
        head_epochs: int = 20,
        subspace_dim: int = 10,
        zeta: float = 0.001,
        penalty: str = "l2",
        alpha: float = 0.01,
        eta1: float = 1.0,
        eta2: float = 1.0,
        learning_rate: float = 0.001,
        batch_size: int = 360,
        device: str | None = "auto",
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.architecture = architecture
        self.epochs = epochs
        self.pretrain_epochs = pretrain_epochs
        self.head_epochs = head_epochs
        self.subspace_dim = subspace_dim
        self.zeta = zeta
        self.penalty = penalty
        self.alpha = alpha
        self.eta1 = eta1
        self.eta2 = eta2
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train the autoencoder, the bases and the head from the start. `y` is ignored."""
        n_clusters = _count("n_clusters", self.n_clusters, 1)
        settings, session = self._checked()
        with self._fitting(X) as views, torch_threads():
            if len(views) > 1 or views.views[0].form == "text":
                raise InputError(
                    f"JSSC takes one view of images or numbers, and got {listed(views.names)}. "
                    "SubspaceClustering, the default method, takes several views, and text."
                )
            kept, copy_of = distinct_rows(views)
            check_enough_rows(n_clusters or 1, len(kept))
            model = solver.fit(_rows(views, kept[:_TRAINING_ROWS]), n_clusters, settings, session)
            results = self._results(model, views, kept, copy_of, session, batch=0)
        self.__dict__.update(results)
        return self

    def partial_fit(self, X: Any, y: Any = None, *, n_new_clusters: int | str = "auto") -> Self:
        """Label a batch, giving its new classes the next ids. Old ids stay; on an error nothing changes.

        The first call on an unfitted model is a `fit`. `y` is ignored.
        """
        n_new = _count("n_new_clusters", n_new_clusters, 0)
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        settings, session = self._checked()
        with shown(self.verbose), torch_threads():
            views = self._later_input(X, None)
            kept, copy_of = distinct_rows(views)
            check_enough_rows(n_new or 0, len(kept))
            model = self.model_
            if len(kept):
                model = solver.update(model, _rows(views, kept[:_TRAINING_ROWS]), n_new, settings, session)
            self.__dict__.update(self._results(model, views, kept, copy_of, session, len(self.tallies_)))
        return self

    def predict(self, X: Any) -> Array:
        """Each row's likeliest cluster; -1 for a row with no data."""
        return _labels(self.predict_proba(X))

    def predict_proba(self, X: Any) -> Array:
        """The head's (n, n_clusters_) probabilities; zeros for a row with no data."""
        return self._applied(X, lambda points: probabilities(self.model_.head, points))

    def transform(self, X: Any) -> Array:
        """What the head sees: unit-length whitened coefficients and residuals. Updates move the axes."""
        return self._applied(X, lambda points: points)

    @property
    def bases_(self) -> Array:
        check_is_fitted(self)
        return self.model_.backbone.bases

    @property
    def history_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return self.events_.frame()

    @property
    def batches_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return tally_frame(np.column_stack([self.tallies_.sum(axis=1), self.tallies_]))

    def _checked(self) -> tuple[solver.Settings, Session]:
        check_choice("architecture", self.architecture, ("auto", *PRESETS))
        check_choice("penalty", self.penalty, ("l2", "l1"))
        check_number("epochs", self.epochs, 0, also=("auto",))
        check_number("batch_size", self.batch_size, 2, 4096)
        check_number("subspace_dim", self.subspace_dim, 1, 100)
        lowest = {"pretrain_epochs": 0, "head_epochs": 0, "zeta": 0.0, "eta1": 0.0, "eta2": 0.0}
        for name, low in (lowest | {"alpha": 1e-6, "learning_rate": 0.0}).items():
            check_number(name, getattr(self, name), low)
        settings = solver.Settings(
            **{field.name: getattr(self, field.name) for field in fields(solver.Settings)}
        )
        return settings, Session(torch_device(self.device), self._seed(), self.learning_rate, self.batch_size)

    def _applied(self, X: Any, function: Callable[[Array], Array]) -> Array:
        with shown(self.verbose), torch_threads():
            views = self._later_input(X, None)
            kept, copy_of = distinct_rows(views)
            return spread(self._mapped(self.model_, views, kept, function), copy_of, 0)

    def _mapped(
        self, model: solver.Model, views: Views, kept: Array, function: Callable[[Array], Array]
    ) -> Array:
        """`function` of the points of the samples `kept`, which are read a block at a time."""
        if not len(kept):
            return function(np.empty((0, model.axes.shape[1]), np.float32))
        device, order = torch_device(self.device), kept.argsort()
        cells = int(np.prod(views.views[0].row_shape)) + len(model.axes)
        # Each block is a stretch of the input, taken in the order of `kept`, which no shuffle changes.
        blocks = [np.sort(order[block]) for block in row_blocks(len(kept), cells)]
        parts = (function(model.points(_rows(views, kept[block]), device)) for block in blocks)
        return np.concatenate(list(track(parts, "Labelling", len(blocks))))[np.concatenate(blocks).argsort()]

    def _results(
        self, model: solver.Model, views: Views, kept: Array, copy_of: Array, session: Session, batch: int
    ) -> dict[str, Any]:
        """Every attribute that a call sets, so that they can all change in one step."""
        shares = spread(self._mapped(model, views, kept, lambda p: probabilities(model.head, p)), copy_of, 0)
        labels, confidence = _labels(shares), shares.max(axis=1)
        sizes = np.bincount(labels[labels >= 0], minlength=len(model.head))
        events = self.events_ if batch else History.of_fit(sizes)
        doubtful, born = (
            (labels >= 0) & (confidence < 0.5),
            np.arange(events.next_id if batch else len(sizes), len(sizes)),
        )
        for size in sizes[events.next_id :]:
            events = events.born(batch, size)
        earlier = pd.DataFrame(self.loss_history_ if batch else {})
        losses = pd.concat([earlier, pd.DataFrame(session.losses)]).drop(
            columns=["stage", "epoch"], errors="ignore"
        )
        return {
            "model_": model,
            "labels_": labels,
            "confidence_": confidence,
            "doubtful_": doubtful,
            "sample_ids_": views.ids,
            "n_clusters_": len(model.head),
            "tallies_": np.vstack([*(self.tallies_ if batch else ()), tally(labels, born, doubtful)[1:]]),
            "events_": events,
            "loss_history_": {name: curve.to_numpy(float, copy=True) for name, curve in losses.items()},
        }

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _count(name: str, value: Any, low: int) -> int | None:
    check_number(name, value, low, _MOST_CLUSTERS, also=("auto",))
    return check_count(name, value, low)


def _rows(views: Views, samples: Array) -> Matrix:
    return views.subset(samples).views[0].rows()


def _labels(shares: Array) -> Array:
    return np.where(shares.any(axis=1), shares.argmax(axis=1), -1)
