"""The default estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from subspan import progress
from subspan.arrays import Array, Matrix, stack_rows
from subspan.blocks import within_cores
from subspan.cluster.geometry import GEOMETRIES
from subspan.cluster.options import Options
from subspan.errors import InputError, listed, warn
from subspan.estimators.base import check_choice, check_count, check_recipes
from subspan.estimators.intake import batch_of, known_of, name_weak_links, weights_of
from subspan.estimators.steering import Steering
from subspan.io.objects import unpack
from subspan.spelling import setting
from subspan.stream.predict import assessed, coordinates, predict, probabilities
from subspan.stream.start import start
from subspan.stream.update import update
from subspan.views import Views, in_callers_form

_OFFERED = """partial_fit predict_proba transform novelty_score impute remembered remembered_rows suggest
merge split recut rename forget export known cohort mask check_scale doubtful_ history_ batches_
contradicted_ k_evidence_ level_table_ geometry_ preprocessing_ view_weights_"""


class SubspaceClustering(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Steering):
    """Clustering of data whose samples may lack whole views, and that may go on arriving.

    Time is linear in the rows, and the same rows in any order give the same partition.

    Parameters
    ----------
    n_clusters : int or "auto", default "auto"
        "auto" may answer 1; `k_evidence_` shows how each k scored. It counts named and unnamed clusters.
    geometry : "auto", "neighbors" or "subspaces", default "auto"
        Whether rows of a cluster lie near each other, or in one linear subspace.
    view_weights : "auto" or dict, default "auto"
        Each view's weight in comparing samples, by name. Only ratios count; a view not named has 1.
    preprocessing : str or dict, default "auto"
        How to prepare the views: "auto", "text", "counts", "magnitudes", "measurements", "embedding",
        "image" or "none"; or a dict from view name to one of these.
    encoder : str, path or dict, optional
        A pretrained model's name or folder, to describe images or texts with; or a dict of them by view.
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
    cluster_names_ : dict
        From id to name, for the clusters that have one.
    levels_ : list of int
        Up to three counts worth a look, the chosen one first; `labels_at` gives each.
    geometry_ : str
    preprocessing_, view_weights_ : dict
        Each view's recipe, and its share in comparing samples.
    k_evidence_, history_, batches_ : data frames
        The score and stability of each k; the births and edits; and what each batch held.
    claimed_, contradicted_ : data frames
        From the last call: the earlier rows that a new cluster took, and the known classes that look wrong.
    repeated_ : bool
        Whether the last batch had been seen before, so that nothing was learned from it.
    """

    method = "auto"
    offered = frozenset(_OFFERED.split())

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        geometry: str = "auto",
        view_weights: str | Mapping[Any, float] = "auto",
        preprocessing: str | Mapping[str, str] = "auto",
        encoder: Any = None,
        view_columns: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.geometry = geometry
        self.view_weights = view_weights
        self.preprocessing = preprocessing
        self.encoder = encoder
        self.view_columns = view_columns
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, known: Any = None, mask: Any = None, cohort: Any = None) -> Self:
        """Find the clusters, forgetting any earlier fit.

        Parameters
        ----------
        X : matrix, data frame or `Table`, or a list or dict of them
            Samples are rows, and a row of NaN is a missing view. Frames are joined by their index.
        y : ignored
        known : array of shape (n,), or series or dict by id, optional
            Class names for any of the rows; None or NaN where unknown. Those rows keep their class, and
            its cluster takes the name.
        mask : array of shape (n, V), optional
            False where a view is missing, for input that cannot hold NaN.
        cohort : label, array of shape (n,) or series by id, optional
            The site or instrument of each row. Each cohort's shift and scale are corrected. With an AnnData,
            this and `known` may name a column of `obs`.
        """
        with self._fitting(X, mask) as views:
            options, classes = self._options(views), known_of(views, known, X)
            if len(classes.names) > (options.n_clusters or np.inf):
                raise InputError(
                    f"{setting('known')} names {len(classes.names)} classes ({listed(classes.names)}), "
                    f"which is more than {setting('n_clusters', options.n_clusters)}."
                )
            self._model = start(batch_of(views, cohort, X), options, classes)
        name_weak_links(views, self.n_clusters_)
        return self._pointing_out()

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        *,
        n_new_clusters: int | str = "auto",
        known: Any = None,
        mask: Any = None,
        cohort: Any = None,
        check_scale: bool = True,
    ) -> Self:
        """Label a batch and learn from it: known clusters keep their ids, and a new class gets the next one.

        `labels_` is then the batch's. On a model not yet fitted this is `fit`. If it fails, nothing changes.

        Parameters
        ----------
        X, y, known, mask, cohort
            As for `fit`. A batch may have any number of rows and lack any views.
        n_new_clusters : int or "auto", default "auto"
        check_scale : bool, default True
            Refuse a batch that seems to be in other units than the fit's rows.
        """
        n_new = check_count("n_new_clusters", n_new_clusters, 0)
        if not self.__sklearn_is_fitted__():
            return self.fit(X, known=known, mask=mask, cohort=cohort)
        self._need("partial_fit")
        with progress.shown(self.verbose), within_cores():
            views = self._later_input(X, mask)
            batch, classes = batch_of(views, cohort, X), known_of(views, known, X)
            self._model = update(self._model, batch, classes, n_new, self._options(views), check_scale)
        return self._pointing_out()

    def predict(
        self, X: Any, *, mask: Any = None, cohort: Any = None, check_scale: bool = True, among: Any = None
    ) -> Array:
        """Each row's best cluster, of all or of those in `among`; -1 only for a row with no data."""
        with progress.shown(self.verbose):
            model, views = self._admit(X, mask, cohort, check_scale)
            return predict(model, views, None if among is None else np.array([*map(self._cluster, among)]))

    def predict_proba(
        self, X: Any, *, mask: Any = None, cohort: Any = None, check_scale: bool = True
    ) -> Array:
        """(n, n_clusters_) probabilities: even for a row unlike every cluster, zero for one with no data."""
        with progress.shown(self.verbose):
            return probabilities(*self._admit(X, mask, cohort, check_scale))

    def transform(self, X: Any, *, mask: Any = None, cohort: Any = None, check_scale: bool = True) -> Any:
        """Each row's latent at unit length, from whichever views it has; zeros for a row with no data."""
        with progress.shown(self.verbose):
            model, views = self._admit(X, mask, cohort, check_scale)
            latent = coordinates(model, views)
        # scikit-learn copies the index of a lone pandas frame only, but keeps that of a frame returned here.
        output = (
            vars(self).get("_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        )
        return pd.DataFrame(latent, views.ids) if output == "pandas" else latent

    def fit_transform(
        self, X: Any, y: Any = None, *, known: Any = None, mask: Any = None, cohort: Any = None
    ) -> Array:
        self.fit(X, known=known, mask=mask, cohort=cohort)
        return self.transform(X, mask=mask, cohort=cohort, check_scale=False)

    def novelty_score(
        self, X: Any, *, mask: Any = None, cohort: Any = None, check_scale: bool = False
    ) -> Array:
        """Higher is less like any cluster: an ordinary row exceeds s with probability 0.03 ** s.

        Above 1 a row is doubtful. A row with no data gets NaN.
        """
        with progress.shown(self.verbose):
            return assessed(*self._admit(X, mask, cohort, check_scale))[1]

    def impute(self, X: Any, *, mask: Any = None, check_scale: bool = True) -> Any:
        """The views in their own units and containers, with missing rows and cells filled in.

        Observed cells are unchanged. Missing images and texts are not made up: they are NaN and None.
        """
        self._need("impute")
        with progress.shown(self.verbose):
            model, views = self._admit(X, mask, None, check_scale)
            imputer, tables = model.imputer, [v for v, view in enumerate(views) if view.form == "table"]
            imputer.prepare([v for v in tables if not views.views[v].observed.all()])

            def fill(block: Views) -> list[Matrix]:
                return imputer.complete(block, model.preprocessor.numeric(block))

            blocks = list(views.map(fill, "Imputing", cells=1000))
        completed = [stack_rows(parts) for parts in zip(*blocks, strict=True)]
        return in_callers_form(unpack(X, self.schema_), views, completed, self.view_columns)

    def _options(self, views: Views) -> Options:
        n_clusters = check_count("n_clusters", self.n_clusters, 1)
        check_choice("geometry", self.geometry, ("auto", *GEOMETRIES))
        check_recipes(self.preprocessing)
        geometry, weights = (
            None if self.geometry == "auto" else self.geometry,
            weights_of(self.view_weights, views),
        )
        return Options(n_clusters, geometry, weights, self._seed(), self.preprocessing, self.encoder)

    def _pointing_out(self) -> Self:
        if len(ids := self._model.last.contradicted[0]):
            warn(f"These rows keep their known class, but lie among rows of another cluster: {listed(ids)}.")
        return self

    @property
    def _n_features_out(self) -> int:
        classifier = self._model.classifier
        return classifier.space.latent(self._model.memory.views.subset(slice(0))).shape[1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
