"""Write a small model of each kind, and a run, beside what each answers.

Run `python tests/models/write.py tests/models/formatN` once, with the release that introduces format N.
"""

import re
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import load_digits

from subspan import GMPMVC, JSSC, SubspaceClustering
from subspan.datasets import drop_views, make_blobs, make_counts, make_subspaces

ASKED = 60
"""The last rows of each kind's data, which no fit sees."""


def blobs(n_rows, k, widths=(10, 8), noise=0.6):
    views, classes = drop_views(*make_blobs(n_rows, k, widths=widths, noise=noise), 0.15)
    return {name: view.astype(np.float32) for name, view in zip("ab", views, strict=True)}, classes


def digits(n_rows):
    data = load_digits()
    return {"scan": np.uint8(15 * data.images[data.target < 3][:n_rows])}


def rows_of(data, rows):
    return {name: view[rows] for name, view in data.items()}


def split(data):
    return rows_of(data, slice(-ASKED)), rows_of(data, slice(-ASKED, None))


def fitted(model, data):
    first, asked = split(data)
    return model.fit(first), asked


def text():
    rng = np.random.default_rng(0)
    words = [[f"topic{topic}word{word}" for word in range(15)] for topic in range(3)]
    common = [f"common{word}" for word in range(20)]
    texts = [" ".join([*rng.choice(words[row % 3], 6), *rng.choice(common, 5)]) for row in range(150)]
    return fitted(SubspaceClustering(3), {"text": np.array(texts)})


def images():
    return fitted(SubspaceClustering(3), digits(30 + ASKED))


def counts():
    reads = make_counts(150, 3, n_genes=200, depth=600)[0].astype(np.int32)
    return fitted(SubspaceClustering(3, preprocessing="counts"), {"rna": sparse.csr_array(reads)})


def subspaces():
    views, _ = make_subspaces(210, 3, widths=(24, 24), dimension=3, noise=0.05)
    return fitted(SubspaceClustering(3), dict(zip("ab", views, strict=True)))


def large():
    return fitted(SubspaceClustering(3), blobs(6500, 3, (3, 2), 0.2)[0])


def cohorts():
    """Its answers are for rows of the cohort "south", which is shifted."""
    data, south = blobs(200, 3)[0], (np.arange(200) % 3 == 0) | (np.arange(200) >= 200 - ASKED)
    first, asked = split({name: view + np.float32(3) * south[:, None] for name, view in data.items()})
    return SubspaceClustering(3).fit(first, cohort=np.where(south, "south", "north")[:-ASKED]), asked


def stream():
    """It has a merge, a birth that was not asked for, and held rows."""
    data, classes = blobs(420, 6)
    frames = {name: pd.DataFrame(view).add_prefix(name).rename("s{}".format) for name, view in data.items()}
    third = np.where(np.arange(420) < 420 - ASKED, np.arange(420) % 3, -1)
    model = SubspaceClustering(4).fit(rows_of(frames, (third == 0) & (classes < 4))).recut(3)
    model.partial_fit(rows_of(frames, (third == 1) & (classes < 5)))
    strangers = (classes == 5) & ((classes == 5).cumsum() <= 2)
    model.partial_fit(rows_of(frames, ((third == 2) & (classes < 5)) | strangers))
    return model, rows_of(data, third < 0)


def gmpmvc():
    return fitted(GMPMVC(3, n_components=8), blobs(60 + ASKED, 3)[0])


def jssc():
    settings = {"epochs": 2, "pretrain_epochs": 1, "subspace_dim": 3, "device": "cpu"}
    return fitted(JSSC(3, architecture="coil20", **settings), digits(60 + ASKED))


def write_model(kind, folder):
    model, asked = kind()
    cohort = {"cohort": "south"} if kind is cohorts else {}
    answers = {"predict": model.predict(asked, **cohort), "labels": model.labels_}
    answers["ids"] = model.sample_ids_.astype(str)
    if kind is gmpmvc:
        answers |= {f"filled_{name}": view for name, view in model.impute(asked).items()}
    else:
        answers["sureness"] = model.predict_proba(asked, **cohort).max(axis=1)
        answers["history"] = model.history_.to_numpy(str)
        answers["batches"] = model.batches_.to_numpy(int)
    views = {f"view_{name}": view.toarray() if kind is counts else view for name, view in asked.items()}
    model.save(folder / f"{kind.__name__}.subspan")
    np.savez_compressed(folder / f"{kind.__name__}.npz", **answers, **views)


def write_run(folder):
    """A fit on batch 0 and an update with batch 1, and what `predict` prints for batch 2."""
    views, classes = make_blobs(180, 4, widths=(8,), noise=0.4)
    table = pd.DataFrame(views[0]).round(3).add_prefix("gene").rename("P{:03}".format).rename_axis("id")
    for batch in range(3):
        table[(np.arange(180) % 3 == batch) & (classes < 3 + batch)].to_csv(folder / f"batch{batch}.csv")

    def subspan(line):
        command = [sys.executable, "-m", "subspan", *line.split()]
        return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout

    subspan("fit rna=batch0.csv -k 3 -o run --force")
    subspan("update run rna=batch1.csv")
    (folder / "predicted.csv").write_bytes(subspan("predict run rna=batch2.csv"))
    (folder / "run/.subspan-lock").unlink(missing_ok=True)
    shutil.rmtree(folder / "run/.subspan-undo", ignore_errors=True)
    # The page's charting library is megabytes long, and is never read back.
    page = folder / "run/report.html"
    page.write_bytes(re.sub(rb"<script>.*?</script>", b"", page.read_bytes(), flags=re.DOTALL))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    out = Path(sys.argv[1])
    out.mkdir(exist_ok=True)
    for kind in (text, images, counts, subspaces, large, cohorts, stream, gmpmvc, jssc):
        write_model(kind, out)
    write_run(out)
