import subprocess
import sys
from pathlib import Path

import pytest

from subspan.cli.app import app


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "subspan", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"numpy", "pandas", "scipy", "sklearn"})
    assert "predict" in result.stdout


@pytest.mark.parametrize("name", [command.callback.__name__ for command in app.registered_commands])
def test_the_manual_names_every_option(subspan, name):
    docs = Path(__file__).parents[2] / "docs"
    manual = (docs / "cli.md").read_text("utf-8") + (docs / "files.md").read_text("utf-8")
    flags = {word.strip(",.") for word in subspan(f"{name} --help").stdout.split() if word.startswith("--")}
    assert [flag for flag in flags if flag not in manual] == []


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv -o out", "Cannot open absent.csv"),
        ("fit old/rna.csv -k 0 -o out", "-k must be"),
        ("fit old/rna.csv -k 500 -o out", "500 clusters"),
        ("fit old/rna.csv -o truth.csv/out", "not a writable folder"),
        ("fit old/rna.csv --method best -o out", "--method must be"),
        ("fit old/rna.csv --param speed=2 -o out", "has no 'speed'"),
        ("fit old/rna.csv --preprocessing rna=magic -o out", "'magic'"),
        ("fit old/rna.csv --drop kind -o out", "no column 'kind'"),
        ("fit old/rna.csv --samples-in dna=columns -o out", "'dna'"),
        ("fit old/rna.csv same/protein.csv -o out", "cannot be linked"),
        ("fit old/rna.csv --cohort sites.csv -o out", "Cannot open sites.csv"),
        ("fit old/rna.csv --covariates same/rna.csv -o out", "same/rna.csv shares no id"),
        ("predict old same/rna.csv", "old is not a run"),
        ("predict run truth.csv", "truth.csv"),
        ("update out same/rna.csv", "out is not a run"),
        ("update run same/rna.csv --new=-1", "--new must be"),
        ("update run rna=same/protein.csv", "none of the columns"),
        ("fit old/rna.csv --geometry round -o out", "'round'"),
        ("fit old/rna.csv --view-weights rna=much -o out", "VIEW=NUMBER"),
        ("fit old/rna.csv --view-weights dna=1 -o out", "--view-weights names 'dna'"),
        ("fit old/rna.csv --known truth.csv -o out --json", "not in the data"),
        ("fit old/rna.csv --method gmpmvc --known truth.csv -o out", "cannot learn from --known"),
        ("edit run", "Say what to change"),
        ("edit run --merge 0", "A,B"),
        ("edit run --merge 0,7", "no cluster '7'"),
        ("edit run --merge 0,1 --name 2", "A=NAME"),
        ("edit run --name 0=a --name 1=a", "Two clusters"),
        ("edit run --split 0", "needs the run's files"),
        ("edit run --clusters 5", "needs the run's files"),
        ("edit run same/rna.csv --split 0", "is in the run"),
        ("edit run --forget truth.csv", "not in the run"),
        ("edit run --forget truth.csv --name 0=a", "no other edit"),
        ("export run -o run/model.subspan --force", "the run's own"),
        ("export run -o truth.csv", "--force"),
        ("impute run same/rna.csv -o out.csv", "can hold one view"),
        ("score run same/rna.csv", "--label-column"),
    ],
)
def test_bad_input_exits_with_one_message_and_changes_nothing(subspan, snapshot, line, message):
    before = snapshot()
    result = subspan(line, 2)
    errors = [line for line in result.stderr.splitlines() if line.startswith("Error")]
    assert len(errors) == 1
    assert message in errors[0]
    assert (result.stdout, snapshot(), Path("out").exists()) == ("", before, False)


def test_a_model_cut_short_gets_one_message(subspan):
    Path("run/model.subspan").write_bytes(Path("run/model.subspan").read_bytes()[:900])
    assert "model.subspan is damaged, cut short" in subspan("predict run same/rna.csv", 2).stderr


def test_predict_loads_no_scikit_learn():
    command = [sys.executable, "-X", "importtime", "-m", "subspan", "predict", "run", "same/rna.csv"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "pandas" in imported
    assert imported.isdisjoint({"sklearn", "skimage", "scipy.stats", "scipy.optimize", "matplotlib"})
