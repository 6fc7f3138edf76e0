"""Seconds for every public call and command, on generated inputs of several shapes."""

import copy
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import subspan
from benchmarks.common import parser, show, timed
from subspan import SubspaceClustering, explain, features
from subspan.datasets import drop_views, make_blobs, make_counts, make_subspaces
from subspan.report import write_report

SHAPES = {
    "small": lambda: make_blobs(300, 3, widths=(50, 50), random_state=7),
    "small x 10": lambda: make_blobs(3000, 3, widths=(50, 50), random_state=7),
    "tall": lambda: make_subspaces(200_000, 3, widths=(40, 40), random_state=7),
    "wide": lambda: make_blobs(500, 3, widths=(20_000, 5000), noise=4, random_state=7),
    "10 views": lambda: make_blobs(5000, 3, widths=[30] * 10, noise=3, random_state=7),
    "500 clusters": lambda: make_blobs(10_000, 500, widths=(64, 64), random_state=7),
    "sparse": lambda: make_counts(5000, 3, n_genes=10_000, depth=500, random_state=7),
}
COMMANDS = {
    "inspect": "inspect first.npz",
    "fit --known": "fit first.npz -k {k} --known known.csv -o run --force",
    "fit": "fit first.npz -k {k} -o run --force",
    "predict": "predict run batch.npz",
    "impute": "impute run batch.npz -o filled.npz --force",
    "suggest": "suggest run first.npz -n 20",
    "report": "report run first.npz --covariates facts.csv --survival time,event --figures figures",
    "export": "export run -o exported --force",
    "update --dry-run": "update run batch.npz --dry-run",
    "update": "update run batch.npz",
    "undo": "undo run",
    "edit --split": "edit run first.npz --split 0",
    "edit --merge": "edit run --merge 0,1",
    "edit --forget": "edit run --forget gone.txt",
}


def python(*arguments, cwd=None):
    line = [sys.executable, *map(str, arguments)]
    return timed(subprocess.run, line, check=True, capture_output=True, cwd=cwd)[1]


def calls(shape, folder):
    views, truth = SHAPES[shape]()
    views, truth = (
        ([sparse.csr_array(views)], truth) if shape == "sparse" else drop_views(views, truth, 0.3, 7)
    )
    k, cut = int(truth.max()) + 1, len(truth) - min(len(truth) // 5, 1000)
    first, batch = [view[:cut] for view in views], [view[cut:] for view in views]
    model, path = SubspaceClustering(k), folder / "model"
    known = pd.Series(truth[:cut]).map("class {}".format).groupby(truth[:cut]).head(3)
    rng = np.random.default_rng(7)
    facts = pd.DataFrame({"time": rng.exponential(size=cut), "event": rng.integers(2, size=cut)})
    steps = {
        "fit": lambda: model.fit(first),
        "fit, k unknown": lambda: SubspaceClustering().fit(first),
        "fit, 3 known a class": lambda: SubspaceClustering(k).fit(first, known=known),
        "suggest 20": lambda: model.suggest(first, 20),
        "predict all": lambda: model.predict(views),
        "predict one": lambda: model.predict([view[:1] for view in batch]),
        "transform all": lambda: model.transform(views),
        "novelty_score of a batch": lambda: model.novelty_score(batch),
        "impute all": lambda: model.impute(views),
        "explain.markers": lambda: explain.markers(first, model.labels_),
        "write_report": lambda: write_report(folder / "report.html", model, first),
        "save": lambda: model.save(path),
        "load": lambda: subspan.load(path),
        "export": lambda: model.export(folder / "exported"),
        "explain.survival": lambda: explain.survival(facts, model, time="time", event="event"),
        "merge": lambda: copy.copy(model).merge(0, 1),
        "split": lambda: copy.copy(model).split(0, X=first),
        "forget 10": lambda: copy.copy(model).forget(range(10)),
        "partial_fit of 10 rows": lambda: copy.copy(model).partial_fit([view[:10] for view in batch]),
        "partial_fit": lambda: model.partial_fit(batch),
        "recut": lambda: model.recut(k + 1, X=first),
    }
    seconds = {name: timed(step)[1] for name, step in steps.items()}
    for name, part in (("first", first), ("batch", batch)):
        if shape == "sparse":
            sparse.save_npz(folder / f"{name}.npz", part[0])
        else:
            np.savez(folder / f"{name}.npz", **{f"view{v}": view for v, view in enumerate(part)})
    known.rename("class").to_csv(folder / "known.csv", index_label="id")
    facts.to_csv(folder / "facts.csv", index_label="id")
    (folder / "gone.txt").write_text("\n".join(map(str, range(10))))
    seconds["read"] = timed(subspan.read, folder / "first.npz")[1]
    return seconds | {
        f"subspan {name}": python("-m", "subspan", *line.format(k=k).split(), cwd=folder)
        for name, line in COMMANDS.items()
    }


def fixed_costs(folder):
    images = np.random.default_rng(7).integers(256, size=(2000, 32, 32), dtype=np.uint8)
    seconds = {
        "import sklearn": python("-c", "import sklearn"),
        "import subspan": python("-c", "import subspan"),
        "from subspan import SubspaceClustering": python("-c", "from subspan import SubspaceClustering"),
        "subspan --help": python("-m", "subspan", "--help"),
        "subspan demo": python("-m", "subspan", "demo", "-o", folder / "demo"),
        "subspan score": python("-m", "subspan", "score", *[folder / "demo" / "labels.csv"] * 2),
    }
    for name in ("local_contrast", "scattering", "lbp", "gabor"):
        seconds[f"features.{name}, 2,000 images"] = timed(getattr(features, name), images)[1]
    return pd.Series(seconds, name="seconds")


if __name__ == "__main__":
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    with tempfile.TemporaryDirectory() as scratch:
        show("Whatever the data", fixed_costs(Path(scratch)))
        show("By shape", {shape: calls(shape, Path(scratch)) for shape in arguments.parse_args().shapes})
