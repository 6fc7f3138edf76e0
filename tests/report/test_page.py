import re

import numpy as np
import pandas as pd
import pytest

import subspan
from subspan import GMPMVC, SubspaceClustering, Table, explain
from subspan.datasets import make_blobs
from subspan.errors import DataWarning
from subspan.views import View, Views

VIEWS, CLASSES = make_blobs(150, 3, noise=0.5)


def test_the_summary_tells_of_gaps_covariates_and_stability(report):
    views = [VIEWS[0], np.where(np.arange(150)[:, None] < 30, np.nan, VIEWS[1])]
    model = SubspaceClustering(random_state=5).fit(views)
    covariates = pd.DataFrame({"grade": CLASSES, "half": np.arange(150) < 75})
    stability = explain.stability(model, views, 1).assign(stability=[0.9, 0.4, 0.9])
    text, found = report(model, views, covariates=covariates, stability=stability, command="subspan fit a")
    for part in [
        "150 samples in 3 clusters",
        "was chosen from the data",
        "30 samples (20%) lack at least one",
        "found no cluster that clearly follows missing views.",
        "associated with grade.",
        "from 0.40 to 0.90",
        "did not reliably find cluster 1 again",
        "subspan fit a",
        "random_state=5",
        f"numpy {np.__version__}",
    ]:
        assert part in text
    assert "a sample" not in text.replace("Point at a sample", "")
    assert [len(card["support"]) for card in found["cards"]] == [2] * 3
    assert text.count("RaisedEffect") == text.count("LoweredEffect") == 3


def test_a_cluster_that_follows_a_gap_is_flagged(report):
    views = [VIEWS[0], np.where(CLASSES[:, None] == 0, np.nan, VIEWS[1])]
    text, _ = report(SubspaceClustering(3).fit(views), views)
    assert "may only reflect which samples lack view1" in text
    assert "100% of its samples lack view1, against 0%" in text


@pytest.mark.parametrize("n_components", [0, 10])
def test_gmpmvc_shows_its_convergence(report, n_components):
    text, _ = report(GMPMVC(3, n_components=n_components).fit(VIEWS), VIEWS)
    assert "Convergence" in text
    assert "was given" in text


def test_jssc_shows_its_losses_and_batches(report):
    pytest.importorskip("torch")
    model = subspan.JSSC(2, epochs=1, pretrain_epochs=1, head_epochs=1).fit(VIEWS[0][CLASSES < 2])
    text, _ = report(model.partial_fit(VIEWS[0], n_new_clusters=1), VIEWS[0])
    assert "Convergence" in text
    assert "Cluster 2 is new." in text


@pytest.mark.parametrize("n_rows", [0, 1, 4])
def test_a_small_batch_keeps_the_earlier_cards(report, n_rows):
    first, batch = [view[:140] for view in VIEWS], [VIEWS[0][140 : 140 + n_rows], None, None]
    model = SubspaceClustering(3).fit(first)
    _, before = report(model, first)
    labels = np.concatenate([model.labels_, model.partial_fit(batch).labels_])
    table = pd.DataFrame({"id": range(len(labels)), "cluster": labels, "confidence": 0.9})
    text, after = report(model, batch, table=table)
    assert f"{140 + n_rows} samples in 3 clusters" in text
    assert all(f"{size} samples (" in text for size in np.bincount(labels))
    assert after["cards"] == before["cards"]


@pytest.mark.parametrize(("n_rows", "k"), [(1, 1), (2, 2), (12, 1), (12, 12)])
def test_the_smallest_runs_have_a_report(report, n_rows, k):
    views = [view[:n_rows] for view in VIEWS]
    assert len(report(SubspaceClustering(k).fit(views), views)[1]["cards"]) == k


def test_a_sample_without_data_is_counted_and_text_is_quoted(report):
    texts = np.array(
        [
            f"{words} {words} {words[:3]}{i % 7} {words[:3]}{i % 5}"
            for i in range(20)
            for words in ("goal match", "vote law")
        ]
        + [""],
        object,
    )
    with pytest.warns(DataWarning):
        model = SubspaceClustering(2).fit(Table(texts))
    text, found = report(model, Table(texts))
    assert "1 sample had no data" in text
    assert "goal match goal match goa" in text
    assert sorted(sorted(card["title"].split(", ")) for card in found["cards"]) == [
        ["goal", "match"],
        ["law", "vote"],
    ]
    title = found["cards"][0]["title"]
    assert f"Cluster 0 {title}" in text
    text, _ = report(model.rename({0: "Mine"}))
    assert "Cluster 0 Mine" in text
    assert title not in text


class CountedRows:
    """A million rows that repeat a small table, and how many of them were read."""

    shape, dtype, n_read = (1_000_000, 40), np.dtype(float), 0

    def __getitem__(self, rows):
        rows = np.arange(self.shape[0])[rows]
        self.n_read += len(rows)
        return VIEWS[0][rows % 150]


def test_a_million_rows_give_a_small_file_from_a_sample(report, tmp_path):
    model, source, rows = SubspaceClustering(3).fit(VIEWS[0]), CountedRows(), np.arange(1_000_000)
    table = pd.DataFrame({"id": rows, "cluster": model.labels_[rows % 150], "confidence": 0.9})
    hashes = rows.astype(np.uint64)
    checked = Views((View("view0", source, rows),), rows, digests=hashes, exact_digests=hashes)
    text, _ = report(model, checked, table=table)
    assert re.search(r"shows a sample of [\d,]+ of the 1,000,000 rows", text)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert source.n_read < 35_000


def test_scattered_gaps_and_depth_are_told_and_nothing_reassures(report):
    rng = np.random.default_rng(0)
    holes = (rng.random(VIEWS[1].shape) < 0.3) & (CLASSES[:, None] == 0)
    views = {"a": VIEWS[0], "b": np.where(holes, np.nan, VIEWS[1])}
    views["reads"] = rng.poisson(np.where(CLASSES == 1, 20, 5)[:, None], (150, 25))
    text, _ = report(SubspaceClustering(3).fit(views), views)
    assert "may only reflect missing cells in b" in text
    assert "may only reflect the depth (total count) of reads" in text
    assert "found no cluster" not in text


def test_a_handful_of_samples_gives_no_reassurance(report):
    views = [VIEWS[0][:15], np.where(np.arange(15)[:, None] < 3, np.nan, VIEWS[1][:15])]
    assert "too few samples to tell" in report(SubspaceClustering(3).fit(views), views)[0]


def test_every_kind_of_covariate_has_a_picture_and_a_feature_is_called_circular(report):
    data = pd.DataFrame(VIEWS[0]).add_prefix("gene")
    facts = {
        "kind": np.array(["x", "y", "z"])[CLASSES],
        "gene0": data["gene0"],
        "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(100 * CLASSES, "D"),
        "name": [f"Person {row // 2 if row < 4 else row}" for row in range(150)],
        "time": 1.0 + CLASSES + np.arange(150) / 200,
        "event": np.arange(150) % 4 > 0,
    }
    text, found = report(SubspaceClustering(3).fit(data), data, covariates=pd.DataFrame(facts))
    assert {spread["name"] for spread in found["studies"][0]["spreads"]} == {"kind", "gene0", "seen"}
    for part in [
        "kind = x in 100% (others 0%)",
        "2020-04-10",
        "Survival (time, event) differs",
    ]:
        assert part in text
    assert text.count("Also a feature of the fit") == 1
    assert "Person" not in str(found)


def test_survival_needs_covariates(report):
    with pytest.raises(subspan.InputError, match="none were given"):
        report(SubspaceClustering(3).fit(VIEWS), survival=("time", "event"))


def test_categories_are_named_in_the_markers(report):
    data = pd.DataFrame(
        {"colour": np.array(["red", "green", "blue"])[CLASSES], "big": CLASSES == 0}, dtype="category"
    )
    text, found = report(SubspaceClustering(3).fit(data), data)
    assert {"colour=green", "colour=blue"} <= {card["features"][0]["feature"] for card in found["cards"]}
    assert "colour=red" in text


def test_an_exported_model_is_refused(report, tmp_path):
    SubspaceClustering(3).fit(VIEWS).export(tmp_path / "small.subspan")
    with pytest.raises(subspan.InputError, match="exported"):
        report(subspan.load(tmp_path / "small.subspan"))


def test_each_level_has_its_evidence_and_the_command_that_switches_to_it(report):
    rng = np.random.default_rng(0)
    centres = 4 * rng.standard_normal((3, 1, 20)) + rng.standard_normal((3, 3, 20))
    data = np.repeat(centres.reshape(9, 20), 30, axis=0) + 0.3 * rng.standard_normal((270, 20))
    model = SubspaceClustering().fit(data)
    chosen, other, *_ = model.levels_
    text, _ = report(model, data, run="my run")
    assert f"{chosen} clusters in use score" in text
    assert f"subspan edit 'my run' --clusters {other}" in text
    text, _ = report(model.recut(other), run="my run")
    assert f"{other} clusters in use" in text
    assert f"--clusters {chosen}" in text


def test_noise_is_called_weak(report):
    noise = np.random.default_rng(0).standard_normal((100, 10))
    assert "The structure is weak" in report(SubspaceClustering().fit(noise), noise)[0]
