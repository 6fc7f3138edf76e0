import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from subspan import SubspaceClustering, blocks
from subspan.datasets import drop_views, make_subspaces
from subspan.metrics import accuracy

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_cluster_gives_the_same_partition_though_a_worker_dies(tmp_path, monkeypatch):
    monkeypatch.setattr("subspan.cluster.sampling._MOST_ROWS", 1000)
    monkeypatch.setattr(blocks.row_blocks, "__defaults__", (2**17,))
    views, truth = drop_views(*make_subspaces(5000, 4, widths=(16, 16)), 0.3)
    local = SubspaceClustering(4).fit(views)
    tombstone, this_process = tmp_path / "died", os.getpid()

    def die_once(block, block_id=None):
        assert os.getpid() != this_process
        if block_id[0] == 3 and not tombstone.exists():
            tombstone.touch()
            os._exit(1)
        return block

    lazy = [da.from_array(view, chunks=(900, -1)) for view in views]
    lazy[0] = lazy[0].map_blocks(die_once, meta=views[0][:0])
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster):
        remote = SubspaceClustering(4).fit(lazy)
        predicted, imputed = remote.predict(lazy), remote.impute([view[:300] for view in lazy])
    assert tombstone.exists()
    assert accuracy(truth, local.labels_) > 0.95
    assert_array_equal(remote.labels_, local.labels_)
    assert_array_equal(predicted, local.predict(views))
    assert_allclose(np.hstack(imputed), np.hstack(local.impute([view[:300] for view in views])), atol=0.01)
