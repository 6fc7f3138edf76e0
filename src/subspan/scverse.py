"""Writing a model's results into an AnnData or MuData, in the places where scanpy looks for them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix
from sklearn.utils.validation import check_is_fitted

from subspan.arrays import Array, Sparse, unit_rows
from subspan.errors import InputError, listed
from subspan.graph.neighbors import by_rank, directed_graph, nearest
from subspan.views import Views, sample_digests

_NEIGHBORS = 15


def annotate(
    adata: Any,
    model: Any,
    key: str = "subspan",
    *,
    X: Any = None,
    cohort: Any = None,
    check_scale: bool = True,
) -> None:
    """Write clusters, confidence, embedding and neighbour graph into an AnnData or MuData, in place.

    Then `scanpy.tl.umap(adata, neighbors_key=key)` and `scanpy.tl.rank_genes_groups(adata, key)` run at once.
    The cells of the model's last `fit` or `partial_fit` get its `labels_`, and others are predicted.

    Parameters
    ----------
    adata : AnnData or MuData
    model : fitted estimator
    key : str, default "subspan"
        Names `obs[key]`, `obs[key + "_confidence"]`, `obsm["X_" + key]`, `obsp[key + "_connectivities"]`,
        `obsp[key + "_distances"]` and `uns[key]`. A cluster goes by its name, or else by its id as text.
    X : optional
        The cells as the model takes them. By default, the matrix of `adata` that it was last given, such as a
        layer or an entry of `obsm`, or else `adata` itself.
    cohort : optional
        As for `predict`. By default, the column of `obs` that holds the model's cohorts, if it has any.
    check_scale : bool, default True
        As for `predict`.
    """
    if not hasattr(adata, "obsp"):
        raise InputError(f"annotate writes into an AnnData or MuData, not a {type(adata).__name__}.")
    check_is_fitted(model)
    views = _input(adata, model) if X is None else model._later_input(X, None)
    rows, keywords = _rows(adata, views), _cohort(adata, model, cohort, views)
    is_last = _is_last(model, views)
    keywords |= {"check_scale": check_scale and not is_last} if model.offers("check_scale") else {}
    if not (is_last or model.offers("predict_proba")):
        raise InputError(f"{type(model).__name__} can annotate only the cells of its fit, in their order.")
    if is_last:
        labels, confidence = model.labels_, model.confidence_
    else:
        labels, confidence = (
            model.predict(views, **keywords),
            model.predict_proba(views, **keywords).max(axis=1),
        )
    embedding = np.asarray(model.transform(views, **keywords) if model.offers("transform") else model.latent_)

    labels, embedding = np.append(labels, -1)[rows], np.pad(embedding, [(0, 1), (0, 0)])[rows]
    clusters = np.unique(labels[labels >= 0])
    codes = np.where(labels >= 0, np.searchsorted(clusters, labels), -1)
    connectivities, distances = _graphs(embedding, labels >= 0)
    adata.obs[key] = pd.Categorical.from_codes(codes, _names(clusters, model.cluster_names_))
    adata.obs[f"{key}_confidence"] = np.append(confidence, 0)[rows]
    adata.obsm[f"X_{key}"] = embedding
    adata.obsp[f"{key}_connectivities"], adata.obsp[f"{key}_distances"] = connectivities, distances
    adata.uns.pop(f"{key}_colors", None)
    adata.uns[key] = {
        "connectivities_key": f"{key}_connectivities",
        "distances_key": f"{key}_distances",
        # scanpy warns unless the weights are said to be of UMAP's kind, as these are: symmetric, at most 1.
        "params": {"n_neighbors": _NEIGHBORS, "method": "umap", "metric": "cosine", "use_rep": f"X_{key}"},
        "cluster_ids": clusters,
    }


def _input(adata: Any, model: Any) -> Views:
    """A model of one view may have been given any one matrix of the object."""
    (first, *others), fitting = model.schema_, []
    if not others and first.features is None:
        matrices = [adata.X, *(adata.layers or {}).values(), *adata.obsm.values()]
        fitting = [
            matrix for matrix in matrices if matrix is not None and matrix.shape[1:] == first.row_shape
        ]
    candidates = (model._later_input(matrix, None) for matrix in fitting)
    given = next((views for views in candidates if _is_last(model, views)), None)
    return given or model._later_input(fitting[0] if fitting else adata, None)


def _is_last(model: Any, views: Views) -> bool:
    """Ids alone do not tell, since cells without names are numbered from 0 in every object."""
    if model.method != "auto":
        return np.array_equal(views.ids, model.sample_ids_)
    return np.array_equal(sample_digests(views, exact=True), model._model.last.digests)


def _rows(adata: Any, views: Views) -> Array:
    """Each cell's place among the samples, or -1: by name if the samples have names, else by position."""
    if views.ids.dtype.kind == "i" and np.array_equal(views.ids, np.arange(adata.n_obs)):
        return views.ids
    rows = pd.Index(views.ids).astype(str).get_indexer(adata.obs_names)
    if views.ids.dtype.kind == "i" or (rows < 0).all():
        raise InputError(
            f"X needs the {adata.n_obs:,} cells' names as its ids, or a row for each, but has "
            f"{views.n_samples:,} rows with ids {listed(views.ids, 3)}."
        )
    return rows


def _cohort(adata: Any, model: Any, cohort: Any, views: Views) -> dict[str, Any]:
    """The keyword without which the embedding would bring back the differences that the fit removed."""
    known = list(model._model.preprocessor.cohorts) if model.offers("cohort") else []
    if cohort is None and len(known) > 1:
        fitting = [cells for _, cells in adata.obs.items() if set(map(str, cells.unique())) <= set(known)]
        if len({tuple(cells.astype(str)) for cells in fitting}) != 1:
            raise InputError(
                f"The model corrects for the cohorts {listed(known)}, and no single column of obs holds "
                "those. Give each cell's with cohort=."
            )
        cohort = fitting[0]
    cohort = adata.obs[cohort] if isinstance(cohort, str) and cohort in adata.obs else cohort
    if isinstance(cohort, pd.Series) and views.ids.dtype.kind == "i":
        cohort = cohort.to_numpy()
    return {} if cohort is None else {"cohort": cohort}


def _names(clusters: Array, given: dict[int, Any]) -> pd.Index:
    names = pd.Index([str(given.get(cluster, cluster)) for cluster in clusters.tolist()], dtype=object)
    # A class may be called 2 while another cluster has that id.
    is_unnamed = ~np.isin(clusters, list(given))
    return names.where(~(names.duplicated(keep=False) & is_unnamed), "cluster " + names)


def _graphs(embedding: Array, has_data: Array) -> tuple[Sparse, Sparse]:
    """The weights and the cosine distances of each cell's edges to its nearest others."""
    cells = np.flatnonzero(has_data)
    neighbors, cosines = nearest(unit_rows(embedding[cells]), _NEIGHBORS - 1)
    spread = directed_graph(cells[:, None], np.ones(1), len(embedding)).T
    ranked = by_rank(_NEIGHBORS)
    # A stored zero would be no edge, so twins are kept a little apart.
    weights, distances = (
        csr_matrix(spread @ directed_graph(cells[neighbors], values, len(embedding)))
        for values in (ranked[: neighbors.shape[1]] / ranked[0], np.maximum(1 - cosines, 1e-7))
    )
    return weights.maximum(weights.T), distances
