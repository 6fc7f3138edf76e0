import io
import shlex
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from subspan.cli.app import app
from subspan.datasets import make_blobs


def _subspan(line, code=0):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


@pytest.fixture(scope="session")
def subspan():
    """Runs a command line in this process, and checks its exit code."""
    return _subspan


@pytest.fixture(scope="session")
def table():
    """Reads a CSV file or a command's output, by id."""

    def read(source):
        source = io.StringIO(source.stdout) if hasattr(source, "stdout") else source
        return pd.read_csv(source, converters={"id": str}).set_index("id")

    return read


@pytest.fixture(scope="session")
def _study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    views, classes = make_blobs(240, 4, widths=(20, 12), noise=0.4)
    ids = pd.Index([f"{row:03}" for row in range(240)], name="id")
    third = np.arange(240) % 3
    batches = {"old": (classes < 3) & (third == 0), "same": (classes < 3) & (third == 1), "new": third == 2}
    with chdir(folder):
        pd.DataFrame({"kind": classes}, ids).to_csv("truth.csv")
        for batch, rows in batches.items():
            Path(batch).mkdir()
            for name, view in zip(("rna", "protein"), views, strict=True):
                frame = pd.DataFrame(view, ids).add_prefix(f"{name}_")[rows].round(4)
                (frame if name == "rna" else frame[:9:-1]).to_csv(f"{batch}/{name}.csv")
        _subspan("fit old/rna.csv old/protein.csv -k 3 -o run")
    return folder


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_study(_study, tmp_path, monkeypatch):
    """Batches old/, same/ and new/ (with a fourth class), truth.csv, and run/ fitted on old/.

    Each batch has rna.csv, and protein.csv in reverse order without the first ten samples.
    """
    shutil.copytree(_study, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def snapshot():
    return lambda folder="run": {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}
