"""Cutting the graph of the rows' self-expression, and the choices that are made before training."""

import numpy as np

from subspan.arrays import Array, unit_rows
from subspan.cluster.choose import first_guess
from subspan.cluster.method import find_clusters
from subspan.cluster.options import Options
from subspan.graph.communities import modularity
from subspan.graph.cut import cut
from subspan.jssc.discovery import clustered, expression_graph
from subspan.jssc.inputs import ImageInput, image_inputs
from subspan.jssc.subspaces import whitened, whitening
from subspan.views import View, Views

_TRIAL_ROWS = 1500


def pseudo_labels(codes: Array, n_clusters: int, seed: int) -> Array:
    return clustered(_points(codes, seed), n_clusters, seed)


def count_clusters(inputs: Array, seed: int) -> int:
    """The count that the default method chooses for the network's inputs."""
    n, is_table = len(inputs), inputs.ndim == 2
    # A table's last column is a constant, which only the network needs.
    rows = inputs[:, :-1] if is_table else inputs.reshape(n, -1)
    views = Views((View("inputs", rows, np.arange(n)),), np.arange(n))
    # An image's negative is no classmate of it, so neighbours serve, and their count is the steadier.
    recipe, geometry = ("embedding", None) if is_table else ("image", "neighbors")
    return int(find_clusters(views, [recipe], Options(geometry=geometry, seed=seed)).labels.max()) + 1


def best_input(images: Array, n_clusters: int | None, seed: int) -> ImageInput:
    """The recipe under which a sample of the images falls into the clusters of highest modularity."""
    sample = images[: max(_TRIAL_ROWS, 20 * (n_clusters or 0))]
    count = first_guess(Options(n_clusters), len(sample))

    def clearness(prepare: ImageInput) -> float:
        graph = expression_graph(_points(prepare(sample), seed))
        return modularity(graph, cut(graph, count, seed)) if count > 1 else 0.0

    return max(image_inputs(images.shape[1:]), key=clearness)


def _points(rows: Array, seed: int) -> Array:
    points = unit_rows(rows.reshape(len(rows), -1))
    return whitened(points, whitening(points, seed))
