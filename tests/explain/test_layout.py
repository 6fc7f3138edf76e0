import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from subspan.arrays import unit_rows
from subspan.datasets import make_subspaces
from subspan.explain.layout import layout


def test_subspaces_with_one_centre_come_apart():
    (view,), labels = make_subspaces(600, 6, widths=[60], dimension=4)
    neighbors = NearestNeighbors().fit(layout(unit_rows(view))).kneighbors(return_distance=False)
    assert (labels[neighbors] == labels[:, None]).mean() > 0.9


@pytest.mark.parametrize("shape", [(0, 3), (1, 3), (2, 3), (3, 1), (30, 4)])
def test_few_or_equal_points_get_places(shape):
    places = layout(unit_rows(np.ones(shape, np.float32)))
    assert places.shape == (shape[0], 2)
    assert np.isfinite(places).all()
