"""Hashes of content, which give rows an order that does not depend on how they came."""

import zlib
from functools import lru_cache

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix
from subspan.errors import InputError
from subspan.views.container import Views


def scramble(words: Array) -> Array:
    """Spread each bit of 64-bit words over the whole word (the SplitMix64 mixer)."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


@lru_cache(maxsize=16)
def _column_weights(width: int) -> Array:
    return scramble(np.arange(width, dtype=np.uint64)) | np.uint64(1)


def row_digests(rows: Matrix, exact: bool = False) -> Array:
    """A 64-bit hash of each row's values, the same whether they are dense or sparse, integer or float.

    Unless `exact`, values are rounded to float32, so that a trip through a text file changes no hash.
    """
    if rows.ndim == 1:
        texts = (text.encode(errors="replace") for text in rows)
        return scramble(np.array([zlib.crc32(t) << 32 | zlib.adler32(t) for t in texts], np.uint64))
    weights = _column_weights(int(np.prod(rows.shape[1:])))
    cells = rows.data if sparse.issparse(rows) else rows.reshape(len(rows), len(weights))
    with np.errstate(over="ignore"):
        # Adding zero turns -0.0 into 0.0, whose bits are zero like those of a cell that is not stored.
        cells = np.add(cells, 0, dtype=np.float64 if exact else np.float32, casting="unsafe")
    cells[np.isnan(cells)] = np.nan
    bits = cells.view(f"u{cells.itemsize}")
    bits ^= bits >> (4 * cells.itemsize)
    if not sparse.issparse(rows):
        return scramble(np.einsum("ij,j->i", bits, weights))
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(bits * weights[rows.indices])])
    return scramble(np.diff(running[rows.indptr]))


def _block_digests(block: Views, exact: bool) -> Array:
    digests = np.zeros(block.n_samples, np.uint64)
    for view in block:
        digests = scramble(digests) if exact else digests
        digests[view.observed] += row_digests(view.rows(), exact)
    return digests


def sample_digests(views: Views, exact: bool = False) -> Array:
    """A hash of each sample. Unless `exact`, it ignores the order of the views and the last digits."""
    if views.digests is not None and not exact:
        return views.digests
    return np.concatenate(list(views.map(lambda block: _block_digests(block, exact))))


def distinct_rows(views: Views) -> tuple[Array, Array]:
    """One copy of each sample that has data, in an order fixed by content alone.

    Returns
    -------
    kept : array of shape (m,)
        Work done on `views.subset(kept)` is the same for every shuffle of the input.
    copy_of : array of shape (n,)
        Each sample's place in `kept`, or -1 if it has no data.
    """
    exact = sample_digests(views, exact=True)
    order = np.lexsort((exact, sample_digests(views)))
    order = order[views.has_data[order]]
    first = np.ones(len(order), bool)
    first[1:] = exact[order[1:]] != exact[order[:-1]]
    copy_of = np.full(views.n_samples, -1)
    copy_of[order] = np.cumsum(first) - 1
    return order[first], copy_of


def check_enough_rows(n_clusters: int, n_distinct: int) -> None:
    if n_clusters > n_distinct:
        raise InputError(
            f"Cannot make {n_clusters} clusters from {n_distinct} distinct sample(s) with data; "
            "identical rows always share a cluster."
        )
