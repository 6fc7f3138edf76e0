"""Agreement between a clustering and known classes, and the quality of an imputation."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from subspan.arrays import Array, Matrix, dense
from subspan.errors import InputError


def _codes(truth: Any, labels: Any) -> tuple[Array, Array, Array]:
    """Both labelings as integers, and which rows have a cluster. Two series are joined by index."""
    if isinstance(truth, pd.Series) and isinstance(labels, pd.Series):
        truth, labels = truth.align(labels, join="inner")
    truth, labels = np.asarray(truth), np.asarray(labels)
    if truth.ndim != 1 or truth.shape != labels.shape or not len(truth):
        raise InputError(
            f"Expected a class and a label for the same samples, not {truth.shape} and {labels.shape}."
        )
    if pd.isna(truth).any():
        raise InputError(f"The class of row {np.argmax(pd.isna(truth))} is missing; leave such rows out.")
    clusters = pd.factorize(labels)[0]
    return pd.factorize(truth)[0], clusters, (clusters >= 0) & (labels != -1)


def correct_rows(truth: Any, labels: Any) -> Array:
    """Which rows are right under the best one-to-one matching of clusters to classes. -1 is never right."""
    classes, clusters, placed = _codes(truth, labels)
    counts = contingency_matrix(clusters[placed], classes[placed]) if placed.any() else np.zeros((0, 0))
    rows, columns = linear_sum_assignment(counts, maximize=True)
    class_of = np.full(clusters.max() + 2, -1)
    class_of[np.unique(clusters[placed])[rows]] = np.unique(classes[placed])[columns]
    return placed & (class_of[clusters] == classes)


def accuracy(truth: Any, labels: Any) -> float:
    """The share of rows that are right after one Hungarian matching."""
    return float(correct_rows(truth, labels).mean())


def scores(truth: Any, labels: Any) -> dict[str, float]:
    """ACC, NMI and ARI."""
    classes, clusters, _ = _codes(truth, labels)
    return {
        "ACC": accuracy(truth, labels),
        "NMI": float(normalized_mutual_info_score(classes, clusters)),
        "ARI": float(adjusted_rand_score(classes, clusters)),
    }


def imputation_error(truth: Matrix, imputed: Matrix, column_means: Array) -> float:
    """The Frobenius error of imputed rows, as a share of the error of filling in the column means."""
    truth = dense(truth).astype(np.float64)
    return float(np.linalg.norm(dense(imputed) - truth) / np.linalg.norm(column_means - truth))
