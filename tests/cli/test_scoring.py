from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from subspan.metrics import scores

LABELS, CLASSES = [0, 0, 1, 1, 2, -1], ["a", "a", "b", "None", "None", "None"]


@pytest.mark.parametrize(
    "truth",
    [
        "id,kind\n9,a\n5,None\n4,None\n3,None\n2,b\n1,a\n0,a\n",
        "tube;age;subtype\n0;1,5;a\n1;2;a\n2;3;b\n3;4;None\n4;5;None\n5;6;None\n",
        '"diet"\na\na\nb\nNone\nNone\nNone\n\n\n',
        "7\n7\n8\n9\n9\n9\n",
    ],
)
def test_score_joins_by_id_or_by_row_number(subspan, truth):
    pd.DataFrame({"cluster": LABELS, "confidence": 1}).rename_axis("id")[::-1].to_csv("labels.csv")
    Path("truth.csv").write_text(truth)
    printed = dict(line.split() for line in subspan("score labels.csv truth.csv").stdout.splitlines())
    assert {name: float(text) for name, text in printed.items()} == pytest.approx(
        scores(CLASSES, LABELS), abs=1e-4
    )


def test_samples_without_a_class_are_counted_out(subspan, table):
    labels, truth = table("run/labels.csv"), table("truth.csv")
    truth.assign(other=1).drop(labels.index[:5]).to_csv("facts.csv")
    result = subspan("score run facts.csv --label-column kind")
    assert f"Scored {len(labels) - 5} samples of {len(labels)}" in result.stderr


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        ("id,kind\nx,1\ny,2\n", "shares no id"),
        ("id,kind\n0,1\n0,2\n", "more than once"),
        ("kind\n1\n2\n", "needs a row for each"),
        (",kind\n1,a\n2,a\n3,b\n", "numbers its rows from 1"),
    ],
)
def test_a_truth_that_cannot_be_joined_is_refused(subspan, truth, message):
    Path("labels.csv").write_text("id,cluster\n0,0\n1,0\n2,1\n")
    Path("truth.csv").write_text(truth)
    assert message in subspan("score labels.csv truth.csv", 2).stderr


def test_classes_in_arrays(subspan):
    pd.DataFrame({"cluster": [0, 0, 1, 1]}).rename_axis("id").to_csv("labels.csv")
    np.save("y.npy", [5, 5, 3, 3])
    np.savez("y.npz", y=[5, 5, 3, 3])
    for path in ("y.npy", "y.npz"):
        assert subspan(f"score labels.csv {path}").stdout == "ACC 1.0000\nNMI 1.0000\nARI 1.0000\n"
