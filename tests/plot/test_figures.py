import io

import numpy as np
import pytest
from matplotlib import colors, pyplot
from matplotlib.figure import Figure

from subspan import GMPMVC, InputError, SubspaceClustering, plot
from subspan.datasets import make_blobs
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
