import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from subspan import InputError, Table, explain
from subspan.datasets import make_counts

LABELS = np.arange(150) % 3
PLANTED = ["g3", "g40", "g41", "g199", "g200"]


def planted():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((150, 300))
    genes = pd.DataFrame(values, [f"s{i}" for i in range(150)], [f"g{j}" for j in range(300)])
    genes.loc[LABELS == 1, PLANTED] += [2, 2, -2, 2, 2]
    return genes * rng.lognormal(0, 3, 300)


def test_five_planted_features_rank_first_whatever_their_scale_and_the_gaps():
    genes = planted()
    genes = genes.mask(np.random.default_rng(1).random(genes.shape) < 0.1)
    rare = pd.DataFrame(np.random.default_rng(2).standard_normal((9, 500)), genes.index[:9])
    found = explain.markers({"genes": genes, "rare": rare}, LABELS, top=5).query("cluster == 1")
    assert sorted(found["feature"]) == sorted(PLANTED)
    assert list(found.query("effect < 0")["feature"]) == ["g41"]


def test_effects_and_means_are_those_of_the_definition():
    genes = planted()
    genes.iloc[:20, 3] = np.nan
    for row in explain.markers(genes, LABELS, top=5).itertuples():
        inside, outside = (genes.loc[(row.cluster == LABELS) == side, row.feature] for side in (True, False))
        spread = np.sqrt((inside.var(ddof=0) + outside.var(ddof=0)) / 2)
        assert row.effect == pytest.approx((inside.mean() - outside.mean()) / spread, rel=0.02)
        assert (row.mean_in, row.mean_out) == pytest.approx((inside.mean(), outside.mean()))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_markers_in_counts_are_not_hidden_by_sequencing_depth(container):
    counts = make_counts(150, 1, n_genes=300, depth=20_000)[0]
    genes = np.argsort(counts.sum(axis=0))[200:205]
    counts[np.ix_(LABELS == 1, genes)] *= 3
    counts[LABELS == 1] *= 8
    found = explain.markers(container(counts), LABELS, top=5).query("cluster == 1")
    assert sorted(found["feature"]) == sorted(genes)


def test_words_mark_text_and_images_have_no_markers():
    texts = np.array(["goal match today", "vote today", "share price today"], object)[LABELS]
    images = np.random.default_rng(0).random((150, 4, 4))
    found = explain.markers({"text": texts, "images": images}, LABELS, top=1)
    assert list(found["feature"]) == ["goal", "vote", "price"]
    assert explain.markers(images, LABELS).empty
    assert explain.markers(np.array(["the"] * 150, object), LABELS).empty


@pytest.mark.parametrize(("scale", "offset"), [(1e200, 0), (1e-200, 0), (1, 1e9)])
def test_effects_do_not_depend_on_units(scale, offset):
    values = np.random.default_rng(0).standard_normal((150, 5)) + LABELS[:, None]
    effects = [explain.markers(table, LABELS, top=1)["effect"] for table in (values, scale * values + offset)]
    np.testing.assert_allclose(*effects, rtol=1e-4)


def test_constant_columns_and_a_single_cluster_give_nothing():
    assert explain.markers(np.full((150, 4), 1e8 + 0.1), LABELS).empty
    assert explain.markers(planted(), np.zeros(150, int)).empty


def test_labels_are_joined_by_id_and_unlabelled_rows_are_left_out():
    genes = planted()
    labels = pd.Series(np.where(np.arange(150) < 30, -1, 10 * LABELS), genes.index)
    expected = explain.markers(genes[30:], 10 * LABELS[30:])
    pd.testing.assert_frame_equal(explain.markers(genes, labels[::-1]), expected)
    with pytest.raises(InputError, match="lacks 's0'"):
        explain.markers(genes, labels[1:])
    with pytest.raises(InputError, match="each of 150"):
        explain.markers(genes, LABELS[1:])


def test_a_sample_of_a_large_table_keeps_a_rare_cluster_and_the_true_means():
    labels = np.repeat([0, 1, 2], [180_000, 19_980, 20])
    values = np.random.default_rng(0).standard_normal((200_000, 3)) + 5 * np.eye(3)[labels]
    found = explain.markers(Table(values, features=list("abc")), labels, top=3).set_index(
        ["cluster", "feature"]
    )
    assert found.loc[2].index[0] == "c"
    assert found.loc[(2, "a"), "mean_out"] == pytest.approx(4.5, abs=0.05)


def test_apart_gives_the_raised_and_then_the_lowered():
    found = explain.markers(planted(), LABELS, top=2, apart=True).query("cluster == 1")
    assert np.sign(found["effect"]).tolist() == [1, 1, -1, -1]
    assert found["feature"].iloc[2] == "g41"


def test_a_title_has_its_clusters_own_terms_and_each_word_once():
    texts = np.array(["refund refunds card today", "vote law today", "share price today"], object)[LABELS]
    found = explain.titles(texts, LABELS)
    assert [sorted(title.split(", ")) for title in found] == [
        ["card", "refund"],
        ["law", "vote"],
        ["price", "share"],
    ]
    with pytest.raises(InputError, match="no view holds any"):
        explain.titles(planted(), LABELS)
