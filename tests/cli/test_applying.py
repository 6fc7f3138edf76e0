from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import subspan as library
from subspan.cli import imputing
from subspan.io import limits
from subspan.metrics import accuracy

FILES = "same/rna.csv same/protein.csv"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(imputing, "_BLOCK_CELLS", 900)


def test_predict_prints_what_the_library_gives(subspan, table, snapshot):
    before, model = snapshot(), library.load("run/model.subspan")
    labels = table(subspan(f"predict run {FILES} --novelty"))
    assert labels.columns.tolist() == ["cluster", "confidence", "novelty"]
    assert labels.index.tolist() == table("same/rna.csv").index.tolist()
    np.testing.assert_array_equal(labels["cluster"], model.predict(library.read(FILES.split())))
    assert snapshot() == before


def test_a_cohort_with_a_view_absent_and_columns_changed(subspan, table):
    table("same/rna.csv").iloc[:, :0:-1].assign(extra=1.5).to_csv("march.csv")
    result = subspan("predict run/model.subspan march.csv")
    assert accuracy(table("truth.csv")["kind"], table(result)["cluster"]) == 1
    assert result.stderr.count("'rna_0'") == result.stderr.count("'extra'") == 1


@pytest.mark.parametrize("n_rows", [0, 1])
def test_batches_of_no_row_and_of_one(subspan, table, n_rows):
    table("same/rna.csv")[:n_rows].to_csv("rna.csv")
    together = table(subspan("predict run same/rna.csv"))["cluster"]
    assert table(subspan("predict run rna.csv"))["cluster"].to_dict() == together[:n_rows].to_dict()
    subspan("update run rna.csv")
    assert len(table("run/labels.csv")) == len(table("old/rna.csv")) + n_rows


@pytest.mark.parametrize("out", ["out", "out --format parquet", "out --format npy", "out.npz"])
def test_impute_fills_gaps_and_keeps_what_was_there(subspan, table, small_blocks, out):
    subspan(f"impute run {FILES} -o {out}")
    rna, protein = table("same/rna.csv"), table("same/protein.csv")
    (path,) = [Path(out)] if out == "out.npz" else Path("out").glob("protein.*")
    data = library.read(path)
    filled = data.frame("protein").set_axis(protein.columns, axis=1)
    filled = filled if data.has_ids else filled.set_axis(table("out/ids.csv").index)
    assert filled.index.tolist() == rna.index.tolist()
    assert filled.notna().all(axis=None)
    np.testing.assert_allclose(filled.loc[protein.index], protein, atol=1e-6)
    assert "--force" in subspan(f"impute run {FILES} -o {out}", 2).stderr


def test_impute_does_not_overwrite_its_input(subspan, snapshot):
    before = snapshot("same")
    subspan(f"impute run {FILES} -o same", 2)
    assert snapshot("same") == before


def test_a_views_name_cannot_leave_the_folder(subspan, table):
    values = table("old/rna.csv").to_numpy()
    np.savez("set.npz", **{"../up": values, "ids": values[:, ::-1]})
    subspan("fit set.npz -k 3 -o other")
    subspan("impute other set.npz -o out")
    assert len(list(Path("out").iterdir())) == 2
    assert not Path("up.csv").exists()


def test_files_on_disk_and_a_dask_cluster_give_the_same_labels(subspan, table, monkeypatch):
    distributed = pytest.importorskip("distributed")
    rna = table("old/rna.csv")
    rna.to_parquet("rna.parquet", row_group_size=16)
    np.save("protein.npy", table("old/protein.csv").reindex(rna.index))
    monkeypatch.setattr(limits, "LAZY_BYTES", 0)
    subspan("fit rna.parquet protein.npy -k 3 -o lazy")
    expected = table("run/labels.csv")["cluster"]
    pd.testing.assert_series_equal(table("lazy/labels.csv")["cluster"], expected)
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        on_cluster = f"rna.parquet protein.npy --scheduler {cluster.scheduler_address}"
        subspan(f"fit {on_cluster} -k 3 -o remote")
        predicted = table(subspan(f"predict remote {on_cluster}"))["cluster"]
        assert cluster.scheduler.n_tasks > 0
    pd.testing.assert_series_equal(table("remote/labels.csv")["cluster"], expected)
    pd.testing.assert_series_equal(predicted, expected)


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_categories_are_imputed_as_categories(subspan, table, small_blocks, extension):
    rna = table("old/rna.csv")
    colours = table("truth.csv")["kind"][rna.index].map({0: "red", 1: "green", 2: "blue"})
    rna.assign(colour=colours[5:]).to_csv("mixed.csv")
    subspan("fit mixed.csv --categories colour -k 3 -o other")
    subspan(f"impute other mixed.csv -o out --format {extension}")
    filled = pd.concat(map(table if extension == "csv" else pd.read_parquet, Path("out").iterdir()), axis=1)
    assert filled["colour"].to_dict() == colours.to_dict()
