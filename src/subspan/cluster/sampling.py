"""Which rows of a large input to learn from: the lowest hashes, plus small clusters that those missed."""

import numpy as np

from subspan.arrays import Array
from subspan.cluster.embed import Embedding, embed_in_blocks
from subspan.cluster.space import Space
from subspan.graph.neighbors import nearest
from subspan.prepare.preprocessor import Preprocessor
from subspan.views import Views
from subspan.views.sampling import draw

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 30_000, 4000, 60_000_000
_SMALLEST_CLUSTER = 20
SUSPECTS = 1500


def sample_size(row_cells: int, n_clusters: int) -> int:
    return max(int(np.clip(_MOST_CELLS // row_cells, _FEWEST_ROWS, _MOST_ROWS)), 20 * n_clusters)


def missed_cluster(
    preprocessor: Preprocessor, views: Views, misfit: Array, space: Space, sample: Embedding
) -> Array:
    """Among the rows with the largest finite misfit, those that form a cluster which the sample lacks."""
    judged = np.flatnonzero(np.isfinite(misfit))
    if len(judged) < 2 * SUSPECTS:
        return judged[:0]
    worst = np.sort(judged[np.argpartition(misfit[judged], -SUSPECTS)[-SUSPECTS:]])
    worst = worst[draw(views.subset(worst), SUSPECTS)[0]]
    suspects = embed_in_blocks(space.projections, preprocessor.numeric(views.subset(worst)))
    return worst[overlooked(suspects, sample, space.unsigned)]


def overlooked(suspects: Embedding, sample: Embedding, absolute: bool) -> Array:
    """Which of the rows that fit worst lie far closer to each other than to any row of the sample.

    The tail of a sampled cluster does not; a cluster that the sample all but missed does.
    """
    evidence = np.zeros(len(suspects))
    for ours, has, theirs in zip(suspects.parts, suspects.mask.T, sample.parts, strict=True):
        if min(len(ours), len(theirs)) > 5:
            near, far = nearest(ours, 5, None, absolute)[1], nearest(theirs, 5, ours, absolute)[1]
            evidence[has] += np.log((1.001 - far[:, -1]) / (1.001 - near[:, -1]))
    closeness = np.exp(evidence / np.maximum(suspects.mask.sum(axis=1), 1))
    # It takes a clear core to show that there is such a cluster; its fringe then comes along.
    return (closeness > 1.3) & ((closeness > 2).sum() >= _SMALLEST_CLUSTER)
