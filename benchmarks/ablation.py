"""What each stage and each constant of the default method is worth, on the first rows of every corpus set."""

from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.common import corpus_family, corpus_sets, load_corpus, parser, result_path, show
from benchmarks.corpus import given, unknown
from subspan import tuning
from subspan.cluster import choose, combine, ensemble, link, space

COUNTING = ("SIGNIFICANCE", "MODULARITY_WEIGHT", "NEGLIGIBLE_LINK", "TEMPERATURE")
COSTS = ("PILOT_ROWS", "ENSEMBLE_ROWS", "MOST_MEMBERSHIPS")
CONSTANTS = [name for name in vars(tuning) if name.isupper() and name not in COSTS]


def alone(graphs, *rest, make=ensemble.Ensemble):
    return make(graphs[:1], *rest)


def equal(projections, embedding):
    return np.full(len(projections), 1 / len(projections), np.float32)


STAGES = {
    "No self-expression": (choose, "_may_be_subspaces", lambda *_: False),
    "No second embedding": (ensemble, "Ensemble", alone),
    "Equal view weights": (space, "view_weights", equal),
    "No completion of missing views": (space, "completed", lambda embedding, *_: embedding.padded()),
    "No gaps in the graph": (link, "_across_gaps", lambda distances: np.zeros(distances.shape, bool)),
    "The narrow graph's cut, with no consensus": (combine, "_vote", lambda candidates, *_: candidates[0]),
    "No refinement": (combine, "refined", lambda labels, *_: labels),
}


@cache
def first_rows(data, name, n_rows):
    views, labels = load_corpus(data, name)
    return [view[:n_rows].copy() for view in views], np.unique(labels[:n_rows], return_inverse=True)[1]


def scores(data, n_rows, change, counting):
    """Each set's ACC with k given, or its ARI with k unknown, after the change of a stage or a constant."""
    name, factor = change
    if name in STAGES:
        changed = patch.object(*STAGES[name])
    else:
        changed = patch.object(tuning, name, type(value := getattr(tuning, name))(value * factor))
    results = {}
    with threadpool_limits(1), changed:
        for one in corpus_sets(data):
            views, labels = first_rows(data, one, n_rows)
            results[one] = unknown(views, labels)["ARI"] if counting else given(views, labels)["ACC"]
    return results


def held_out(table, families):
    """The mean score when each family gets the variant that is best on all the others."""
    picks = {family: table.loc[:, families != family].mean(axis=1).argmax() for family in set(families)}
    return np.mean([table.iloc[picks[family], column] for column, family in enumerate(families)])


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--rows", type=int, default=600)
    arguments.add_argument("--jobs", type=int, default=1)
    options = arguments.parse_args()
    families = np.array([corpus_family(options.data, name) for name in corpus_sets(options.data)])
    for counting, title in ((False, "ACC with k given"), (True, "ARI with k unknown")):
        constants = [
            (name, factor) for name in CONSTANTS if (name in COUNTING) == counting for factor in (0.5, 2)
        ]
        changes = [("GAP", 1), *constants, *((name, 1) for name in STAGES if not counting)]
        runs = Parallel(options.jobs)(
            delayed(scores)(options.data, options.rows, one, counting) for one in changes
        )
        table = pd.DataFrame(runs, pd.MultiIndex.from_tuples(changes))
        table.to_csv(result_path(f"ablation-{title.split()[0]}.csv"))
        change = (means := table.mean(axis=1)) - means.iloc[0]
        show(
            f"{title}: {means.iloc[0]:.3f}. Its change with a constant halved or doubled",
            change[constants].unstack(),
        )
        if not counting:
            show("With a stage left out", change[list(STAGES)].droplevel(1))
        print(f"Families held out: {held_out(table.iloc[: 1 + len(constants)], families):.3f}")
