import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib import colors, pyplot
from matplotlib.figure import Figure

from subspan import GMPMVC, InputError, SubspaceClustering, explain, plot
from subspan.datasets import make_blobs
from subspan.plot.flow import flow
from subspan.plot.marks import color, shape

VIEWS, CLASSES = make_blobs(240, 4, noise=0.5)
IS_FIRST = (CLASSES < 3) & (np.arange(240) < 160)
FIRST, LATER = ([view[rows] for view in VIEWS] for rows in (IS_FIRST, ~IS_FIRST))


@pytest.fixture(scope="module")
def stream():
    return SubspaceClustering().fit(FIRST).partial_fit(LATER)


def drawn(function, *arguments):
    ax = Figure().subplots()
    assert function(*arguments, ax=ax) is ax
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return ax


def test_the_map_colours_each_cluster_by_its_id(stream):
    groups, _ = drawn(plot.sample_map, stream, LATER).get_legend_handles_labels()
    assert [len(group.get_offsets()) for group in groups] == np.bincount(stream.labels_).tolist()
    assert [colors.to_hex(group.get_facecolor()).upper() for group in groups] == [color(c) for c in range(4)]
    assert len({(color(cluster), shape(cluster)) for cluster in range(70)}) == 70


def test_the_affinity_has_its_weight_in_blocks(stream):
    matrix = drawn(plot.affinity, stream, LATER).images[0].get_array()
    same = np.equal.outer(*[np.sort(stream.labels_)] * 2)
    assert matrix[same].mean() > 3 * matrix[~same].mean()


def test_the_evidence_marks_the_choice_and_the_timeline_the_birth(stream):
    assert list(drawn(plot.k_evidence, stream).lines[1].get_xdata()) == [3]
    ax = drawn(plot.timeline, stream)
    assert [text.get_text() for text in ax.texts] == ["+3", "+1"]
    assert sum(bar.get_height() for bar in ax.patches) == 240


def test_convergence_draws_each_residual():
    model = GMPMVC(3).fit(FIRST)
    assert len(drawn(plot.convergence, model).lines) == len(model.residuals_)
    assert drawn(plot.affinity, model, FIRST).images[0].get_array().shape == (IS_FIRST.sum(),) * 2


def test_missing_views_are_counted_and_names_stay_text():
    ax = drawn(plot.missing_views, {r"$\nope$": np.eye(3), "b": np.array([[1], [np.nan], [2]])})
    assert [label.get_text() for label in ax.get_yticklabels()] == ["2", "1"]
    np.testing.assert_array_equal(ax.collections[0].get_array(), [[1, 1], [1, 0]])


def test_axes_are_made_when_none_are_given():
    pyplot.switch_backend("agg")
    assert plot.missing_views(VIEWS).figure is pyplot.gcf()
    pyplot.close()


def test_a_figure_that_the_model_has_no_data_for_is_refused(stream):
    with pytest.raises(InputError, match="GMPMVC or JSSC"):
        plot.convergence(stream)
    with pytest.raises(InputError, match="n_clusters='auto'"):
        plot.k_evidence(SubspaceClustering(3).fit(FIRST))


class Levelled(SubspaceClustering):
    """Four clusters that pair off into two, and that halve into eight but for one stray row."""

    levels_ = (4, 2, 8)

    def labels_at(self, n_clusters):
        fine = np.append(self.labels_[:-1] + 4 * (np.arange(239) % 8 < 4), (self.labels_[-1] + 1) % 4)
        return {2: self.labels_ % 2, 4: self.labels_, 8: fine}[n_clusters]


def test_the_flow_puts_each_cluster_under_its_parent_and_fills_it_with_bands():
    model = Levelled(4).fit(VIEWS)
    splits = explain.levels(model)
    assert splits.groupby(["level", "finer_level"])["samples"].agg(["sum", "size"]).to_dict("index") == {
        (2, 4): {"sum": 240, "size": 4},
        (4, 8): {"sum": 240, "size": 9},
    }
    nodes, bands = flow(splits, 4)
    order = nodes.sort_values("left").groupby("level")["cluster"].agg(list)
    assert order[4] == [0, 2, 1, 3]
    assert [cluster % 4 for cluster in order[8]] == [0, 0, 2, 2, 1, 1, 3, 3]
    for node in nodes.query("row > 0").itertuples():
        middles = bands["bottom"] + bands["width"] / 2 - node.left
        into = bands[(bands["row"] == node.row - 1) & middles.between(0, node.width)]
        assert (into["bottom"].min(), into["width"].sum()) == pytest.approx((node.left, node.width))
    assert len(drawn(plot.levels, model).patches) == 14


def test_survival_has_curves_and_numbers_at_risk_and_names_stay_text():
    facts = pd.DataFrame({r"$\nope$": [1, 2, 3, 4, 5, 6], "event": [1, 0, 1, 1, 1, 0]})
    found = explain.survival(facts, [0, 0, 0, 1, 1, 1], time=r"$\nope$")
    ax = drawn(partial(plot.survival, names={1: r"$\no$"}), found)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), [1, 2 / 3, 2 / 3, 0])
    assert [text.get_text() for text in ax.texts[1:9]] == list("03321000")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", r"1 $\no$"]


def test_covariates_and_markers_are_drawn_from_their_tables():
    facts = pd.DataFrame({"site": np.resize(["_a", "b", "b"], 240), "age": CLASSES + 0.5})
    ax = drawn(plot.distribution, explain.distribution(facts, CLASSES, "site"))
    assert sum(bar.get_width() for bar in ax.patches) == pytest.approx(4)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_a", "b"]
    ax = drawn(plot.distribution, explain.distribution(facts, CLASSES, "age"))
    assert list(ax.lines[0].get_xdata()) == [0.5, 1.5, 2.5, 3.5]
    ax = drawn(plot.markers, explain.markers(VIEWS, CLASSES, 2, apart=True).query("cluster == 0"))
    assert [np.sign(bar.get_width()) for bar in ax.patches] == [1, 1, -1, -1]
