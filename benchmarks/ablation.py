"""What each idea adds to the default estimator: ACC on the eleven sets with one part changed."""

from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
from scipy import sparse
from subspan.multiview import consensus, fusion, space
from threadpoolctl import threadpool_limits

from benchmarks.common import SETS, by_set, parser, show
from benchmarks.multiview import draws
from subspan import SubspaceClustering
from subspan.arrays import unit_rows
from subspan.graph.neighbors import by_rank, nearest, neighbor_graph
from subspan.graph.spectral import degrees, eigenvectors
from subspan.linalg import shrink_singular_values
from subspan.metrics import accuracy


def with_tensor_step(k):
    """Project each view's graph on the fused graph's eigenvectors, and shrink each n x V slice."""

    def fuse(points, graphs, *settings):
        fused = fusion.fuse(points, graphs, *settings)
        basis = eigenvectors(fused.graph, 2 * k)[1]
        observed = points.mask[None]
        alone = (fusion.summed(graphs, points.mask, one) for one in np.eye(len(graphs)))
        seen = np.stack(
            [(sparse.diags_array(1 / degrees(graph)) @ graph @ basis).T for graph in alone], axis=2
        )
        tensor = np.where(observed, seen, basis.T[:, :, None])
        for _ in range(5):
            low_rank = shrink_singular_values(tensor, 0.2)
            tensor = np.where(observed, seen, low_rank)
        found = nearest(unit_rows(low_rank.mean(axis=2).T), settings[-1])[0]
        return fusion.Fused(fused.graph + neighbor_graph(found, by_rank(found.shape[1])), fused.completed)

    return patch.object(space, "fuse", fuse)


VARIANTS = {
    "default": lambda k: nullcontext(),
    "no latent": lambda k: patch.object(fusion, "_LATENT_SHARE", 0),
    "only latent": lambda k: patch.object(fusion, "_LATENT_SHARE", 1),
    "no self-expression": lambda k: patch.object(consensus, "_CLEAR_LEAD", np.inf),
    "with tensor step": with_tensor_step,
}

if __name__ == "__main__":
    rows = []
    with threadpool_limits(1):
        for name, _, views, labels, k in draws(parser(__doc__).parse_args().data, SETS):
            rows.append({"set": name})
            for variant, change in VARIANTS.items():
                with change(k):
                    rows[-1][variant] = accuracy(labels, SubspaceClustering(k).fit_predict(views))
    show("ACC at rate 0.3", by_set(rows))
