"""The manual's examples run: each page in a folder of its own, block after block."""

import glob
import shlex
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from scipy.io import savemat
from sklearn.datasets import load_digits
from typer.testing import CliRunner

import subspan
from subspan.cli.app import app
from subspan.datasets import make_blobs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples(page):
    """(language, code, line) of each Python or shell block that no `<!-- not run: why -->` precedes."""
    tokens = MarkdownIt().parse(page.read_text("utf-8"))
    return [
        (token.info, token.content, token.map[0] + 1)
        for before, token in zip([None, *tokens], tokens, strict=False)
        if token.type == "fence"
        and token.info in ("python", "sh", "bash")
        and not (before and before.content.startswith("<!-- not run"))
    ]


def write_inputs():
    """Write the files that the pages take a reader to have, and return the same data as variables."""
    matrices, classes = make_blobs(150, 3)
    ids = pd.Index([f"P{number:03}" for number in range(150)], name="id")
    tables = {
        name: pd.DataFrame(matrix, ids).add_prefix(name)
        for name, matrix in zip(("mrna", "mirna", "protein"), matrices, strict=True)
    }
    tables["protein"] = tables["protein"][30:]
    views = {name: table.loc[:"P119"] for name, table in tables.items()}
    new_views = {name: table.loc["P120":] for name, table in tables.items()}
    for folder, frames in [(Path(), views), (Path("new"), new_views)]:
        folder.mkdir(exist_ok=True)
        for name, frame in frames.items():
            frame.to_csv(folder / f"{name}.csv")
    pd.DataFrame({"subtype": classes}, ids).to_csv("subtype.csv")
    pd.DataFrame({"class": np.take(["Basal", "LumA", "LumB"], classes)}, ids)[:12].to_csv("answers.csv")
    Path("withdrawn.csv").write_text("P007\nP042\n")
    pd.DataFrame({"age": 40 + 9 * classes + np.arange(150) % 17}, ids).to_csv("clinical.csv")
    savemat("data.mat", {f"X{v + 1}": matrix for v, matrix in enumerate(matrices)} | {"gt": classes + 1})

    digits = load_digits()
    scans = np.uint8(15 * digits.images)
    images, new_images = scans[digits.target < 3][:90], scans[digits.target < 4][-80:]
    for folder, stack in [(Path("photos"), images), (Path("new_photos"), new_images)]:
        folder.mkdir()
        for number, image in enumerate(stack):
            Image.fromarray(image).save(folder / f"{folder.name}{number}.png")
    return {"views": views, "new_views": new_views, "images": images, "new_images": new_images}


def run_command(line):
    words, target = shlex.split(line, comments=True)[1:], None
    if ">" in words:
        *words, _, target = words
    words = [match for word in words for match in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    if target:
        Path(target).write_text(result.stdout, "utf-8")


@pytest.mark.filterwarnings(
    "ignore:These rows keep their known class"
)  # A few of the digits do look like others.
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    if any("jssc" in code.lower() for _, code, _ in examples(page)):
        pytest.importorskip("torch")
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    names = write_inputs()
    for language, code, line in examples(page):
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), names)
        else:
            for command in code.replace("\\\n", " ").splitlines():
                if command.startswith("subspan "):
                    run_command(command)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    inline = [
        child for token in MarkdownIt().parse(page.read_text("utf-8")) for child in token.children or ()
    ]
    links = [(child.attrGet("href") or child.attrGet("src") or "").partition("#")[0] for child in inline]
    assert [link for link in links if "://" not in link and not (page.parent / link).exists()] == []


def test_the_reference_names_everything_public():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    modules = (subspan, subspan.explain, subspan.features, subspan.plot, subspan.report, subspan.linalg)
    names = [name for module in modules for name in module.__all__]
    for estimator in (subspan.SubspaceClustering, subspan.GMPMVC):
        names += [*estimator().get_params(), *vars(estimator)]
    internal = ("_", "set_", "method", "offered")
    assert [name for name in names if not name.startswith(internal) and name not in text] == []
