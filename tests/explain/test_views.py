import numpy as np
import pytest
from scipy import sparse, stats

from subspan import explain
from subspan.datasets import drop_views, make_blobs


def test_the_check_fires_on_a_cluster_made_of_the_samples_that_lack_a_view():
    views, labels = make_blobs(200, 2)
    views[2][:50], labels[:50] = np.nan, 2
    flagged = explain.missingness(views, labels).query("flagged")
    assert flagged[["cluster", "view", "missing_in", "missing_out"]].to_numpy().tolist() == [
        [2, "view2", 1, 0]
    ]


@pytest.mark.parametrize("rate", [0, 0.3, 0.6])
@pytest.mark.parametrize(("n", "k"), [(30, 10), (400, 100), (3000, 3)])
def test_the_check_is_silent_when_views_are_missing_at_random(n, k, rate):
    assert not explain.missingness(*drop_views(*make_blobs(n, k), rate))["flagged"].any()


def test_the_p_value_is_fishers_and_a_mask_marks_sparse_gaps():
    labels = np.repeat([0, 1], [30, 70])
    mask = np.ones((100, 2), bool)
    mask[10:40, 1] = False
    table = explain.missingness([sparse.eye_array(100)] * 2, labels, mask=mask)
    one_sided = stats.fisher_exact([[20, 10], [10, 60]], alternative="greater").pvalue
    assert table["p_value"].tolist() == pytest.approx([1, 4 * one_sided, 1, 4 * one_sided])
    assert explain.missing_patterns([np.eye(100)] * 2, mask=mask).to_dict() == {
        (True, True): 70,
        (True, False): 30,
    }


def test_support_names_the_view_that_carries_each_cluster():
    labels = np.repeat([0, 1, 2], 80)
    first, second, noise = np.random.default_rng(0).standard_normal((3, 240, 20))
    first[labels == 0] += 3
    second[labels == 1] += 3
    noise[labels == 2] = np.nan
    views = {"first": first, "second": second, "noise": noise, "constant": np.ones((240, 2))}
    support = explain.view_support(views, labels).pivot(index="cluster", columns="view", values="support")
    assert support.loc[0, "first"] > 0.95 > 0.5 > support.loc[0, "second"]
    assert support.loc[1, "second"] > 0.95 > 0.5 > support.loc[1, "first"]
    assert abs(support.loc[0, "noise"]) < 0.15
    assert support["constant"].max() < 0.5
    assert np.isnan(support.loc[2, "noise"])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_scattered_gaps_are_found_by_their_amount_and_by_their_place(container):
    rng, labels = np.random.default_rng(0), np.arange(150) % 3
    amount, place = rng.standard_normal((2, 150, 30))
    amount[(rng.random(amount.shape) < 0.15) & (labels[:, None] == 1)] = np.nan
    place[np.arange(150), labels] = np.nan
    views = {"amount": container(amount), "place": container(place)}
    found = explain.artifacts(views, labels).query("flagged and effect > 0")
    assert found[["cluster", "view", "check"]].to_numpy().tolist() == [
        [0, "place", "missing column"],
        [1, "amount", "missing cells"],
        [1, "place", "missing column"],
        [2, "place", "missing column"],
    ]
    row = explain.missingness(views, labels).query("cluster == 1 and view == 'amount'").iloc[0]
    assert (row["flagged"], row["cells_in"]) == (True, pytest.approx(np.isnan(amount[labels == 1]).mean()))


def test_many_small_clusters_that_follow_gaps_are_found_together():
    labels = np.arange(180) // 6
    values = np.ones((180, 10))
    values[labels % 2 == 0, :3] = np.nan
    found = explain.artifacts(values, labels).query("check == 'missing cells'")
    assert found["p_value"].min() > 0.01 > found["overall_p_value"].max()
    assert found["flagged"].all()


def test_depth_and_length_are_flagged_only_where_they_differ_much():
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    views = {
        "deep": rng.poisson((5 + 10 * labels)[:, None], (120, 40)),
        "alike": rng.poisson((100 + 5 * labels)[:, None], (120, 40)),
        "panel": rng.random((120, 60)) < (0.02 + 0.08 * labels)[:, None],
        "text": np.array(["some words " * (2 + 5 * label) for label in labels], object),
    }
    found = explain.artifacts(views, labels).query("cluster == 1")
    assert found[["check", "related"]].to_numpy().tolist() == [
        ["depth", True],
        ["depth", False],
        ["length", True],
    ]


@pytest.mark.parametrize(("n", "k"), [(30, 10), (400, 100), (3000, 3)])
def test_the_checks_are_silent_on_gaps_and_depths_that_fall_at_random(n, k):
    rng = np.random.default_rng(n)
    counts = rng.poisson(rng.lognormal(2, 1, (n, 1)), (n, 50)).astype(float)
    counts[rng.random(counts.shape) < rng.random((n, 1)) ** 4 / 2] = np.nan
    assert not explain.artifacts(counts, np.arange(n) % k)["related"].any()
