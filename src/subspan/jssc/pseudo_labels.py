"""Spectral clustering of the rows' self-expression, and the choices that are made with it before training."""

import numpy as np

from subspan.arrays import Array, unit_rows
from subspan.graph.choose_k import Neighborhoods, evidence_for_k
from subspan.graph.cut import cut
from subspan.graph.moves import contracted
from subspan.jssc.discovery import clustered, expression_graph
from subspan.jssc.inputs import ImageInput, image_inputs
from subspan.jssc.subspaces import whitened, whitening

_TRIAL_ROWS, _PROBES = 1500, 300


def pseudo_labels(codes: Array, n_clusters: int, seed: int) -> Array:
    return clustered(_points(codes, seed), n_clusters, seed)


def count_clusters(inputs: Array, seed: int) -> int:
    """The count that suits the inputs best, compared with Gaussian rows of the same mean and covariance."""
    if len(inputs) == 1:
        return 1
    rows = inputs.reshape(len(inputs), -1)
    mean = rows.mean(axis=0)
    root = np.linalg.qr(rows - mean, mode="r") / len(rows) ** 0.5
    reference = mean + np.random.default_rng(seed).standard_normal((len(rows), len(root)), np.float32) @ root
    evidence = evidence_for_k(_neighborhoods(rows, seed), _neighborhoods(reference, seed), seed)
    return max(evidence, key=evidence.__getitem__)


def best_input(images: Array, n_clusters: int | None, seed: int) -> ImageInput:
    """The recipe under which a sample of the images falls into the clusters of highest modularity."""
    sample = images[: max(_TRIAL_ROWS, 20 * (n_clusters or 0))]

    def modularity(prepare: ImageInput) -> float:
        inputs = prepare(sample)
        if (count := n_clusters or count_clusters(inputs, seed)) == 1:
            return 0.0
        graph = expression_graph(_points(inputs, seed))
        shares = contracted(graph, cut(graph, count, seed)).toarray() / graph.sum()
        return shares.trace() - (shares.sum(axis=1) ** 2).sum()

    return max(image_inputs(images.shape[1:]), key=modularity)


def _points(rows: Array, seed: int) -> Array:
    points = unit_rows(rows.reshape(len(rows), -1))
    return whitened(points, whitening(points, seed))


def _neighborhoods(rows: Array, seed: int) -> Neighborhoods:
    points = _points(rows, seed)
    similarities = points[:_PROBES] @ points.T
    np.fill_diagonal(similarities, np.inf)
    return Neighborhoods(expression_graph(points), np.argsort(-similarities, axis=1))
