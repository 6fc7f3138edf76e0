"""The GM-PMVC paper's experiment and figures, the leak through row order, and the solver's speed."""

import time
import tracemalloc
import warnings
from dataclasses import replace
from functools import partial
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from benchmarks import peers
from benchmarks.common import load_views, parser, result_path, show, with_gaps
from subspan import GMPMVC, SubspaceClustering
from subspan.arrays import unit_rows
from subspan.gmpmvc.solver import Settings, solve
from subspan.metrics import scores
from subspan.views import as_views
from tests.gmpmvc.literal import solve_literally

SETS = ["bbcsport", "orl_3view", "yaleb10_3view", "coil20_3view"]
RATES = [0.1, 0.2, 0.3, 0.4, 0.5]
GRID = [1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3]
AS_PUBLISHED = {"row_order": "given", "coordinates": "raw"}


def ours(views, k, seed, estimator=GMPMVC, **settings):
    return estimator(k, random_state=seed, **settings).fit_predict(views)


def for_daimc(rows, first):
    """DAIMC is cubic in a view's width and sensitive to scale; rows of length 10 were the best tried."""
    return 10 * unit_rows(peers.principal_components(rows, first))


def methods(name):
    prepare = peers.tf_idf if name == "bbcsport" else peers.standardised
    return {
        "GM-PMVC": ours,
        "first-graph": partial(ours, estimator=SubspaceClustering),
        "given-order": partial(ours, row_order="given"),
        "sorted-leak": partial(ours, row_order="given"),
        "t-SVD-MSC": partial(ours, n_components=0),
        "DAIMC": partial(peers.daimc, prepare=partial(for_daimc, first=prepare)),
        "NEMO": partial(peers.nemo, prepare=prepare, ratio="k"),
    }


def problem(data, name, rate=0.3, seed=0, leak=False):
    """Shuffled views with gaps, their classes, and k. With `leak`, the rows are sorted by class."""
    views, truth = with_gaps(*load_views(data, name), rate, seed)
    order = np.argsort(truth, kind="stable") if leak else slice(None)
    return [view[order] for view in views], truth[order], len(np.unique(truth))


def panels(n_rows, n_columns):
    size = 3.8 * n_columns, 3.2 * n_rows
    return plt.subplots(n_rows, n_columns, figsize=size, squeeze=False, layout="constrained")


def accuracy(options):
    runs = []
    for name, rate, seed in product(options.sets, options.rates, range(options.repeats)):
        for method in options.methods:
            views, truth, k = problem(options.data, name, rate, seed, leak=method == "sorted-leak")
            if rate <= 0.4 or len(views) > 2:
                found = scores(truth, methods(name)[method](views, k, seed))
                runs.append({"set": name, "rate": rate, "seed": seed, "method": method, **found})
    runs = pd.DataFrame(runs)
    runs.to_csv(result_path("gmpmvc_accuracy.csv"), index=False)
    table = runs.groupby(["set", "method", "rate"], sort=False)[["ACC", "NMI"]].agg(["mean", "std"])
    figure, axes = panels(2, len(options.sets))
    for score, row in zip(("ACC", "NMI"), axes, strict=True):
        show(
            f"{score} (rows shuffled, but for sorted-leak), {options.repeats} repeat(s)",
            table[score].unstack("rate", sort=False),
        )
        for name, axis in zip(options.sets, row, strict=True):
            for method, line in table[score].loc[name].groupby("method", sort=False):
                rates = line.index.get_level_values("rate")
                axis.errorbar(rates, line["mean"], line["std"], marker="o", capsize=3, label=method)
            axis.set(title=name, xlabel="missing rate", ylabel=score, xticks=options.rates)
    show("Mean ACC over the sets", runs.pivot_table("ACC", "method", "rate", sort=False))
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(result_path("gmpmvc_accuracy.png"))


def grid(options):
    """The paper's search, on rows sorted by class, and its best cell on the same rows shuffled."""
    figure, axes = panels(1, len(options.sets))
    best = {}
    for name, axis in zip(options.sets, axes[0], strict=True):

        def run(lambda1, lambda2, leak, name=name):
            views, truth, k = problem(options.data, name, leak=leak)
            return scores(truth, ours(views, k, 0, lambda1=lambda1, lambda2=lambda2, **AS_PUBLISHED))

        cells = pd.DataFrame({pair: run(*pair, leak=True) for pair in product(options.grid, repeat=2)}).T
        show(f"{name}: ACC by lambda1 (rows) and lambda2, sorted by class (a leak)", cells["ACC"].unstack())
        lambda1, lambda2 = cells["ACC"].idxmax()
        best[name] = {
            "lambda1": lambda1,
            "lambda2": lambda2,
            "sorted (a leak)": cells["ACC"].max(),
            "shuffled": run(lambda1, lambda2, leak=False)["ACC"],
        }
        image = axis.imshow(cells["NMI"].unstack(), vmin=0, vmax=1, origin="lower")
        for ticks in (axis.set_xticks, axis.set_yticks):
            ticks(range(len(options.grid)), [f"{value:g}" for value in sorted(options.grid)])
        axis.set(title=name, xlabel="lambda2", ylabel="lambda1")
    show("ACC of the best cell, given order, rate 0.3", pd.DataFrame(best).T)
    figure.colorbar(image, label="NMI")
    figure.suptitle("Rows sorted by class: a leak")
    figure.savefig(result_path("gmpmvc_grid.png"))


def convergence(options):
    """On YaleB at rate 0.1, as in the paper, with default settings."""
    views, truth, k = problem(options.data, "yaleb10_3view", 0.1)
    residuals = pd.DataFrame(GMPMVC(k).fit(views).residuals_).rename(lambda row: row + 1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        curve = {last: scores(truth, ours(views, k, 0, max_iter=last)) for last in residuals.index[::2]}
    curve = pd.DataFrame(curve).T[["ACC", "NMI"]]
    show("Convergence", curve.join(np.log10(residuals).add_prefix("log10 ")))
    figure, ((left, right),) = panels(1, 2)
    residuals.plot(ax=left, logy=True, xlabel="round", ylabel="largest residual")
    curve.plot(ax=right, marker="o", xlabel="round", ylim=(0, 1))
    figure.savefig(result_path("gmpmvc_convergence.png"))


def peak_megabytes(function, *arguments):
    tracemalloc.start()
    function(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def cpu_timed(function, *args):
    start = time.process_time()
    return function(*args), time.process_time() - start


def speed(options):
    """Both solvers on the same full-width, unit-length rows, to convergence, with lambda1 = lambda2 = 1."""
    table = {}
    for name in options.sets:
        views = as_views(problem(options.data, name)[0])
        data = [unit_rows(view.rows().astype(np.float64)) for view in views], views.mask
        single, double = Settings(), Settings(dtype="float64")
        literal, seconds = cpu_timed(solve_literally, *data, double)
        row = table[name] = {"rounds": len(literal.residuals["tensor"]), "literal s": seconds}
        for settings in (single, double):
            result, fast_seconds = cpu_timed(solve, *data, settings)
            row[f"{settings.dtype} speed-up"] = seconds / fast_seconds
            row[f"{settings.dtype} log10 |dZ|"] = np.log10(
                abs(result.coefficients - literal.coefficients).max()
            )
        # The second round reaches the peak.
        row["literal MB"] = peak_megabytes(solve_literally, *data, replace(double, max_iter=2))
        row["float32 MB"] = peak_megabytes(solve, *data, replace(single, max_iter=2))
    show("Speed against the literal solver, rate 0.3", pd.DataFrame(table).T)


def main():
    parts = {part.__name__: part for part in (accuracy, grid, convergence, speed)}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments.add_argument("--sets", nargs="+", default=SETS)
    arguments.add_argument("--methods", nargs="+", choices=methods(""), default=list(methods("")))
    arguments.add_argument("--rates", nargs="+", type=float, default=RATES)
    arguments.add_argument("--repeats", type=int, default=10)
    arguments.add_argument("--grid", nargs="+", type=float, default=GRID, help="values of both lambdas")
    options = arguments.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
