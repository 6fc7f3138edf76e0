from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from subspan import explain
from subspan.report.stored import read_findings

OLD = "old/rna.csv old/protein.csv"


@pytest.fixture
def facts(table):
    """facts.csv as R writes it, with headings that are no file names and a value that is a formula."""
    kind = table("truth.csv")["kind"]
    rng = np.random.default_rng(0)
    columns = {
        "lasted, total": rng.exponential(1 + 3 * kind).round(2),
        "ended": np.where(rng.random(240) < 0.7, "TRUE", "FALSE"),
        "../site": np.array(["=a", "$b$", "c\x01", "d"])[kind],
        "seen": pd.Timestamp("2020") + pd.to_timedelta(kind, "D"),
    }
    (frame := pd.DataFrame(columns, kind.index)).to_csv("facts.csv")
    return frame


def test_a_report_is_written_again_with_survival_and_figures_and_nothing_else_changes(
    subspan, facts, table, snapshot
):
    before = snapshot()
    result = subspan(
        f"report run {OLD} --covariates facts.csv --survival 'lasted, total,ended' --figures out"
    )
    assert "log-rank" in result.stdout
    assert {name for name, content in snapshot().items() if content != before[name]} == {"report.html"}

    tests = pd.read_csv("out/covariates.csv", index_col="covariate")
    expected = explain.survival(facts, table("run/labels.csv")["cluster"], "lasted, total", "ended")
    assert tests.loc["lasted, total, ended", "p_value"] == pytest.approx(expected.p_value, rel=1e-6)
    assert tests.loc["seen", "test"] == "Kruskal-Wallis"
    assert "'=a" in set(pd.read_csv("out/covariate-_site.csv")["value"])
    assert pd.read_csv("out/covariate-seen.csv")["median"].min() == "2020-01-01"
    drawn = {
        path.stem: "".join(ElementTree.parse(path).getroot().itertext()) for path in Path("out").glob("*.svg")
    }
    assert {"map", "markers-0", "missing-views"} <= set(drawn)
    assert "$b$" in drawn["covariate-_site"]
    assert "At risk" in drawn["survival-lasted_total"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--survival a,b", "Give their file with --covariates"),
        ("--covariates facts.csv --survival ended", "must name two columns of facts.csv"),
        ("--covariates facts.csv --survival ended,seen", "Column 'ended' must hold a time"),
        ("new/rna.csv", "No sample of"),
    ],
)
def test_bad_input_leaves_the_page_as_it_was(subspan, facts, snapshot, options, cause):
    before = snapshot()
    assert cause in subspan(f"report run {options}", code=2).stderr
    assert snapshot() == before


def test_an_update_keeps_the_covariates_or_tests_them_on_the_whole_run(subspan, facts):
    def batches():
        return [study["scope"]["batches"] for study in read_findings("run/report.html")["studies"]]

    subspan("report run --covariates facts.csv")
    subspan("update run same/rna.csv same/protein.csv")
    assert batches() == [[0]]
    subspan("update run new/rna.csv new/protein.csv --covariates facts.csv")
    assert batches() == [[0, 1, 2]]


def test_forgetting_reaches_the_tables_saved_in_the_run(subspan, table):
    subspan("report run --figures run/figures")
    gone, *others = table("run/figures/map.csv").index
    Path("gone.txt").write_text(gone)
    subspan("edit run --forget gone.txt")
    assert list(table("run/figures/map.csv").index) == others
    assert read_findings("run/report.html")["map"]["points"]["id"] == others
