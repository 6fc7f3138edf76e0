import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from subspan import InputError, read
from subspan.errors import DataWarning


def from_text(text, name="t.csv", **options):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    data = read(name, **options)
    return data.frame(next(iter(data)))


def assert_same(got, expected):
    assert got.index.tolist() == expected.index.tolist()
    assert got.columns.tolist() == expected.columns.tolist()
    np.testing.assert_allclose(got.to_numpy(), expected.to_numpy(), rtol=1e-12)


FORMS = {
    "plain": lambda f: f.to_csv(),
    "tabs": lambda f: f.to_csv(sep="\t"),
    "bars": lambda f: f.to_csv(sep="|"),
    "spaces": lambda f: f.to_csv(sep=" "),
    "aligned": lambda f: f.reset_index().to_string(index=False),
    "decimal commas": lambda f: f.to_csv(sep=";", decimal=","),
    "decimal commas and tabs": lambda f: f.to_csv(sep="\t", decimal=","),
    "quoted decimal commas": lambda f: f.to_csv(decimal=","),
    "semicolons and points": lambda f: f.to_csv(sep=";"),
    "byte-order mark": lambda f: "\ufeff" + f.to_csv(quoting=1),
    "Windows": lambda f: f.to_csv(lineterminator="\r\n"),
    "old Mac": lambda f: f.to_csv(lineterminator="\r"),
    "title": lambda f: "Study 7, run B\n\n" + f.to_csv(),
    "title nearly as wide": lambda f: "Study, of, four, genes\n" + f.to_csv(),
    "padded title": lambda f: "Study 7,,,,\nSamples:,12,,,\n,,,,\n" + f.to_csv() + ",,,,\n,,,,\n",
    "comments": lambda f: "# by; a, tool\n# a,b,c,d,e\n" + f.to_csv().replace("S05", "# half, way\nS05"),
    "commented header": lambda f: "# made by a tool\n#" + f.to_csv(sep="\t"),
    "R's short header": lambda f: f.to_csv(sep="\t", index_label=False, quoting=2),
    "R's write.table": lambda f: f.to_csv(sep=" ", index_label=False, quoting=2),
    "R's write.csv": lambda f: f.reset_index().rename(lambda row: row + 1).to_csv(quoting=2),
    "blank corner": lambda f: f.rename_axis(None).to_csv(),
    "any corner": lambda f: f.rename_axis("Tier").to_csv(),
    "spaces around cells": lambda f: f.to_csv().replace(",", " , "),
    "trailing separator": lambda f: f.to_csv(lineterminator=",\n"),
    "trailing separator in rows": lambda f: f.to_csv(lineterminator=",\n").replace(",\n", "\n", 1),
    "trailing separator in header": lambda f: f.to_csv().replace("\n", ",\n", 1),
    "sep line": lambda f: "sep=;\n" + f.to_csv(sep=";"),
    "ids last": lambda f: f.assign(id=f.index).to_csv(index=False),
    "empty first column": lambda f: "".join(f",{line}\n" for line in f.to_csv().splitlines()),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("gaps", [False, True])
def test_each_ordinary_form_gives_the_same_table(table, form, gaps):
    frame = table()
    if gaps:
        frame.iloc[0, 1:] = frame.iloc[3, 3] = frame.iloc[11, 0] = np.nan
    written = frame.astype(object).where(frame.notna(), "NA") if "decimal" not in form else frame
    assert_same(from_text(FORMS[form](written)), frame)


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    n_rows=st.integers(1, 30),
    n_columns=st.integers(1, 12),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", "\t,"]),
    title=st.sampled_from(["", "Results\n", "# a comment\n\n"]),
    corner=st.sampled_from([None, "id", "Tube"]),
    missing=st.sampled_from(["", "NA", "NaN"]),
)
def test_tables_of_any_shape_survive_any_dialect(table, n_rows, n_columns, marks, title, corner, missing):
    frame = table(n_rows, n_columns=n_columns).rename_axis(corner) + 1e-5
    frame = frame.mask(np.random.default_rng(n_rows).random(frame.shape) < 0.1 * (n_rows > 5))
    assert_same(from_text(title + frame.to_csv(sep=marks[0], decimal=marks[1], na_rep=missing)), frame)


def test_gzip_workbook_and_parquet_agree(table):
    frame = table()
    assert_same(from_text(gzip.compress(frame.to_csv(sep="\t").encode()), "t.TSV.gz"), frame)
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"About": ["made on Monday"]}).to_excel(book, sheet_name="notes", index=False)
        frame.to_excel(book, sheet_name="data", startrow=2, startcol=1)
    frame.to_parquet("indexed.parquet")
    frame.reset_index().to_parquet("plain.parquet")
    data = read("t.TSV.gz", "book.xlsx", "indexed.parquet", "plain.parquet")
    assert list(data) == ["t", "book", "indexed", "plain"]
    for name in data:
        assert_same(data.frame(name), frame)


def test_a_workbook_with_two_tables_asks_which(table):
    with pd.ExcelWriter("book.xlsx") as book:
        table().set_axis(range(101, 113)).rename_axis("id").to_excel(book, sheet_name="rna")
        table(prefix="p").to_excel(book, sheet_name="protein")
    with pytest.raises(InputError, match=r"book.xlsx.*'rna', 'protein'.*views="):
        read("book.xlsx")
    assert read("book.xlsx", views="rna")["book"].ids[:2].tolist() == ["101", "102"]


@pytest.mark.parametrize("corner", ["id", "", "tube"])
def test_ids_are_kept_as_typed(corner):
    ids = ["001", "NA", "1e5", "1", "null", "#7", "mean"]
    rows = "".join(f"{name},{row}.5,{row * row}\n" for row, name in enumerate(ids))
    assert from_text(f"{corner},a,b\n{rows}").index.tolist() == ids


def test_numeric_ids_are_found_or_asked_about(table):
    frame = table().rename_axis("tube")
    assert from_text(frame.set_axis(pd.Index(range(101, 113), name="tube")).to_csv()).index[0] == "101"
    scattered = frame.set_axis(pd.Index(np.arange(12) * 7 + 100, name="tube")).to_csv()
    with pytest.raises(InputError, match=r"t.csv.*'tube'.*id_column="):
        from_text(scattered)
    assert from_text(scattered, id_column="tube").shape == (12, 4)
    assert from_text(scattered, id_column="none").shape == (12, 5)


@pytest.mark.parametrize("savetxt", [{}, {"delimiter": ","}, {"fmt": "%d", "delimiter": "\t"}])
def test_a_bare_matrix_loses_no_row(table, savetxt):
    values = table().to_numpy().round(0 if "fmt" in savetxt else 4)
    np.savetxt("t.txt", values, **savetxt)
    np.testing.assert_allclose(read("t.txt")["t"].values, values)
    np.savetxt("t.txt", values, header=savetxt.get("delimiter", " ").join("pqrs"), **savetxt)
    assert read("t.txt").frame("t").columns.tolist() == list("pqrs")


def test_numbers_as_column_names_are_a_header(table):
    values = table(n_columns=12).to_numpy()
    for index in (False, True):
        np.testing.assert_allclose(from_text(pd.DataFrame(values).to_csv(index=index)), values)
    wavelengths = table(n_columns=12).set_axis(400.5 + np.arange(12), axis=1).rename_axis("leaf")
    np.testing.assert_allclose(from_text(wavelengths.to_csv()), values)
    assert len(from_text(pd.DataFrame(values).to_csv(index=False), header=False)) == 13


def test_whole_numbers_in_the_first_row():
    assert from_text("0,1\n1,1\n0,0\n1,0\n").shape == (4, 2)
    assert from_text("Tier,412,77\nm1,3,4\nm2,5,6\n").columns.tolist() == ["412", "77"]
    assert from_text("Unnamed: 0,id,a\n0,1.1,3\n1,1.10,4\n").to_dict() == {"a": {"1.1": 3, "1.10": 4}}


def test_empty_rows_without_ids_keep_their_place():
    assert from_text("a,b\n,\n1.5,2\n,\n3,4\n").isna().all(axis=1).tolist() == [True, False, True, False]


def test_numbers_as_people_write_them():
    got = from_text('id,a,b,c\nx,"1,234.5",TRUE,\u22122.5\ny,0.25,FALSE,n/a\nz,7,NA,1E3\n')
    np.testing.assert_array_equal(got, [[1234.5, 1, -2.5], [0.25, 0, np.nan], [7, np.nan, 1000]])
    np.testing.assert_array_equal(from_text("id;a;b\nx;1.234,5;0,5\ny;1.500;2\n"), [[1234.5, 0.5], [1500, 2]])


def test_thousands_or_fraction_is_asked():
    text = "id\ta\tb\nx\t1,234\t7\ny\t12\t3,100\n"
    with pytest.raises(InputError, match=r"'1,234'.*decimal="):
        from_text(text)
    assert from_text(text, decimal=".").iloc[0, 0] == 1234
    assert from_text(text, decimal=",").iloc[0, 0] == 1.234


def test_a_decimal_comma_far_down_is_not_read_as_thousands():
    rows = "".join(f"s{row}\t{row % 7}\t2\n" for row in range(300))
    with pytest.raises(InputError, match=r"row 'last', column 'a'.*decimal="):
        from_text(f"id\ta\tb\n{rows}last\t1,500\t2\n")


def test_a_total_row_is_left_out_and_named(table):
    frame = table()
    with pytest.warns(DataWarning, match="'Total'"):
        assert_same(from_text(pd.concat([frame, frame.sum().to_frame("Total").T]).to_csv()), frame)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.csv is empty"),
        ("id,a,b\nx,1,2\ny,3,4\nw,3,4\nv,1,1\nz,5", "t.csv, line 6 has 2 field"),
        ("id,a,b\nx,1,2\ny,3,4,5\nw,3,4\nz,5,6\n", "t.csv, line 3 has 4 field"),
        ("id,a,b\nx,1,2\ny,<0.1,4\nz,5,6\n", "t.csv, row 'y', column 'a' holds '<0.1'"),
        ("id,a,b\nx,1,2\ny,3,4,5\n", "t.csv, line 3 has 4 field"),
        ("id,a,b\nx,1,2\n,3,4\n", "t.csv, data row 2 has no id"),
        ('id,a,b\nx,1,2\nw,1,2\nv,1,2\n"y,3,4\n', "t.csv"),
        ("id,a,b\nx\xe9,1,2\n".encode("cp1252"), "t.csv is not UTF-8.*encoding="),
        ("id,a,b\nx,1,2\n".encode("utf-16"), "t.csv is not UTF-8.*encoding="),
        ("id,a,b\nx,1,2\n".encode("utf-16-le"), "t.csv is not UTF-8.*encoding="),
    ],
)
def test_a_broken_table_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        from_text(text)


def test_options_override_each_decision():
    text = "a:b:c\nsample:p:q\nx\xe9:1,5:2\ny:3:4\n".encode("utf-16")
    got = from_text(text, encoding="utf-16", sep=":", skip_rows=1, decimal=",", drop="q")
    assert got.to_dict() == {"p": {"x\xe9": 1.5, "y": 3}}


@pytest.mark.parametrize(
    "options",
    [{"sep": "ab"}, {"decimal": "x"}, {"encoding": "nope"}, {"skip_rows": -1}, {"samples_in": "up"}],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(InputError, match=next(iter(options)) + "="):
        from_text("id,a\nx,1\n", **options)


def test_decimal_commas_beside_more_text_than_numbers():
    rows = "".join(f"s{row};f{at};{row},{at + 1}\n" for row in range(3) for at in range(2))
    assert from_text(f"sample;feature;value\n{rows}```\n").loc["s2", "f1"] == 2.2


def test_empty_columns_and_remarks_are_no_categories():
    with pytest.warns(DataWarning, match="'Notes'"), pytest.warns(DataWarning, match="'red', 'Red'"):
        got = from_text("id,blank,colour,Notes\na,,red,ok\nb,,Red,ok\nc,,blue,\nd,,red,\n")
    assert got.columns.tolist() == ["colour=Red", "colour=blue", "colour=red"]
