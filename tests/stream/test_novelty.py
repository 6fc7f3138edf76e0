import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from subspan import InputError, SubspaceClustering, load
from subspan.stream.novelty import Novelty
from subspan.stream.tuning import FALSE_ALARMS


@pytest.mark.parametrize("width", [2, 30, 1536])
def test_false_alarms_come_at_the_stated_rate_and_wild_rows_are_doubted(source, width):
    draw = source(width)
    model = SubspaceClustering(4).fit(draw(150, 150, 150, 150))
    assert FALSE_ALARMS / 4 < np.mean(model.novelty_score(draw(400, 400, 400, 400)) > 1) < 2 * FALSE_ALARMS
    model.partial_fit(np.vstack([draw(5, 5), 90 + 9 * draw(3)]))
    assert model.doubtful_[-3:].all()
    assert model.confidence_[-3:].max() < 0.2


def test_a_loose_cluster_gets_no_more_alarms_than_a_tight_one(source):
    draw = source(30, gap=40)

    def rows():
        return draw(200, 200, 200) + 2 * draw.rng.normal(size=(600, 30)) * (draw.classes == 0)[:, None]

    assert np.mean(SubspaceClustering(3).fit(rows()).novelty_score(rows()[:200]) > 1) < 2.5 * FALSE_ALARMS


def test_novelty_is_the_log_of_a_rank_and_goes_on_past_the_last():
    ordinary = np.sort(np.random.default_rng(0).exponential(size=999))
    novelty = Novelty((), np.ones(1), ordinary).from_scores
    assert_allclose(FALSE_ALARMS ** novelty(ordinary[:960]), np.arange(999, 39, -1) / 1000)
    assert_allclose(novelty(np.array([14.0])), 14 / -np.log(FALSE_ALARMS), rtol=0.2)


def test_the_rate_does_not_creep_up_over_many_batches(source):
    draw = source(20)
    model = SubspaceClustering(2).fit(draw(100, 100))
    rates = [model.partial_fit(draw(100, 100)).doubtful_.mean() for _ in range(12)]
    assert np.mean(rates[6:]) < 2 * FALSE_ALARMS


def test_the_container_of_a_row_plays_no_part(source):
    draw = source(12)
    model, rows = SubspaceClustering(2).fit(sparse.csr_array(draw(60, 60) + 50)), draw(9, 9, 9) + 50
    assert_allclose(model.novelty_score(rows), model.novelty_score(sparse.csr_array(rows)), rtol=1e-4)


@pytest.mark.parametrize("exported", [False, True])
def test_a_text_of_unknown_words_gets_no_likely_topic(writer, tmp_path, exported):
    model = SubspaceClustering(3).fit(writer(80, 80, 80))
    if exported:
        model.export(tmp_path / "model")
        model = load(tmp_path / "model")
    assert model.predict_proba(np.array(["lorem ipsum dolor"])).max() < 0.5
    assert np.mean(model.predict_proba(writer(30, 30, 30)).max(axis=1) > 0.6) > 0.9


def test_other_units_are_refused_unless_the_caller_insists(source):
    draw = source(20)
    model, rows = SubspaceClustering(3).fit(draw(60, 60, 60) + 8), 1000 * (draw(20, 20, 20) + 8)
    for call in (model.predict, model.predict_proba, model.transform, model.impute, model.partial_fit):
        with pytest.raises(InputError, match="another scale"):
            call(rows)
    assert len(model.batches_) == 1
    assert model.novelty_score(rows).min() > 1
    assert len(model.partial_fit(rows, check_scale=False).labels_) == 60


def test_predict_repeats_a_large_fit(source, monkeypatch):
    monkeypatch.setattr("subspan.cluster.classify.MOST_ANCHORS", 300)
    rows = source(10, gap=3)(400, 400, 400)
    model = SubspaceClustering(3).fit(rows)
    assert_array_equal(model.predict(rows), model.labels_)


def test_an_export_agrees_where_classes_overlap_and_holds_no_embedded_row(source, tmp_path):
    draw = source(8, gap=4)
    rows, later = draw(150, 150, 150), draw(150, 150, 150)
    model = SubspaceClustering(3).fit(rows)
    model.export(tmp_path / "model")
    exported = load(tmp_path / "model")
    assert np.mean(exported.predict(rows) == model.labels_) > 0.99
    assert np.mean(exported.predict(later) == model.predict(later)) > 0.95
    assert (exported._model.classifier.points @ model._model.classifier.completed.T).max() < 0.9999
