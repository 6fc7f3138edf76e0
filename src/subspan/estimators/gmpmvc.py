"""The estimator for the published GM-PMVC method."""

import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from subspan import progress
from subspan.arrays import Array
from subspan.cluster.classify import fit_classifier, identities, label_rows, vote_shares
from subspan.cluster.fit import recipes_for
from subspan.cluster.method import find_clusters
from subspan.cluster.options import Options
from subspan.devices import torch_device, torch_threads
from subspan.estimators.base import Clusterer, check_choice, check_count, check_number, check_recipes, spread
from subspan.features import fit_extractors
from subspan.gmpmvc.clustering import (
    check_memory,
    cut_affinity,
    expression_weight,
    reordered,
    solver_rows,
)
from subspan.gmpmvc.generation import fit_generator
from subspan.gmpmvc.solver import Settings, affinity, solve
from subspan.io.objects import unpack
from subspan.prepare.preprocessor import Preprocessor
from subspan.stream.memory import remember
from subspan.views import check_enough_rows, distinct_rows, in_callers_form


class GMPMVC(Clusterer):
    """Generative model for partial multi-view clustering (Zhao et al., doi 10.16383/j.aas.c200121).

    One latent generates the missing views, each completed view expresses itself, and a tensor nuclear norm
    ties the views' coefficients together. Memory grows as n x n x V; `SubspaceClustering` is linear.

    Parameters
    ----------
    n_clusters : int or "auto", default "auto"
        "auto" takes the choice of `SubspaceClustering`'s method.
    lambda1 : float, default 1.0
        The weight of the error of generating the views.
    lambda2 : float or "auto", default "auto"
        The weight of the error of self-expression; "auto" is 2.5 sqrt(k / n).
    n_components : int, default 100
        The size of the latent. 0 drops the generative part, which leaves t-SVD-MSC on mean-filled views.
    row_order : "learned" or "given", default "learned"
        The tensor norm favours links between nearby rows. "learned" groups the rows by a first clustering,
        so any shuffle gives the same partition. "given" is the paper's behaviour: it suits rows that are a
        sequence, and on rows sorted by class it leaks the classes.
    coordinates : "prepared" or "raw", default "prepared"
        What the solver sees: each view prepared and reduced, or as in the paper its rows at unit length.
    preprocessing : str or dict, default "auto"
        As in `SubspaceClustering`.
    max_iter : int, default 100
    tol : float, default 1e-4
        The solver stops when no constraint is violated by this much, and warns if that does not happen.
    dtype : "float32" or "float64", default "float32"
    device : str, optional
        None solves on NumPy; "cpu", "cuda", "cuda:N", "mps" or "auto" on torch.
    memory_limit : float, default 8.0
        In GB. Input that would need more is refused before any work.
    view_columns : list or dict, optional
        Splits one matrix into views; each item is a width, a slice or a list of columns.
    random_state : int, optional
        None is the same as 0.
    verbose : bool, default False
        Show progress bars on long work.

    Attributes
    ----------
    labels_, confidence_, sample_ids_ : arrays of shape (n,)
        Like all that follow, in the input's row order. A row with no data has label -1, and zeros below.
    n_clusters_ : int
    latent_ : array of shape (n, at most n_components)
        H, on its principal axes.
    completed_views_ : dict of arrays of shape (n, d)
        Xc, in the solver's `coordinates`; `impute` gives views in their own units.
    affinity_ : array of shape (n, n)
        The mean over the views of (|Z| + |Z|') / 2.
    residuals_ : dict of arrays of shape (n_iter_,)
        The largest violation of each constraint after each round.
    n_iter_ : int
    converged_ : bool
    """

    method = "gmpmvc"
    offered = frozenset(
        {"mask", "impute", "latent_", "completed_views_", "affinity_", "residuals_", "n_iter_", "converged_"}
    )

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        lambda1: float = 1.0,
        lambda2: float | str = "auto",
        n_components: int = 100,
        row_order: str = "learned",
        coordinates: str = "prepared",
        preprocessing: str | Mapping[str, str] = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        dtype: str = "float32",
        device: str | None = None,
        memory_limit: float = 8.0,
        view_columns: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.n_components = n_components
        self.row_order = row_order
        self.coordinates = coordinates
        self.preprocessing = preprocessing
        self.max_iter = max_iter
        self.tol = tol
        self.dtype = dtype
        self.device = device
        self.memory_limit = memory_limit
        self.view_columns = view_columns
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, mask: Any = None) -> Self:
        """Complete the views and cluster them.

        Parameters
        ----------
        X : matrix, data frame or `Table`, or a list or dict of them
            Samples are rows, and a row of NaN is a missing view. A stack of images gives the paper's
            intensity, LBP and Gabor views.
        y : ignored
        mask : array of shape (n, V), optional
            False where a view is missing, for input that cannot hold NaN.
        """
        n_clusters, settings = check_count("n_clusters", self.n_clusters, 1), self._settings()
        with self._fitting(X, mask) as views:
            # Widths are not known yet, but the n x n x V part refuses most input before features are made.
            n_views = sum(3 if view.form == "images" else 1 for view in views)
            check_memory(views.n_samples, [0] * n_views, settings, self.memory_limit)
            kept, copy_of = distinct_rows(views)
            check_enough_rows(n_clusters or 1, len(kept))
            raw = views.subset(kept).loaded()
            extractors = fit_extractors(raw, images="paper")
            sample = extractors.apply(raw)
            preprocessor = Preprocessor(extractors, recipes_for(sample, extractors, self.preprocessing), {})
            sample = replace(preprocessor, extractors=replace(extractors, derived=())).numeric(sample)

            options = Options(n_clusters, seed=settings.seed, recipes=self.preprocessing)
            first = find_clusters(sample, preprocessor.recipes, options, np.bincount(copy_of[copy_of >= 0]))
            n_clusters = int(first.labels.max()) + 1
            projections = first.graph.space.projections if self.coordinates == "prepared" else None
            widths = (
                [projection.width for projection in projections]
                if projections
                else [view.row_shape[0] for view in sample]
            )
            check_memory(views.n_samples, widths, settings, self.memory_limit)
            # Within a cluster the rows keep the order of their hashes: any finer order would invite a cut.
            order = np.argsort(first.labels if self.row_order == "learned" else kept, kind="stable")
            points = reordered(solver_rows(sample, projections), order)
            if self.lambda2 == "auto":
                settings = replace(settings, lambda2=expression_weight(len(kept), n_clusters))
            with torch_threads() if settings.device else nullcontext():
                solution = solve(points.parts, points.mask, settings)
            links, back = affinity(solution.coefficients), np.argsort(order)
            labels = cut_affinity(links, n_clusters, settings.seed)[back]
            generator, latent = fit_generator(solution, points, projections)

        self._preprocessor, self._generator, self._classifier = (
            preprocessor,
            generator,
            fit_classifier(first.graph, labels, digests=identities(raw)),
        )
        self._memory = remember(sample, labels, np.zeros_like(labels), np.zeros(len(labels), bool))
        self.labels_, self.n_clusters_, self.sample_ids_ = spread(labels, copy_of), n_clusters, views.ids
        # The affinity follows the row order, and would be sure of any row; the data's own graph is not.
        self.confidence_ = spread(vote_shares(first.graph, labels).astype(float), copy_of, 0)
        place = spread(back, copy_of)
        self.latent_ = spread(latent, place, 0)
        self.completed_views_ = {
            n: spread(view, place, 0) for n, view in zip(sample.names, solution.completed, strict=True)
        }
        self.affinity_ = np.pad(links, (0, 1))[np.ix_(place, place)]
        self.residuals_, self.converged_ = solution.residuals, solution.converged
        self.n_iter_ = len(solution.residuals["tensor"])
        if not solution.converged:
            worst = max(sizes[-1] for sizes in solution.residuals.values())
            message = f"GMPMVC has not converged: after {self.n_iter_} round(s) a residual is {worst:.1e}"
            warnings.warn(
                f"{message}, and tol is {self.tol:g}. Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def predict(self, X: Any, *, mask: Any = None) -> Array:
        """Each row's cluster, by a vote of the fitted rows most like it; -1 only for a row with no data."""
        with progress.shown(self.verbose):
            views = self._later_input(X, mask)
            return label_rows(self._preprocessor, self._classifier, views)[0]

    def impute(self, X: Any, *, mask: Any = None) -> Any:
        """The views in their own units and containers, with what is missing generated from the latent.

        Observed cells are unchanged. Missing images and texts are not made up: they are NaN and None.
        """
        views = self._later_input(X, mask)
        numeric, preprocessor = self._preprocessor.numeric(views), self._preprocessor
        completed = self._generator.complete(views, numeric, self._memory.views, preprocessor.recipes, 0)
        return in_callers_form(unpack(X), views, completed, self.view_columns)

    def _settings(self) -> Settings:
        check_number("lambda1", self.lambda1, 0.0, 1e6)
        check_number("lambda2", self.lambda2, 0.0, 1e6, also=("auto",))
        check_number("n_components", self.n_components, 0, 2000)
        check_number("max_iter", self.max_iter, 1)
        check_number("tol", self.tol, 0.0)
        check_number("memory_limit", self.memory_limit, 0.0)
        check_choice("row_order", self.row_order, ("learned", "given"))
        check_choice("coordinates", self.coordinates, ("prepared", "raw"))
        check_choice("dtype", self.dtype, ("float32", "float64"))
        check_recipes(self.preprocessing)
        device = None if self.device is None else torch_device(self.device)
        if device and device.type == "mps":
            check_choice("dtype on MPS", self.dtype, ("float32",))
        return Settings(
            float(self.lambda1),
            1.0 if self.lambda2 == "auto" else float(self.lambda2),
            int(self.n_components),
            int(self.max_iter),
            float(self.tol),
            self.dtype,
            None if device is None else str(device),
            self._seed(),
        )
