import numpy as np
from scipy import sparse

from subspan.jssc.inputs import table_input, upright


def test_a_slanted_stroke_is_set_upright():
    image = np.zeros((1, 5, 9, 1), np.float32)
    image[0, np.arange(5), 2 + np.arange(5)] = 1
    np.testing.assert_allclose(upright(image)[0, :, 4, 0], 1, atol=1e-4)


def test_wide_sparse_rows_are_read_like_dense_ones():
    rows = np.random.default_rng(0).standard_normal((30, 400)) + 2
    prepare = table_input(rows, 0)
    np.testing.assert_allclose(prepare(sparse.csr_array(rows)), prepare(rows), atol=1e-4)


def test_columns_that_the_first_rows_left_unused_still_count():
    rng = np.random.default_rng(0)
    rows = np.hstack([rng.standard_normal((400, 300)), np.zeros((400, 20))])
    later = table_input(rows, 0)(np.vstack([np.eye(320)[-1], np.zeros(320)]))
    assert np.linalg.norm(later[0] - later[1]) > 0.1
