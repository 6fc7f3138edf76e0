"""What the benchmarks share: their command line, the data folder, the clock and the printed tables."""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

from subspan.datasets import drop_views

RESULTS = Path(__file__).parent / "results"
SETS = (
    "bbcsport",
    "orl_3view",
    "yaleb10_3view",
    "coil20_3view",
    "handwritten",
    "msrcv1",
    "100leaves",
    "scene15",
    "cub",
    "3sources_incomplete",
    "breast_tcga",
)


def parser(description, data=True):
    arguments = argparse.ArgumentParser(description=description)
    if data:
        arguments.add_argument("data", type=Path, help="a folder with corpus/, multiview/ and images/")
    return arguments


def result_path(name):
    RESULTS.mkdir(exist_ok=True)
    return RESULTS / name


def load_views(data, name):
    """The views and the labels of a multi-view set, as stored: most are sorted by class."""
    with np.load(data / "multiview" / f"{name}.npz") as file:
        return [file[f"view{v}"] for v in range(len(file) - 1)], file["labels"]


def with_gaps(views, labels, rate, seed):
    """The missing-view protocol: sets with real gaps are only shuffled, and two views lose at most 0.4."""
    if any(np.isnan(view).any() for view in views):
        rate = 0
    return drop_views(views, labels, min(rate, 0.4) if len(views) == 2 else rate, seed)


def corpus_sets(data):
    return sorted(path.stem for path in (data / "corpus").glob("*.npz"))


def corpus_family(data, name):
    """Where a set comes from. Sets of one family are held out together."""
    with np.load(data / "corpus" / f"{name}.npz") as file:
        return json.loads(file["about"].item())["family"]


def load_corpus(data, name, seed=0):
    """A corpus set's shuffled views and labels. Several complete views lose 30% of their rows."""
    with np.load(data / "corpus" / f"{name}.npz") as file:
        labels = file["labels"]
        if "texts" in file:
            views = [np.array(json.loads(file["texts"].item()), object)]
        else:
            views = [
                file[f"view{v}"].astype(float) for v in range(sum(key.startswith("view") for key in file))
            ]
    if len(views) > 1 and not any(np.isnan(view).all(axis=1).any() for view in views):
        return drop_views(views, labels, 0.3, seed)
    order = np.random.default_rng(seed).permutation(len(labels))
    return [view[order] for view in views], labels[order]


def load_images(data, name, n_rows=None, seed=0):
    """Shuffled images and their labels; the first `n_rows` of that shuffle if given."""
    with np.load(data / "images" / f"{name}.npz") as file:
        order = np.random.default_rng(seed).permutation(len(file["labels"]))[:n_rows]
        return file["images"][order], file["labels"][order]


def cifar_embeddings(data):
    """DINOv2's features of the CIFAR-10 subset, computed once, and the labels."""
    with np.load(data / "images" / "cifar10_3k.npz") as file:
        if not (cache := result_path("cifar10_dino.npy")).exists():
            from subspan.features import encode

            np.save(cache, encode(file["images"]))
        return np.load(cache), file["labels"]


def timed(function, *args, **kwargs):
    """What the function returns, and the seconds that it took on the wall clock."""
    start = time.perf_counter()
    return function(*args, **kwargs), time.perf_counter() - start


def by_set(rows):
    """The mean of each set's rows, and the mean of those."""
    table = pd.DataFrame(rows).groupby("set", sort=False).mean()
    table.loc["mean"] = table.mean()
    return table


def show(title, table):
    print(f"\n{title}\n{pd.DataFrame(table).round(3).to_string()}", flush=True)
