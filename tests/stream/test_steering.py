import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from subspan import InputError, SubspaceClustering, load
from subspan.errors import DataWarning
from subspan.metrics import accuracy

RNG = np.random.default_rng(0)
TRUTH = np.arange(1500) % 5
ROWS = pd.DataFrame(
    3 * RNG.normal(size=(5, 12))[TRUTH] + RNG.normal(size=(1500, 12)), [f"row{i}x" for i in range(1500)]
)
FIRST = ROWS[:1000][TRUTH[:1000] < 4]
CLASSES = pd.Series(np.array(list("abcde"))[TRUTH], ROWS.index)


@pytest.fixture
def model():
    return SubspaceClustering(4).fit(FIRST, known=CLASSES[:2])


def reloaded(model, folder):
    model.save(folder / "model")
    return load(folder / "model")


def named(model, labels):
    return pd.Series(labels).map(model.cluster_names_).fillna("").to_numpy()


@pytest.mark.parametrize("form", [lambda s: s, dict, lambda s: s.reindex(FIRST.index).to_numpy()])
def test_clusters_take_the_names_of_known_rows(form):
    model = SubspaceClustering(4).fit(FIRST, known=form(CLASSES[:2]))
    assert_array_equal(named(model, model.labels_), CLASSES[FIRST.index].replace(["c", "d"], ""))


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({"nobody": "a"}, "not in the data: 'nobody'"),
        (CLASSES[:4], "4 classes .* more than n_clusters=3"),
        (["a", "b"], "each of 800 samples"),
        (pd.Series(["a", "b"], ["row0x", "row0x"]), "more than one class to 'row0x'"),
    ],
)
def test_bad_known_classes_are_refused(known, message):
    with pytest.raises(InputError, match=message):
        SubspaceClustering(3).fit(FIRST, known=known)


def test_a_wrong_class_is_kept_and_pointed_out():
    known = CLASSES[FIRST.index[:20]].copy()
    known["row0x"] = "b"
    with pytest.warns(DataWarning, match="another cluster: 'row0x'"):
        model = SubspaceClustering(4).fit(FIRST, known=known)
    assert model.contradicted_[["id", "name", "likelier_name"]].to_numpy().tolist() == [["row0x", "b", "a"]]
    assert named(model, model.predict(FIRST[:1])) == named(model, model.labels_[:1]) == ["b"]


def test_a_batch_names_old_and_new_clusters(model):
    model.partial_fit(ROWS[1000:1200], known=CLASSES[[f"row{i}x" for i in (1000, 1002, 1004)]])
    assert_array_equal(named(model, model.labels_), CLASSES[1000:1200].replace("d", ""))


def test_suggestions_are_distinct_and_not_known(model):
    assert sorted(model.suggest(FIRST[:40], 100)) == list(range(2, 40))
    assert len(set(model.suggest(FIRST, 7))) == 7


def test_a_merge_lasts(model, tmp_path):
    a, b = model.labels_[:2]
    model = reloaded(model.merge("a", b), tmp_path)
    assert model.cluster_names_ == {a: "a"}
    assert model.history_.iloc[-1].tolist() == [0, "merge", b, a, 200]
    assert_array_equal(model.labels_, model.predict(FIRST))
    assert set(model.partial_fit(ROWS[1000:][TRUTH[1000:] == 1]).labels_) == {a}


@pytest.mark.parametrize("rows", [None, FIRST])
def test_a_split_relabels_every_row_and_lasts(model, tmp_path, rows):
    before, a = model.labels_, model.labels_[0]
    model = reloaded(model.merge(a, before[2]).split("a", X=rows), tmp_path)
    assert_array_equal(model.labels_, np.where(before == before[2], 4, before))
    assert_array_equal(model.predict(FIRST), model.labels_)
    later = TRUTH[1000:] < 4
    assert accuracy(TRUTH[1000:][later], model.partial_fit(ROWS[1000:][later]).labels_) == 1
    assert model.n_clusters_ == 4


def test_going_back_to_the_fit_s_level(model):
    assert model.levels_ == [4]
    model.merge(*model.labels_[2:4]).recut(4)
    assert accuracy(TRUTH[:1000][TRUTH[:1000] < 4], model.labels_) == 1
    assert_array_equal(model.labels_at(4), model.labels_)
    with pytest.raises(InputError, match="no level of 3"):
        model.labels_at(3)


def test_names_change_and_stay_distinct(model, tmp_path):
    a, b, c = model.labels_[:3]
    assert reloaded(model.rename({"a": None, c: "C"}), tmp_path).cluster_names_ == {b: "b", c: "C"}
    assert model.history_.query("event == 'rename'").cluster.tolist() == [a, c]
    with pytest.raises(InputError, match="Two clusters would be called 'b'"):
        model.rename({a: "b"})
    with pytest.raises(InputError, match="no cluster 'z'"):
        model.merge(a, "z")


def traces(path, rows):
    content = path.read_bytes()
    return [
        name for name, row in rows.iterrows() if name.encode() in content or row.iloc[0].tobytes() in content
    ]


def test_forgotten_rows_leave_no_trace(model, tmp_path):
    model.save(tmp_path / "before")
    expected = model.labels_[40:]
    model.forget([*FIRST.index[:40], "nobody"]).save(tmp_path / "after")
    assert len(traces(tmp_path / "before", FIRST[:40])) == 40
    assert traces(tmp_path / "after", FIRST[:40]) == []
    for labels in (model.labels_, model.labels_at(4), model.predict(FIRST[40:])):
        assert_array_equal(labels, expected)


def test_a_cluster_ends_when_all_its_rows_are_forgotten(model):
    a = model.labels_[0]
    model.forget(FIRST.index[model.labels_ == a])
    assert (model.n_clusters_, model.resolve(a), list(model.cluster_names_.values())) == (3, -1, ["b"])
    assert_array_equal(model.predict(FIRST.loc[model.sample_ids_]), model.labels_)


def test_an_exported_model_only_labels(model, tmp_path):
    model.export(tmp_path / "model")
    exported = load(tmp_path / "model")
    assert traces(tmp_path / "model", FIRST) == []
    assert_array_equal(exported.predict(FIRST), model.labels_)
    assert exported.cluster_names_ == model.cluster_names_
    assert not exported.offers("partial_fit")
    with pytest.raises(InputError, match="exported for predict alone"):
        exported.partial_fit(FIRST)


def test_geometry_and_view_weights_are_applied_or_refused():
    other = RNG.permutation(TRUTH[:300]) % 2
    views = {"first": ROWS[:300].to_numpy(), "second": 9 * np.eye(8)[other] + RNG.normal(size=(300, 8))}
    model = SubspaceClustering(2, geometry="subspaces", view_weights={"first": 0}).fit(views)
    assert (model.geometry_, model.view_weights_) == ("subspaces", {"first": 0, "second": 1})
    assert accuracy(other, model.labels_) > 0.95
    for bad in ({"third": 1}, {"first": -1}, {"first": 0, "second": 0}, [1, 2]):
        with pytest.raises(InputError, match="weight"):
            SubspaceClustering(view_weights=bad).fit(views)


def test_cohort_may_name_a_column_of_obs():
    anndata = pytest.importorskip("anndata")
    site = np.arange(400) // 200
    obs = pd.DataFrame({"site": site}, ROWS.index[:400].astype(object))
    data = anndata.AnnData(ROWS[:400].to_numpy() + 6 * site[:, None], obs=obs)
    assert accuracy(TRUTH[:400], SubspaceClustering(5).fit_predict(data, cohort="site")) > 0.98


def test_views_that_few_samples_link_are_pointed_out():
    first, second = ROWS[:200], ROWS[198:400] * 2
    with pytest.warns(DataWarning, match="Only 2 sample.* too few to pair up 5"):
        SubspaceClustering(5).fit([first, second])


def test_a_class_known_only_for_a_copy_of_another_s_row_is_refused():
    with pytest.raises(InputError, match="identical rows are given another class"):
        SubspaceClustering().fit([[0], [0], [5], [6]], known=["a", "b", None, None])


def test_rows_outside_the_sample_get_every_level_and_their_doubt(monkeypatch):
    monkeypatch.setattr("subspan.cluster.fit.sample_size", lambda *_: 700)
    monkeypatch.setattr("subspan.cluster.classify.MOST_ANCHORS", 500)
    rng, classes = np.random.default_rng(0), np.arange(2400) % 6
    centres = np.repeat(6 * rng.normal(size=(2, 20)), 3, axis=0) + 1.5 * rng.normal(size=(6, 20))
    rows = np.vstack([rng.normal(centres[classes]), 9 * rng.normal(size=(6, 20))])
    model = SubspaceClustering().fit(rows)
    assert len(model.levels_) > 1
    assert model.doubtful_[-6:].all()
    assert model.doubtful_.mean() < 0.06
    for count in (count for count in model.levels_ if count <= 6):
        assert pd.crosstab(classes, model.labels_at(count)[:2400]).max(axis=1).sum() > 0.98 * 2400
