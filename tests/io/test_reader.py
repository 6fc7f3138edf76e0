"""Several files at once: joining, orientation, columns that are no features, and data for a model."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from subspan import InputError, read
from subspan.errors import DataWarning
from subspan.views import check_linked, schema_of


def fitted_on(data):
    return SimpleNamespace(schema_=schema_of(data.views()))


def test_tables_in_their_own_orders_are_joined_by_id(table):
    frames = {
        name: table(30, name).sample(n, random_state=n) for name, n in {"p": 30, "q": 25, "r": 12}.items()
    }
    for name, frame in frames.items():
        frame.to_csv(f"{name}.csv")
    views = read("p.csv", "q.csv", "r.csv").views()
    assert views.ids.tolist() == frames["p"].index.tolist()
    for view in views:
        np.testing.assert_allclose(view.rows(), frames[view.name].loc[views.ids[view.observed]])


@pytest.mark.parametrize("corner", [None, "gene", "sample"])
@pytest.mark.parametrize("turned", [(True, False), (True, True)])
def test_features_in_rows_are_recognised_from_shared_ids(table, corner, turned):
    frames = {"rna": table(), "protein": table(9, "protein_", 6)}
    for (name, frame), turn in zip(frames.items(), turned, strict=True):
        (frame.T.rename_axis(corner) if turn else frame).to_csv(f"{name}.csv")
    data = read("rna.csv", "protein.csv")
    for name, frame in frames.items():
        pd.testing.assert_frame_equal(
            data.frame(name), frame, check_names=False, check_index_type=False, check_column_type=False
        )


def test_orientation_that_names_cannot_decide_is_asked(table):
    table().T.to_csv("a.csv")
    table(seed=1).T.to_csv("b.csv")
    with pytest.raises(InputError, match=r"a.csv.*samples_in="):
        read("a.csv", "b.csv")
    assert read("a.csv", "b.csv", samples_in="columns")["b"].values.shape == (12, 4)
    assert read("a.csv", "b.csv", samples_in={"a": "columns", "*": "rows"})["b"].values.shape == (4, 12)


def test_a_lone_table_that_looks_turned_is_asked_about(table):
    absent_patients = table(20, "drug ", 12).drop(["S02", "S05", "S11"]).reindex(table(20).index)
    for frame in (table().T, absent_patients.T):
        frame.to_csv("alone.csv")
        with pytest.raises(InputError, match=r"alone.csv.*samples_in="):
            read("alone.csv")


@pytest.mark.parametrize("columns", [["V1", "V2", "V3", "V4"], ["TP53", "MYC", "EGFR", "KRAS"]])
def test_long_and_short_barcodes_are_refused_even_when_column_names_agree(table, columns):
    frame = table().set_axis(columns, axis=1).rename_axis(None)
    frame.to_csv("short.csv")
    frame.rename(lambda name: f"TCGA-{name}-01A").to_csv("long.csv")
    with pytest.raises(InputError, match=r"'S00'.*'TCGA-S00-01A'"):
        check_linked(read("short.csv", "long.csv").views())


def test_rows_of_a_turned_table_can_be_labels_or_dropped(table):
    table().assign(label=np.arange(12) % 2).T.to_csv("rna.csv")
    table(prefix="p").to_csv("protein.csv")
    with pytest.warns(DataWarning, match="'label'"):
        data = read("rna.csv", "protein.csv", drop="gene_a")
    assert data["rna"].features.tolist() == ["gene_b", "gene_c", "gene_d"]
    assert data.labels.nunique() == 2
    table().assign(site=["x", "y"] * 6).T.to_csv("rna.csv")
    with pytest.raises(InputError, match="samples_in='columns'"):
        read("rna.csv")
    np.testing.assert_allclose(read("rna.csv", samples_in="columns", drop="site")["rna"].values, table())


def test_no_ids_means_by_position_and_says_so(table):
    table().to_csv("a.csv", index=False)
    table(prefix="p").to_csv("b.csv", index=False)
    with pytest.warns(DataWarning, match="by position"):
        assert read("a.csv", "b.csv").views().mask.all()
    table(9, "p").to_csv("b.csv", index=False)
    with pytest.raises(InputError, match=r"a.csv has 12, b.csv has 9"):
        read("a.csv", "b.csv").views()


def test_row_numbers_are_not_trusted_as_ids_of_unequal_tables(table):
    table().reset_index(drop=True).to_csv("a.csv")
    table(9, "p").reset_index(drop=True).to_csv("b.csv")
    with pytest.raises(InputError, match="row numbers"):
        read("a.csv", "b.csv")
    assert read("a.csv", "b.csv", id_column=1).views().mask.sum() == 21


def test_count_tables_that_share_a_first_column_are_asked_about(table):
    counts = table().round().astype(int).set_axis(pd.Index(np.arange(12) * 7 + 100, name="tube"))
    counts.to_csv("a.csv")
    counts[::-1].add_prefix("p").to_csv("b.csv")
    with pytest.raises(InputError, match="id_column='tube'"):
        read("a.csv", "b.csv")


def test_a_repeated_id_is_refused(table):
    table().rename({"S03": "S01"}).to_csv("a.csv")
    with pytest.raises(InputError, match=r"a.csv.*repeated: 'S01'"):
        read("a.csv")


def test_repeated_feature_names_are_numbered():
    Path("a.csv").write_text("id,MARCH1,x,MARCH1\ns,1,2,3\nt,4,5,6\n")
    with pytest.warns(DataWarning, match="'MARCH1'"):
        assert read("a.csv")["a"].features.tolist() == ["MARCH1", "x", "MARCH1 (2)"]


@pytest.mark.parametrize("writer", ["to_csv", "to_excel", "to_parquet"])
@pytest.mark.parametrize("cells", [["north", "south"] * 6, pd.date_range("2024-01-01", periods=12)])
def test_a_text_or_date_column_is_named(table, writer, cells):
    path = {"to_csv": "a.csv", "to_excel": "a.xlsx", "to_parquet": "a.parquet"}[writer]
    getattr(table().assign(visit=cells), writer)(path)
    with pytest.warns(DataWarning, match=rf"{path}.*set aside: 'visit'"):
        assert read(path).annotations.columns.tolist() == ["visit"]
    data = read(path, drop="visit")
    assert (data["a"].values.shape, data.annotations.shape) == ((12, 4), (12, 1))
    with pytest.raises(InputError, match="no column 'vist'"):
        read(path, drop=["visit", "vist"])


@pytest.mark.parametrize("classes", [[0, 1, 2] * 4, ["a", "b", "c"] * 4])
def test_a_class_column_is_named_and_never_a_feature(table, classes):
    table().assign(Class=classes).to_csv("a.csv")
    with pytest.warns(DataWarning, match="'Class'"):
        data = read("a.csv")
    assert data["a"].values.shape == (12, 4)
    assert data.labels["S01"] == str(classes[1])


def test_a_date_written_as_a_number_is_named(table):
    table().assign(visit_date=20240101 + np.arange(12)).to_csv("a.csv")
    with pytest.warns(DataWarning, match="'visit_date' is used as a feature"):
        read("a.csv")


def test_infinity_names_file_row_and_column(table):
    frame = table()
    frame.loc["S04", "gene_c"] = np.inf
    frame.to_csv("a.csv")
    with pytest.raises(InputError, match=r"a.csv, row 'S04', column 'gene_c'"):
        read("a.csv").views()


def test_views_are_named_by_stem_or_by_the_user(table):
    Path("k=v").mkdir()
    for path in ("a.csv", "k=v/a.csv"):
        table().to_csv(path)
    assert list(read("a.csv", "other=k=v/a.csv")) == ["a", "other"]
    assert list(read({"rna": Path("a.csv")})) == ["rna"]
    with pytest.raises(InputError, match="NAME=FILE"):
        read("a.csv", "k=v/a.csv")


@pytest.mark.parametrize("name", ["absent.csv", "absent.npz", "absent.h5ad", "absent.png", "absent"])
def test_an_absent_file_is_named(name):
    with pytest.raises(InputError, match=f"Cannot open {name}"):
        read(name)


@pytest.mark.parametrize(
    "suffix", ["npy", "npz", "mat", "mtx", "parquet", "h5ad", "xlsx", "csv.gz", "png", "pkl"]
)
@pytest.mark.parametrize("content", [b"", b"\x80\x04 certainly not that format " * 9])
def test_a_file_of_another_format_gets_one_message(suffix, content):
    Path(f"a.{suffix}").write_bytes(content)
    with pytest.raises(InputError, match=f"a.{suffix}"):
        read(f"a.{suffix}")


def test_a_model_shows_which_view_a_new_file_is_and_how_it_lies(table):
    table().to_csv("rna.csv")
    table(prefix="p").to_csv("protein.csv")
    model = fitted_on(read("rna.csv", "protein.csv"))
    table(3, "p").iloc[:, ::-1].T.to_csv("march.csv")
    data = read("march.csv", like=model)
    assert list(data) == ["protein"]
    assert data["protein"].ids.tolist() == ["S00", "S01", "S02"]
    table(3, "other").to_csv("april.csv")
    with pytest.raises(InputError, match=r"which of the model's views april.csv.*rna=april.csv"):
        read("april.csv", like=model)


def test_text_columns_become_views_of_their_own(table):
    notes = [f"the patient, number {row}, said:\n'all is well'" for row in range(11)] + [None]
    table().assign(notes=notes).to_csv("a.csv")
    views = read("a.csv", text_column="notes").views()
    assert [(view.name, view.form, view.observed.sum()) for view in views] == [
        ("a", "table", 12),
        ("notes", "text", 11),
    ]
    pd.DataFrame({"notes": notes}, table().index).to_csv("b.csv")
    assert read("b.csv")["b"].values[3] == notes[3]
    Path("c.txt").write_text('one, "two three four five six\nseven eight nine ten and more\nlast; one\n')
    assert len(read("c.txt")["c"].values) == 3
