"""The default estimator on the eleven multi-view sets, beside the best peer on each."""

from itertools import product

import numpy as np
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks.common import SETS, by_set, load_views, parser, show, timed, with_gaps
from subspan import SubspaceClustering
from subspan.datasets import missing_view_plan
from subspan.metrics import accuracy, correct_rows, imputation_error, scores

SEEDS = (0, 1, 2)
TIMED = ("coil20_3view", "handwritten", "100leaves", "scene15")


def draws(data, names, rate=0.3):
    """The name, seed, views, labels and true k of each run."""
    for name, seed in product(names, SEEDS):
        views, labels = with_gaps(*load_views(data, name), rate, seed)
        yield name, seed, views, labels, int(labels.max()) + 1


def accuracy_by_rate(data, names):
    rows = [
        {"set": name, f"rate {rate}": accuracy(labels, SubspaceClustering(k).fit_predict(views))}
        for rate in (0.1, 0.3, 0.5)
        for name, _, views, labels, k in draws(data, names, rate)
    ]
    show("ACC with the true k (two views lose at most 0.4)", by_set(rows))


def beside_peers(data, names):
    from benchmarks.peers import BEST_PEER

    rows = []
    for name, seed, views, labels, k in draws(data, names):
        ours, our_seconds = timed(SubspaceClustering(k).fit_predict, views)
        theirs, their_seconds = timed(BEST_PEER[name], views, k, seed)
        rows.append(
            {
                "set": name,
                "ACC": accuracy(labels, ours),
                "peer ACC": accuracy(labels, theirs),
                "seconds": our_seconds,
                "peer seconds": their_seconds,
            }
        )
    table = by_set(rows)
    table["speed-up"] = table["peer seconds"] / table["seconds"]
    show("Beside the best peer of each set, rate 0.3", table)
    if large := [name for name in TIMED if name in names]:
        print(f"Speed-up, geometric mean of {large}: {gmean(table['speed-up'][large]):.1f}")


def unknown_k(data, names):
    rows = []
    for name, _, views, labels, k in draws(data, names):
        given, found = SubspaceClustering(k).fit(views), SubspaceClustering().fit(views)
        aris = {
            "ARI, k given": scores(labels, given.labels_)["ARI"],
            "ARI, k unknown": scores(labels, found.labels_)["ARI"],
        }
        rows.append({"set": name, "k": k, "k found": found.n_clusters_, **aris})
    table = by_set(rows)
    show("With k unknown, rate 0.3", table)
    print(f"Ratio: {table.loc['mean', 'ARI, k unknown'] / table.loc['mean', 'ARI, k given']:.3f}")


def held_out(data, names):
    from sklearn.impute import KNNImputer

    rows = []
    for name, seed, views, labels, k in draws(data, names):
        n_fitted = 3 * len(labels) // 4
        fitted, later = [view[:n_fitted] for view in views], [view[n_fitted:] for view in views]
        model = SubspaceClustering(k).fit(fitted)
        right = correct_rows(labels, np.concatenate([model.labels_, model.predict(later)]))
        row = {
            "set": name,
            "fitted ACC": right[:n_fitted].mean(),
            "loss": right[:n_fitted].mean() - right[n_fitted:].mean(),
        }
        whole = load_views(data, name)[0]
        if not any(np.isnan(view).any() for view in whole):
            order = missing_view_plan(len(labels), len(views), 0, seed)[0][n_fitted:]
            filled = KNNImputer().fit(np.hstack(fitted)).transform(np.hstack(later))
            theirs = np.split(filled, np.cumsum([view.shape[1] for view in views])[:-1], axis=1)
            for method, imputed in (("imputation", model.impute(later)), ("KNNImputer", theirs)):
                row[method] = np.mean(
                    [
                        imputation_error(truth[order][gone], guess[gone], np.nanmean(seen, axis=0))
                        for truth, guess, seen, view in zip(whole, imputed, fitted, later, strict=True)
                        for gone in [np.isnan(view[:, 0])]
                    ]
                )
        rows.append(row)
    show("A held-out quarter: ACC lost by predict, and imputation error over mean-fill's", by_set(rows))


PARTS = {"peers": beside_peers, "rates": accuracy_by_rate, "unknown-k": unknown_k, "held-out": held_out}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options = arguments.parse_args()
    with threadpool_limits(1):
        for part in options.parts:
            PARTS[part](options.data, options.sets)
