"""The layouts in which researchers publish .mat and .npz files."""

import h5py
import numpy as np
import pytest
from scipy import io, sparse

from subspan import InputError, read
from subspan.arrays import dense
from subspan.errors import DataWarning

RNG = np.random.default_rng(0)
VIEWS = [RNG.random((12, width)) for width in (5, 12, 20)]
CLASSES = np.arange(12) % 3 + 1
PRESENT = np.ones((12, 3), bool)
PRESENT[[0, 5, 5, 7, 11], [0, 1, 2, 0, 2]] = False
ZEROED = [view * PRESENT[:, [v]] for v, view in enumerate(VIEWS)]
HAVING = [np.flatnonzero(column)[::-1] for column in PRESENT.T]


def cell(items):
    holder = np.empty(len(items), object)
    for at, item in enumerate(items):
        holder[at] = item
    return holder


def save_v73(path, variables):
    def put(group, name, value):
        if isinstance(value, dict):
            node = group.create_group(name)
            for field, item in value.items():
                put(node, field, item)
        elif sparse.issparse(value):
            node, columns = group.create_group(name), sparse.csc_array(value)
            node.update({"data": columns.data, "ir": columns.indices, "jc": columns.indptr})
            node.attrs["MATLAB_sparse"] = value.shape[0]
        elif isinstance(value, str):
            node = group.create_dataset(name, data=np.array([[ord(letter)] for letter in value], np.uint16))
            node.attrs["MATLAB_class"] = np.bytes_("char")
        elif value.dtype == object:
            items = [put(store, f"{name}.{at}", item).ref for at, item in enumerate(value)]
            node = group.create_dataset(name, data=np.array([items], h5py.ref_dtype))
        else:
            node = group.create_dataset(name, data=np.atleast_2d(value).T * 1)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        store = file.create_group("#refs#")
        for name, value in variables.items():
            put(file, name, value)
    with open(path, "r+b") as file:  # noqa: PTH123
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


COMPLETE = {
    "cell": {"X": cell(VIEWS), "Y": CLASSES},
    "cell of columns": {"data": cell([v.T for v in VIEWS]), "truelabel": cell([CLASSES] * 3)},
    "sparse": {"fea": cell([sparse.csc_array(v.T) for v in VIEWS]), "gt": CLASSES[:, None]},
    "numbered": {"X1": VIEWS[0].T, "X2": VIEWS[1].T, "X10": VIEWS[2].T, "gnd": CLASSES},
    "other names": {"colour": VIEWS[0], "edge": VIEWS[1], "shape": VIEWS[2], "species": CLASSES},
    "names in a cell": {"X": cell(VIEWS), "labels": cell([f"kind {c}" for c in CLASSES])},
    "one-hot": {"X": cell(VIEWS), "Y": np.eye(3)[CLASSES - 1]},
    "struct": {"set": {"views": cell(VIEWS), "target": CLASSES}},
    "with copies": {"X": cell(VIEWS), "first": VIEWS[0], "Y": CLASSES, "about": "a set", "k": np.array(3)},
}
INCOMPLETE = {
    "NaN": {"X": cell([np.where(PRESENT[:, [v]], view, np.nan) for v, view in enumerate(VIEWS)])},
    "mask": {"V1": ZEROED[0], "V2": ZEROED[1], "V3": ZEROED[2], "ind": PRESENT},
    "mask of any name": {"X": cell([v.T for v in ZEROED]), "W": PRESENT.T},
    "mask of the missing": {"X": cell(ZEROED), "missing": ~PRESENT},
    "mask called missing": {"X": cell(ZEROED), "missing": PRESENT},
    "sparse with a mask": {"X": cell([sparse.csc_array(v) for v in ZEROED]), "mask": PRESENT},
    "index": {"X": cell(ZEROED), "index": cell([rows + 1 for rows in HAVING])},
    "index of the missing": {"X": cell(VIEWS), "miss_idx": cell([np.flatnonzero(~c) + 1 for c in PRESENT.T])},
    "only the rows present": {
        "data": cell([view[rows].T for view, rows in zip(VIEWS, HAVING, strict=True)]),
        "index": cell([rows + 1 for rows in HAVING]),
    },
}


def assert_holds_the_set(data, present):
    views = data.views()
    np.testing.assert_array_equal(views.mask, present)
    for view, expected in zip(views, VIEWS, strict=True):
        np.testing.assert_array_equal(dense(view.rows()), expected[view.observed])
    assert data.labels.factorize()[0].tolist() == (CLASSES - 1).tolist()


@pytest.mark.parametrize("save", [io.savemat, save_v73])
@pytest.mark.parametrize("layout", [*COMPLETE, *INCOMPLETE])
def test_each_published_layout(save, layout):
    save("set.mat", COMPLETE.get(layout) or {**INCOMPLETE[layout], "y": CLASSES})
    assert_holds_the_set(read("set.mat"), PRESENT | (layout in COMPLETE))


def test_without_labels_the_shared_axis_holds_the_samples():
    io.savemat("set.mat", {"X": cell([view.T for view in VIEWS])}, do_compression=True)
    data = read("set.mat")
    assert [table.values.shape for table in data.values()] == [(12, 5), (12, 12), (12, 20)]
    assert data.labels is None


def test_npz_with_ids_mask_and_labels():
    ids = np.array([f"{row:03}" for row in range(12)])
    np.savez("set.npz", a=ZEROED[0], b=ZEROED[1], c=ZEROED[2], mask=PRESENT, labels=CLASSES, ids=ids)
    data = read("set.npz")
    assert_holds_the_set(data, PRESENT)
    assert (list(data), data.views().ids.tolist()) == (["a", "b", "c"], ids.tolist())
    assert list(read("my=set.npz")) == ["my.a", "my.b", "my.c"]


def test_npz_views_of_unequal_length_are_not_turned_to_fit():
    np.savez("set.npz", a=VIEWS[0], b=VIEWS[0][:9])
    with pytest.raises(InputError, match=r"set.npz.*a is 12 x 5, b is 9 x 5"):
        read("set.npz")


def test_one_column_and_binary_views_are_views():
    np.savez("set.npz", view0=VIEWS[0], view1=VIEWS[1][:, :1], view2=PRESENT[:, :2], labels=CLASSES)
    assert [table.values.shape[1] for table in read("set.npz").values()] == [5, 1, 2]


def test_a_second_set_of_labels_is_named_and_is_no_view():
    np.savez("set.npz", a=VIEWS[0], labels=CLASSES, coarse=CLASSES[:, None] // 2)
    with pytest.warns(DataWarning, match="'coarse'"):
        assert list(read("set.npz")) == ["set"]


def test_two_cells_of_views_ask_which():
    io.savemat("set.mat", {"train": cell(VIEWS), "noisy": cell(ZEROED), "y": CLASSES})
    with pytest.raises(InputError, match=r"'train', 'noisy'.*views="):
        read("set.mat")
    assert_holds_the_set(read("set.mat", views="train"), np.ones((12, 3)))
    assert list(read("set.mat", views=["train1", "train3"])) == ["train1", "train3"]
