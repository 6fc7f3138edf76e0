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
