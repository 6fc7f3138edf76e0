import numpy as np
import pytest

from subspan import InputError
from subspan.arrays import dense
from subspan.features import fit_extractors
from subspan.store import Saved, read_model, write_model
from subspan.views import Table, as_views


@pytest.fixture
def views():
    rng = np.random.default_rng(0)
    notes = np.array(["red fox", "red hen", "fox hen", "hen"], object)
    mask = np.array([[1, 1, 1], [0, 1, 1], [1, 0, 1], [1, 1, 0]], bool)
    return as_views({"photos": rng.random((4, 12, 10, 3)), "notes": notes, "size": rng.random((4, 2))}, mask)


@pytest.mark.parametrize(
    ("images", "kinds"),
    [("default", ["pixels", "contrast", "scattering"]), ("paper", ["intensity", "lbp", "gabor"])],
)
def test_images_and_text_become_numbers_and_gaps_stay(views, images, kinds):
    extractors = fit_extractors(views, images)
    numeric = extractors.apply(views)
    assert extractors.recipes == {f"photos:{kind}": "image" for kind in kinds} | {"notes:terms": "text"}
    assert numeric.names == [*extractors.recipes, "size"]
    np.testing.assert_array_equal(numeric.mask, views.mask[:, [0, 0, 0, 1, 2]])
    assert numeric.views[4] is views.views[2]
    assert numeric.exact_digests is views.exact_digests
    assert list(numeric.views[3].features) == ["hen", "red"]
    np.testing.assert_array_equal(dense(numeric.views[3].rows()), [[0, 1], [1, 1], [1, 0]])


@pytest.mark.parametrize("samples", [[], [1], [2]])
def test_blocks_that_lack_a_view_keep_its_width(views, samples):
    extractors = fit_extractors(views)
    block = extractors.apply(views.subset(np.array(samples, int)))
    assert [view.row_shape for view in block] == [view.row_shape for view in extractors.apply(views)]


def test_later_images_are_brought_to_the_fitted_form():
    small = np.random.default_rng(0).random((3, 8, 8))
    large = np.kron(small[..., None], np.ones((1, 3, 3, 3)))
    for first, later in [(small, large), (large[:, ::3, ::3], small)]:
        extractors = fit_extractors(as_views(first))
        for ours, theirs in zip(*(extractors.apply(as_views(x)) for x in (first, later)), strict=True):
            np.testing.assert_allclose(ours.rows(), theirs.rows(), atol=1e-3)


def test_extractors_survive_the_model_file(views, tmp_path):
    extractors = fit_extractors(views)
    write_model(tmp_path / "model", Saved("auto", {}, {"views": (), "n_features": 0, "model": extractors}))
    loaded = read_model(tmp_path / "model").fitted["model"]
    for ours, theirs in zip(extractors.apply(views), loaded.apply(views), strict=True):
        np.testing.assert_array_equal(dense(ours.rows()), dense(theirs.rows()))


def test_a_derived_name_may_not_hide_a_given_view():
    with pytest.raises(InputError, match="a:pixels"):
        fit_extractors(as_views({"a": Table(np.ones((2, 4, 4))), "a:pixels": np.ones((2, 3))}))


def test_an_encoder_without_images_is_refused():
    with pytest.raises(InputError, match="no view holds any"):
        fit_extractors(as_views(np.eye(3)), encoder="some/model")


def test_new_terms_are_appended_and_earlier_rows_widened(views, monkeypatch):
    extractors = fit_extractors(views)
    batch = as_views({"notes": np.array(["owl bat hen", "owl bat", "owl once"])})
    grown = extractors.extended(batch)
    assert list(grown.derived[-1].terms) == ["hen", "red", "bat", "owl"]
    assert grown.extended(batch) is grown
    for ours, theirs in zip(grown.widened(extractors.apply(views)), grown.apply(views), strict=True):
        np.testing.assert_array_equal(dense(ours.rows()), dense(theirs.rows()))
    monkeypatch.setattr("subspan.features.text._MOST_GROWN_TERMS", 3)
    assert list(extractors.extended(batch).derived[-1].terms) == ["hen", "red", "owl"]
