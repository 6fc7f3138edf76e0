"""Other packages' methods for incomplete views. Each is called as `method(views, k, seed)` and gives labels.

Views are dense, with a row of NaN where a sample is missing. The `bench` dependency group has the packages.
"""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize, scale


def standardised(rows):
    return scale(rows)


def unit_length(rows):
    return normalize(rows)


def tf_idf(rows):
    return TfidfTransformer().fit_transform(rows).toarray()


def principal_components(rows, first=standardised):
    return PCA(min(100, *rows.shape), random_state=0).fit_transform(first(rows))


def prepared(views, prepare):
    """The views with `prepare` applied to their observed rows."""
    results = []
    for view in views:
        observed = ~np.isnan(view).all(axis=1)
        rows = prepare(view[observed].astype(np.float64))
        results.append(np.full((len(view), rows.shape[1]), np.nan))
        results[-1][observed] = rows
    return results


def nemo(views, k, seed, prepare=standardised, ratio=6):
    """NEMO with n / `ratio` neighbours; `ratio="k"` gives n / k."""
    from imml.cluster import NEMO

    model = NEMO(int(k), num_neighbors_ratio=int(k) if ratio == "k" else ratio, random_state=seed)
    return model.fit_predict(prepared(views, prepare))


def daimc(views, k, seed, prepare=standardised):
    from imml.cluster import DAIMC

    return DAIMC(int(k), random_state=seed).fit_predict(prepared(views, prepare))


def eeimvc(views, k, seed, prepare=standardised):
    from imml.cluster import EEIMVC

    return EEIMVC(int(k), random_state=seed).fit_predict(prepared(views, prepare))


def _knn_filled(views, prepare):
    from polyview import KNNViewImputer

    return KNNViewImputer(n_neighbors=5).fit_transform(prepared(views, prepare))


def knn_fill_spectral(views, k, seed, prepare=standardised):
    model = SpectralClustering(k, affinity="nearest_neighbors", n_neighbors=10, random_state=seed)
    return model.fit_predict(np.hstack(_knn_filled(views, prepare)))


def knn_fill_coregularised(views, k, seed, prepare=standardised):
    from polyview import MultiViewCoRegSpectralClustering

    return MultiViewCoRegSpectralClustering(k, random_state=seed).fit_predict(_knn_filled(views, prepare))


def mofa_kmeans(views, k, seed, prepare=principal_components):
    """k-means on 2k MOFA factors."""
    from imml.decomposition import MOFA

    factors = MOFA(n_components=2 * int(k), random_state=seed).fit_transform(prepared(views, prepare))
    return KMeans(k, n_init=10, random_state=seed).fit_predict(np.asarray(factors))


BEST_PEER = {
    "bbcsport": partial(nemo, prepare=tf_idf),
    "orl_3view": eeimvc,
    "yaleb10_3view": mofa_kmeans,
    "coil20_3view": knn_fill_coregularised,
    "handwritten": knn_fill_spectral,
    "msrcv1": partial(nemo, prepare=unit_length),
    "100leaves": partial(nemo, ratio="k"),
    "scene15": partial(nemo, ratio="k"),
    "cub": knn_fill_coregularised,
    "3sources_incomplete": partial(nemo, prepare=tf_idf),
    "breast_tcga": knn_fill_spectral,
}
"""Per set, the most accurate of the peers tried. Method and preparation were picked with the labels."""
