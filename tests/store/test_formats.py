"""Files that earlier releases saved, beside what they answered; tests/models/write.py made them."""

import io
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from typer.testing import CliRunner

from subspan import load
from subspan.cli.app import app

MODELS = Path(__file__).parents[1] / "models"


def named(path):
    return f"{path.parent.name}-{path.stem}"


@pytest.mark.parametrize("path", sorted(MODELS.glob("format*/*.subspan")), ids=named)
def test_a_saved_model_keeps_its_answers_and_goes_on(path, tmp_path):
    if path.stem == "jssc":
        pytest.importorskip("torch")
    kept = dict(np.load(path.with_suffix(".npz")))
    form = sparse.csr_array if path.stem == "counts" else np.asarray
    rows = {name.removeprefix("view_"): form(view) for name, view in kept.items() if name.startswith("view_")}
    cohort = {"cohort": "south"} if path.stem == "cohorts" else {}
    sure = kept.get("sureness", np.ones(len(kept["predict"]))) >= 0.6
    load(path).save(tmp_path / "again")
    for model in (load(path), load(tmp_path / "again")):
        assert_array_equal(model.labels_, kept["labels"])
        assert_array_equal(model.sample_ids_.astype(str), kept["ids"])
        assert (model.predict(rows, **cohort) == kept["predict"])[sure].mean() >= 0.95
    if path.stem == "gmpmvc":
        for name, filled in model.impute(rows).items():
            assert np.linalg.norm(filled - kept[f"filled_{name}"]) < 0.1 * np.linalg.norm(filled)
        return
    assert_array_equal(model.history_.to_numpy(str), kept["history"])
    assert_array_equal(model.batches_.to_numpy(int), kept["batches"])
    old = sure & np.isin(model.partial_fit(rows, **cohort).labels_, kept["predict"])
    assert old.mean() > 0.6
    assert (model.labels_ == model.resolve(kept["predict"]))[old].mean() >= 0.9
    assert len(model.batches_) == len(kept["batches"]) + 1


@pytest.mark.parametrize("method", ["auto", "gmpmvc", "jssc"])
def test_models_of_one_plain_table(method):
    if method == "jssc":
        pytest.importorskip("torch")
    model = load(MODELS / f"format1-{method}.subspan")
    with np.load(MODELS / "format1-answers.npz") as kept:
        assert_array_equal(model.predict(kept["rows"]), kept[method])


@pytest.mark.parametrize("folder", sorted(MODELS.glob("format?")), ids=named)
def test_rows_that_a_saved_stream_held_join_their_class_when_it_comes(folder):
    model, kept = load(folder / "stream.subspan"), np.load(folder / "stream.npz")
    model.partial_fit(
        {name: pd.DataFrame(kept[f"view_{name}"]).add_prefix(name) for name in "ab"}, n_new_clusters=1
    )
    assert set(model.claimed_["batch"]) == {2}


@pytest.mark.parametrize("folder", sorted(MODELS.glob("format?")), ids=named)
def test_a_saved_run_takes_every_command(folder, tmp_path):
    def subspan(line):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    def labels():
        return pd.read_csv("run/labels.csv", index_col="id")

    shutil.copytree(folder, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.npz"))
    with chdir(tmp_path):
        first, files = labels(), {path: path.read_bytes() for path in Path("run").iterdir() if path.is_file()}
        predicted = pd.read_csv(io.StringIO(subspan("predict run rna=batch2.csv")))
        assert predicted["cluster"].equals(pd.read_csv("predicted.csv")["cluster"])
        assert "already in the run" in subspan("update run rna=batch1.csv")
        assert "Batch 2: 60 rows" in subspan("update run rna=batch2.csv")
        assert labels()[["cluster", "batch"]][: len(first)].equals(first[["cluster", "batch"]])
        subspan("undo run")
        assert {path: path.read_bytes() for path in files} == files
        Path("gone.txt").write_text(first.index[3])
        subspan("edit run --forget gone.txt")
        assert not any(
            first.index[3].encode() in path.read_bytes() for path in files if path.suffix != ".html"
        )
        assert "Batch 2: 1 row" in subspan("update run rna=batch0.csv --dry-run")
        subspan("edit run batch0.csv batch1.csv --merge 0,1 --split 0")
        assert (
            len(labels().groupby(["cluster", "cluster_now"]))
            == first["cluster"].nunique()
            == labels()["cluster_now"].nunique()
        )
        for line in ("inspect run", "report run", "export run -o public.subspan"):
            subspan(line)


@pytest.mark.parametrize(
    "path", [*MODELS.glob("*/subspaces.subspan"), *MODELS.glob("*/large.subspan")], ids=named
)
def test_a_saved_fit_can_return_to_its_level_after_a_merge(path):
    model = load(path)
    first = model.labels_
    model.merge(0, 1).recut(3)
    assert len(set(zip(first, model.labels_, strict=True))) == len(set(model.labels_)) == 3
    assert_array_equal(model.labels_at(3), model.labels_)
