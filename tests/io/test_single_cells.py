"""Matrices of cells with their lists, in the containers that pipelines write."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from subspan import InputError, read
from subspan.io import limits

VALUES = np.random.default_rng(0).poisson(1, (9, 14))
CELLS, GENES = [f"c{at}" for at in range(9)], [f"g{at}" for at in range(14)]
FRAME = pd.DataFrame(VALUES, CELLS, GENES)
TYPES = ["Gene Expression"] * 10 + ["Peaks"] * 4


def assert_is_the_frame(data, frame=FRAME):
    (name,) = data
    assert data.frame(name).to_dict() == frame.to_dict()


def write_list(name, *columns, header=False, sep="\t"):
    pd.DataFrame(dict(enumerate(columns))).to_csv(name, sep=sep, header=header, index=False)


@pytest.mark.parametrize(
    ("matrix", "cells", "genes", "turned"),
    [
        ("cells_x_genes.mtx", "cells_x_genes.barcodes.txt", "cells_x_genes.genes.txt", False),
        ("E-1.counts.mtx", "E-1.counts.mtx_cells.txt", "E-1.counts.mtx_rows", True),
        ("counts.mtx", "obs.csv", "var.csv.gz", True),
        ("GSM2_b_counts.mtx", "GSM2_b_barcodes.tsv", "features.tsv", True),
    ],
)
def test_a_matrix_finds_its_lists(matrix, cells, genes, turned):
    io.mmwrite(matrix, sparse.coo_array(VALUES.T if turned else VALUES))
    write_list(cells, CELLS, header=["name"] if ".csv" in cells else False)
    write_list(genes, GENES)
    io.mmwrite("GSM1_a_counts.mtx", sparse.coo_array(VALUES.T))
    write_list("GSM1_a_barcodes.tsv", [f"other{at}" for at in range(9)])
    write_list("cell_types.txt", ["T", "B", "B"] * 3)
    Path("notes.txt").write_text('see "the\nprotocol')
    assert_is_the_frame(read(matrix))


def test_lists_that_do_not_show_the_samples_or_do_not_fit():
    io.mmwrite("m.mtx", sparse.coo_array(VALUES))
    (FRAME / 7).rename_axis("sample").to_csv("protein.csv")
    assert read("m.mtx")["m"].ids is None
    write_list("m_rows.txt", CELLS), write_list("m_cols.txt", GENES)
    with pytest.raises(InputError, match=r"m_cols\.txt.*samples_in"):
        read("m.mtx")
    assert_is_the_frame(read("m.mtx", samples_in="rows"))
    write_list("barcodes.tsv", CELLS[:5])
    with pytest.raises(InputError, match=r"barcodes\.tsv"):
        read("m.mtx")


def test_regions_are_named_by_their_places():
    io.mmwrite("matrix.mtx", sparse.coo_array(VALUES.T))
    write_list("barcodes.tsv", CELLS), write_list("peaks.bed", ["chr1"] * 14, range(10, 24), range(50, 64))
    assert read("matrix.mtx")["matrix"].features[0] == "chr1:10-50"


def write_tenx(group, lists):
    matrix = sparse.csc_array(VALUES.T)
    for key in ("data", "indices", "indptr", "shape"):
        group[key] = getattr(matrix, key)
    for key, names in {"barcodes": CELLS, **lists}.items():
        group[key] = np.array(names, "S")


@pytest.mark.parametrize("lazy_bytes", [0, 2**20])
def test_each_feature_type_is_a_view(monkeypatch, lazy_bytes):
    monkeypatch.setattr(limits, "LAZY_BYTES", lazy_bytes)
    with h5py.File("new.h5", "w") as new, h5py.File("old.h5", "w") as old:
        write_tenx(new.create_group("matrix"), {"features/name": GENES, "features/feature_type": TYPES})
        write_tenx(old.create_group("mm10"), {"gene_names": GENES, "genes": GENES[::-1]})
    io.mmwrite("matrix.mtx", sparse.coo_array(VALUES.T))
    write_list("barcodes.tsv", CELLS), write_list("features.tsv", GENES[::-1], GENES, TYPES)
    for path in ("new.h5", "matrix.mtx"):
        assert list(read(path)) == ["Gene Expression", "Peaks"]
        assert_is_the_frame(read(path, views="Peaks"), FRAME.iloc[:, 10:])
    assert_is_the_frame(read("old.h5"))


def test_loom():
    with h5py.File("a.loom", "w") as file:
        file["matrix"], file["layers/spliced"] = VALUES.T, 2 * VALUES.T
        file["col_attrs/Batch"], file["col_attrs/Clusters"] = np.array(["x"] * 9, "S"), np.arange(9) % 2
        file["col_attrs/obs_names"], file["col_attrs/tsne"] = np.array(CELLS, "S"), np.ones((9, 2))
        file["row_attrs/Accession"], file["row_attrs/Gene"] = np.array(GENES[::-1], "S"), np.array(GENES, "S")
    assert_is_the_frame(read("a.loom"))
    assert_is_the_frame(read("a.loom", views="spliced"), 2 * FRAME)
    assert read("a.loom").labels["c1"] == 1


def test_plain_arrays_in_hdf5():
    with h5py.File("a.h5", "w") as one, h5py.File("b.h5", "w") as each:
        one["embeddings"], one["ids"] = VALUES, CELLS
        each.update({f"P{at}": VALUES[at % 9] for at in range(30)})
    assert_is_the_frame(read("a.h5"), FRAME.set_axis(range(14), axis=1))
    assert read("b.h5").frame("b").loc["P10"].tolist() == VALUES[1].tolist()
