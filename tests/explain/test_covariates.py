import numpy as np
import pandas as pd
import pytest
from scipy import stats

from subspan import InputError, explain

LABELS = pd.Series(np.arange(120) % 3, np.arange(120) + 1000)


def test_each_kind_of_covariate_gets_its_test():
    rng = np.random.default_rng(0)
    columns = {
        "age": 50 + 10 * LABELS + rng.normal(0, 8, 120),
        "site": np.where(rng.random(120) < 0.3, 7, LABELS),
        "sex": np.resize(["f", "m", None, "m", "f"], 120),
        "seen": pd.Timestamp("2020") + pd.to_timedelta(100 * LABELS + rng.integers(50, size=120), "D"),
        "barcode": [f"b{i}" for i in range(120)],
        "species": "human",
    }
    covariates = pd.DataFrame(columns, LABELS.index)
    found = explain.associations(covariates.rename(index=str)[::-1], LABELS).set_index("covariate")
    assert list(found.query("q_value < 0.05").index.sort_values()) == ["age", "seen", "site"]
    assert list(found.query("test == 'not tested'").index) == ["barcode", "species"]
    assert found.loc["age", "most_marked"] == "highest in cluster 2, lowest in cluster 0"
    assert found.loc["sex", "samples"] == covariates["sex"].count()
    by_age = stats.kruskal(*(ages for _, ages in covariates["age"].groupby(LABELS)))
    assert found.loc["age", "p_value"] == pytest.approx(by_age.pvalue, rel=1e-6, abs=0)
    counts = pd.crosstab(LABELS, covariates["site"])
    assert found.loc["site", "p_value"] == pytest.approx(
        stats.chi2_contingency(counts).pvalue, rel=1e-6, abs=0
    )
    assert found.loc["site", "effect"] == pytest.approx(stats.contingency.association(counts))


def test_many_unrelated_covariates_give_no_finding():
    noise = pd.DataFrame(np.random.default_rng(0).random((120, 100)), LABELS.index)
    found = explain.associations(noise, LABELS)
    assert found["p_value"].min() < 0.05 < found["q_value"].min()


def test_one_rare_value_in_a_small_cluster_is_no_finding():
    labels = np.repeat([0, 1], [8, 92])
    found = explain.associations(pd.DataFrame({"rare": np.arange(100) == 0}), labels)
    assert found["p_value"][0] == pytest.approx(0.08, abs=0.02)


@pytest.mark.parametrize(
    ("ids", "cause"), [(["a", "b"], "share no id"), ([1000, 1000], "repeat the id 1000")]
)
def test_ids_that_cannot_be_joined_are_refused(ids, cause):
    with pytest.raises(InputError, match=cause):
        explain.associations(pd.DataFrame({"age": [1, 2]}, ids), LABELS)


def test_a_distribution_has_shares_for_categories_and_quantiles_for_numbers():
    covariates = pd.DataFrame({"site": np.resize(list("aab"), 120), "age": np.arange(120.0)}, LABELS.index)
    shares = explain.distribution(covariates, LABELS, "site")
    assert shares.to_numpy().tolist() == [[0, "a", 40, 1], [1, "a", 40, 1], [2, "b", 40, 1]]
    assert explain.distribution(covariates, LABELS, "age")["median"].tolist() == [58.5, 59.5, 60.5]
    with pytest.raises(InputError, match="no column 'sex'; they have 'site', 'age'"):
        explain.distribution(covariates, LABELS, "sex")


def test_a_perfect_match_in_small_clusters_stands_out_among_many_covariates():
    labels = np.arange(60) % 6
    covariates = pd.DataFrame(np.random.default_rng(0).random((60, 200))).assign(kind=labels)
    found = explain.associations(covariates, labels).iloc[0]
    assert (found["covariate"], found["q_value"] < 1e-6) == ("kind", True)
    halves = np.repeat([0, 1], 9)
    exact = stats.fisher_exact([[9, 0], [0, 9]]).pvalue
    assert (
        exact
        <= explain.associations(pd.DataFrame({"kind": halves}), halves)["p_value"][0]
        <= 1 / 2000 + 1e-12
    )


def test_headings_may_repeat_and_a_polars_frame_keeps_its_names_and_ids():
    twice = pd.DataFrame(np.column_stack([LABELS, LABELS + 0.5]), LABELS.index, ["a", "a"])
    assert sorted(explain.associations(twice, LABELS)["covariate"]) == ["a", "a.1"]
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame({"id": LABELS.index.tolist()[::-1], "kind": LABELS.tolist()[::-1]})
    assert explain.associations(frame, LABELS).iloc[0][["covariate", "effect"]].tolist() == [
        "kind",
        pytest.approx(1),
    ]
