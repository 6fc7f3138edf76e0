"""Draw labelling.png: accuracy on the digits against the number of labels given."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

import subspan

BUDGETS = range(10, 101, 10)
RUNS = 5


def accuracies(rows, truth, seed):
    """For each budget, each method's accuracy on the rows whose digit it was not told."""
    order = np.random.default_rng(seed).permutation(len(rows))
    asked, drawn = np.full((2, len(rows)), np.nan)
    model = subspan.SubspaceClustering(10, random_state=seed).fit(rows)
    for budget in BUDGETS:
        questions, given, rest = model.suggest(rows, BUDGETS.step), order[:budget], order[budget:]
        asked[questions], drawn[given] = truth[questions], truth[given]
        other = subspan.SubspaceClustering(10, random_state=seed).fit(rows, known=drawn)
        model.fit(rows, known=asked)
        peer = LogisticRegression(max_iter=1000).fit(rows[given], truth[given])
        yield {
            "budget": budget,
            "subspan, suggested rows": np.mean((names(model) == truth)[np.isnan(asked)]),
            "subspan, random rows": np.mean((names(other) == truth)[rest]),
            "logistic regression, random rows": peer.score(rows[rest], truth[rest]),
        }


def names(model):
    return pd.Series(model.labels_).map(model.cluster_names_).to_numpy()


warnings.filterwarnings("ignore", ".*another cluster")
digits = load_digits(return_X_y=True)
table = (
    pd.DataFrame(row for seed in range(RUNS) for row in accuracies(*digits, seed)).groupby("budget").mean()
)
print(table.round(3).to_string())

figure = Figure((7, 4), layout="constrained")
axes = figure.subplots()
for (method, scores), colour, marker in zip(
    table.items(), ("#0072b2", "#e69f00", "grey"), "os^", strict=True
):
    axes.plot(scores, color=colour, marker=marker, label=method)
axes.set(xlabel="Labels given, of 1,797 digits", ylabel="Accuracy on the other digits", xticks=BUDGETS)
axes.set_ylim(top=1)
axes.spines[["top", "right"]].set_visible(False)
axes.grid(axis="y", alpha=0.3)
axes.legend(frameon=False, loc="lower right")
figure.savefig(Path(__file__).with_name("labelling.png"), dpi=100)
