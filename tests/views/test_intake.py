import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from subspan import InputError, Table
from subspan.views import as_views, check_linked, distinct_rows, sample_digests
from subspan.views.sampling import draw


def frame(ids, width=2, start=0):
    return pd.DataFrame(
        start + np.arange(len(ids) * width).reshape(-1, width), ids, [f"c{j}" for j in range(width)]
    )


def test_frames_are_joined_by_id_in_order_of_first_appearance():
    views = as_views({"a": frame(["001", "NA", "1e5"]), "b": frame(["x", "1e5", "001"], start=100)})
    assert list(views.ids) == ["001", "NA", "1e5", "x"]
    assert_array_equal(views.mask, [[1, 1], [1, 0], [1, 1], [0, 1]])
    assert_array_equal(views.views[1].rows()[:, 0], [104, 102, 100])


def test_a_row_of_nan_a_mask_and_none_all_mark_missing_views():
    holed = np.array([[np.nan, np.nan], [1, np.nan], [1, 2]])
    views = as_views([holed, sparse.eye_array(3), None], mask=[[1, 1, 1], [1, 0, 1], [1, 1, 1]])
    assert_array_equal(views.mask, [[0, 1, 0], [1, 0, 0], [1, 1, 0]])


@pytest.mark.parametrize("groups", [[1, 2], {"p": ["c0"], "q": ["c1", "c2"]}, [[0], slice(1, 3)]])
def test_one_matrix_splits_into_views(groups):
    assert [view.row_shape for view in as_views(frame(list("ab"), 3), view_columns=groups)] == [(1,), (2,)]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"rna": frame(["a", "b", "a"])}, "view 'rna'.*repeated: 'a'"),
        ({"rna": frame(list("ab")).assign(site="x")}, "view 'rna'.*not numbers: 'site'"),
        ({"rna": frame(list("ab")).assign(day=pd.Timestamp(0))}, "not numbers: 'day'"),
        ({"rna": frame(list("ab")).assign(c1=[1, np.inf])}, "view 'rna', row 'b', column 'c1' is infinite"),
        ([sparse.csr_array([[0, 1], [-np.inf, 0]])], "view 'view0', row 1, column 0 is infinite"),
        ([np.ones((3, 2)), np.ones((4, 2))], "'view0' has 3, view 'view1' has 4"),
        ([frame(range(3)), frame(range(4))], "joined by position"),
        ([frame(list("ab")), frame(list("ba")), np.ones((2, 2))], "'view2', which has no ids"),
        (np.array([["1", "2"], ["3", "x"]]), "row 1, column 1 holds 'x'"),
        (Table(np.ones((2, 2)), ids=["a"]), "1 ids"),
        (np.ones(3), "Reshape your data"),
        ([[1, 2], [3]], "differ in length"),
        ("data.csv", "subspan.read"),
        ({}, "No view"),
    ],
)
def test_bad_input_is_named(data, message):
    with pytest.raises(InputError, match=message):
        as_views(data)


def test_a_bad_mask_is_named():
    with pytest.raises(InputError, match=r"\(2, 1\), but has shape \(2,\)"):
        as_views(np.ones((2, 2)), mask=[1, 1])
    with pytest.raises(InputError, match="holds 2 for row 1 of view 'view0'"):
        as_views(np.ones((2, 2)), mask=[[1], [2]])


def test_groups_that_share_no_sample_are_refused_with_an_id_of_each():
    tables = {"rna": frame(["TCGA-01-A", "TCGA-02-A"]), "protein": frame(["01", "02"])}
    with pytest.raises(InputError, match=r"cannot be linked.*'TCGA-01-A'.*'01'"):
        check_linked(as_views(tables))
    check_linked(as_views(tables | {"bridge": frame(["TCGA-01-A", "01"])}))


@given(st.integers(0, 1000))
def test_the_canonical_order_depends_on_content_alone(seed):
    rng = np.random.default_rng(seed)
    rows, order = rng.integers(3, size=(40, 3)), rng.permutation(40)
    kept, copy_of = distinct_rows(as_views(rows))
    assert len(kept) == len(np.unique(rows, axis=0))
    assert_array_equal(rows[kept][copy_of], rows)
    assert_array_equal(
        rows[order][distinct_rows(as_views(sparse.csr_array(rows[order] * 1.0)))[0]], rows[kept]
    )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("start", [1.7e9, 10**12, 2**62, 1e300])
def test_rows_that_differ_only_past_float32_stay_distinct(start, container):
    step = 1e290 if start == 1e300 else 1
    views = as_views(container(start + step * np.array([[0, 1], [1, 0], [0, 1], [2, 2]])))
    assert len(set(sample_digests(views))) == 1
    assert len(set(sample_digests(views, exact=True))) == 3
    copy_of = distinct_rows(views)[1]
    assert (len(set(copy_of)), copy_of[0]) == (3, copy_of[2])


def test_the_exact_hash_ignores_dtype_and_container_but_not_the_view():
    rows = np.array([[10**12 + 1, 0], [-3, 2**24 + 1]])
    forms = (rows, np.where(rows == 0, -0.0, rows), np.asfortranarray(rows), sparse.csr_array(rows))
    assert len({sample_digests(as_views(form), exact=True).tobytes() for form in forms}) == 1
    swapped = as_views([np.ones((2, 2))] * 2, mask=np.eye(2))
    assert len(distinct_rows(swapped)[0]) == 2


def test_rounding_to_float32_keeps_the_canonical_order():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    assert_array_equal(distinct_rows(as_views(rows))[0], distinct_rows(as_views(np.float32(rows)))[0])


def test_a_sample_is_spread_over_rows_that_float32_cannot_tell_apart():
    rows = 1.7e9 + np.linspace(0, 500, 8000)[:, None]
    assert np.histogram(rows[draw(as_views(rows), 500)[0]], 10)[0].min() > 60


def test_results_follow_the_order_that_a_table_asks_for():
    first = Table(np.ones((2, 1)), ["c", "a"], order=["a", "absent", "b", "c"])
    assert list(as_views([first, frame(["d", "b", "a"])]).ids) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("n_distinct", [3, 700, 20_000])
def test_a_sample_is_the_start_of_the_canonical_order_however_many_copies(n_distinct):
    views = as_views(np.arange(20_000)[:, None] % n_distinct)
    kept, copy_of = draw(views, 600)
    assert_array_equal(kept, distinct_rows(views)[0][:600])
    assert_array_equal(copy_of >= 0, np.isin(np.arange(20_000) % n_distinct, kept))
