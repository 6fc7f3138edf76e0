"""Large inputs: time and memory beside a peer in the same run. Each measurement has a process of its own."""

import multiprocessing
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from benchmarks.common import parser, show, timed
from subspan import SubspaceClustering, read
from subspan.datasets import drop_views, make_subspaces
from subspan.metrics import accuracy, correct_rows


def ours(views, k):
    return SubspaceClustering(k).fit_predict(views)


def mean_fill_kmeans(views, k):
    filled = np.hstack([np.where(np.isnan(view), np.nanmean(view, axis=0), view) for view in views])
    return KMeans(k, random_state=0).fit_predict(filled)


def knn_fill_spectral(views, k):
    from benchmarks import peers

    return peers.knn_fill_spectral(views, k, 0)


def megabytes(kind="RssAnon"):
    """By default, memory that is not backed by a file, so without mapped input. Linux only."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1e3 for line in lines if line.startswith(kind))


def _measure(method, folder, k, threads):
    paths = sorted(folder.glob("view*"))
    views = [
        sparse.load_npz(path) if path.suffix == ".npz" else np.load(path, mmap_mode="r") for path in paths
    ]
    samples, done = [megabytes()], threading.Event()

    def watch():
        while not done.wait(0.01):
            samples.append(megabytes())

    threading.Thread(target=watch).start()
    with threadpool_limits(threads):
        labels, seconds = timed(method, views, k)
    done.set()
    return labels, {"seconds": seconds, "added MB": max(samples) - samples[0], "peak MB": max(samples)}


def compare(title, views, truth, *runs):
    """Run each (method, threads) on the views, mapped from files, and show the time relative to the first."""
    rows, rarest = {}, np.bincount(truth).argmin()
    with tempfile.TemporaryDirectory() as folder:
        for number, view in enumerate(views):
            path = Path(folder) / f"view{number}"
            sparse.save_npz(path, view, compressed=False) if sparse.issparse(view) else np.save(path, view)
        for method, threads in runs:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                labels, cost = pool.submit(
                    _measure, method, Path(folder), int(truth.max()) + 1, threads
                ).result()
            found = {
                "ACC": accuracy(truth, labels),
                "rarest class": correct_rows(truth, labels)[truth == rarest].mean(),
            }
            rows[f"{method.__name__}, {threads} thread(s)"] = found | cost
    table = pd.DataFrame(rows).T
    show(title, table.assign(ratio=table["seconds"] / table["seconds"].iloc[0]))


def subspaces(n_rows, **options):
    return drop_views(*make_subspaces(n_rows, 20, **options), 0.3)


def mnist(data):
    with np.load(data / "images" / "mnist.npz") as file:
        images, labels = file["images"], file["labels"]
    views = [part.reshape(len(part), -1) for part in (images[:, :18], images[:, 10:], images[:, :, 7:21])]
    for seed in range(3):
        compare(
            f"MNIST as three views, seed {seed}",
            *drop_views(views, labels, 0.3, seed),
            (ours, 1),
            (mean_fill_kmeans, 1),
        )


def million(data):
    compare("100,000 rows", *subspaces(10**5), (ours, 1))
    compare("1,000,000 rows", *subspaces(10**6), (ours, 1), (ours, 2), (mean_fill_kmeans, 1))


def rare(data):
    compare(
        "1,000,000 rows, one class in 0.1%", *subspaces(10**6, weights=[0.001] + [0.999 / 19] * 19), (ours, 1)
    )


def ten_thousand(data):
    compare("10,000 rows", *subspaces(10**4), (ours, 1), (knn_fill_spectral, 1))


def counts(data):
    """Ten cell types that each change a tenth of 30,000 genes; about 2,000 reads a cell, of uneven depth."""
    rng, n_cells, n_genes = np.random.default_rng(0), 50_000, 30_000
    truth, depths = rng.integers(10, size=n_cells), rng.lognormal(7.5, 0.5, n_cells).astype(int)
    changes = rng.standard_normal((10, n_genes)) * (rng.random((10, n_genes)) < 0.1)
    levels = np.exp(1.5 * rng.standard_normal(n_genes) + changes).cumsum(axis=1)
    genes = np.concatenate(
        [levels[t].searchsorted(rng.random(n) * levels[t, -1]) for t, n in zip(truth, depths, strict=True)],
        dtype=np.int32,
    )
    matrix = sparse.csr_array(
        (np.ones(len(genes), np.float32), genes, np.append(0, depths.cumsum()).astype(np.int32)),
        (n_cells, n_genes),
    )
    matrix.sum_duplicates()
    compare(f"50,000 x 30,000 counts, {matrix.nnz:,} stored", [matrix], truth, (ours, 1))


def _parquet_pass(path, fitting):
    """Seconds and peak megabytes of a fit on the file, or of one pass that only reads it."""
    from pyarrow import parquet

    def only_read():
        for batch in parquet.ParquetFile(path).iter_batches():
            np.column_stack([column.to_numpy() for column in batch.columns])

    with threadpool_limits(1):
        seconds = timed(lambda: SubspaceClustering(10).fit(read(path)) if fitting else only_read())[1]
    return {"seconds": seconds, "peak MB": megabytes("VmHWM")}


def ten_million(data):
    """Ten groups in 16 columns of float32, from a Parquet file."""
    import pyarrow
    from pyarrow import parquet

    rng, names = np.random.default_rng(0), [f"x{column}" for column in range(16)]
    centres, rows = 3 * rng.standard_normal((10, 16), np.float32), {}
    with tempfile.TemporaryDirectory() as folder:
        path, schema = Path(folder) / "rows.parquet", pyarrow.schema([(name, "float32") for name in names])
        with parquet.ParquetWriter(path, schema) as writer:
            for _ in range(40):
                block = centres[rng.integers(10, size=250_000)] + rng.standard_normal(
                    (250_000, 16), np.float32
                )
                writer.write_table(pyarrow.table(list(block.T), names))
        for title, fitting in (("one pass", False), ("fit", True)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                rows[title] = pool.submit(_parquet_pass, path, fitting).result()
    show("Ten million rows from Parquet", pd.DataFrame(rows).T)


PARTS = {
    "mnist": mnist,
    "million": million,
    "rare": rare,
    "ten-thousand": ten_thousand,
    "counts": counts,
    "ten-million": ten_million,
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options = arguments.parse_args()
    for part in options.parts:
        PARTS[part](options.data)
