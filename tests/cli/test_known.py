from pathlib import Path

import numpy as np
import pandas as pd
import pytest

OLD = "old/rna.csv old/protein.csv"
NAMES = np.array(["007", "B, cell", "=T", "Ünknown"])


def test_suggested_rows_filled_in_name_the_clusters(subspan, table):
    truth, questions = table("truth.csv")["kind"], table(subspan(f"suggest run {OLD} -n 9"))
    assert (len(questions), questions.columns.tolist()) == (9, ["class"])
    questions.assign(remark="sure", **{"class": NAMES[truth[questions.index]]}).to_csv("answers.csv", sep=";")
    subspan(f"fit {OLD} --known answers.csv -k 3 -o out")
    labels = pd.read_csv("out/labels.csv", dtype=str).set_index("id")
    assert labels["cluster_name"].str.removeprefix("'").tolist() == NAMES[truth[labels.index]].tolist()
    assert not set(questions.index) & set(table(subspan(f"suggest out {OLD} -n 30")).index)


def test_a_batch_names_its_new_class(subspan, table):
    truth = table("truth.csv")["kind"]
    strangers = [name for name in table("new/rna.csv").index if truth[name] == 3]
    earlier = table("old/rna.csv").index[0]
    Path("known.csv").write_text(f"id,class\n{strangers[0]},Novel\n{strangers[1]}, Novel \n{earlier},Old\n")
    result = subspan("update run new/rna.csv new/protein.csv --known known.csv")
    assert "'Novel'" in result.stdout
    assert repr(earlier) in result.stderr
    assert table("run/labels.csv").query("cluster_name == 'Novel'").index.tolist() == strangers


@pytest.mark.parametrize("rows", [[0, 1, 2], [1, 2, 3], [17, 4]])
def test_row_numbers_are_ids(subspan, table, rows):
    np.save("rna.npy", table("old/rna.csv"))
    classes = NAMES[table("truth.csv")["kind"][table("old/rna.csv").index[rows]]]
    pd.DataFrame({"id": rows, "class": np.char.add("a", classes)}).to_csv("known.csv", index=False)
    subspan("fit rna.npy --known known.csv -k 3 -o out")
    assert table("out/labels.csv")["cluster_name"].iloc[rows].tolist() == np.char.add("a", classes).tolist()


def test_a_file_that_was_not_filled_in(subspan):
    Path("questions.csv").write_text(subspan(f"suggest run {OLD} -n 5").stdout)
    assert "Fill in" in subspan(f"fit {OLD} --known questions.csv -o out", 2).stderr
