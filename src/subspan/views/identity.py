"""Hashes of content, which give rows an order that does not depend on how they came."""

import hashlib
import zlib
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from subspan.arrays import Array, Matrix
from subspan.blocks import row_blocks
from subspan.errors import InputError
from subspan.views.container import Views

_CACHED_CELLS = 2**16


def scramble(words: Array) -> Array:
    """Spread each bit of 64-bit words over the whole word (the SplitMix64 mixer)."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


@lru_cache(maxsize=16)
def _column_weights(width: int) -> Array:
    return scramble(np.arange(width, dtype=np.uint64)) | np.uint64(1)


def row_digests(rows: Matrix) -> Array:
    """A 64-bit hash of each row's values rounded to float32, whatever their container and dtype."""
    return row_hashes(rows, exact=False)[0]


def row_hashes(rows: Matrix, exact: bool = True) -> tuple[Array, Array]:
    """`row_digests`, and a hash of what those leave out: zero for a row that float32 holds exactly."""
    if rows.ndim == 1:
        texts = [text.encode(errors="replace") for text in rows]
        checksums = np.array([zlib.crc32(text) << 32 | zlib.adler32(text) for text in texts], np.uint64)
        strong = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts)
        return scramble(checksums), np.frombuffer(strong, "<u8")
    weights = _column_weights(int(np.prod(rows.shape[1:])))
    sums = np.zeros((2, rows.shape[0]), np.uint64)
    if sparse.issparse(rows):
        for total, bits in zip(sums, _bits(rows.data, exact), strict=False):
            running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(bits * weights[rows.indices])])
            total[:] = np.diff(running[rows.indptr])
    else:
        cells = rows.reshape(len(rows), len(weights))
        for block in row_blocks(len(cells), len(weights), _CACHED_CELLS):
            for total, bits in zip(sums, _bits(cells[block], exact), strict=False):
                np.einsum("ij,j->i", bits, weights, out=total[block])
    return scramble(sums[0]), sums[1]


def _bits(cells: Array, exact: bool) -> list[Array]:
    """The bits of the cells as float32 and, if wanted and there is any, of the error of that rounding."""
    with np.errstate(over="ignore", invalid="ignore"):
        # Adding zero turns -0.0 into 0.0, whose bits are zero like those of a cell that is not stored.
        parts = [np.add(cells, 0, dtype=np.float32, casting="unsafe")]
        if exact and not np.can_cast(cells.dtype, np.float32):
            whole = np.int64 if cells.dtype.kind in "iu" else np.float64
            error = np.subtract(parts[0], cells, dtype=whole, casting="unsafe")
            parts.append(error.astype(np.float64, copy=False))
    if not (finite := np.isfinite(parts[0])).all():
        parts[0][gaps := np.isnan(parts[0])] = np.nan
        for error in parts[1:]:
            np.copyto(error, np.where(gaps, 0, cells), where=~finite)
    bits = [part.view(f"u{part.itemsize}") for part in parts]
    for words in bits:
        words ^= words >> (4 * words.itemsize)
    return bits


def add_digests(digests: Array, hashes: tuple[Array, Array], samples: Array, place: int) -> None:
    """Add the `row_hashes` of the view at `place` to the (2, n) digests of the samples that have it."""
    rounded, rest = hashes
    chosen = slice(None) if len(rounded) == len(samples) else np.flatnonzero(samples)
    digests[0, chosen] += rounded
    digests[1, chosen] += scramble(rounded + rest + np.uint64(place))


def _block_digests(block: Views) -> Array:
    digests = np.zeros((2, block.n_samples), np.uint64)
    for place, view in enumerate(block):
        add_digests(digests, row_hashes(view.rows()), view.observed, place)
    return digests


def _digests(views: Views) -> tuple[Array, Array]:
    if views.digests is not None and views.exact_digests is not None:
        return views.digests, views.exact_digests
    rounded, exact = np.concatenate(list(views.map(_block_digests)), axis=1)
    return rounded if views.digests is None else views.digests, exact


def with_digests(views: Views) -> Views:
    """The views with both their hashes at hand, so that no later step reads them for those."""
    rounded, exact = _digests(views)
    return replace(views, digests=rounded, exact_digests=exact)


def sample_digests(views: Views, exact: bool = False) -> Array:
    """A hash of each sample.

    Unless `exact`, it ignores the order of the views and the digits past float32's, so that neither dtype nor
    a trip through a text file changes it. Only the exact one can tell that two samples are the same.
    """
    return _digests(views)[exact] if exact or views.digests is None else views.digests


def distinct_rows(views: Views) -> tuple[Array, Array]:
    """One copy of each sample that has data, in an order fixed by content alone.

    Returns
    -------
    kept : array of shape (m,)
        Work done on `views.subset(kept)` is the same for every shuffle of the input.
    copy_of : array of shape (n,)
        Each sample's place in `kept`, or -1 if it has no data.
    """
    rows, digests = np.flatnonzero(views.has_data), _digests(views)
    codes, exact = pd.factorize(digests[1][rows])
    firsts = rows[np.diff(np.maximum.accumulate(codes), prepend=-1) > 0]
    rounded = digests[0][firsts]
    # Rows that differ only past float32's digits would stay together, and be sampled together.
    order = np.argsort(np.where(pd.Index(rounded).duplicated(keep=False), exact, rounded))
    copy_of = np.full(views.n_samples, -1)
    copy_of[rows] = np.argsort(order)[codes]
    return firsts[order], copy_of


def check_enough_rows(n_clusters: int, n_distinct: int) -> None:
    if n_clusters > n_distinct:
        raise InputError(
            f"Cannot make {n_clusters} clusters from {n_distinct} distinct sample(s) with data; "
            "identical rows always share a cluster."
        )
