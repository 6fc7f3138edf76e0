"""Tables as other programs write them give the samples and numbers of the clean table."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from subspan import InputError, read
from subspan.errors import DataWarning
from subspan.views import schema_of

pytestmark = pytest.mark.filterwarnings("ignore::subspan.errors.DataWarning")
RNG = np.random.default_rng(0)
IDS = [f"{group}{at}" for group in ("wt", "ko") for at in range(1, 7)]
GENES = [f"ENSG{at:011}" for at in range(30)]
SYMBOLS = [f"{stem}{at}" for at in range(1, 11) for stem in ("SLC", "ZNF", "KRT")]
COUNTS = pd.DataFrame(RNG.poisson(RNG.gamma(1, 20, 30), (12, 30)), IDS, GENES)
LEVELS = pd.DataFrame(RNG.normal(size=(12, 30)).round(4), IDS, GENES)
AREAS = np.exp(LEVELS + 14).round(1).mask(RNG.random((12, 30)) < 0.2)
WHOLE, REAL = RNG.permutation(30) * 53 + 400, RNG.uniform(80, 900, 30).round(3)


def assert_reads(clean, *files, **options):
    data = read(*files, **options)
    assert len(data) == 1
    got = data.frame(next(iter(data)))
    assert got.shape == clean.shape
    assert sorted(got.index) == sorted(clean.index)
    got = got[clean.columns] if set(got.columns) == set(clean.columns) else got
    np.testing.assert_allclose(got.loc[clean.index], clean, rtol=1e-5)
    return data


def beside(left, *blocks, right=None):
    """Features in rows: annotations, then each (table, heading of a sample), then annotations."""
    parts = [table.T.rename(columns=form.format).reset_index(drop=True) for table, form in blocks]
    return pd.concat([pd.DataFrame(left, range(30)), *parts, pd.DataFrame(right, range(30))], axis=1)


def interleaved(frame, n_left, n_blocks):
    order = np.arange(12 * n_blocks).reshape(n_blocks, 12).T.ravel() + n_left
    return frame.iloc[:, [*range(n_left), *order]]


ZEROED = AREAS.fillna(0)
TURNED = {
    "regions": (COUNTS, beside({"chr": "chr1", "start": WHOLE, "end": WHOLE + 9}, (COUNTS, "{}"))),
    "numbered chromosomes": (
        LEVELS,
        beside(
            {"#chr": [1, 2, "X"] * 10, "start": WHOLE, "end": WHOLE + 1, "gene_id": GENES}, (LEVELS, "{}")
        ),
    ),
    "genotypes": (
        COUNTS % 3,
        beside(
            {"CHR": 1, "SNP": [f"rs{n}" for n in WHOLE], "(C)M": 0, "POS": WHOLE, "ALT": "A"},
            (COUNTS % 3, "{}"),
        ),
    ),
    "blank and repeated symbols": (
        LEVELS,
        beside({"Hugo_Symbol": [None, "A", "A", *SYMBOLS[3:]], "Entrez_Gene_Id": WHOLE}, (LEVELS, "{}")),
    ),
    "statistics after the samples": (
        COUNTS,
        beside(
            {"gene": GENES}, (COUNTS, "{}"), right={"baseMean": REAL, "log2FoldChange": REAL, "padj": 0.1}
        ),
    ),
    "an unheard-of annotation": (
        COUNTS,
        beside({"gene_id": GENES, "tau": REAL / 1000}, (COUNTS, "{}"), right={"flag": 1}),
    ),
    "a total": (COUNTS, beside({"OTU": GENES}, (COUNTS, "{}"), right={"Total": COUNTS.sum().to_numpy()})),
    "protein groups": (
        AREAS,
        beside({"Protein.Group": GENES, "Genes": SYMBOLS, "N.Sequences": WHOLE % 9}, (AREAS, "{}")),
    ),
    "quantities after each sample": (
        AREAS,
        beside(
            {"Protein": GENES, "Gene": SYMBOLS, "Protein Length": WHOLE, "Combined Spectral Count": WHOLE},
            *[(COUNTS, f"{{}} {kind}Spectral Count") for kind in ("", "Unique ", "Total ")],
            (2 * ZEROED, "{} Intensity"),
            (ZEROED, "{} MaxLFQ Intensity"),
            right={"Indistinguishable Proteins": None},
        ),
    ),
    "quantities before each sample": (
        AREAS,
        beside(
            {
                "Accession": GENES,
                "Description": "a protein",
                "Coverage [%]": WHOLE % 90,
                "# Peptides": WHOLE % 7,
            },
            (AREAS, "Abundance: {}"),
            (COUNTS, "Abundances Count: {}"),
        ),
    ),
    "filtered values": (
        AREAS,
        beside({"PG.ProteinGroups": GENES}, (AREAS.astype(str).replace("nan", "Filtered"), "{}.PG.Quantity")),
    ),
    "peaks": (
        AREAS,
        beside(
            {"row ID": range(1, 31), "row m/z": REAL, "row retention time": REAL / 60},
            (ZEROED, "{} Peak area"),
        ),
    ),
    "peaks with counts by class": (
        AREAS,
        beside(
            {"": GENES, "mzmed": REAL, "rtmed": REAL, "npeaks": WHOLE % 12, "KO": WHOLE % 6, "WT": WHOLE % 5},
            (AREAS, "{}"),
        ),
    ),
    "detection": (
        LEVELS,
        interleaved(beside({"ID_REF": GENES}, (LEVELS, "{}"), (LEVELS * 0, "Detection Pval")), 1, 2),
    ),
    "counts and shares": (
        COUNTS,
        interleaved(
            beside(
                {"name": SYMBOLS, "taxonomy_id": WHOLE, "taxonomy_lvl": "S"},
                (COUNTS, "{}_num"),
                (COUNTS / 9, "{}_frac"),
            ),
            3,
            2,
        ),
    ),
    "clades": (COUNTS, beside({"clade_name": SYMBOLS, "NCBI_tax_id": "2|1239"}, (COUNTS, "{}"))),
    "leftover row numbers": (COUNTS, beside({"": range(30), "gene": GENES}, (COUNTS, "{}"))),
}


@pytest.mark.parametrize("layout", TURNED)
def test_columns_that_describe_features_are_no_samples(layout):
    clean, frame = TURNED[layout]
    frame.to_csv("a.tsv", sep="\t", index=False)
    data = assert_reads(clean, "a.tsv")
    assert_reads(clean, "a.tsv", like=SimpleNamespace(schema_=schema_of(data.views())))


@pytest.mark.parametrize("path", ["a.xlsx", "a.parquet"])
def test_every_format_finds_the_same_samples(path):
    clean, frame = TURNED["quantities after each sample"]
    (frame.to_excel if path == "a.xlsx" else frame.to_parquet)(path, index=False)
    assert_reads(clean, path)
    assert_reads(2 * clean, path, keep="wt1 Intensity")


@pytest.mark.parametrize(
    "ids",
    [
        ["control", *(f"dose{at}" for at in range(10)), "blank"],
        [f"{site} area {at}" for site in ("motor", "visual") for at in range(6)],
        ["low_expression_1", "low_expression_2", *(f"wild_type_{at}" for at in range(10))],
        list("ABCDEFGHIJKL"),
    ],
)
def test_no_sample_is_lost_for_its_name(ids):
    clean = COUNTS.set_axis(ids)
    clean.T.rename_axis("gene").to_csv("a.csv")
    assert_reads(clean, "a.csv")


def test_a_sample_that_was_taken_for_an_annotation_can_be_kept():
    COUNTS.rename({"wt1": "Start"}).T.rename_axis("gene").to_csv("a.csv")
    with pytest.warns(DataWarning, match="keep='Start'"):
        assert len(read("a.csv")["a"].ids) == 11
    assert len(read("a.csv", keep="Start")["a"].ids) == 12


def test_what_stands_above_and_below_a_table():
    frame = beside({"Name": GENES, "Description": SYMBOLS}, (LEVELS, "{}"))
    text = frame.to_csv(sep="\t", index=False)
    classes = "\t".join(["", "Class", *(name[:2] for name in IDS)]) + "\n"
    order = "\t".join(["", "Injection order", *map(str, range(12))]) + "\n"
    facts = "".join(f"!Sample_{key}" + "\t7" * 13 + "\n" for key in "abc")
    for above, below in [
        ("#1.2\n30\t12\n", ""),
        (classes + order, ""),
        (f"{facts}!table_begin\n", "!table_end\n"),
    ]:
        Path("a.txt").write_text(above + text + below)
        assert_reads(LEVELS, "a.txt", samples_in=None if "#" in above else "columns")
    Path("a.gct").write_text("#1.2\n31\t12\n" + text)
    with pytest.raises(InputError, match="31 rows, but has 30"):
        read("a.gct")


def test_rows_of_text_and_of_unassigned_reads_are_no_features():
    extra = {"Composite Element REF": "normalized_count", "N_unmapped": WHOLE[:12], "__ambiguous": 4}
    pd.concat([pd.DataFrame(extra, IDS), COUNTS], axis=1).T.rename_axis("gene_id").to_csv("a.csv")
    assert assert_reads(COUNTS, "a.csv").annotations.columns.tolist() == list(extra)
    COUNTS.astype(str).replace(str(COUNTS.iloc[3, 4]), "lost").T.rename_axis("gene_id").to_csv("a.csv")
    with pytest.raises(InputError, match=r"row 'ENSG\d+', column '\w+' holds 'lost'"):
        read("a.csv")


def around(left, right=None):
    parts = [pd.DataFrame(side, range(12)) for side in (left, right)]
    return pd.concat([parts[0], LEVELS.reset_index(drop=True), parts[1]], axis=1)


BY_SAMPLE = {
    "pedigree": around({"FID": WHOLE[:12] // 500, "IID": IDS, "PAT": 0, "SEX": [1, 2] * 6, "PHENOTYPE": -9}),
    "a constant before ids under a label's name": around({"label": 0.03, "Group": IDS, "numOtus": 30}),
    "row numbers twice": around({"": range(12), "Unnamed: 0": WHOLE[:12], "sample": IDS}),
    "R's row numbers twice": around({"": range(1, 13), "X": WHOLE[:12], "animal": IDS}),
    "reset twice": around({"level_0": range(12), "index": WHOLE[:12], "tube": IDS}),
    "a database's keys": around({"id": range(1, 13), "sample_name": IDS, "site_id": [3, 4] * 6}),
    "remarks": around({"sample": IDS}, {"Comments": ["redo, 2nd run", None, None, "ok"] * 3, "blank": None}),
    "dates": around({"id": IDS, "created_at": pd.date_range("2024-01-01", periods=12)}),
    "events": around({"cell": IDS, "Time": np.arange(12) * 0.37}),
    "a sum": around({"sample": IDS}, {"Total": LEVELS.sum(axis=1).to_numpy()}),
}


@pytest.mark.parametrize("layout", BY_SAMPLE)
@pytest.mark.parametrize("path", ["a.csv", "a.parquet"])
def test_columns_that_describe_samples_are_no_features(layout, path):
    getattr(BY_SAMPLE[layout], f"to_{path[2:]}")(path, index=False)
    assert_reads(LEVELS, path)


@pytest.mark.parametrize("heading", ["subject_id", "ModelID", "index", "cell_index", "IID"])
def test_whole_numbers_that_are_called_ids_are_ids(heading):
    clean = COUNTS.set_axis(pd.Index(WHOLE[:12].astype(str), name=heading))
    clean.to_csv("a.csv")
    assert_reads(clean, "a.csv")


def test_objects_that_are_numbered_within_images_get_both_numbers():
    images, objects = np.repeat([1, 2, 3], 4), [1, 2, 3, 4] * 3
    around({"ImageNumber": images, "ObjectNumber": objects, "Metadata_Site": images % 2}).to_csv(
        "a.csv", index=False
    )
    assert_reads(LEVELS.set_axis([f"{a}:{b}" for a, b in zip(images, objects, strict=True)]), "a.csv")


def test_measurements_are_not_taken_for_bookkeeping():
    names = ["age", "body_mass_index", "lipid", "length", "start", "weight", "protein", "total", "score"]
    clean = COUNTS.iloc[:, :9].set_axis(names, axis=1) % 7
    clean.rename_axis("id").to_csv("a.csv")
    assert_reads(clean, "a.csv")


@pytest.mark.parametrize(
    "names", [["protein", "fat", "mass"], ["S1", "S2", "S3"], ["retention_time", "a", "b"]]
)
def test_numbered_rows_are_not_asked_about_for_a_faint_likeness(names):
    clean = COUNTS.iloc[:, :3].set_axis(names, axis=1).set_axis(list(map(str, range(12)))) % 7
    clean.to_csv("a.csv")
    assert_reads(clean, "a.csv")


def test_summaries_and_a_databases_decoration_are_no_samples():
    pd.concat([LEVELS, LEVELS.agg(["mean", "std"]).set_axis(["Mean", "SD"])]).to_csv("a.csv")
    assert_reads(LEVELS, "a.csv", samples_in="rows")
    header, *rows = LEVELS.rename_axis("sample").to_csv(sep="|").replace("|", " | ").splitlines()
    Path("a.txt").write_text("\n".join([header, "+".join(["------"] * 31), *rows, "(12 rows)", ""]))
    assert_reads(LEVELS, "a.txt")


@pytest.mark.parametrize("gap", ["#DIV/0!", "#VALUE!", "#WERT!", "#NV", "Err:502", "\\N"])
def test_a_failed_formula_is_a_missing_value(gap):
    AREAS.rename_axis("sample").to_csv("a.csv", na_rep=gap)
    assert_reads(AREAS, "a.csv")


@pytest.mark.parametrize("cells", [["<0.1"] * 11 + [3], ["12%", "7%"] * 6, [*range(11), "failed"]])
def test_numbers_with_a_fault_are_not_set_aside_as_remarks(cells):
    LEVELS.assign(dose=cells).rename_axis("sample").to_csv("a.csv")
    with pytest.raises(InputError, match=r"row '\w+', column 'dose'"):
        read("a.csv")


@pytest.mark.parametrize("corner", ["sample", "patient_id"])
def test_mixed_signs_are_asked_about(corner):
    LEVELS.set_axis(SYMBOLS, axis=1).T.rename_axis(corner).to_csv("a.csv")
    LEVELS.set_axis(SYMBOLS, axis=1).iloc[:, :20].T.rename_axis(corner).to_csv("b.csv")
    for files in (["a.csv"], ["a.csv", "b.csv"]):
        with pytest.raises(InputError, match=f"like those of features, but calls its rows '{corner}'"):
            read(files)


def test_embeddings_of_proteins_are_not_turned_for_their_heading():
    LEVELS.T.set_axis([f"dim_{at}" for at in range(12)], axis=1).rename_axis("protein_id").to_csv("a.csv")
    with pytest.raises(InputError, match="samples_in"):
        read("a.csv")


@pytest.mark.parametrize(
    ("clean", "are_gaps"),
    [
        (ZEROED, True),
        (np.log2(AREAS).fillna(0), True),
        (np.log10(AREAS).fillna(0), True),
        (COUNTS // 9, False),
        ((COUNTS // 9).div((COUNTS // 9).sum(axis=1), axis=0) * 1e6, False),
        (LEVELS.clip(lower=0) * 30, False),
        (255 * (LEVELS > 0), False),
        ((90 + 9 * LEVELS) * (COUNTS > 9), False),
    ],
)
def test_zeros_are_gaps_only_among_intensities(clean, are_gaps):
    clean.rename_axis("sample").to_csv("a.csv")
    assert_reads(clean.mask(clean == 0) if are_gaps else clean, "a.csv")
    assert_reads(clean, "a.csv", zeros="real")


def test_ids_take_the_spelling_of_another_file():
    ids = [f"TCGA-A{at}-01" if at % 3 else f"00{at} b" for at in range(12)]
    mangled = [("X" * name[0].isdigit() + name).replace("-", ".").replace(" ", ".") for name in ids]
    COUNTS.set_axis(mangled).T.to_csv("r.csv")
    AREAS.set_axis([f"D:\\runs\\{name}.raw" for name in ids]).T.to_csv("paths.csv")
    LEVELS.set_axis(ids).set_axis(SYMBOLS, axis=1).rename_axis("sample").to_csv("plain.csv")
    for first in ("r.csv", "paths.csv"):
        views = read(first, "plain.csv").views()
        assert (views.ids.tolist(), views.mask.all()) == (ids, True)


def long(clean, sample, feature, value):
    return clean.rename_axis(index=sample, columns=feature).stack().dropna().reset_index(name=value)


def per(frame, key, values):
    return np.asarray(values)[pd.factorize(frame[key])[0]]


def test_long_tables():
    frame = long(LEVELS, "SampleID", "Assay", "NPX").sample(frac=1, random_state=0)
    frame = frame.assign(LOD=per(frame, "Assay", REAL), Panel=per(frame, "Assay", ["a", "b"] * 15))
    frame = frame.assign(Index=per(frame, "SampleID", range(12)), group=frame["SampleID"].str[:2], QC="Pass")
    frame.to_csv("a.csv", sep=";")
    assert assert_reads(LEVELS, "a.csv").labels["ko1"] == "ko"
    frame = long(AREAS, "R.FileName", "PG.ProteinGroups", "PG.Quantity")
    frame.assign(**{"PG.Qvalue": RNG.random(len(frame))}).to_parquet("a.parquet")
    assert_reads(AREAS, "a.parquet")
    sparse = COUNTS.loc[:, (COUNTS > 5).any()].where(COUNTS > 5)
    long(sparse, "Sample", "OTU", "Abundance").to_csv("a.csv", index=False)
    assert_reads(sparse.fillna(0), "a.csv")
    long(LEVELS, "Var2", "Var1", "value").to_csv("a.csv")
    assert_reads(LEVELS, "a.csv")
    named = LEVELS.set_axis([f"q{at}" for at in range(30)], axis=1)
    long(named, "Var1", "Var2", "value").to_csv("a.csv")
    with pytest.raises(InputError, match="id_column="):
        read("a.csv")
    data = assert_reads(named, "a.csv", id_column="Var1")
    long(named[:1], "sample", "feature", "value").to_csv("a.csv", index=False)
    assert_reads(named[:1], "a.csv", like=SimpleNamespace(schema_=schema_of(data.views())))
    numbered = LEVELS.set_axis(WHOLE[:12].astype(str))
    long(numbered, "patient_id", "lab", "reading").rename_axis("id").to_csv("a.csv")
    assert_reads(numbered, "a.csv")


def test_a_long_table_with_views_or_repeats():
    frames = {"rna": LEVELS, "protein": AREAS.iloc[:8, :9]}
    frame = pd.concat(
        long(table, "sample", "feature", "value").assign(view=name) for name, table in frames.items()
    )
    frame.to_csv("a.csv", index=False)
    assert {name: table.values.shape for name, table in read("a.csv").items()} == {
        "rna": (12, 30),
        "protein": (8, 9),
    }
    frame.drop(columns="view").to_csv("a.csv", index=False)
    with pytest.raises(InputError, match=r"sample 'wt1' has feature 'ENSG\d+' more than once"):
        read("a.csv")


def test_repeated_visits_are_no_long_table():
    around({"patient": ["a", "b", "c"] * 4, "visit": np.repeat(list("wxyz"), 3)}).to_csv("a.csv", index=False)
    with pytest.raises(InputError, match="repeated: 'a'"):
        read("a.csv")


PER_SAMPLE = {
    "{}.counts.txt": lambda name, row: row.to_csv(sep="\t", header=False) + "__no_feature\t7\n",
    "{}/quant.sf": lambda name, row: pd.DataFrame(
        {"Name": GENES, "Length": WHOLE, "EffectiveLength": RNG.random(30), "TPM": row / 3, "NumReads": row}
    ).to_csv(sep="\t", index=False),
    "{}.ReadsPerGene.out.tab": lambda name, row: (
        "N_unmapped\t9\t9\t9\n" + pd.concat([row, row // 2, row // 3], axis=1).to_csv(sep="\t", header=False)
    ),
    "{}.txt": lambda name, row: (
        "# Program: counter\n"
        + pd.DataFrame({"Geneid": GENES, "Chr": "1;1", "Length": WHOLE, f"{name}.bam": row}).to_csv(
            sep="\t", index=False
        )
    ),
    "{}.report.tsv": lambda name, row: (
        pd.DataFrame({"taxonomy_id": WHOLE, "added_reads": 2 * row, "new_est_reads": row})
        .rename_axis("name")[row > 0]
        .sort_values("new_est_reads")
        .to_csv(sep="\t")
    ),
}


@pytest.mark.parametrize("pattern", PER_SAMPLE)
def test_a_folder_with_a_table_for_each_sample(pattern):
    clean = COUNTS.loc[:, COUNTS.any()]
    for name, row in COUNTS.iterrows():
        path = Path("runs", pattern.format(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(PER_SAMPLE[pattern](name, row))
        path.with_name("cmd_info.json").write_text('{"threads": 8}')
    assert_reads(clean if "report" in pattern else COUNTS, "runs")


def test_other_outputs_beside_the_samples_are_left_out_and_a_broken_sample_is_not():
    Path("runs").mkdir()
    ids = [f"P{at // 2}_{'tumor' if at % 2 else 'normal'}" for at in range(12)]
    for name, (_, row) in zip(ids, COUNTS.iterrows(), strict=True):
        row.to_csv(f"runs/{name}.txt", sep="\t", header=False)
        Path(f"runs/{name}.junctions.txt").write_text("chr1\t5\t9\nchr1\t7\t12\n")
    Path("runs/README.txt").write_text("Counts from the run in March.\n")
    with pytest.warns(DataWarning, match="left out: 'P0_normal.junctions.txt'"):
        assert_reads(COUNTS.set_axis(ids), "runs")
    Path("runs/P0_normal.txt").write_text("")
    with pytest.raises(InputError, match=r"P0_normal\.txt is empty"):
        read("runs")


def test_folders_of_parts_and_of_vectors():
    for folder in ("parts", "vectors"):
        Path(folder).mkdir()
    for at in range(3):
        LEVELS.iloc[at::3].rename_axis("id").to_csv(f"parts/part-{at}.csv")
    Path("parts/_SUCCESS").touch()
    assert_reads(LEVELS, "parts")
    for name, row in LEVELS.iterrows():
        np.save(f"vectors/{name}.npy", row.to_numpy()[None])
    assert_reads(LEVELS.rename("{}.npy".format), "vectors")
    LEVELS.rename_axis("id").reset_index().assign(year=[2020, 2021] * 6).to_parquet(
        "hive", partition_cols=["year"]
    )
    assert assert_reads(LEVELS, "hive").annotations["year"]["wt1"] == "2020"


@pytest.mark.parametrize(
    "written",
    [
        lambda row: str(row.tolist()),
        str,
        repr,
        lambda row: str(list(row)),
        lambda row: "{" + ",".join(map(str, row)) + "}",
        lambda row: " ".join(map(str, row)),
        lambda row: ",".join(map(str, row)),
        lambda row: json.dumps({"values": row.tolist()}),
    ],
)
@pytest.mark.parametrize("sep", [",", "\t"])
def test_vectors_as_text(written, sep):
    cells = {"id": IDS, "text": "the same words, in every row", "n_tokens": WHOLE[:12]}
    frame = pd.DataFrame(cells | {"embedding": list(map(written, LEVELS.to_numpy()))})
    for columns in (frame.columns, ["id", "embedding"]):
        frame[columns].to_csv("a.txt", sep=sep, index=False)
        assert_reads(LEVELS, "a.txt")


@pytest.mark.parametrize(
    "record",
    [
        lambda name, row: {
            "id": name,
            "values": row,
            "metadata": {"year": 2020, "score": row[0], "tags": ["a"]},
        },
        lambda name, row: {"key": name, "embeddings": {"statistics": {"token_count": 5}, "values": row}},
        lambda name, row: {
            "custom_id": name,
            "response": {"status": 200, "body": {"data": [{"embedding": row}]}},
        },
        lambda name, row: {"id": name, "features": dict(zip(GENES, row, strict=True))},
        lambda name, row: {
            "id": name,
            "v": {"type": 0, "size": 30, "indices": list(range(30)), "values": row},
        },
    ],
)
def test_records(record):
    records = [record(name, row.tolist()) for name, row in LEVELS.iterrows()]
    Path("a.jsonl").write_text("".join(json.dumps(one) + "\n" for one in records))
    Path("a.json").write_text(json.dumps({"data": records}, indent=1))
    pd.DataFrame(records).to_parquet("a.parquet")
    pd.DataFrame(records).to_feather("a.feather")
    for path in ("a.jsonl", "a.json", "a.parquet", "a.feather"):
        assert_reads(LEVELS, path)


@pytest.mark.parametrize("size", ["", "12 30\n"])
def test_word_vectors(size):
    words = ["name", '"', ",", "#", "!", "NA", "'s", "(", "--", "1", "null", "total"]
    lines = [
        " ".join([word, *map(str, row)]) + " \n" for word, row in zip(words, LEVELS.to_numpy(), strict=True)
    ]
    Path("a.vec").write_text(size + "".join(lines))
    assert_reads(LEVELS.set_axis(words), "a.vec")
    nodes = LEVELS.set_axis(WHOLE[:12].astype(str))
    Path("a.emb").write_text("12 30\n" + nodes.to_csv(sep=" ", header=False))
    assert_reads(nodes, "a.emb")


def test_categories_are_a_view_when_named_or_when_nothing_is_numeric():
    answers = pd.DataFrame(
        {"colour": ["red", "blue", None] * 4, "size": ["S", "L"] * 6, "class": list("ab") * 6}
    )
    answers.to_csv("a.csv", index=False)
    data = read("a.csv")
    assert data["a"].features.tolist() == ["colour=blue", "colour=red", "size=L", "size=S"]
    assert data.labels.nunique() == 2
    pd.concat([answers.set_axis(IDS), LEVELS], axis=1).assign(ward=[1, 2] * 6).rename_axis("id").to_csv(
        "b.csv"
    )
    data = read("b.csv", categories=["ward", "class"])
    assert data["b:categories"].features.tolist() == ["class=a", "class=b", "ward=1", "ward=2"]
    assert (data["b"].values.shape, data.labels) == ((12, 30), None)
    Path("next.csv").write_text("".join(Path("b.csv").read_text().splitlines(True)[:2]))
    assert list(read("next.csv", like=SimpleNamespace(schema_=schema_of(data.views())))) == [
        "b",
        "b:categories",
    ]
    with pytest.raises(InputError, match="no column 'wart'"):
        read("b.csv", categories="wart")


def test_a_model_that_has_numbers_and_vectors_in_one_view_gets_them_so():
    pd.DataFrame({"id": IDS, "age": REAL[:12], "v": [[1.5, 2]] * 12}).to_parquet("a.parquet")
    pd.DataFrame({"id": IDS, "age": REAL[:12], "v_0": 1.5, "v_1": 2}).to_csv("a.csv", index=False)
    flat = read("a.csv")
    assert_reads(flat.frame("a"), "a.parquet", like=SimpleNamespace(schema_=schema_of(flat.views())))
