import html
import json
import re

import numpy as np
import pandas as pd
import pytest

import subspan
from subspan import GMPMVC, SubspaceClustering, Table, explain
from subspan.datasets import make_blobs
from subspan.errors import DataWarning
from subspan.report import write_report
from subspan.views import View, Views

VIEWS, CLASSES = make_blobs(150, 3, noise=0.5)


@pytest.fixture
def report(tmp_path):
    """Writes a report, and gives its visible text and its cards."""

    def write(model, data, **options):
        write_report(path := tmp_path / "report.html", model, data, earlier=path, **options)
        page = path.read_text("utf-8")
        visible = re.sub(r"<[^>]*>", "", page[page.index("<body>") : page.index("<script")])
        cards = json.loads(re.search(r'id="cards-1"[^>]*>(.*?)</script>', page)[1])
        return " ".join(html.unescape(visible).split()), cards

    return write


def test_the_summary_tells_of_gaps_covariates_and_stability(report):
    views = [VIEWS[0], np.where(np.arange(150)[:, None] < 30, np.nan, VIEWS[1])]
    model = SubspaceClustering(random_state=5).fit(views)
    covariates = pd.DataFrame({"grade": CLASSES, "half": np.arange(150) < 75})
    stability = explain.stability(model, views, 1).assign(stability=[0.9, 0.4, 0.9])
    text, cards = report(model, views, covariates=covariates, stability=stability, command="subspan fit a")
    for part in [
        "150 samples in 3 clusters",
        "was chosen from the data",
        "30 samples (20%) lack at least one",
        "no sign of following",
        "associated with grade.",
        "did not reliably find cluster 1 again",
        "subspan fit a",
        "random_state=5",
        f"numpy {np.__version__}",
    ]:
        assert part in text
    assert "a sample" not in text.replace("Point at a sample", "")
    assert [(card["size"], len(card["features"]), len(card["support"])) for card in cards] == [(50, 6, 2)] * 3


def test_a_cluster_that_follows_a_gap_is_flagged(report):
    views = [VIEWS[0], np.where(CLASSES[:, None] == 0, np.nan, VIEWS[1])]
    text, _ = report(SubspaceClustering(3).fit(views), views)
    assert "may only reflect which views are missing" in text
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
    assert [card["size"] for card in after] == np.bincount(labels).tolist()
    assert [card["features"] for card in after] == [card["features"] for card in before]


@pytest.mark.parametrize(("n_rows", "k"), [(1, 1), (2, 2), (12, 1), (12, 12)])
def test_the_smallest_runs_have_a_report(report, n_rows, k):
    views = [view[:n_rows] for view in VIEWS]
    assert len(report(SubspaceClustering(k).fit(views), views)[1]) == k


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
    text, cards = report(model, Table(texts))
    assert "1 sample had no data" in text
    assert "goal match goal match goa" in text
    assert {row["feature"] for row in cards[0]["features"][:4]} == {"goal", "match", "vote", "law"}


class CountedRows:
    """A million rows that repeat a small table, and how many of them were read."""

    shape, dtype, n_read = (1_000_000, 40), np.dtype(float), 0

    def __getitem__(self, rows):
        rows = np.arange(self.shape[0])[rows]
        self.n_read += len(rows)
        return VIEWS[0][rows % 150]


def test_a_million_rows_give_a_small_file_from_a_sample(report, tmp_path):
    model, source, rows = SubspaceClustering(3).fit(VIEWS[0]), CountedRows(), np.arange(1_000_000)
    model.sample_ids_, model.labels_, model.confidence_ = (
        rows,
        model.labels_[rows % 150],
        model.confidence_[rows % 150],
    )
    text, _ = report(model, Views((View("view0", source, rows),), rows))
    assert re.search(r"shows a sample of [\d,]+ of the 1,000,000 rows", text)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert source.n_read < 30_000
