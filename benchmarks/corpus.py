"""The default estimator on the corpus: accuracy, the count, its stability, and time."""

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from benchmarks.common import (
    SETS,
    by_set,
    corpus_sets,
    load_corpus,
    load_views,
    parser,
    show,
    timed,
    with_gaps,
)
from subspan import SubspaceClustering
from subspan.metrics import accuracy


def best_peers(data):
    """Each set's best accuracy among the peers' pipelines, which is to pick one with the set's labels."""
    return pd.read_csv(data / "corpus" / "peers.csv").query("k_given").groupby("set")["acc"].max()


def given(views, labels):
    model, seconds = timed(SubspaceClustering(int(labels.max()) + 1).fit, views)
    scores = {"ACC": accuracy(labels, model.labels_), "ARI": adjusted_rand_score(labels, model.labels_)}
    return scores | {"subspaces": model.geometry_ == "subspaces", "seconds": seconds}


def unknown(views, labels):
    model, seconds = timed(SubspaceClustering().fit, views)
    aris = [adjusted_rand_score(labels, model.labels_at(k)) for k in model.levels_]
    k, found = labels.max() + 1, model.n_clusters_
    off = max(k / found, found / k) > 4
    return {
        "k": k,
        "found": found,
        "ARI": aris[0],
        "best level": max(aris),
        "off 4 times": off,
        "seconds": seconds,
    }


def with_k(data, names):
    table = by_set([{"set": name, **given(*load_corpus(data, name))} for name in names])
    table["best peer"] = peers = best_peers(data)[names]
    table.loc["mean", "best peer"] = peers.mean()
    show("With k given", table)
    print(
        "More than 0.15 behind the best peer:", table.index[table["best peer"] - table["ACC"] > 0.15].tolist()
    )


def without_k(data, names):
    show("With k unknown", by_set([{"set": name, **unknown(*load_corpus(data, name))} for name in names]))


def older_sets(data, names):
    rows = [{"set": name, **unknown(*with_gaps(*load_views(data, name), 0.3, 0))} for name in SETS]
    show("The multi-view sets, with k unknown", by_set(rows))


def stability(data, names):
    rows = []
    for name in names:
        views, labels = load_corpus(data, name)
        seeds = [SubspaceClustering(random_state=seed).fit_predict(views) for seed in (0, 1)]
        subsets = np.full((2, len(labels)), -1)
        for seed, subset in enumerate(subsets):
            kept = np.random.default_rng(seed).permutation(len(labels))[: int(0.95 * len(labels))]
            subset[kept] = SubspaceClustering().fit_predict([view[kept] for view in views])
        shared = subsets[:, (subsets >= 0).all(axis=0)]
        rows.append(
            {
                "set": name,
                "two seeds": adjusted_rand_score(*seeds),
                "two subsets": adjusted_rand_score(*shared),
            }
        )
    show("ARI between two fits with k unknown; the subsets are 95% of the rows", by_set(rows))


def speed(data, names):
    from benchmarks.plain import pca_and_leiden

    rows = []
    for name in names:
        views, labels = load_corpus(data, name)
        rows.append(
            {
                "plain pipeline": timed(pca_and_leiden, views)[1],
                "k given": given(views, labels)["seconds"],
                "k unknown": unknown(views, labels)["seconds"],
            }
        )
    totals = pd.DataFrame(rows).sum()
    show("Total time", {"seconds": totals, "ratio": totals / totals["plain pipeline"]})


def many_topics(n_rows, n_topics, seed):
    """Unit rows of 384 columns, in classes whose shares fall with their rank, each spread along 8 axes."""
    rng = np.random.default_rng(seed)
    shares = np.arange(1, n_topics + 1) ** -0.8
    labels = rng.choice(n_topics, n_rows, p=shares / shares.sum())
    rows = rng.standard_normal((n_rows, 384), np.float32)
    for topic in range(n_topics):
        members = np.flatnonzero(labels == topic)
        rows[members] += rng.normal(size=384) + 0.3 * rng.normal(size=(len(members), 8)) @ rng.normal(
            size=(8, 384)
        )
    return rows / np.linalg.norm(rows, axis=1, keepdims=True), labels


def embeddings(data, names):
    from evoc import EVoC

    (sentences,), classes = load_corpus(data, "banking77_minilm")
    inputs = {"2,000 sentences": (sentences.astype(np.float32), classes)}
    inputs |= {f"100,000 rows, {k} topics": many_topics(100_000, k, k) for k in (200, 300)}
    EVoC().fit_predict(inputs["2,000 sentences"][0])
    SubspaceClustering().fit(sentences[:500])
    table = {}
    for title, (rows, labels) in inputs.items():
        ours, (theirs, seconds) = unknown(rows, labels), timed(EVoC().fit_predict, rows)
        table[title] = ours | {
            "EVoC's ARI": adjusted_rand_score(labels, theirs),
            "time ratio": ours["seconds"] / seconds,
        }
    show(
        "Embeddings with k unknown, beside EVoC (run with NUMBA_NUM_THREADS=1)",
        pd.DataFrame(table).T.astype(float),
    )


PARTS = {
    "given": with_k,
    "unknown": without_k,
    "older": older_sets,
    "stability": stability,
    "speed": speed,
    "embeddings": embeddings,
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--sets", nargs="+")
    options = arguments.parse_args()
    with threadpool_limits(1):
        for part in options.parts:
            PARTS[part](options.data, options.sets or corpus_sets(options.data))
