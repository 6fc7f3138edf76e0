import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from subspan import InputError, SubspaceClustering, explain
from subspan.errors import DataWarning
from subspan.metrics import accuracy
from subspan.views import as_views, in_callers_form, later_views, sample_digests, schema_of
from subspan.views.categories import category_frame
from subspan.views.frames import column_names
from subspan.views.vectors import as_vector, vector_table

GROUPS = np.random.default_rng(0).permutation(np.arange(90) % 3)
OTHER_CELLS = (
    "(12)",
    "[see above]",
    "as shown before [3, 4]",
    "1,234,567,890.5",
    "1;2;3;4",
    ["a", "b"],
    ["17", "4"],
    3,
)
IDS = [f"s{at}" for at in range(90)]


@pytest.fixture
def mixed():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(6 * np.eye(3)[GROUPS] + rng.normal(size=(90, 3)), IDS, ["a", "b", "c"])
    frame.insert(1, "colour", pd.Categorical(np.array(["red", "green", "blue"])[GROUPS]))
    frame["age>=65"] = pd.Categorical(GROUPS // 2)
    frame["vector"] = list(4 * np.eye(4)[GROUPS] + rng.normal(size=(90, 4)))
    return frame


def later(batch, first):
    return later_views(batch, None, None, schema_of(as_views(first)), "model")


def test_numbers_categories_and_vectors_become_views(mixed):
    numbers, categories, vectors = as_views({"t": mixed})
    assert [numbers.name, categories.name, vectors.name] == ["t", "t:categories", "t:vector"]
    assert_array_equal(numbers.rows(), mixed[["a", "b", "c"]])
    assert_array_equal(vectors.rows(), np.stack(mixed["vector"]))
    expected = pd.get_dummies(mixed[["colour", "age>=65"]], prefix_sep="=")
    assert list(categories.features) == list(expected.columns)
    assert_array_equal(categories.rows(), expected)


def test_neither_the_order_of_rows_nor_that_of_categories_matters(mixed):
    other = mixed.assign(colour=mixed["colour"].cat.set_categories(["red", "unused", "green", "blue"]))[::-1]
    assert_array_equal(
        *(sample_digests(as_views(x), exact=True)[::way] for x, way in [(mixed, 1), (other, -1)])
    )


def test_a_later_batch_is_matched_by_name_whatever_its_dtypes(mixed):
    batch = mixed[GROUPS == 2].astype({"colour": object, "age>=65": float}).iloc[:, ::-1]
    for ours, theirs in zip(later(batch, mixed), as_views(mixed).subset(GROUPS == 2), strict=True):
        assert_array_equal(ours.rows(), theirs.rows())


def test_an_unseen_category_matches_none_and_a_gap_is_missing(mixed):
    batch = mixed[:2].assign(colour=["pink", None], **{"age>=65": 1})
    with pytest.warns(DataWarning, match="does not know.*'colour=pink'"):
        assert_array_equal(later(batch, mixed).views[1].rows(), [[0, 0, 0, 0, 1], [np.nan] * 3 + [0, 1]])
    with pytest.warns(DataWarning, match="lacks columns.*'colour'"):
        assert np.isnan(later(mixed.drop(columns="colour"), mixed).views[1].rows()[:, :3]).all()
    assert_array_equal(later(mixed[["colour", "age>=65"]], mixed).mask.all(axis=0), [0, 1, 0])


@pytest.mark.parametrize("kind", [int, float, str, "category"])
def test_labels_are_named_and_are_no_feature(mixed, kind):
    with pytest.warns(DataWarning, match="'Cell type' is taken for class labels"):
        views = as_views(mixed.assign(**{"Cell type": pd.Series(GROUPS, IDS).astype(kind)}))
    assert_array_equal(sample_digests(views), sample_digests(as_views(mixed)))


def test_a_frame_of_labels_alone_is_refused():
    with pytest.raises(InputError, match="every column is named like class labels"):
        as_views(pd.DataFrame({"label": GROUPS}))


def test_coordinates_and_columns_named_one_by_one_are_features():
    frame = pd.DataFrame({"x": [1, 2], "y": [3, 4], "index": [0.5, 1.5]})
    assert as_views(frame).views[0].row_shape == (3,)
    assert as_views(frame.assign(group=1), view_columns=[["x", "group"]]).views[0].row_shape == (2,)


def test_without_numbers_strings_are_categories_or_text():
    frame = pd.DataFrame(
        {
            "id": IDS,
            "answer": np.array(["neither agree nor disagree at all", "agree", "disagree"])[GROUPS],
            "remark": [f"remark number {at}" for at in range(90)],
        }
    )
    views = as_views(frame)
    assert {view.name: view.form for view in views} == {"view0:categories": "table", "view0:remark": "text"}
    assert list(views.ids) == IDS
    assert later(frame[:1], frame).mask.all()
    with pytest.raises(InputError, match="not numbers: 'answer', 'remark'"):
        as_views(frame.assign(size=1.5))
    named = as_views(frame.assign(size=1.5), view_columns={"n": ["size"], "t": ["remark"]})
    assert [view.form for view in named] == ["table", "text"]


@pytest.mark.parametrize("texts", [np.array(["a b", "c"]), ["a b", "c"], pd.Series(["a b", "c"])])
def test_a_list_may_hold_one_view_of_text(texts):
    assert [(view.form, len(view.rows())) for view in as_views([texts])] == [("text", 2)]


def test_a_mask_may_have_a_column_for_each_frame(mixed):
    mask = np.column_stack([GROUPS > 0, np.ones(90, bool)])
    assert_array_equal(as_views([mixed, mixed[["a"]]], mask).mask, mask[:, [0, 0, 0, 1]])


@pytest.mark.parametrize(
    "cell", [[1, 2.5], "[1, 2.5]", "[ 1.  2.5\n]", "{1,2.5}", {"n": 2, "values": [1, 2.5]}]
)
def test_a_vector_may_be_a_list_text_or_a_struct(cell):
    assert_array_equal(
        vector_table(pd.Series([None, cell, ""])).values, [[np.nan] * 2, [1, 2.5], [np.nan] * 2]
    )


@pytest.mark.parametrize(
    "cell",
    [
        "[np.float32(1.0), np.float32(0.0), np.float32(0.0), np.float32(2.5)]",
        "tensor([[1., 0., 0., 2.5]], device='cuda:0')",
        '{"size": 4, "values": [1, 0, 0, 2.5]}',
        "(4,[0,3],[1.0,2.5])",
        "1|0|0|2.5",
        '["1", "0", "0", "2.5"]',
        ["1", "0", "0", "2.5"],
        np.array([[1, 0, 0, 2.5]]),
        [{"embedding": {"values": [1, 0, 0, 2.5], "indices": None}}],
        {"type": 0, "size": 4, "indices": [0, 3], "values": [1, 2.5]},
    ],
)
def test_a_vector_may_be_wrapped_or_sparse(cell):
    assert_array_equal(as_vector(cell), [1, 0, 0, 2.5])


def test_what_is_no_vector_or_a_broken_one():
    assert [vector_table(pd.Series([cell])) for cell in OTHER_CELLS] == [None] * len(OTHER_CELLS)
    with pytest.raises(InputError, match="row 0 has 2 numbers, and row 1 has 3"):
        vector_table(pd.Series([[1, 2], [1, 2, 3]]))
    with pytest.raises(InputError, match="cut short"):
        vector_table(pd.Series(["[0.1 0.2 ... 0.3]"]))


def test_completed_views_go_back_into_the_frame(mixed):
    holed = mixed.copy()
    holed.loc[IDS[:5], ["a", "colour", "age>=65", "vector"]] = np.nan
    holed["colour"] = holed["colour"].cat.remove_categories("red")
    filled = in_callers_form(holed, later(holed, mixed), [view.rows() for view in as_views(mixed)])
    pd.testing.assert_frame_equal(filled, mixed, check_categorical=False)


@pytest.mark.parametrize("columns", [["p", "q"], pd.RangeIndex(2)])
@pytest.mark.parametrize("first", [np.eye(2), pd.DataFrame(np.eye(2), columns=["p", "q"])])
def test_a_frame_keeps_its_own_index_and_columns(first, columns):
    frame = pd.DataFrame([[1.0, np.nan], [3, 4]], pd.MultiIndex.from_tuples([(1, "a"), (1, "b")]), columns)
    filled = in_callers_form(frame, later(frame, first), [np.array([[1, 2.0], [3, 4]])])
    pd.testing.assert_frame_equal(filled, frame.fillna(2))


def test_a_view_of_categories_gives_its_columns_back():
    views = as_views([pd.DataFrame({"pet": ["cat", None, "dog"]}, dtype="category"), np.eye(3)])
    shares = np.array([[1, 0], [0.2, 0.8], [0, 1]])
    assert category_frame(views.views[0], shares).to_dict("list") == {"pet": ["cat", "dog", "dog"]}
    assert category_frame(views.views[1], shares) is None


def test_one_frame_serves_a_model_whose_text_came_under_its_columns_name(mixed):
    frame = mixed.assign(body="some words")
    views = later(frame, {"table": mixed, "body": frame["body"]})
    assert (views.names[-1], views.mask.all()) == ("body", True)


def test_a_mixed_table_is_clustered_explained_and_imputed(mixed):
    model = SubspaceClustering(3).fit(mixed)
    assert accuracy(GROUPS, model.labels_) == 1
    assert "colour=red" in set(explain.markers(mixed, model.labels_)["feature"])
    holed = mixed.copy()
    holed.loc[IDS[:9], ["colour", "age>=65"]] = np.nan
    assert_array_equal(model.predict(holed.iloc[:, ::-1]), model.labels_)
    assert_array_equal(model.impute(holed)["colour"], mixed["colour"])


def polars_frame(frame):
    return pytest.importorskip("polars").from_pandas(frame.rename_axis("well").reset_index())


def arrow_table(frame):
    return pytest.importorskip("pyarrow").Table.from_pandas(frame)


def dask_frame(frame):
    dask, dd = pytest.importorskip("dask"), pytest.importorskip("dask.dataframe")
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(frame, npartitions=2, sort=False)


@pytest.mark.parametrize("convert", [polars_frame, lambda x: polars_frame(x).lazy(), arrow_table, dask_frame])
def test_other_frames_give_what_pandas_frames_do(mixed, convert):
    tables = {"mixed": mixed.drop(columns="age>=65"), "backward": mixed[["a", "b"]][::-1]}
    converted = {name: convert(table) for name, table in tables.items()}
    views, expected = as_views(converted), as_views(tables)
    assert (views.names, list(views.ids)) == (expected.names, IDS)
    assert {"a", "colour"} <= set(column_names(converted["mixed"]))
    for ours, theirs in zip(views, expected, strict=True):
        assert_array_equal(ours.features, theirs.features)
        assert_array_equal(ours.rows(), theirs.rows())
    back = in_callers_form(converted, views, [view.rows() for view in views])
    assert_array_equal(sample_digests(as_views(back)), sample_digests(expected))
    assert list(as_views(back).ids) == IDS


def test_masks_work_with_dask():
    da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")
    rows = np.arange(12.0).reshape(6, 2)
    lazy, mask = da.from_array(rows, chunks=2), np.column_stack([np.arange(6) > 2, np.zeros(6, bool)])
    for given in (mask, da.from_array(mask), dd.from_pandas(pd.DataFrame(mask), npartitions=2)):
        assert_array_equal(as_views([lazy, lazy], given).mask, mask)
    assert_array_equal(as_views(da.ma.masked_less(lazy, 3)).views[0].rows()[0], [np.nan, 3])
    assert_allclose(as_views(lazy[lazy[:, 0] > 3]).views[0].rows(), rows[2:])
