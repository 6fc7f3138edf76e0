"""What a page keeps, marks and drops as its run is updated and edited."""

import json

import numpy as np
import pandas as pd
import pytest

from subspan import InputError, SubspaceClustering, Table, explain
from subspan.datasets import make_blobs
from subspan.explain.samples import last_labels

(VALUES,), CLASSES = make_blobs(300, 4, widths=[30], noise=0.4)
DATA = pd.DataFrame(VALUES, [f"id{row:03}x" for row in range(300)]).add_prefix("gene")
IS_FIRST = (CLASSES < 3) & (np.arange(300) < 200)
FIRST, LATER = DATA[IS_FIRST], DATA[~IS_FIRST]
FACTS = pd.DataFrame({"kind": CLASSES, "span": 1.0 + CLASSES + np.arange(300) / 400, "ended": 1}, DATA.index)


@pytest.fixture
def model(report):
    model = SubspaceClustering(3).fit(FIRST)
    stability = explain.stability(model, FIRST, 1)
    report(model, FIRST, covariates=FACTS, survival=("span", "ended"), stability=stability)
    return model


def updated(model, batch):
    """The table of the whole stream after one more batch."""
    before = last_labels(model).assign(batch=0)
    after = last_labels(model.partial_fit(batch, n_new_clusters=1)).assign(batch=1)
    return pd.concat([before, after])


def test_an_update_comes_first_and_earlier_findings_stay_marked(model, report):
    text, found = report(model, LATER, table=updated(model, LATER))
    changes = text[text.index("What changed in batch 1") : text.index("the number of clusters was")]
    strongest = explain.markers(LATER, model.labels_, 1, apart=True).query("cluster == 3")["feature"].iloc[0]
    for part in ["Cluster 3 new", "Typical", strongest, "On the map", "Sizes over time"]:
        assert part in changes
    assert "associated with kind (in the first fit)" in text
    assert "differs between the clusters (in the first fit)" in text
    assert "Stability in the first fit" in text
    assert "Not tested: cluster 3." in text
    assert found["studies"][0]["scope"]["rows"] == len(FIRST)


def test_new_covariates_replace_those_of_the_same_batches_alone(model, report):
    table = updated(model, LATER)
    _, found = report(model, LATER, table=table, covariates=FACTS[~IS_FIRST])
    assert [study["scope"]["batches"] for study in found["studies"]] == [[1], [0]]
    _, found = report(model, table=table, covariates=FACTS)
    (study,) = found["studies"]
    assert study["scope"]["rows"] == 300
    assert [one["name"] for one in study["survival"]] == ["span, ended"]


def test_a_batch_of_one_new_class_has_markers_all_the_same(model, report):
    batch = DATA[CLASSES == 3]
    _, found = report(model, batch, table=updated(model, batch))
    truth = explain.markers(DATA, CLASSES, 5, apart=True).query("cluster == 3")
    assert found["cards"][3]["features"][0]["feature"] in set(truth["feature"])


def test_a_merge_outdates_what_was_said_of_its_clusters(model, report):
    table, (_, before) = last_labels(model), report(model)
    text, after = report(model.merge(0, 1), table=table)
    assert [card["cluster"] for card in after["cards"]] == [0, 2]
    assert after["cards"][0]["features"] not in ([], before["cards"][0]["features"])
    assert after["cards"][1] == before["cards"][2]
    assert "before clusters 0 and 1 changed" in text
    assert "Not tested: cluster 0." in text
    assert set(after["map"]["points"]["cluster"]) == {0, 2}


def test_forgotten_samples_leave_no_id_excerpt_or_picture(report, path):
    ids = FIRST.index.to_numpy()
    pictures = np.random.default_rng(0).integers(256, size=(len(ids), 4, 4), dtype=np.uint8)
    texts = np.array([f"secret{name} words" for name in ids], object)
    model = SubspaceClustering(3).fit(FIRST)
    table = last_labels(model).assign(confidence=np.where(np.arange(len(ids)) < 9, 0.3, 0.9))
    previews = {"scan": Table(pictures, ids), "note": Table(texts, ids)}
    _, found = report(model, FIRST, table=table, covariates=FACTS, previews=previews)
    gone = found["members"][::2]
    assert {member["role"] for member in gone} == {"typical", "borderline", "doubtful"}
    traces = [trace for member in gone for trace in (member["id"], member["excerpt"], member["picture"])]
    assert all(trace in path.read_text("utf-8") for trace in traces)

    ids = [member["id"] for member in gone]
    _, found = report(model.forget(ids), table=table[~table["id"].isin(ids)])
    page = path.read_text("utf-8")
    assert not [trace for trace in traces if trace in page]
    assert found["members"]


def test_any_rows_of_the_run_may_be_described_and_no_others(model, report):
    table = updated(model, LATER)
    _, found = report(model, DATA[::-1], table=table)
    points, clusters = found["map"]["points"], table.set_index("id")["cluster"]
    assert points["cluster"][:300] == clusters[points["id"][:300]].tolist()
    assert found["map"]["scope"]["batches"] == [0, 1]
    with pytest.raises(InputError, match="samples that table does not: 'id0"):
        report(model, DATA, table=table[1:])


def test_the_findings_of_a_page_of_the_first_release_are_kept(model, report, path):
    feature = {
        "cluster": 1,
        "view": "v",
        "feature": "kept",
        "effect": 2,
        "error": 0.1,
        "mean_in": 1,
        "mean_out": 0,
    }
    member = {
        "id": FIRST.index[0],
        "cluster": 1,
        "confidence": 1,
        "role": "typical",
        "picture": "",
        "excerpt": "quoted",
    }
    card = {"cluster": 1, "batch": 0, "seen": 50, "features": [feature], "support": [], "members": [member]}
    card["flags"] = [{"cluster": 1, "view": "v", "missing_in": 1, "missing_out": 0, "flagged": True}]
    path.write_text(
        '<article id="cluster-1">\n<h3>Cluster 1</h3>\n<p class="note">\n'
        "Mean confidence 0.90, stability 0.55\n"
        f'<section id="covariates"><script id="cards-1" type="application/json">{json.dumps([card])}</script>'
    )
    text, found = report(model, table=last_labels(model))
    for part in [
        "kept",
        "quoted",
        "stability 0.55",
        "100% of its samples lack v",
        "covariates were taken out",
    ]:
        assert part in text
    assert len(found["cards"]) == 3
    assert found["map"]["points"]["id"]


def test_an_edited_page_costs_only_its_findings(model, report, path):
    path.write_text(path.read_text("utf-8").replace('"scope"', '"other"'), "utf-8")
    assert report(model, FIRST)[1]["studies"] == []


def test_forgetting_takes_out_the_covariates_and_says_so(model, report):
    table = last_labels(model)
    text, found = report(model.forget(table["id"][:1]), table=table[1:])
    assert found["studies"] == []
    assert "covariates were taken out when samples were forgotten" in text
    assert all(card["features"] for card in found["cards"])
    assert "taken out" not in report(model, covariates=FACTS)[0]


def test_a_new_cluster_that_is_only_a_gap_is_told_and_stays_told(report):
    def views(rows, has_other=True):
        return {"main": DATA[rows]} | ({"other": DATA[rows].iloc[:, :8]} if has_other else {})

    model = SubspaceClustering(3).fit(views(IS_FIRST))
    report(model, views(IS_FIRST))
    batch = views(CLASSES == 3, has_other=False)
    report(model.partial_fit(batch, n_new_clusters=1), batch)
    for rows in np.array_split(np.flatnonzero(~IS_FIRST & (CLASSES < 3)), 3):
        batch = views(np.isin(np.arange(300), rows))
        text, _ = report(model.partial_fit(batch, n_new_clusters=0), batch)
    assert "Cluster 3 may only reflect which samples lack other (in batch 1)" in text


def test_the_parts_of_a_split_are_checked_with_no_data_at_hand(report):
    views = {"main": DATA, "other": DATA.iloc[:, :8].where(pd.Series(CLASSES != 0, DATA.index), axis=0)}
    model = SubspaceClustering(1).fit(views)
    assert "may only reflect" not in report(model, views)[0]
    assert "may only reflect which samples lack other:" in report(model.split(0, 4))[0]
