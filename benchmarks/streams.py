"""The default estimator on images and on streams, beside scikit-learn's methods refitted after each batch."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import HDBSCAN, Birch, MiniBatchKMeans, SpectralClustering
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

import subspan
from benchmarks.common import (
    by_set,
    cifar_embeddings,
    load_corpus,
    load_images,
    load_views,
    parser,
    show,
    timed,
    with_gaps,
)
from subspan import SubspaceClustering
from subspan.cluster.embed import embed
from subspan.datasets import stream_batches
from subspan.metrics import accuracy, correct_rows
from subspan.views import as_views

NEW_CLASSES = {
    "coil20": 5,
    "yaleb": 10,
    "mnist": 4,
    "coil100": 25,
    "orl": 10,
    "cifar10": 4,
    "handwritten": 4,
    "bbcsport": 2,
}
CORPUS_STREAMS = [
    "banking77_minilm",
    "stackoverflow_minilm",
    "pendigits",
    "mnist_usps",
    "cellbench_5_lines",
    "cattle_breeds",
    "isolet",
    "stackoverflow_text",
    "banking77_text",
    "tr45",
]
OTHER_STREAMS = [
    "reuters8_text",
    "mice_protein",
    "bdgp",
    "pbmc68k",
    "cora",
    "scgem",
    "proteinfold",
    "reuters1200",
    "yale32",
    "warpar10p",
]
MNIST_SAMPLE = 4000
BASELINES = {
    "Spectral": lambda k: SpectralClustering(
        k, affinity="nearest_neighbors", assign_labels="cluster_qr", random_state=0
    ),
    "Birch": lambda k: Birch(n_clusters=k),
    "MiniBatchKMeans": lambda k: MiniBatchKMeans(k, random_state=0),
    "HDBSCAN": lambda k: HDBSCAN(copy=True),
}


def load(data, name, seed):
    if name == "cifar10":
        features, labels = cifar_embeddings(data)
        return [features], labels
    if name in ("handwritten", "bbcsport"):
        return with_gaps(*load_views(data, name), 0.3, seed)
    images, labels = load_images(data, name, MNIST_SAMPLE if name == "mnist" else None, seed)
    return [images], labels


def follow(views, labels, batches):
    """The model, every label as first returned, and how births and doubt went."""
    first = labels[batches[0]]
    model = SubspaceClustering(len(np.unique(first))).fit([view[batches[0]] for view in views])
    given, doubted = [model.labels_], []
    owners = {
        cluster: np.bincount(first[model.labels_ == cluster]).argmax() for cluster in model.cluster_ids_
    }
    false_births = 0
    for batch in batches[1:]:
        given.append(model.partial_fit([view[batch] for view in views]).labels_)
        doubted.append(model.doubtful_[np.isin(labels[batch], first)])
        for cluster in sorted(set(model.labels_) - set(owners)):
            owner = np.bincount(labels[batch][model.labels_ == cluster]).argmax()
            false_births += owner in owners.values()
            owners[cluster] = owner
    found = np.isin(np.setdiff1d(labels, first), list(owners.values())).mean()
    figures = {"found": found, "false births": false_births, "doubted": np.concatenate(doubted).mean()}
    return model, np.concatenate(given), figures


def corpus_streams(data, options):
    for title, names in (("the ten sets of the protocol", CORPUS_STREAMS), ("ten others", OTHER_STREAMS)):
        rows = []
        for name in names:
            for seed in range(3):
                views, labels = load_corpus(data, name, seed)
                batches = stream_batches(labels, max(2, (labels.max() + 1) // 4), seed)
                _, given, figures = follow(views, labels, batches)
                rows.append({"set": name, "ACC": accuracy(labels[np.concatenate(batches)], given)} | figures)
        show(f"Corpus streams, {title}", by_set(rows))


def confidence(data, options):
    """How well confidence ranks right labels above wrong ones (AUROC), in a fit and on a held-out quarter."""
    rows = []
    for path in sorted((data / "corpus").glob("*.npz")):
        views, labels = load_corpus(data, path.stem)
        n = 3 * len(labels) // 4
        model = SubspaceClustering(labels.max() + 1).fit([view[:n] for view in views])
        shares = model.predict_proba([view[n:] for view in views], check_scale=False)
        right = correct_rows(labels, np.append(model.labels_, shares.argmax(axis=1)))
        row = {"set": path.stem, "ACC, fit": right[:n].mean(), "ACC, held out": right[n:].mean()}
        for name, hits, sure in (
            ("fit", right[:n], model.confidence_),
            ("held out", right[n:], shares.max(axis=1)),
        ):
            row[f"AUROC, {name}"] = roc_auc_score(hits, sure) if 0 < hits.mean() < 1 else np.nan
        row["doubted"] = np.mean(model.novelty_score([view[n:] for view in views]) > 1)
        with tempfile.TemporaryDirectory() as folder:
            model.export(file := Path(folder) / "model")
            same = subspan.load(file).predict(views, check_scale=False) == model.predict(
                views, check_scale=False
            )
        rows.append(row | {"export, fit": same[:n].mean(), "export, held out": same[n:].mean()})
    show("Confidence, doubt, and how often an exported model agrees", by_set(rows))


def false_alarms(data, options):
    rows = []
    for width in (2, 8, 32, 200, 1536):
        for seed in range(options.draws):
            rng = np.random.default_rng(seed)
            centres = rng.standard_normal((4, width)) * max(0.5, 12 / np.sqrt(width))
            X = centres[np.arange(2400) % 4] + rng.standard_normal((2400, width))
            model = SubspaceClustering(4).fit(X[:400])
            doubted = [model.partial_fit(batch).doubtful_.mean() for batch in np.split(X[400:], 10)]
            rows.append({"set": width, "doubted": np.mean(doubted), "births": model.n_clusters_ - 4})
    show("Ten ordinary batches of four Gaussian classes, by columns", by_set(rows))


def small_updates(data, options):
    rows = []
    for name in ("banking77_minilm", "stackoverflow_text", "pendigits", "mnist_usps"):
        views, labels = load_corpus(data, name)
        model, refit = timed(SubspaceClustering(labels.max() + 1).fit, [view[:1500] for view in views])
        seconds = [
            timed(model.partial_fit, [view[at : at + 10] for view in views])[1]
            for at in range(1500, 2000, 10)
        ]
        rows.append({"set": name, "median": np.median(seconds) / refit, "mean": np.mean(seconds) / refit})
    show("Fifty updates of ten rows after a fit on 1,500, as shares of that fit's time", by_set(rows))


def single_fits(data, options):
    rows = []
    for name in ("coil20", "yaleb", "orl", "coil100", "mnist"):
        for seed in range(3):
            views, labels = load(data, name, seed)
            found, seconds = timed(SubspaceClustering(labels.max() + 1, random_state=seed).fit_predict, views)
            rows.append({"set": name, "ACC": accuracy(labels, found), "seconds": seconds})
    images, labels = load_images(data, "mnist")
    found, seconds = timed(SubspaceClustering(10).fit_predict, images)
    show(
        "One fit, true k",
        by_set([*rows, {"set": "all of mnist", "ACC": accuracy(labels, found), "seconds": seconds}]),
    )


def streams(data, options):
    rows = []
    for name in options.sets:
        for seed in range(options.draws):
            views, labels = load(data, name, seed)
            batches = stream_batches(labels, NEW_CLASSES[name], seed)
            model, given, figures = follow(views, labels, batches)
            truth = labels[np.concatenate(batches)]
            right, old = correct_rows(truth, given), np.isin(truth, labels[batches[0]])
            row = {"set": name, "all": right.mean(), "old": right[old].mean(), "new": right[~old].mean()}
            row |= {"clusters": model.n_clusters_, **figures}
            if seed < options.baseline_draws:
                # The baselines get our features, every row at once and, but for HDBSCAN, the true k.
                numeric = model._model.preprocessor.numeric(as_views(views))
                points = embed(model._model.classifier.space.projections, numeric).padded()
                for method, make in BASELINES.items():
                    row[method] = accuracy(labels, make(int(labels.max()) + 1).fit_predict(points))
            rows.append(row)
    show("Streams: ACC, new classes found, false births, old rows doubted", by_set(rows))


def drift(data, options):
    with np.load(data / "images" / "coil20.npz") as file:
        images, labels = file["images"], file["labels"]
    pose, rng, rows = np.arange(len(labels)) % 72, np.random.default_rng(0), {}
    plans = {
        f"{first} poses of each object, then {step} a batch": np.maximum((pose - first) // step + 1, 0)
        for first, step in ((12, 12), (18, 6), (36, 6))
    }
    plans["two objects, then 36 rows a batch in file order"] = np.maximum(np.arange(len(labels)) // 36 - 3, 0)
    for plan, batch_of in plans.items():
        batches = [rng.permutation(np.flatnonzero(batch_of == batch)) for batch in np.unique(batch_of)]
        model, given, _ = follow([images], labels, batches)
        rows[plan] = {
            "clusters": model.n_clusters_,
            "ACC": accuracy(labels[np.concatenate(batches)], model.resolve(given)),
        }
    show("COIL-20's poses in order", pd.DataFrame(rows).T)


def long_run(data, options):
    images, _ = load_images(data, "mnist", 1000 + 50 * 200)
    model, rows = SubspaceClustering(10).fit(images[:1000]), []
    with tempfile.TemporaryDirectory() as folder:
        for batch in np.split(images[1000:], 50):
            seconds = timed(model.partial_fit, batch)[1]
            model.save(path := Path(folder) / "model")
            rows.append({"seconds": seconds, "MB": path.stat().st_size / 1e6, "clusters": model.n_clusters_})
    show("MNIST: 50 batches of 200 rows, by tens", pd.DataFrame(rows).groupby(np.arange(50) // 10).mean())


def cohorts(data, options):
    """Six digits are fitted. Two cohorts follow, shifted and rescaled; the second holds a seventh digit."""
    rows = []
    for seed in range(options.draws):
        views, labels = load(data, "handwritten", seed)
        rng, part = np.random.default_rng(seed), np.arange(len(labels)) % 3
        digits = rng.permutation(10)
        batches = [np.flatnonzero((part == p) & np.isin(labels, digits[: 6 + (p == 2)])) for p in range(3)]
        moved = [[view[batches[0]] for view in views]] + [
            [
                view[batch] * rng.uniform(0.7, 1.5)
                + np.nanstd(view, axis=0) * rng.standard_normal(view.shape[1])
                for view in views
            ]
            for batch in batches[1:]
        ]
        for told in (False, True):
            model = SubspaceClustering(6).fit(moved[0], cohort=0 if told else None)
            given, counts = [model.labels_], []
            for cohort in (1, 2):
                given.append(model.partial_fit(moved[cohort], cohort=cohort if told else None).labels_)
                counts.append(model.n_clusters_)
            right = correct_rows(labels[np.concatenate(batches)], np.concatenate(given))
            new = labels[np.concatenate(batches)] == digits[6]
            rows.append(
                {
                    "set": "cohort given" if told else "not given",
                    "k after shift": counts[0],
                    "k after new digit": counts[1],
                    "ACC": right.mean(),
                    "ACC, new digit": right[new].mean(),
                }
            )
    show("Handwritten with planted shifts: k should be 6, then 7", by_set(rows).drop("mean"))


PARTS = {
    "corpus": corpus_streams,
    "confidence": confidence,
    "alarms": false_alarms,
    "updates": small_updates,
    "fits": single_fits,
    "streams": streams,
    "drift": drift,
    "long": long_run,
    "cohorts": cohorts,
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--sets", nargs="+", choices=NEW_CLASSES, default=list(NEW_CLASSES))
    arguments.add_argument("--draws", type=int, default=5)
    arguments.add_argument("--baseline-draws", type=int, default=1)
    options = arguments.parse_args()
    with threadpool_limits(1):
        for part in options.parts:
            PARTS[part](options.data, options)
