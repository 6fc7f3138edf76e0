"""Arrays, and the formats that stay on disk."""

import gzip
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from subspan import InputError, read
from subspan.arrays import dense
from subspan.errors import DataWarning
from subspan.io import limits
from subspan.io.sources import RowSource, on_dask

VALUES = np.random.default_rng(0).poisson(0.5, (300, 40)).astype(np.float32)
FRAME = pd.DataFrame(VALUES, [f"cell{row}" for row in range(300)], [f"gene{at}" for at in range(40)])


def write(kind):
    if kind == "parquet":
        FRAME.to_parquet("a.parquet", row_group_size=64)
        return "a.parquet"
    if kind == "lists":
        pd.DataFrame({"id": FRAME.index, "embedding": list(VALUES)}).to_parquet(
            "a.parquet", row_group_size=64
        )
        return "a.parquet"
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(FRAME)
    data.X = VALUES if kind == "dense" else sparse.csr_matrix(VALUES)
    data.write_h5ad("a.h5ad")
    return "a.h5ad"


@pytest.mark.parametrize("kind", ["parquet", "lists", "dense", "csr"])
def test_a_large_file_gives_any_rows_from_any_thread_and_pickles_small(kind, monkeypatch):
    path = write(kind)
    np.testing.assert_array_equal(dense(read(path)["a"].values), VALUES)
    monkeypatch.setattr(limits, "LAZY_BYTES", 0)
    table = read(path)["a"]
    assert isinstance(table.values, RowSource)
    assert table.ids.tolist() == FRAME.index.tolist()
    packed = pickle.dumps(table.values)
    assert len(packed) < 2000
    source = pickle.loads(packed)
    wanted = [np.array([0, 1, 5, 299]), slice(60, 130), slice(0, 0), slice(None), np.arange(0, 300, 7)]
    with ThreadPoolExecutor(3) as pool:
        for rows, got in zip(wanted, pool.map(source.__getitem__, wanted), strict=True):
            assert sparse.issparse(got) == (kind == "csr")
            np.testing.assert_array_equal(dense(got), VALUES[rows])
    np.testing.assert_array_equal(dense(on_dask(table).values.compute(scheduler="sync")), VALUES)


def test_a_large_folder_of_parts_gives_what_a_small_one_does(monkeypatch):
    frame = FRAME.rename_axis("id").reset_index()
    frame = frame.assign(kind=pd.Categorical(list("xyz") * 100), label=[1, 2] * 150, note="fine")
    frame = frame.assign(v=[{"values": row} for row in VALUES[:, :5]], gene3=frame["gene3"] > 0)
    for at in range(12):
        Path(f"a/site={at // 6}").mkdir(parents=True, exist_ok=True)
        frame[25 * at : 25 * at + 25].to_parquet(f"a/site={at // 6}/part.{at}.parquet", row_group_size=10)
    with pytest.warns(DataWarning):
        small = read("a", drop="site")
    monkeypatch.setattr(limits, "LAZY_BYTES", 0)
    with pytest.warns(DataWarning):
        large = read("a", drop="site")
    assert list(small) == list(large) == ["a", "a:categories", "a:v"]
    assert isinstance(large["a:v"].values, RowSource)
    assert large["a"].ids.tolist() == FRAME.index.tolist()
    for name in small:
        pd.testing.assert_frame_equal(large.frame(name), small.frame(name))
    pd.testing.assert_series_equal(large.labels, small.labels)
    pd.testing.assert_series_equal(large.annotations["site"], small.annotations["site"])


def test_npy_is_mapped_and_goes_to_dask_by_path():
    np.save("a.npy", VALUES)
    table = read("a.npy")["a"]
    assert isinstance(table.values, np.memmap)
    remote = on_dask(table).values
    assert len(pickle.dumps(remote)) < VALUES.nbytes / 10
    np.testing.assert_array_equal(remote.compute(scheduler="sync"), VALUES)
    np.testing.assert_array_equal(read("a.npy", samples_in="columns")["a"].values, VALUES.T)


def test_parquet_keeps_integer_ids_nulls_and_labels():
    frame = pd.DataFrame({"a": pd.array([1, None, 3]), "b": [True, False, True], "v": [[1, 2], None, [3, 4]]})
    frame.assign(kind=pd.Categorical(list("xyx"))).set_axis([7, 3, 9]).to_parquet("a.parquet")
    data = read("a.parquet", label_column="kind", keep=["a", "b"])
    np.testing.assert_array_equal(data["a"].values, [[1, 1], [np.nan, 0], [3, 1]])
    np.testing.assert_array_equal(data["a:v"].values, [[1, 2], [np.nan, np.nan], [3, 4]])
    assert data.labels.to_dict() == {"7": "x", "3": "y", "9": "x"}
    pd.DataFrame({"v": [[1, 2], [3], [4, 5, 6]]}).to_parquet("a.parquet")
    with pytest.raises(InputError, match=r"'v'.* differ in length"):
        read("a.parquet")


def test_sparse_files_stay_sparse():
    io.mmwrite("a.mtx", sparse.coo_array(VALUES))
    sparse.save_npz("b.npz", sparse.csc_array(VALUES))
    for path in ("a.mtx", "b.npz"):
        (table,) = read(path).values()
        np.testing.assert_array_equal(table.values.toarray(), VALUES)


def test_a_10x_folder():
    Path("rna").mkdir()
    with gzip.open("rna/matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, sparse.coo_array(VALUES.T))
    FRAME.index.to_series().to_csv("rna/barcodes.tsv.gz", header=False, index=False)
    FRAME.columns.to_series([f"ENSG{at}" for at in range(40)]).to_csv(
        "rna/features.tsv", sep="\t", header=False
    )
    assert read("rna").frame("rna").to_dict() == FRAME.to_dict()
