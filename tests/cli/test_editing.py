import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from subspan import load
from subspan.datasets import make_blobs
from subspan.metrics import accuracy

OLD, SAME = "old/rna.csv old/protein.csv", "same/rna.csv same/protein.csv"


def test_a_merge_and_a_name_last_and_can_be_undone(subspan, table, snapshot):
    before, first = snapshot(), table("run/labels.csv")
    subspan("edit run --merge 2,0 --name '2==1+1, ü'")
    subspan("undo run")
    assert snapshot() == before
    subspan("edit run --merge 2,0 --name '2==1+1, ü'")
    assert "=1+1, ü" in subspan(f"update run {SAME}").stdout
    labels = table("run/labels.csv")
    assert labels["cluster"][first.index].tolist() == first["cluster"].tolist()
    assert labels["cluster_now"][first.index].tolist() == first["cluster"].replace(0, 2).tolist()
    predicted = table(subspan(f"predict run {OLD}"))
    for clusters, names in (
        labels[["cluster_now", "cluster_name"]].T.to_numpy(),
        predicted[["cluster", "cluster_name"]].T.to_numpy(),
    ):
        assert set(clusters) == {1, 2}
        assert ((clusters == 2) == (names == "'=1+1, ü")).all()


@pytest.mark.parametrize("edit", ["--split 0", "--clusters 3"])
@pytest.mark.parametrize("suffix", ["csv", "npy"])
def test_dividing_places_the_rows_of_every_batch(subspan, table, edit, suffix):
    frames = {batch: table(f"{batch}/rna.csv") for batch in ("old", "same")}
    for batch, frame in frames.items():
        frame.to_csv(f"{batch}.csv") if suffix == "csv" else np.save(f"{batch}.npy", frame)
    subspan(f"fit old.{suffix} -k 2 -o out")
    subspan(f"update out same.{suffix} --new 0")
    before = table("out/labels.csv")["cluster_now"]
    subspan(f"edit out same.{suffix} old.{suffix} {edit.replace('0', str(before.mode()[0]))}")
    now, truth = table("out/labels.csv")["cluster_now"], table("truth.csv")["kind"]
    assert accuracy(truth[pd.concat(frames.values()).index].to_numpy(), now.to_numpy()) == 1
    assert (now == before)[before != before.mode()[0]].all()


def test_a_split_asks_for_the_batches_that_it_lacks(subspan, table, snapshot):
    rows = (
        pd.DataFrame(make_blobs(3200, 2, widths=(4,), noise=0.2)[0][0]).rename("s{}".format).add_prefix("x")
    )
    rows[:200].to_csv("first.csv", index_label="id")
    rows[200:].to_csv("second.csv", index_label="id")
    subspan("fit first.csv -k 1 -o out")
    subspan("update out second.csv --new 0")
    before = snapshot("out")
    assert "files of batch 1" in subspan("edit out first.csv --split 0", 2).stderr
    assert snapshot("out") == before


def test_a_stored_level_needs_no_files(subspan, table):
    subspan(f"update run {SAME}")
    table("run/labels.csv").sort_values("confidence").to_csv("run/labels.csv")
    subspan("edit run --merge 0,1")
    subspan("edit run --clusters 3")
    labels = table("run/labels.csv")
    assert accuracy(labels["cluster"], labels["cluster_now"]) == 1
    assert labels["level_3"].notna().tolist() == (labels["batch"] == 0).tolist()


def _everything_in(folder):
    """The bytes of every file, with the text of the model's archive as well."""
    blobs = [path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()]
    with np.load(Path(folder, "model.subspan")) as archive:
        return b"".join(blobs + [array.tobytes() for array in archive.values()])


@pytest.mark.parametrize("heading", ["", "id\n"])
def test_forgotten_rows_leave_no_trace(subspan, table, heading):
    for batch in ("old", "same"):
        table(f"{batch}/rna.csv").rename("patient{}x".format).to_csv(f"{batch}.csv")
    gone = pd.concat([table("old.csv")[:20], table("same.csv")[:20]])
    subspan("fit rna=old.csv -k 3 -o out")
    subspan("update out rna=same.csv")
    Path("gone.txt").write_text(heading + "\n".join(gone.index))
    traces = (
        [name.encode() for name in gone.index]
        + [row.astype(np.float32).tobytes() for row in gone.to_numpy()]
        + [row.tobytes() for row in gone.to_numpy()]
    )
    n_rows, content = len(table("out/labels.csv")), _everything_in("out")
    assert sum(trace in content for trace in traces) >= 2 * len(gone)
    subspan("edit out --forget gone.txt")
    content = _everything_in("out")
    assert [trace for trace in traces if trace in content] == []
    assert len(table("out/labels.csv")) == len(np.load("out/seen.npy")) == n_rows - len(gone)
    subspan("undo out", 2)
    assert json.loads(subspan("update out rna=same.csv --json").stdout)["rows"] == 20


def test_a_forgotten_rows_number_is_not_given_again(subspan, table):
    for batch in ("old", "same"):
        np.save(f"{batch}.npy", table(f"{batch}/rna.csv")[:50])
    subspan("fit old.npy -k 3 -o out")
    table("out/labels.csv").drop("7").to_csv("out/labels.csv")
    Path("gone.txt").write_text("7\n49\n")
    subspan("edit out --forget gone.txt")
    subspan("update out same.npy")
    assert table("out/labels.csv").index.tolist() == [str(row) for row in range(100) if row not in (7, 49)]
    assert not {7, 49} & set(load("out/model.subspan").remembered()[0])


def test_an_exported_model_only_predicts(subspan, table):
    subspan("edit run --name 1=Basal")
    subspan("export run -o public.subspan")
    full, exported = (table(subspan(f"predict {model} {SAME}")) for model in ("run", "public.subspan"))
    assert exported[["cluster", "cluster_name"]].equals(full[["cluster", "cluster_name"]])
    assert "Basal" in subspan("inspect public.subspan").stdout
    assert "exported for predict alone" in subspan(f"impute public.subspan {SAME} -o out", 2).stderr
