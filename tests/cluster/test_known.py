import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import dirichlet_multinomial, multinomial

from subspan import SubspaceClustering
from subspan.cluster import teach
from subspan.cluster.known import _n_unnamed
from subspan.metrics import accuracy

pytestmark = pytest.mark.filterwarnings("ignore:.*another cluster:subspan.errors.DataWarning")

N = 600
MAJOR, MINOR = np.arange(N) % 4, np.arange(N) // 4 % 3
OLD, NEW = slice(0, 420), slice(420, N)


def blobs(labels, width, distance, seed=0):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(width, width)))[0]
    return distance / np.sqrt(2) * axes[labels] + rng.normal(size=(len(labels), width))


def planes(labels, seed=0):
    rng = np.random.default_rng(seed)
    bases = rng.normal(size=(labels.max() + 1, 3, 30))[labels]
    rows = np.einsum("nr,nrd->nd", rng.normal(size=(len(labels), 3)), bases)
    return rows + 0.02 * rng.normal(size=rows.shape)


def first(labels, count, classes=None):
    known = np.full(len(labels), None)
    for label in np.unique(labels) if classes is None else classes:
        known[np.flatnonzero(labels == label)[:count]] = label
    return known


def names(model, labels):
    return np.array([model.cluster_names_.get(cluster, -1) for cluster in labels])


def with_gaps(rows, seed):
    return np.where(np.random.default_rng(seed).random((len(rows), 1)) < 0.15, np.nan, rows)


OVERLOOKED = {
    "view": [blobs(MAJOR, 40, 18), blobs(MAJOR, 30, 18, 1), blobs(MINOR, 8, 6, 2)],
    "columns": [np.hstack([blobs(MAJOR, 30, 18), blobs(MINOR, 4, 6, 1)])],
    "gaps": [
        with_gaps(blobs(MAJOR, 40, 18), 0),
        with_gaps(blobs(MAJOR, 30, 18, 1), 1),
        blobs(MINOR, 8, 6, 2),
    ],
    "subspaces": [planes(MAJOR), planes(MAJOR, 1), planes(MINOR, 2)],
}


@pytest.mark.parametrize("kind", OVERLOOKED)
def test_labels_bring_out_a_grouping_that_the_fit_overlooks(kind):
    old, new = ([view[rows] for view in OVERLOOKED[kind]] for rows in (OLD, NEW))
    model = SubspaceClustering(3, geometry="subspaces" if kind == "subspaces" else "auto")
    assert accuracy(MINOR[OLD], model.fit_predict(old)) < 0.6
    model.fit(old, known=first(MINOR[OLD], 4))
    assert np.mean(names(model, model.labels_) == MINOR[OLD]) > 0.95
    assert np.mean(names(model, model.predict(new)) == MINOR[NEW]) > 0.95
    assert list(model.view_weights_.values())[-1] > 0.9


def test_an_unnamed_class_of_the_overlooked_grouping_is_found():
    model = SubspaceClustering(3).fit(OVERLOOKED["view"], known=first(MINOR, 6, [0, 1]))
    assert np.mean(names(model, model.labels_) == np.where(MINOR == 2, -1, MINOR)) > 0.95


@pytest.mark.parametrize("meant", [0, 1])
def test_the_view_that_the_labels_follow_outweighs_an_equal_one(meant):
    groupings = [np.arange(N) % 3, np.arange(N) // 3 % 3]
    views = [blobs(labels, 10, 9, seed) for seed, labels in enumerate(groupings)]
    model = SubspaceClustering(3).fit(views, known=first(groupings[meant], 5))
    assert np.mean(names(model, model.labels_) == groupings[meant]) > 0.98
    assert list(model.view_weights_.values())[meant] > 0.9


def test_given_view_weights_outrank_the_labels():
    views = dict(zip("abc", OVERLOOKED["view"], strict=True))
    model = SubspaceClustering(3, view_weights={"a": 2}).fit(views, known=first(MINOR, 4))
    assert model.view_weights_ == pytest.approx({"a": 0.5, "b": 0.25, "c": 0.25})


@pytest.mark.parametrize("n_clusters", [6, "auto"])
@pytest.mark.parametrize("named", [[4], [0, 3, 5], range(6)])
@pytest.mark.parametrize("draw", [lambda labels: blobs(labels, 10, 9), planes])
def test_classes_without_a_name_are_found_and_no_others(draw, named, n_clusters):
    truth = np.arange(360) % 6
    model = SubspaceClustering(n_clusters).fit(draw(truth), known=first(truth, 2, named))
    assert (model.n_clusters_, len(model.cluster_names_)) == (6, len(named))
    assert accuracy(truth, model.labels_) > 0.98
    assert np.mean(names(model, model.labels_) == np.where(np.isin(truth, named), truth, -1)) > 0.98


def test_a_class_may_span_clusters_which_remain_as_a_level():
    model = SubspaceClustering().fit(blobs(MAJOR, 10, 9), known=first(MAJOR % 2, 4))
    assert_array_equal(names(model, model.labels_), MAJOR % 2)
    assert model.levels_[:2] == [2, 4]
    assert accuracy(MAJOR, model.labels_at(4)) == 1
    assert model.k_evidence_.query("chosen").n_clusters.tolist() == [2]


def test_names_divide_what_has_no_clusters():
    rows = np.random.default_rng(0).normal(size=(N, 4))
    side = (rows[:, 0] > 0).astype(int)
    model = SubspaceClustering().fit(rows, known=first(side, 20))
    assert model.n_clusters_ == 2
    assert np.mean(names(model, model.labels_) == side) > 0.85


def test_a_wrong_label_takes_no_other_row_with_it():
    known = first(MAJOR, 3)
    known[0] = 1
    model = SubspaceClustering(4).fit(blobs(MAJOR, 10, 9), known=known)
    assert_array_equal(names(model, model.labels_), [1, *MAJOR[1:]])


@pytest.mark.parametrize(("n_known", "n_clusters"), [(12, 3), (11, 4), (9, 6), (3, 12), (12, "auto")])
def test_every_cluster_that_was_asked_for_has_a_row(n_known, n_clusters):
    known = np.where(np.arange(12) < n_known, np.arange(12) % 3, None)
    model = SubspaceClustering(n_clusters).fit(blobs(MAJOR[:12], 5, 9), known=known)
    assert len(set(model.labels_)) == (3 if n_clusters == "auto" else n_clusters)
    assert_array_equal(names(model, model.labels_)[:n_known], known[:n_known])


def test_the_order_of_rows_decides_nothing():
    rows, known, order = blobs(MAJOR, 10, 3), first(MAJOR, 3, [0, 1]), np.random.default_rng(0).permutation(N)
    one, other = (SubspaceClustering(4).fit(rows[at], known=known[at]) for at in (np.arange(N), order))
    assert_array_equal(one.labels_[order], other.labels_)
    assert_array_equal(one.suggest(rows, 5), order[other.suggest(rows[order], 5)])


def test_suggestions_reach_every_cluster_that_has_no_known_row():
    truth = np.repeat(np.arange(6), [200, 150, 80, 60, 40, 30])
    rows = blobs(truth, 10, 9)
    assert sorted(truth[SubspaceClustering(6).fit(rows).suggest(rows, 6)]) == list(range(6))
    model = SubspaceClustering(6).fit(rows, known=first(truth, 2, [0, 2, 4]))
    assert sorted(truth[model.suggest(rows, 3)]) == [1, 3, 5]


def test_more_rows_are_suggested_than_are_compared(monkeypatch):
    monkeypatch.setattr("subspan.stream.questions._SAMPLED_ROWS", 100)
    monkeypatch.setattr("subspan.cluster.suggest._CANDIDATES", 50)
    rows = blobs(MAJOR, 10, 9)
    asked = SubspaceClustering(4).fit(rows, known=first(MAJOR, 1)).suggest(rows, 300)
    assert len(set(asked) - {0, 1, 2, 3}) == len(asked) == 300


def test_the_count_passes_over_parts_of_named_classes():
    labels, known = np.repeat(np.arange(6), [100, 40, 40, 10, 10, 200]), np.full(400, -1)
    known[[0, 1, 2]] = 0
    known[[100, 101, 102]] = 1
    assert _n_unnamed(labels, known) == 4
    known[140] = 1
    assert _n_unnamed(labels, known) == 1


def test_evidence_is_a_ratio_of_the_two_likelihoods():
    labels, known = np.random.default_rng(0).integers(-1, 3, (2, 60))
    shares = np.bincount(known[known >= 0]) / np.count_nonzero(known >= 0)
    counts = [np.bincount(known[(labels == c) & (known >= 0)], minlength=3) for c in range(3)]
    expected = sum(
        dirichlet_multinomial.logpmf(row, teach._IMPURITY * shares, row.sum())
        - multinomial.logpmf(row, row.sum(), shares)
        for row in counts
    )
    assert teach._evidence(labels, known) == pytest.approx(expected)
