import numpy as np
import pandas as pd
import pytest
from scipy import stats

from subspan import InputError, explain
from subspan.explain.outcomes import numbers_at_risk


def study(k, n=120):
    """Times with ties, a third of them censored."""
    rng, labels = np.random.default_rng(k), np.arange(n) % k
    times = rng.exponential(5 + 4 * labels).round()
    return pd.DataFrame({"time": times, "event": (rng.random(n) < 0.67).astype(int)}), labels


def censored(rows):
    return stats.CensoredData.right_censored(rows["time"], rows["event"] == 0)


def test_two_clusters_agree_with_scipy():
    facts, labels = study(2)
    found = explain.survival(facts, labels)
    groups = [censored(facts[labels == cluster]) for cluster in (0, 1)]
    assert found.p_value == pytest.approx(stats.logrank(*groups).pvalue)
    for (_, curve), group in zip(found.curves.groupby("cluster"), groups, strict=True):
        np.testing.assert_allclose(
            curve["survival"], stats.ecdf(group).sf.evaluate(curve["time"]), atol=1e-12
        )


def test_the_limits_agree_with_scipy():
    facts = pd.DataFrame({"time": [1, 2, 2, 3, 5, 8], "event": [1, 1, 0, 1, 1, 0]})
    curve = explain.survival(facts, np.zeros(6, int)).curves[1:]
    limits = stats.ecdf(censored(facts)).sf.confidence_interval(method="log-log")
    np.testing.assert_allclose(
        curve[["lower", "upper"]].T, [limits.low.probabilities, limits.high.probabilities]
    )


def test_four_clusters_follow_the_definition():
    facts, labels = study(4)
    excess, covariance = np.zeros(4), np.zeros((4, 4))
    for time in np.unique(facts["time"]):
        at_risk = np.bincount(labels[facts["time"] >= time], minlength=4)
        events = np.bincount(labels[(facts["time"] == time) & (facts["event"] == 1)], minlength=4)
        n, d, shares = at_risk.sum(), events.sum(), at_risk / at_risk.sum()
        excess += events - d * shares
        covariance += d * (n - d) / max(n - 1, 1) * (np.diag(shares) - np.outer(shares, shares))
    statistic = excess[1:] @ np.linalg.solve(covariance[1:, 1:], excess[1:])
    found = explain.survival(facts, labels)
    assert found.p_value == pytest.approx(stats.chi2.sf(statistic, 3))
    assert numbers_at_risk(found.curves, np.array([0, 7.5, 1e9])).T.to_numpy().tolist() == [
        [30] * 4,
        np.bincount(labels[facts["time"] >= 7.5]).tolist(),
        [0] * 4,
    ]


def test_rows_are_joined_by_id_and_incomplete_ones_left_out():
    facts, labels = study(2)
    expected = explain.survival(facts[3:], labels[3:]).p_value
    facts.loc[0, "time"] = facts.loc[1, "event"] = np.nan
    labels[2] = -1
    facts = facts.add_prefix("p", axis=0)
    assert explain.survival(facts[::-1], pd.Series(labels, facts.index)).p_value == pytest.approx(expected)


@pytest.mark.parametrize(
    "words", [(False, True), ("Alive", "Dead"), ("no", "YES"), ("0:LIVING", "1:DECEASED")]
)
def test_events_may_be_words(words):
    facts, labels = study(2)
    worded = facts.assign(event=np.array(words)[facts["event"]])
    assert explain.survival(worded, labels).p_value == explain.survival(facts, labels).p_value


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"event": np.resize([1, 2], 120)}, "'event' must hold 1 or true.*has 2 for the sample 1"),
        ({"time": -1.0}, "'time' must hold a time of zero or more"),
        ({"time": "soon"}, "has 'soon'"),
        ({"time": np.nan}, "No sample"),
    ],
)
def test_what_is_no_time_or_event_is_refused(change, cause):
    facts, labels = study(2)
    with pytest.raises(InputError, match=cause):
        explain.survival(facts.assign(**change), labels)


def test_one_cluster_or_no_event_has_no_p_value():
    facts, labels = study(2)
    assert np.isnan(explain.survival(facts, 0 * labels).p_value)
    assert np.isnan(explain.survival(facts.assign(event=0), labels).p_value)


@pytest.mark.parametrize(
    "names",
    [
        ("time", "event"),
        ("OS_MONTHS", "OS_STATUS"),
        ("OS.time", "OS"),
        ("futime", "fustat"),
        ("survivalDays", "died"),
    ],
)
def test_a_plain_pair_among_covariates_gets_the_log_rank_test(names):
    facts, labels = study(3)
    table = facts.set_axis(names, axis=1).assign(age_years=np.arange(120.0), smoking_status=labels % 2)
    found = explain.associations(table, labels).set_index("test")
    assert sorted(found.index) == ["Kruskal-Wallis", "chi-squared", "log-rank"]
    assert found.loc["log-rank", "p_value"] == explain.survival(facts, labels).p_value


def test_columns_that_may_be_a_pair_are_not_tested_until_named():
    facts, labels = study(3)
    for table in (
        facts.set_axis(["time", "censored"], axis=1),
        facts + 1,
        facts.assign(time=facts["time"] - 1),
    ):
        assert set(explain.associations(table, labels)["test"]) == {"not tested"}
    table = pd.DataFrame({"T5": facts["time"] / 2, "T6": facts["time"], "died": facts["event"]})
    assert set(explain.associations(table, labels)["test"]) == {"not tested"}
    named = explain.associations(table, labels, survival=("T6", "died"))
    assert named[["covariate", "test"]].to_numpy().tolist() == [
        ["T6, died", "log-rank"],
        ["T5", "not tested"],
    ]
    assert explain.associations(table[["died"]], labels)["test"][0] == "chi-squared"
