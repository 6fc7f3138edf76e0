"""Accuracy on the corpus from a few known labels, beside no labels and beside supervised peers."""

import warnings

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.semi_supervised import LabelSpreading
from threadpoolctl import threadpool_limits

from benchmarks.common import by_set, corpus_sets, load_corpus, parser, show
from benchmarks.peers import standardised, tf_idf, unit_length
from subspan import SubspaceClustering
from subspan.metrics import accuracy


def three_a_class(labels, rng):
    """Each row's class or -1. A class gives three rows; half its rows if it has under six; at least one."""
    known = np.full(len(labels), -1)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        known[rng.choice(rows, np.clip(len(rows) // 2, 1, 3), replace=False)] = label
    return known


def half_the_classes(known, rng):
    k = known.max() + 1
    return np.where(np.isin(known, rng.permutation(k)[: k // 2]), -1, known)


def a_tenth_wrong(known, rng):
    """The number of wrong labels is rounded at random, so that it averages a tenth of few labels too."""
    known, given, k = known.copy(), np.flatnonzero(known >= 0), known.max() + 1
    wrong = rng.permutation(given)[: int(len(given) / 10 + rng.random())]
    known[wrong] = (known[wrong] + rng.integers(1, k, len(wrong))) % k
    return known


def fitted(views, k, known):
    return SubspaceClustering(k).fit(views, known=np.where(known >= 0, known, np.nan))


def names(model):
    """Each row's class by its cluster's name; -1 in a cluster without one."""
    return np.array([model.cluster_names_.get(cluster, -1) for cluster in model.labels_], int)


def by_name(model, labels, known):
    """The share of the unlabelled rows whose cluster bears their class's name."""
    return np.mean((names(model) == labels)[known < 0])


def by_name_or_match(model, labels, known):
    """As `by_name`, with the unnamed clusters matched one to one with the classes that nobody named."""
    unnamed = (names(model) < 0) & ~np.isin(labels, known)
    matched = accuracy(labels[unnamed], model.labels_[unnamed]) * unnamed.sum() if unnamed.any() else 0
    return by_name(model, labels, known) + matched / np.count_nonzero(known < 0)


def suggested(model, views, labels, budget):
    """Three equal rounds of `suggest` and `fit`, from a model that knows no label."""
    known = np.full(len(labels), -1)
    for part in np.array_split(np.arange(budget), 3):
        asked = model.suggest(views, len(part))
        known[asked] = labels[asked]
        model = fitted(views, model.n_clusters_, known)
    return by_name(model, labels, known)


def ours(views, labels, draws):
    k = int(labels.max()) + 1
    plain = SubspaceClustering(k).fit(views)
    asked = suggested(plain, views, labels, np.count_nonzero(draws[0] >= 0))
    for seed, known in enumerate(draws):
        rng = np.random.default_rng([seed, 1])
        half, wrong = half_the_classes(known, rng), a_tenth_wrong(known, rng)
        of_half = fitted(views, k, half)
        yield {
            "no labels": accuracy(labels[known < 0], plain.labels_[known < 0]),
            "random": by_name(fitted(views, k, known), labels, known),
            "suggested": asked,
            "tenth wrong": by_name(fitted(views, k, wrong), labels, wrong),
            "half, matched": accuracy(labels[half < 0], of_half.labels_[half < 0]),
            "half, by name": by_name_or_match(of_half, labels, half),
        }


def peer_rows(views, prepare):
    """Each view's 50 leading axes at one scale, side by side. A missing view is its mean."""
    parts = []
    for view in views:
        if view.dtype == object:
            view = TfidfVectorizer(min_df=2).fit_transform(view).toarray()
        has = ~np.isnan(view).all(axis=1)
        rows = np.where(np.isnan(view), np.nanmean(view, axis=0), view)[has]
        rows = (unit_length if prepare is tf_idf and rows.min() < 0 else prepare)(rows)
        rows = TruncatedSVD(min(50, *rows.shape), random_state=0).fit_transform(rows - rows.mean(axis=0))
        parts.append(np.zeros((len(view), rows.shape[1])))
        parts[-1][has] = rows / np.sqrt(rows.var(axis=0).sum())
    return normalize(np.hstack(parts))


def peers(views, labels, draws):
    prepared = {
        prepare.__name__: peer_rows(views, prepare) for prepare in (standardised, unit_length, tf_idf)
    }
    for known in draws:
        given, scores = known >= 0, {}
        for name, rows in prepared.items():
            answers = {
                "logistic": LogisticRegression(C=10, max_iter=500)
                .fit(rows[given], known[given])
                .predict(rows),
                "spreading": LabelSpreading("knn", n_neighbors=10, alpha=0.8, max_iter=100)
                .fit(rows, known)
                .transduction_,
            }
            scores |= {f"{peer}, {name}": np.mean((one == labels)[~given]) for peer, one in answers.items()}
        yield scores


PARTS = {"ours": ours, "peers": peers}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--sets", nargs="+")
    arguments.add_argument("--draws", type=int, default=5)
    options = arguments.parse_args()
    warnings.filterwarnings("ignore", ".*another cluster")
    with threadpool_limits(1):
        for part in options.parts:
            table = []
            for name in options.sets or corpus_sets(options.data):
                views, labels = load_corpus(options.data, name)
                draws = [three_a_class(labels, np.random.default_rng(seed)) for seed in range(options.draws)]
                table += [{"set": name, **row} for row in PARTS[part](views, labels, draws)]
            show(f"ACC on the unlabelled rows: {part}", by_set(table))
