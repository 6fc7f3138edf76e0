"""The plain pipeline: tf-idf, fifty principal components, gaps filled from neighbours, and Leiden."""

import igraph
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neighbors import NearestNeighbors, kneighbors_graph
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd


def pca_and_leiden(views):
    parts = [_components(view) for view in views]
    rows = np.hstack([_filled(parts, v) for v in range(len(parts))])
    links = kneighbors_graph(rows, min(15, len(rows) // 4)).tocoo()
    graph = igraph.Graph(len(rows), np.column_stack([links.row, links.col]).tolist()).simplify()
    return np.array(graph.community_leiden("modularity").membership)


def _components(view):
    if view.ndim == 1:
        counter = CountVectorizer(stop_words="english", min_df=2, max_features=5000, dtype=float)
        view = counter.fit_transform(view).toarray()
    observed = ~np.isnan(view).all(axis=1)
    rows = view[observed]
    rows = np.where(np.isnan(rows), np.nan_to_num(np.nanmean(rows, axis=0)), rows)
    if rows.min() >= 0:
        rows = np.log1p(rows) * np.log1p(len(rows) / (1 + np.count_nonzero(rows, axis=0)))
    rows = normalize(rows)
    left, sizes, _ = randomized_svd(
        (rows - rows.mean(axis=0)).astype(np.float32), min(50, *rows.shape), random_state=0
    )
    scores = normalize(left * sizes)
    part = np.full((len(view), scores.shape[1]), np.nan)
    part[observed] = scores / (np.sqrt(scores.var(axis=0).sum()) + 1e-12)
    return part


def _filled(parts, v):
    """View v, where a sample that lacks it gets the mean of its five neighbours in the other views."""
    part, missing = parts[v].copy(), np.isnan(parts[v][:, 0])
    if missing.any():
        rest = normalize(np.nan_to_num(np.hstack([other for u, other in enumerate(parts) if u != v])))
        donors = np.flatnonzero(~missing & rest.any(axis=1))
        search = NearestNeighbors(n_neighbors=min(5, len(donors))).fit(rest[donors])
        part[missing] = part[donors[search.kneighbors(rest[missing], return_distance=False)]].mean(axis=1)
    return part
