import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from subspan import InputError, SubspaceClustering, load
from subspan.datasets import drop_views, make_blobs, make_subspaces, stream_batches
from subspan.errors import DataWarning
from subspan.metrics import accuracy
from subspan.stream.history import History

VIEWS, TRUTH = drop_views(*make_blobs(3000, 5), 0.3)


def rows(classes, start, stop):
    """Rows start to stop of each of these classes."""
    return np.concatenate([np.flatnonzero(label == TRUTH)[start:stop] for label in classes])


def batch(*which):
    chosen = np.concatenate([rows(*one) for one in which])
    return [pd.DataFrame(view[chosen], pd.Index(chosen)) for view in VIEWS]


@pytest.fixture
def model():
    return SubspaceClustering(3).fit(batch(([0, 1, 2], 0, 50)))


@pytest.mark.parametrize("make", [make_blobs, make_subspaces])
def test_new_classes_are_born_and_old_ids_stay(make):
    views, truth = drop_views(*make(900, 6), 0.3)
    first, *later = stream_batches(truth, 3)
    model = SubspaceClustering(3).fit([view[first] for view in views])
    given = [model.labels_] + [model.partial_fit([view[some] for view in views]).labels_ for some in later]
    assert accuracy(truth[np.concatenate([first, *later])], np.concatenate(given)) > 0.98
    assert model.history_.query("event != 'fit'").batch.tolist() == [2, 2, 4]
    assert (model.predict([view[first] for view in views]) == given[0]).mean() > 0.99
    assert (model.batches_[["known", "new", "doubtful"]].sum(axis=1) == model.batches_.rows).all()


@pytest.mark.parametrize(("count", "expected"), [("auto", 5), (0, 3), (1, 4), (2, 5), (4, 7)])
def test_the_count_of_new_clusters_is_obeyed(model, count, expected):
    assert model.partial_fit(batch(([3, 4], 0, 30)), n_new_clusters=count).n_clusters_ == expected


def test_a_class_outside_the_learned_space_is_novel_and_found():
    (old,), _ = make_subspaces(200, 2, widths=[20], dimension=3, noise=0.01)
    (new,), _ = make_subspaces(60, 1, widths=[20], dimension=3, noise=0.01, random_state=1)
    old, new = np.hstack([old, 0 * old]), np.hstack([0 * new, new])
    model = SubspaceClustering(2).fit(old[:150])
    assert model.novelty_score(new).min() > np.quantile(model.novelty_score(old[150:]), 0.9)
    assert (model.partial_fit(new).labels_ == 2).mean() > 0.95


def test_slow_arrivals_are_held_and_then_claimed(model):
    for step in range(10):
        model.partial_fit(batch(([0, 1, 2], 50 + 5 * step, 55 + 5 * step), ([3], 2 * step, 2 * step + 2)))
        if model.n_clusters_ > 3:
            break
        assert model.doubtful_[-2:].all()
        assert model.labels_.min() >= 0
    assert 0 < step < 9
    assert set(model.claimed_.id) == set(rows([3], 0, 2 * step))
    assert set(model.claimed_.cluster) == set(model.labels_[-2:]) == {3}


def test_batches_of_no_row_and_of_one(model):
    assert model.partial_fit([view[:0] for view in VIEWS]).labels_.shape == (0,)
    one = [VIEWS[0][rows([1], 60, 70)], None, None]
    one[0] = one[0][~np.isnan(one[0][:, 0])][:1]
    expected = model.predict(one)
    assert_array_equal(model.partial_fit(one).labels_, expected)


@pytest.mark.parametrize("distance", [10, 1e6])
def test_three_outliers_are_flagged_and_found_no_cluster(model, distance):
    views = [view.to_numpy(copy=True) for view in batch(([0, 1, 2], 50, 70))]
    for view in views:
        view[:3] = distance + np.arange(3)[:, None]
    assert set(np.argsort(model.novelty_score(views))[-3:]) == {0, 1, 2}
    model.partial_fit(views)
    assert model.doubtful_[:3].all()
    assert model.n_clusters_ == 3
    assert accuracy(TRUTH[rows([0, 1, 2], 50, 70)][3:], model.labels_[3:]) == 1


def test_a_flood_of_one_known_class_is_not_new(model):
    assert np.bincount(model.partial_fit(batch(([0], 50, 600))).labels_).max() > 0.98 * 550
    assert model.doubtful_.mean() < 0.15
    assert model.n_clusters_ == 3


def test_the_same_batch_twice_is_noticed(model):
    views = batch(([0, 3], 50, 80))
    labels = model.partial_fit(views).labels_
    with pytest.warns(DataWarning, match="seen before"):
        model.partial_fit([view[::-1] for view in views])
    assert model.repeated_
    assert len(model.batches_) == 2
    assert_array_equal(model.labels_[::-1], labels)


def test_a_reloaded_model_continues_exactly(model, tmp_path):
    model.partial_fit(batch(([0, 1], 50, 60), ([3], 0, 3))).save(tmp_path / "model")
    loaded, views = load(tmp_path / "model"), batch(([0, 3, 4], 60, 90))
    assert_array_equal(loaded.partial_fit(views).confidence_, model.partial_fit(views).confidence_)
    pd.testing.assert_frame_equal(loaded.history_, model.history_)
    pd.testing.assert_frame_equal(loaded.claimed_, model.claimed_)


def test_a_refused_batch_changes_nothing(model):
    before = dict(vars(model))
    with pytest.raises(InputError, match="5 new clusters from 2"):
        model.partial_fit(batch(([3], 0, 2)), n_new_clusters=5)
    assert all(value is before[name] for name, value in vars(model).items())


def test_ids_are_not_reused_after_a_merge_and_all_works_after_a_split(model, tmp_path):
    (gone,) = model.recut(2).history_.query("event == 'merge'").cluster
    assert set(model.partial_fit(batch(([3], 0, 40))).labels_) == {3}
    assert model.resolve(gone) in set(model.cluster_ids_) - {gone, 3}
    model.recut(4).save(tmp_path / "model")
    assert model.history_.query("event == 'split'").cluster.tolist() == [4]
    later = batch(([0, 1, 2, 3], 60, 70))
    for labels in (load(tmp_path / "model").predict(later), model.partial_fit(later).labels_):
        assert accuracy(np.repeat(np.arange(4), 10), labels) == 1
        assert gone not in labels


def test_old_ids_resolve_through_chains_of_merges():
    history = History.of_fit([5, 5]).born(1, 5).merged(2, 2, 1, 5).merged(3, 1, 0, 9).born(4, 5)
    assert_array_equal(history.resolve([-1, 0, 1, 2, 3]), [-1, 0, 0, 0, 3])
    with pytest.raises(InputError, match="ever had the id 4"):
        history.resolve(4)


def along_a_line(positions, seed):
    rng = np.random.default_rng(seed)
    return np.outer(positions, [1, 0]) + rng.standard_normal((len(positions), 2)) * 0.3


def test_a_born_cluster_merges_once_the_gap_fills():
    rng = np.random.default_rng(0)
    model = SubspaceClustering(1).fit(along_a_line(rng.uniform(0, 1, 100), 0))
    assert model.partial_fit(along_a_line(rng.uniform(4, 5, 60), 1)).n_clusters_ == 2
    for seed in (2, 3, 4):
        model.partial_fit(along_a_line(rng.uniform(0, 5, 150), seed))
    assert model.resolve(1) == 0


def test_memory_levels_off(model):
    sizes = [
        len(model.partial_fit(batch(([0, 1, 2], start, start + 50))).remembered()[0])
        for start in range(50, 550, 50)
    ]
    assert sizes[0] < sizes[3]
    assert max(sizes[4:]) < 1.1 * sizes[3]
    assert model.n_clusters_ == 3


def shifted(views, seed):
    rng = np.random.default_rng(seed)
    return [view * 1.5 + 2 * rng.standard_normal(view.shape[1]) for view in views]


def test_a_shifted_cohort_is_not_new_but_a_new_class_in_one_is(model):
    views = shifted(batch(([0, 1], 50, 90)), 0)
    expected = model.predict(batch(([0, 1], 50, 90)))
    assert_array_equal(model.predict(views, cohort="b"), expected)
    assert_array_equal(model.partial_fit(views, cohort="b").labels_, expected)
    assert_array_equal(model.predict([view[:1] for view in views], cohort="b"), expected[:1])
    model.partial_fit(shifted(batch(([0, 1, 2, 3], 90, 130)), 1), cohort="c")
    assert accuracy(np.repeat(np.arange(4), 40), model.labels_) > 0.98
    assert model.n_clusters_ == 4


def test_cohorts_in_the_first_fit():
    parts = batch(([0, 1, 2], 0, 50)), shifted(batch(([0, 1, 2], 50, 80)), 0)
    views = [pd.concat(pair) for pair in zip(*parts, strict=True)]
    sites = pd.Series(np.repeat(["a", "b"], [150, 90]), views[0].index).sort_index()
    assert accuracy(TRUTH[views[0].index], SubspaceClustering().fit_predict(views, cohort=sites)) > 0.98
    assert accuracy(TRUTH[views[0].index], SubspaceClustering().fit_predict(views)) < 0.9
    with pytest.raises(InputError, match="cohort has no label for"):
        SubspaceClustering().fit(views, cohort=sites[1:])


def test_a_cohort_s_view_is_corrected_when_it_first_appears(model):
    first, second = shifted(batch(([0, 1, 2], 50, 90)), 0), shifted(batch(([0, 1, 2], 90, 130)), 0)
    model.partial_fit([first[0].dropna(), None, None], cohort="b")
    assert accuracy(np.repeat(np.arange(3), 40), model.partial_fit(second, cohort="b").labels_) > 0.98
    assert model.n_clusters_ == 3


def test_a_batch_whose_tables_share_no_id_is_pointed_out(model):
    first, second, _ = (view.dropna() for view in batch(([0], 50, 90)))
    with pytest.warns(DataWarning, match="share no id.*'x"):
        model.predict([first, second.rename(index="x{}".format), None])
