import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import io

from subspan import load
from subspan.metrics import accuracy


def test_fit_writes_a_run_in_the_order_of_the_input(subspan, table):
    result = subspan("fit old/protein.csv old/rna.csv -o out --seed 4")
    labels, protein, rna = (table(path) for path in ("out/labels.csv", "old/protein.csv", "old/rna.csv"))
    assert labels.columns[:2].tolist() == ["cluster", "confidence"]
    assert labels.index.tolist() == [*protein.index, *rna.index[:10]]
    assert accuracy(table("truth.csv")["kind"], labels["cluster"]) == 1
    assert load("out/model.subspan").random_state == 4
    assert "protein" in Path("out/report.html").read_text("utf-8")
    assert f"{len(rna)} samples, {len(protein)} of them in every view" in result.stderr
    assert result.stdout == ""


def test_a_run_is_replaced_only_when_asked(subspan, snapshot, table):
    before = snapshot()
    assert "--force" in subspan("fit old/rna.csv -k 2 -o run", 2).stderr
    assert snapshot() == before
    subspan("fit old/rna.csv -k 2 -o run --force")
    assert table("run/labels.csv")["cluster"].nunique() == 2


def test_other_forms_of_the_tables_give_the_same_partition(subspan, table):
    table("old/rna.csv").T.to_csv("rna.tsv.gz", sep="\t", decimal=",")
    table("old/protein.csv").to_excel("protein.xlsx")
    subspan("fit rna.tsv.gz protein.xlsx -k 3 -o out")
    pd.testing.assert_frame_equal(table("out/labels.csv"), table("run/labels.csv"))


def test_a_sample_with_no_data_is_named_and_gets_no_cluster(subspan, table):
    table("old/rna.csv").pipe(lambda rna: rna.reindex([*rna.index, "void"])).to_csv("rna.csv", na_rep="NA")
    assert re.search(r"^Warning: .*'void'", subspan("fit rna.csv -k 3 -o out").stderr, re.MULTILINE)
    assert table("out/labels.csv").loc["void", "cluster"] == -1
    assert table(subspan("predict out rna.csv")).loc["void", "cluster"] == -1


def test_labels_in_a_matlab_file_only_score(subspan, table):
    rna = table("old/rna.csv")
    io.savemat("set.mat", {"fea": rna.to_numpy().T, "gnd": table("truth.csv").loc[rna.index].to_numpy()})
    assert "ACC 1.0000" in subspan("fit set.mat -k 3 -o out").stderr
    assert [view.row_shape for view in load("out/model.subspan").schema_] == [(20,)]
    assert subspan("score out/labels.csv set.mat").stdout.startswith("ACC 1.0000")


def test_covariates_stability_and_preprocessing(subspan, table):
    facts = table("truth.csv").assign(age=np.random.default_rng(0).random(240))[::-1]
    facts.to_csv("facts.csv", sep=";", decimal=",")
    result = subspan(
        "fit old/rna.csv -k 3 -o out --covariates facts.csv --stability --preprocessing rna=embedding"
    )
    assert re.search(r"stability.*kind +chi-squared.*age +Kruskal", result.stdout, re.DOTALL)
    assert load("out/model.subspan").preprocessing_ == {"rna": "embedding"}


@pytest.mark.parametrize("cohort", ["site", "sites.csv"])
def test_cohorts_come_from_a_column_or_a_file(subspan, table, cohort):
    rna = pd.concat([table("old/rna.csv"), table("same/rna.csv") + np.linspace(-6, 6, 20)])
    sites = pd.Series(np.where(rna.index.isin(table("old/rna.csv").index), "a", "b"), rna.index, name="site")
    sites[::-1].to_csv("sites.csv")
    (rna.assign(site=sites) if cohort == "site" else rna).to_csv("rna.csv")
    subspan(f"fit rna.csv -k 3 -o out --cohort {cohort}")
    for labels in (table("out/labels.csv"), table(subspan(f"predict out rna.csv --cohort {cohort}"))):
        assert accuracy(table("truth.csv")["kind"], labels["cluster"]) == 1


@pytest.mark.parametrize("method", ["gmpmvc", "jssc"])
def test_the_papers_methods(subspan, table, method):
    if method == "jssc":
        pytest.importorskip("torch")
    subspan(
        f"fit old/rna.csv -k 3 -o out --method {method}"
        + " --device cpu --param epochs=20" * (method == "jssc")
    )
    assert load("out/model.subspan").method == method
    assert accuracy(table("truth.csv")["kind"], table(subspan("predict out same/rna.csv"))["cluster"]) > 0.9
    assert "3 clusters" in subspan("inspect out").stdout
    if method == "jssc":
        assert "new:" in subspan("update out new/rna.csv --new 1").stdout
        assert table("out/labels.csv")["cluster"].nunique() == 4
    else:
        assert "cannot take further batches" in subspan("update out new/rna.csv", 2).stderr


def test_a_growing_folder_of_images(subspan, table):
    rng = np.random.default_rng(0)
    Path("photos").mkdir()

    def add(numbers):
        for number in numbers:
            stripes = np.indices((16, 16))[number % 2] // 4 % 2 * 200 + rng.integers(0, 50, (16, 16))
            image = Image.fromarray(stripes.astype(np.uint8)).resize((16 + number % 5, 16))
            image.convert("RGB" if number % 3 else "L").save(
                f"photos/{number:02}.{'png' if number % 4 else 'jpg'}"
            )

    add(range(24))
    subspan("fit photos -k 2 -o out")
    add(range(24, 30))
    assert "Skipped 24 rows" in subspan("update out photos").stdout
    labels = table("out/labels.csv")["cluster"]
    assert accuracy(np.arange(30) % 2, labels.to_numpy()) == 1
    assert table(subspan("predict out photos/01.png"))["cluster"].to_dict() == {"01.png": labels["01.png"]}


def test_a_column_of_text(subspan, table):
    rng = np.random.default_rng(0)
    topics = [["goal", "match", "team", "league", "coach"], ["bank", "rate", "market", "shares", "profit"]]
    texts = pd.DataFrame(
        {"body": [" ".join(rng.choice(topics[row % 2], 8)) for row in range(40)], "by": "me"}
    )
    texts.rename_axis("id").to_csv("news.csv")
    assert "--encoder" in subspan("fit news.csv -k 2 -o out --text-column body --drop by").stderr
    texts[:4].rename_axis("id").to_csv("later.csv")
    labels = table("out/labels.csv")["cluster"]
    assert accuracy(np.arange(40) % 2, labels.to_numpy()) == 1
    assert table(subspan("predict out later.csv"))["cluster"].tolist() == labels[:4].tolist()


def test_levels_are_printed_and_written(subspan, table):
    result = subspan("fit old/rna.csv old/protein.csv -o out --json")
    facts, model, labels = json.loads(result.stdout), load("out/model.subspan"), table("out/labels.csv")
    assert (facts["levels"], facts["structure"]) == (model.levels_, "firm")
    assert "Levels: 3 (stability" in result.stderr
    assert labels.columns[4:].tolist() == [f"level_{count}" for count in model.levels_]
    assert all((labels[f"level_{count}"] == model.labels_at(count)).all() for count in model.levels_)
    assert json.loads(subspan("inspect out --json").stdout).items() <= facts.items()


def test_noise_is_called_weak(subspan):
    np.save("noise.npy", np.random.default_rng(0).normal(size=(200, 10)))
    assert "structure is weak" in subspan("fit noise.npy -o out").stderr


@pytest.mark.parametrize("weights", ["rna=3 --view-weights protein=1", "rna=3,protein=1", "rna=3"])
def test_geometry_and_view_weights_can_be_overruled(subspan, weights):
    subspan(f"fit old/rna.csv old/protein.csv -k 3 -o out --geometry subspaces --view-weights {weights}")
    model = load("out/model.subspan")
    assert (model.geometry_, model.view_weights_) == ("subspaces", {"rna": 0.75, "protein": 0.25})
