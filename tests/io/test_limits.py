"""Files that claim more than they hold, or more than fits, are refused before memory is spent."""

import io
import struct
import tracemalloc
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pytest
import scipy.io
from numpy.lib import format as npy
from scipy import sparse

import subspan
from subspan import InputError
from subspan.io import limits


def assert_refused_cheaply(open_file, path, message="claims"):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{path}.*{message}"):
            open_file(path)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("shape", [(10**7, 10**7), (10**4, 10**4), (10**14, 0)])
@pytest.mark.parametrize(("name", "path"), [("read", "a.npz"), ("load", "a.subspan")])
def test_an_archive_that_claims_a_huge_array(shape, name, path):
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a.npy", header.getvalue())
    assert_refused_cheaply(getattr(subspan, name), path)


def test_files_that_unpack_past_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 2**22)
    zeros = {"X": np.zeros((1000, 1000))}
    np.savez_compressed("a.npz", **zeros)
    scipy.io.savemat("a.mat", zeros, do_compression=True)
    for path in ("a.npz", "a.mat"):
        assert_refused_cheaply(subspan.read, path, "limit")


@pytest.mark.parametrize("inner", [np.ones((3, 7)), np.full((3, 7), 1.0, object), sparse.eye_array(3, 7)])
def test_a_huge_claim_inside_a_matlab_cell(inner):
    outer = np.empty(1, object)
    outer[0] = inner
    scipy.io.savemat("a.mat", {"X": outer})
    honest, huge = (struct.pack("<4i", 5, 8, *shape) for shape in ((3, 7), (2**31 - 1, 2**31 - 1)))
    Path("a.mat").write_bytes(Path("a.mat").read_bytes().replace(honest, huge))
    assert_refused_cheaply(subspan.read, "a.mat")


def test_a_huge_claim_in_matlab_hdf5():
    with h5py.File("a.mat", "w", userblock_size=512) as file:
        file.create_dataset("X", (10**7, 10**7), "f8", chunks=(10, 10))
    with Path("a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    assert_refused_cheaply(subspan.read, "a.mat")


def test_huge_sparse_shapes():
    Path("a.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{10**12} 5 1\n1 1 2\n")
    sparse.save_npz("a.npz", sparse.coo_array(([1.0], ([0], [0])), (10**12, 5)))
    for path in ("a.mtx", "a.npz"):
        assert_refused_cheaply(subspan.read, path)


@pytest.mark.parametrize(("save", "path"), [(np.save, "a.npy"), (np.savez, "a.npz")])
def test_pickles_are_never_opened(save, path):
    save(path, np.array([{"a": 1}], object))
    with pytest.raises(InputError, match=f"{path}.*pickled"):
        subspan.read(path)


@pytest.mark.parametrize("path", ["a.npy", "a.npz", "a.mat"])
def test_a_file_cut_short(path):
    values = np.ones((50, 50))
    np.save("a.npy", values), np.savez("a.npz", X=values), scipy.io.savemat("a.mat", {"X": values})
    Path(path).write_bytes(Path(path).read_bytes()[:9000])
    with pytest.raises(InputError, match=f"{path} is damaged, cut short"):
        subspan.read(path)


@pytest.mark.parametrize("sizes", ["50000000 5 1", "5 50000000 1", "9000 9000 70000000"])
def test_a_tiny_matrix_market_file_that_claims_gigabytes(sizes):
    Path("a.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{sizes}\n1 1 2\n")
    assert_refused_cheaply(subspan.read, "a.mtx")


@pytest.mark.parametrize("corner", ["XFD1048576", "CZ900000"])
def test_a_workbook_with_one_cell_far_out(corner):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[corner] = 1
    book.save("a.xlsx")
    assert_refused_cheaply(subspan.read, "a.xlsx")


@pytest.mark.parametrize("n_rows", [3, 90_000])
def test_repeats_in_opendocument(n_rows):
    cell = (
        '<table:table-cell table:number-columns-repeated="1000" office:value-type="float" office:value="1"/>'
    )
    rows = f'<table:table-row table:number-rows-repeated="{n_rows}">{cell}</table:table-row>'
    rows += '<table:table-row table:number-rows-repeated="900000"><table:table-cell/></table:table-row>'
    with zipfile.ZipFile("a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<d xmlns:table="t" xmlns:office="o"><table:table table:name="a">{rows}</table:table></d>',
        )
    if n_rows == 3:
        assert subspan.read("a.ods")["a"].values.shape == (3, 1000)
    else:
        assert_refused_cheaply(subspan.read, "a.ods")
