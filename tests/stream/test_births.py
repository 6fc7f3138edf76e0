import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from subspan import SubspaceClustering
from subspan.metrics import accuracy


def born(model):
    return model.history_.query("event == 'birth'")


def is_right(model, draw):
    return model.n_clusters_ == draw.classes.max() + 1 and accuracy(draw.classes, model.labels_) > 0.95


@pytest.mark.parametrize("width", [2, 8])
@pytest.mark.parametrize("sizes", [(50, 50, 50), (1000, 10, 0)])
def test_ordinary_batches_and_floods_give_no_birth(source, width, sizes):
    draw = source(width)
    model = SubspaceClustering(3).fit(draw(60, 60, 60))
    for _ in range(5):
        model.partial_fit(draw(*sizes))
    assert born(model).empty


@pytest.mark.parametrize("ordinary", [20, 900, 5000])
def test_the_size_of_a_batch_hides_no_class(source, ordinary):
    draw = source(12)
    model = SubspaceClustering(3).fit(draw(150, 150, 150)).partial_fit(draw(*[ordinary] * 3, 20))
    assert model.n_clusters_ == 4
    assert (model.labels_[-20:] == 3).all()


def test_a_birth_counts_all_its_rows(source):
    draw = source(12)
    model = SubspaceClustering(2).fit(draw(60, 60)).partial_fit(draw(50, 50, 6000))
    assert born(model)["size"].tolist() == [(model.labels_ == 2).sum()] == model.batches_["new"][1:].tolist()
    assert is_right(model, draw)


def test_small_classes_are_born_apart(source):
    draw = source(40)
    assert is_right(
        SubspaceClustering(3).fit(draw(150, 150, 150)).partial_fit(draw(30, 30, 30, 15, 15)), draw
    )


def test_a_class_that_touches_a_known_one_is_born(source):
    draw = source(20)
    draw.centres[3] = draw.centres[0] + 3 / np.sqrt(20)
    model = SubspaceClustering(3).fit(draw(100, 100, 100)).partial_fit(draw(25, 25, 25, 100))
    assert model.n_clusters_ == 4
    assert accuracy(draw.classes, model.labels_) > 0.88


def test_a_few_rows_are_too_few_beside_large_clusters(source):
    draw = source(20)
    model = SubspaceClustering(3).fit(draw(150, 150, 150)).partial_fit(draw(10, 10, 10, 8))
    assert born(model).empty
    assert model.doubtful_[-8:].all()


INTRUDERS = {
    "near copies": lambda rng, rows: rows[0] + 0.2 * rng.normal(size=(40, 30)),
    "near copies of an odd row": lambda rng, rows: rows[0] - 9 + 0.01 * rng.normal(size=(40, 30)),
    "junk all around": lambda rng, rows: 2.5 * rng.normal(size=(60, 30)),
    "junk far away": lambda rng, rows: rng.uniform(50, 100, (40, 30)),
}


@pytest.mark.parametrize("kind", INTRUDERS)
def test_intruders_open_no_cluster_and_a_class_still_does(source, kind):
    draw = source(30)
    model, rows = SubspaceClustering(3).fit(draw(100, 100, 100)), draw(30, 30, 30)
    assert born(model.partial_fit(np.vstack([rows, INTRUDERS[kind](draw.rng, rows)]))).empty
    assert is_right(model.partial_fit(draw(20, 20, 20, 50)), draw)


@pytest.mark.parametrize("sizes", [(40, 40, 40), (60, 0, 0)])
def test_drift_is_followed(source, sizes):
    draw = source(8, gap=30)
    model = SubspaceClustering(3).fit(draw(100, 100, 100))
    expected = model.predict(draw(*sizes))
    for step in range(1, 9):
        model.partial_fit(draw(*sizes) + step * np.eye(8)[0], check_scale=False)
    assert born(model).empty
    assert_array_equal(model.labels_, expected)


def test_odd_rows_are_held_for_a_while_and_then_dropped(source):
    draw = source(20)
    model = SubspaceClustering(2).fit(draw(60, 60))
    model.partial_fit(pd.DataFrame(draw(0, 0, 2), ["odd", "odder"]))
    for sizes, held in [((5, 5), True)] * 3 + [((160, 160), False)]:
        assert ("odd" in model.partial_fit(draw(*sizes)).remembered()[0].tolist()) == held


def test_an_odd_row_outlasts_many_small_batches(source):
    draw = source(20)
    model = SubspaceClustering(2).fit(draw(60, 60)).partial_fit(pd.DataFrame(draw(0, 0, 1), ["odd"]))
    for _ in range(5):
        model.partial_fit(draw(12, 12))
    assert "odd" in model.remembered()[0].tolist()


def test_a_few_ordinary_rows_wait_and_are_learned_from_later(source):
    draw = source(20)
    model, probe = SubspaceClustering(3).fit(draw(100, 100, 100)), draw(5, 5, 5)
    before, rows = model.transform(probe), draw(15, 15, 15)
    rows = rows[model.novelty_score(rows) < 1]
    assert_array_equal(model.partial_fit(rows[:10]).labels_, model.predict(rows[:10]))
    assert_array_equal(model.transform(probe), before)
    assert len(model.remembered()[0]) == 310
    assert not np.array_equal(model.partial_fit(rows[10:]).transform(probe), before)


@pytest.mark.parametrize(("count", "first"), [("auto", (4, 3, 3)), (3, (5, 5, 0))])
def test_a_model_that_began_on_a_handful_recovers(source, count, first):
    draw = source(20)
    model = SubspaceClustering("auto" if count == "auto" else 2).fit(draw(*first))
    for _ in range(3):
        model.partial_fit(draw(40, 40, 40))
    assert is_right(model, draw)


def test_the_vocabulary_grows_and_forgetting_shrinks_it(writer, tmp_path):
    model, texts = SubspaceClustering(3).fit(writer(80, 80, 80)), writer(20, 20, 20, 50)
    texts[-2:] += " rumpelstiltskin"
    model.partial_fit(pd.Series(texts, [f"ticket{i}" for i in range(110)]))
    assert (model.labels_[60:] == 3).all()
    assert (model.predict(writer(0, 0, 0, 20)) == 3).all()
    assert "rumpelstiltskin" in model.remembered_rows()[0].views[0].features
    model.forget(["ticket108", "ticket109"]).save(tmp_path / "model")
    assert b"rumpelstiltskin" not in (tmp_path / "model").read_bytes()
    assert (model.partial_fit(writer(0, 0, 0, 40)).labels_ == 3).all()


def test_the_vocabulary_grows_with_cohorts(writer):
    model = SubspaceClustering(3).fit(writer(80, 80, 80), cohort=["a", "b"] * 120)
    assert (model.partial_fit(writer(20, 20, 20, 50), cohort="b").labels_[60:] == 3).all()


def test_only_an_identical_batch_is_a_repeat(source):
    draw = source(10)
    model = SubspaceClustering(3).fit(draw(60, 60, 60) + 1.7e9).partial_fit(draw(30, 30, 30) + 1.7e9)
    rows = draw(15, 15, 15, 45) + 1.7e9
    assert not model.partial_fit(rows, n_new_clusters=0).repeated_


def test_a_count_given_with_a_batch_sent_again_is_obeyed(source):
    draw = source(20)
    model, rows = SubspaceClustering(3).fit(draw(80, 80, 80)), draw(20, 20, 20, 40)
    assert is_right(model.partial_fit(rows, n_new_clusters=0).partial_fit(rows, n_new_clusters=1), draw)


def test_a_merged_class_outlasts_floods_of_the_other(source):
    draw = source(12)
    model = SubspaceClustering(3).fit(draw(200, 30, 100))
    model.merge(*model.labels_[[0, 200]])
    for _ in range(12):
        model.partial_fit(draw(300, 0, 0))
    assert born(model.partial_fit(draw(20, 100, 20))).empty


def test_a_new_name_on_a_few_strangers_opens_their_cluster(source):
    draw = source(20)
    model = SubspaceClustering(3).fit(draw(150, 150, 150))
    model.partial_fit(draw(10, 10, 10, 6), known={34: "rare", 35: "rare"})
    assert model.cluster_names_ == {3: "rare"}
    assert is_right(model, draw)


def test_new_rows_under_an_old_name_join_its_cluster(source):
    draw = source(20)
    model = SubspaceClustering(2).fit(draw(60, 60), known={0: "first"})
    (first,) = model.cluster_names_
    assert (model.partial_fit(draw(0, 0, 50), known={3: "first"}).labels_ == first).all()
    assert born(model.partial_fit(draw(0, 0, 50))).empty


def test_two_names_divide_a_group_that_would_be_born_as_one(source):
    draw = source(20)
    model, rows = SubspaceClustering(2).fit(draw(60, 60)), draw(0, 0, 100)
    rows[:, 0] += np.linspace(-4, 4, 100)
    model.partial_fit(rows, known={0: "low", 1: "low", 98: "high", 99: "high"}, check_scale=False)
    assert accuracy(np.arange(100) // 50, model.labels_) > 0.75
    assert sorted(model.cluster_names_) == [2, 3]
