"""The default estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from subspan import progress
from subspan.arrays import Array, Matrix, stack_rows
from subspan.cluster.classify import label_rows
from subspan.cluster.fit import fit_rows
from subspan.cluster.options import Options
from subspan.errors import InputError, listed, warn
from subspan.estimators.base import Clusterer, check_count, check_recipes
from subspan.io.objects import unpack
from subspan.prepare.preprocessor import Preprocessor
from subspan.stream.history import History
from subspan.stream.memory import remember
from subspan.stream.model import Model
from subspan.stream.recut import recut
from subspan.stream.update import update
from subspan.views import Views, in_callers_form, sample_digests
from subspan.views.tables import is_default_index

_DOUBTFUL_BELOW = 0.6
_REMEMBERED_BATCHES = 10_000


class SubspaceClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """Clustering of data whose samples may lack whole views, and that may go on arriving.

    Time is linear in the rows, and the same rows in any order give the same partition.

    Parameters
    ----------
    n_clusters : int or "auto", default "auto"
        "auto" may answer 1; `k_evidence_` shows how each k scored.
    preprocessing : str or dict, default "auto"
        How to prepare the views: "auto", "text", "counts", "magnitudes", "measurements", "embedding",
        "image" or "none"; or a dict from view name to one of these.
    encoder : str, optional
        A pretrained model's name or folder, such as "facebook/dinov2-small", to describe images with.
    view_columns : list or dict, optional
        Splits one matrix into views; each item is a width, a slice or a list of columns.
    random_state : int, optional
        None is the same as 0.
    verbose : bool, default False
        Show progress bars on long work.

    Attributes
    ----------
    labels_, confidence_, sample_ids_, doubtful_ : arrays of shape (n,)
        For the rows of the last `fit` or `partial_fit`. A doubtful row has its best cluster all the same.
    n_clusters_ : int
    cluster_ids_ : array of shape (n_clusters_,)
        The ids in use, which are also the columns of `predict_proba`.
    preprocessing_, view_weights_ : dict
        Each view's recipe, and its share in comparing samples.
    k_evidence_, history_, batches_, claimed_ : data frames
        The score of each k; the births, splits and merges; what each batch held; and the earlier rows that
        a cluster born in the last call took.
    repeated_ : bool
        Whether the last batch had been seen before, so that nothing was learned from it.
    """

    method = "auto"

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        preprocessing: str | Mapping[str, str] = "auto",
        encoder: str | None = None,
        view_columns: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.preprocessing = preprocessing
        self.encoder = encoder
        self.view_columns = view_columns
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, mask: Any = None, cohort: Any = None) -> Self:
        """Find the clusters, forgetting any earlier fit.

        Parameters
        ----------
        X : matrix, data frame or `Table`, or a list or dict of them
            Samples are rows, and a row of NaN is a missing view. Frames are joined by their index.
        y : ignored
        mask : array of shape (n, V), optional
            False where a view is missing, for input that cannot hold NaN.
        cohort : label, array of shape (n,) or series by id, optional
            The site or instrument of each row. Each cohort's shift and scale are corrected.
        """
        n_clusters = check_count("n_clusters", self.n_clusters, 1)
        check_recipes(self.preprocessing)
        seed = self._seed()
        with progress.shown(self.verbose):
            views, cohort_names = _with_cohorts(self._first_input(X, mask), cohort)
            options = Options(n_clusters, seed=seed, recipes=self.preprocessing, encoder=self.encoder)
            result = fit_rows(views, options, cohort_names)
        self._remember_input(X, views)
        n, labels = result.sample.n_samples, result.labels
        memory = remember(result.sample, result.found.labels, np.zeros(n, int), np.zeros(n, bool))
        history = History.of_fit(np.bincount(labels[labels >= 0], minlength=result.classifier.n_clusters))
        self._model = Model(result.preprocessor, result.classifier, memory, history, {}, seed)
        self._evidence = result.found.evidence
        self._batches: list[tuple[int, int, int, int]] = []
        self._fingerprints: list[int] = []
        self._record(views, result.labels, result.confidence, np.zeros(views.n_samples, bool))
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        *,
        n_new_clusters: int | str = "auto",
        mask: Any = None,
        cohort: Any = None,
    ) -> Self:
        """Label a batch and learn from it: known clusters keep their ids, and a new class gets the next one.

        `labels_` is then the batch's. On a model not yet fitted this is `fit`. If it fails, nothing changes.

        Parameters
        ----------
        X, y, mask, cohort
            As for `fit`. A batch may have any number of rows and lack any views.
        n_new_clusters : int or "auto", default "auto"
        """
        n_new = check_count("n_new_clusters", n_new_clusters, 0)
        if not self.__sklearn_is_fitted__():
            return self.fit(X, mask=mask, cohort=cohort)
        with progress.shown(self.verbose):
            preprocessor, views = self._later(X, mask, cohort)
            repeated = views.mask.any() and _fingerprint(views) in self._fingerprints
            if repeated or not (views.mask.any() or n_new):
                best, confidence, _ = label_rows(preprocessor, self._model.classifier, views)
                if repeated:
                    warn("This batch has been seen before: it is labelled, and nothing is learned from it.")
                self._show(views, np.append(self.cluster_ids_, -1)[best], confidence, bool(repeated))
                return self
            sizes = [batch[0] for batch in self._batches]
            result = update(replace(self._model, preprocessor=preprocessor), views, n_new, sizes)
        new, self._model = result.labels >= self._model.history.next_id, result.model
        self._record(views, result.labels, result.confidence, new)
        self._claimed = result.claimed
        return self

    def recut(self, n_clusters: int | str = "auto") -> Self:
        """Cluster the remembered rows afresh. Ids that can stay do; splits and merges go into `history_`.

        `labels_` follows the merges. To see which side of a split a row is on, `predict` it.
        """
        check_is_fitted(self)
        self._model, self._evidence = recut(
            self._model, check_count("n_clusters", n_clusters, 1), len(self._batches) - 1
        )
        self.labels_ = self.resolve(self.labels_)
        return self

    def predict(self, X: Any, *, mask: Any = None, cohort: Any = None) -> Array:
        """The id of each row's best cluster; -1 only for a row with no data."""
        with progress.shown(self.verbose):
            preprocessor, views = self._later(X, mask, cohort)
            return np.append(self.cluster_ids_, -1)[
                label_rows(preprocessor, self._model.classifier, views)[0]
            ]

    def predict_proba(self, X: Any, *, mask: Any = None, cohort: Any = None) -> Array:
        """(n, n_clusters_) each cluster's share of a row's votes; all zero for a row with no data."""
        check_is_fitted(self)
        classifier = self._model.classifier
        shares = self._map(lambda block: classifier.judge(block)[0], X, mask, cohort).astype(np.float64)
        return shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)

    def transform(self, X: Any, *, mask: Any = None, cohort: Any = None) -> Array:
        """Each row's latent at unit length, from whichever views it has; zeros for a row with no data."""
        check_is_fitted(self)
        return self._map(self._model.classifier.space.latent, X, mask, cohort)

    def fit_transform(self, X: Any, y: Any = None, *, mask: Any = None, cohort: Any = None) -> Array:
        return self.fit(X, mask=mask, cohort=cohort).transform(X, mask=mask, cohort=cohort)

    def novelty_score(self, X: Any, *, mask: Any = None, cohort: Any = None) -> Array:
        """Higher is less like any known cluster; about 1 at the fringe of one, NaN for a row with no data."""
        check_is_fitted(self)
        return self._map(self._model.classifier.novelty, X, mask, cohort)

    def impute(self, X: Any, *, mask: Any = None) -> Any:
        """The views in their own units and containers, with missing rows and cells filled in.

        Observed cells are unchanged. Missing images and texts are not made up: they are NaN and None.
        """
        with progress.shown(self.verbose):
            preprocessor, views = self._later(X, mask, None)
            imputer, tables = self._model.imputer, [v for v, view in enumerate(views) if view.form == "table"]
            imputer.prepare([v for v in tables if not views.views[v].observed.all()])

            def fill(block: Views) -> list[Matrix]:
                return imputer.complete(block, preprocessor.numeric(block))

            blocks = list(views.map(fill, "Imputing", cells=1000))
        completed = [stack_rows(parts) for parts in zip(*blocks, strict=True)]
        return in_callers_form(unpack(X), views, completed, self.view_columns)

    def resolve(self, ids: Any) -> Any:
        """Today's id for any cluster id that this model ever gave out, or for an array of them."""
        check_is_fitted(self)
        return self._model.history.resolve(ids)

    def remembered(self) -> tuple[Array, Array, Array]:
        """The ids, clusters and `transform` coordinates of the rows that the model keeps."""
        check_is_fitted(self)
        memory = self._model.memory
        return memory.ids.copy(), memory.labels.copy(), self._model.classifier.space.latent(memory.views)

    @property
    def cluster_ids_(self) -> Array:
        return self._model.history.live

    @property
    def n_clusters_(self) -> int:
        return len(self.cluster_ids_)

    @property
    def preprocessing_(self) -> dict[str, str]:
        return dict(zip(self._model.memory.names, self._model.preprocessor.recipes, strict=True))

    @property
    def view_weights_(self) -> dict[str, float]:
        return dict(zip(self._model.memory.names, self._model.classifier.space.weights.tolist(), strict=True))

    @property
    def k_evidence_(self) -> pd.DataFrame:
        frame = pd.DataFrame(list(self._evidence), columns=["n_clusters", "score", "stability"])
        return frame.assign(chosen=frame["score"] == frame["score"].max())

    @property
    def history_(self) -> pd.DataFrame:
        return self._model.history.frame()

    @property
    def batches_(self) -> pd.DataFrame:
        frame = pd.DataFrame(self._batches, columns=["rows", "known", "new", "doubtful"])
        return frame.rename_axis("batch").reset_index()

    @property
    def claimed_(self) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(["batch", "id", "cluster"], self._claimed, strict=True)))

    @property
    def _n_features_out(self) -> int:
        return len(self._model.classifier.space.factors.loadings)

    def _later(self, X: Any, mask: Any, cohort: Any) -> tuple[Preprocessor, Views]:
        """New rows, and a preprocessor that knows their cohorts. The model is left as it is."""
        views, names = _with_cohorts(self._later_input(X, mask), cohort)
        return self._model.preprocessor.with_cohorts(views, names, self._model.memory.views, self._model.seed)

    def _map(self, function: Any, X: Any, mask: Any, cohort: Any) -> Array:
        with progress.shown(self.verbose):
            preprocessor, views = self._later(X, mask, cohort)
            return np.concatenate(preprocessor.map(function, views, "Comparing", 8 * self.n_clusters_))

    def _show(self, views: Views, labels: Array, confidence: Array, repeated: bool = False) -> None:
        self.labels_, self.confidence_, self.sample_ids_ = labels, confidence, views.ids
        self.repeated_, self._claimed = repeated, (labels[:0], views.ids[:0], labels[:0])

    def _record(self, views: Views, labels: Array, confidence: Array, new: Array) -> None:
        """Keep the results of a fit or of a batch that was learned from."""
        self._show(views, labels, confidence)
        doubtful = self.doubtful_ & ~new
        known = (labels >= 0) & ~new & ~doubtful
        self._batches = [*self._batches, (len(labels), int(known.sum()), int(new.sum()), int(doubtful.sum()))]
        self._fingerprints = [*self._fingerprints[-_REMEMBERED_BATCHES:], _fingerprint(views)]

    @property
    def doubtful_(self) -> Array:
        return (self.labels_ >= 0) & (self.confidence_ < _DOUBTFUL_BELOW)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _fingerprint(views: Views) -> int:
    """The same for the same rows in any order."""
    return int(sample_digests(views).sum())


def _with_cohorts(views: Views, cohort: Any) -> tuple[Views, list[str]]:
    """The views with each sample's cohort as a place in the list of names, and that list."""
    if cohort is None:
        return views, []
    if isinstance(cohort, Mapping) or (isinstance(cohort, pd.Series) and not is_default_index(cohort.index)):
        cohort = pd.Series(cohort).reindex(views.ids)
    labels = np.full(views.n_samples, cohort, object) if np.ndim(cohort) == 0 else np.asarray(cohort, object)
    if labels.shape != (views.n_samples,):
        raise InputError(
            f"cohort needs one label, or one for each of {views.n_samples:,} samples, not {labels.shape}."
        )
    places, names = pd.factorize(labels)
    if (places < 0).any():
        raise InputError(f"cohort has no label for {listed(views.ids[places < 0])}.")
    return replace(views, cohorts=places), [str(name) for name in names]
