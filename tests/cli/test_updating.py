import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from subspan import load
from subspan.cli.run import Run
from subspan.metrics import accuracy

SAME, NEW = "same/rna.csv same/protein.csv", "new/rna.csv new/protein.csv"


def test_update_adds_rows_and_tells_known_from_new(subspan, table, snapshot):
    before, truth = snapshot(), table("truth.csv")["kind"]
    result = subspan(f"update run {NEW}")
    labels = table("run/labels.csv")
    assert snapshot()["labels.csv"].startswith(before["labels.csv"])
    assert snapshot()["report.html"] != before["report.html"]
    assert accuracy(truth, labels["cluster"]) == 1
    known, new, doubtful = map(int, re.findall(r"(?:known|new|doubtful): +(\d+)", result.stdout))
    assert known + new + doubtful == (labels["batch"] == 1).sum() == 80
    assert new == (truth[table("new/rna.csv").index] == 3).sum()
    assert "birth" in subspan("inspect run").stdout


def test_the_same_batch_twice_changes_nothing(subspan, table, snapshot):
    subspan(f"update run {SAME}")
    before = snapshot()
    table("same/rna.csv").iloc[::-1, ::-1].to_csv("rna.csv")
    for files in (SAME, "rna.csv same/protein.csv", "old/rna.csv old/protein.csv"):
        assert "already in the run" in subspan(f"update run {files}").stdout
    assert snapshot() == before


def test_rows_without_ids_are_numbered_on(subspan, table):
    for batch in ("old", "same"):
        np.save(f"{batch}.npy", table(f"{batch}/rna.csv"))
    subspan("fit old.npy -k 3 -o out")
    subspan("update out same.npy")
    assert "already in the run" in subspan("update out same.npy").stdout
    n_rows = len(np.load("old.npy")) + len(np.load("same.npy"))
    assert table("out/labels.csv").index.tolist() == list(map(str, range(n_rows)))


def test_a_batch_with_no_data_or_with_known_data_under_new_ids(subspan, table):
    rna = table("same/rna.csv")
    subspan("update run same/rna.csv")
    rna.rename("copy{}".format).to_csv("rna.csv")
    assert "nothing is learned" in subspan("update run rna.csv").stderr
    (rna[:2] * np.nan).rename("void{}".format).to_csv("rna.csv")
    assert "no data:  2" in subspan("update run rna.csv").stdout
    labels = table("run/labels.csv")["cluster"]
    assert labels.filter(like="copy").tolist() == labels[rna.index].tolist()
    assert labels.filter(like="void").tolist() == [-1, -1]


def test_an_id_that_returns_with_other_data_loses_neither_row(subspan, table):
    table("old/rna.csv")[-2:].to_csv("rna.csv")
    assert "came before with other data" in subspan("update run rna.csv").stderr
    assert table("run/labels.csv").index.duplicated().sum() == 2
    assert "ACC 1.0000" in subspan("score run truth.csv").stdout


def test_earlier_rows_that_a_new_cluster_takes_are_told(subspan, table):
    rna, truth = table("new/rna.csv"), table("truth.csv")["kind"]
    strangers = rna[truth[rna.index] == 3]
    strangers[:2].to_csv("first.csv")
    rna.drop(strangers.index[:2]).to_csv("rest.csv")
    subspan("update run first.csv")
    given = table("run/labels.csv")["cluster"]
    assert f"took 2 earlier rows: {strangers.index[0]!r}" in subspan("update run rest.csv").stdout
    labels = table("run/labels.csv")
    assert labels["cluster"][given.index].tolist() == given.tolist()
    assert accuracy(truth, labels["cluster_now"]) == 1


def test_ids_that_look_like_formulas_are_escaped_and_still_join(subspan, table):
    def risky(name):
        return ["=SUM(%s)", "'=%s", "@%s", "-%s+1", "+a%s"][int(name) % 5] % name

    for path in ("old/rna.csv", "same/rna.csv", "truth.csv"):
        table(path).rename(risky).rename(columns={"rna_0": "=cmd"}).to_csv(path)
    subspan("fit old/rna.csv -k 3 -o out")
    subspan("update out same/rna.csv")
    subspan("impute out same/rna.csv -o filled")
    ids = [*table("old/rna.csv").index, *table("same/rna.csv").index]
    assert table("out/labels.csv").index.tolist() == ["'" + name for name in ids]
    assert table("filled/rna.csv").columns[0] == "'=cmd"
    assert "already in the run" in subspan("update out filled/rna.csv").stdout
    result = subspan("score out/labels.csv truth.csv")
    assert f"Scored {len(ids)} samples" in result.stderr
    assert "ACC 1.0000" in result.stdout


def test_a_failure_while_writing_changes_nothing(subspan, snapshot, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device", "seen.npy")

    before = snapshot()
    monkeypatch.setattr(np, "save", fail)
    assert "No space left" in subspan(f"update run {NEW}", 2).stderr
    assert snapshot() == before


def test_two_updates_at_once_lose_nothing(table):
    with Run(Path("run")).locked():
        commands = (
            [sys.executable, "-m", "subspan", "update", "run", *files.split()] for files in (SAME, NEW)
        )
        jobs = [subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for line in commands]
        first_lines = [job.stderr.readline() for job in jobs]
    for job in jobs:
        job.communicate()
    assert [(job.returncode, line[:7]) for job, line in zip(jobs, first_lines, strict=True)] == [
        (0, b"Waiting")
    ] * 2
    everyone = pd.concat(table(f"{batch}/rna.csv") for batch in ("old", "same", "new"))
    assert sorted(table("run/labels.csv").index) == sorted(everyone.index)
    assert load("run/model.subspan").batches_["rows"].sum() == len(everyone)


@pytest.mark.parametrize("sep", [",", ";"])
def test_an_edited_labels_file_is_kept_or_refused(subspan, table, sep):
    table("run/labels.csv").assign(remark="NA").to_csv("run/labels.csv", sep=sep)
    edited = Path("run/labels.csv").read_text()
    subspan(f"update run {SAME}", 0 if sep == "," else 2)
    assert Path("run/labels.csv").read_text().startswith(edited)


@pytest.mark.parametrize("line", [f"update run {SAME}", "inspect run", "score run truth.csv"])
def test_a_labels_file_that_lost_rows_is_noticed(subspan, table, snapshot, line):
    table("run/labels.csv")[:-3].to_csv("run/labels.csv")
    before = snapshot()
    assert "has lost rows" in subspan(line, 2).stderr
    assert snapshot() == before


def test_batches_without_ids_that_differ_only_past_single_precision_are_both_taken(subspan, table):
    rows = table("old/rna.csv")[:50].to_numpy(np.float32).astype(float)
    np.save("old.npy", rows)
    np.save("same.npy", rows * (1 + 1e-10))
    subspan("fit old.npy -k 3 -o out")
    subspan("update out same.npy")
    assert len(table("out/labels.csv")) == 100


def test_a_dry_run_tells_what_the_update_then_does(subspan, snapshot):
    before = snapshot()
    planned = json.loads(subspan(f"update run {NEW} --dry-run --json").stdout)
    assert snapshot() == before
    done = json.loads(subspan(f"update run {NEW} --json").stdout)
    assert done == planned | {"dry_run": False, "changed": True}
    assert (done["known"] + done["new"] + done["doubtful"], len(done["new_clusters"])) == (80, 1)
    again = json.loads(subspan(f"update run {NEW} --json").stdout)
    assert (again.keys(), again["changed"], again["skipped"]) == (done.keys(), False, 80)


@pytest.mark.parametrize("line", ["update run rna.csv", "predict run rna.csv", "impute run rna.csv -o out"])
def test_other_units_are_refused_unless_the_user_insists(subspan, table, snapshot, line):
    (table("same/rna.csv") * 1000).to_csv("rna.csv")
    before, result = snapshot(), subspan(line, 2)
    assert "--no-check-scale" in result.stderr
    assert (result.stdout, snapshot()) == ("", before)
    subspan(f"{line} --no-check-scale")
