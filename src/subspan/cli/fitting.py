"""`subspan fit`, and the writing of a batch's results that `update` shares."""

import ast
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan import explain
from subspan.arrays import Array
from subspan.cli.console import counted, say, show
from subspan.cli.inputs import INHERITED, Input, Request, opened
from subspan.cli.run import LABELS, MODEL, REPORT, Run, set_parameters, write_records
from subspan.cli.scoring import scores_line
from subspan.errors import InputError
from subspan.estimators.base import check_choice, estimator_class
from subspan.report import write_report
from subspan.views import Views, sample_digests
from subspan.views.identity import scramble


def new_model(
    method: str,
    n_clusters: int | str,
    seed: int,
    preprocessing: list[str] | None = None,
    parameters: list[str] | None = None,
    **optional: Any,
) -> Any:
    check_choice("--method", method, ("auto", "gmpmvc", "jssc"))
    model = estimator_class(method)()
    settings = {name: value for name, value in optional.items() if value is not None}
    if preprocessing:
        by_view = {name: recipe for name, _, recipe in (text.rpartition("=") for text in preprocessing)}
        if "" in by_view and len(by_view) > 1:
            raise InputError("--preprocessing takes one RECIPE for every view, or VIEW=RECIPE for some.")
        settings["preprocessing"] = by_view.get("", by_view)
    for text in parameters or ():
        name, has_value, value = text.partition("=")
        if not has_value:
            raise InputError(f"--param must be written NAME=VALUE, not {text!r}.")
        settings[name] = _literal(value)
    set_parameters(model, {"n_clusters": n_clusters, "random_state": seed} | settings)
    return model


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def fit_run(out: Path, model: Any, request: Request, stability: bool = False, force: bool = False) -> None:
    run = Run(out)
    run.check_free(force)
    with opened(request, model) as given:
        model.fit(given.views, **given.cohort)
        say(_summary(model))
        stable = explain.stability(model, given.views, **given.cohort) if stability else None
        reading = {key: request.reading[key] for key in INHERITED if key in request.reading}
        log = {"reading": reading, "batches": [batch_entry(request, given.views)]}
        out.mkdir(parents=True, exist_ok=True)
        with run.locked():
            run.check_free(force)
            with run.change() as draft:
                write_records(draft, label_rows(model, 0), log, row_keys(given))
                model.save(draft / MODEL)
                write_report(
                    draft / REPORT,
                    model,
                    given.views,
                    covariates=given.covariates,
                    stability=stable,
                    command=request.command,
                    **given.cohort,
                )
    say(f"Wrote {LABELS}, {MODEL} and {REPORT} to {out}")
    if stable is not None:
        show(stable.round(2).to_string(index=False))
    compare_with_known(model, given)


def _summary(model: Any) -> str:
    sizes = pd.Series(model.labels_[model.labels_ >= 0]).value_counts().sort_index()
    listing = ", ".join(map(str, sizes.iloc[:20])) + ", ..." * (len(sizes) > 20)
    chosen = " (chosen from the data)" * (model.n_clusters == "auto")
    recipes = ", ".join(
        f"{name} as {recipe}" for name, recipe in getattr(model, "preprocessing_", {}).items()
    )
    return (
        f"Prepared {recipes}\n" * bool(recipes)
        + f"{counted(len(sizes), 'cluster')}{chosen}, of sizes {listing}"
    )


def label_rows(model: Any, batch: int) -> pd.DataFrame:
    """The rows of labels.csv for the model's last call."""
    confidence = np.round(model.confidence_.astype(float), 4)
    columns = {
        "cluster": model.labels_,
        "confidence": confidence,
        "batch": batch,
        "cluster_now": model.labels_,
    }
    return pd.DataFrame(columns, model.sample_ids_)


def batch_entry(request: Request, views: Views) -> dict[str, Any]:
    """What the log keeps of a batch. The digest depends on its rows' content, and not on their order."""
    digest = scramble(sample_digests(views)).sum()
    return {"command": request.command, "rows": views.n_samples, "digest": f"{digest:016x}"}


def row_keys(given: Input) -> Array:
    """A hash of each row's id and content together; none for rows without ids."""
    if not given.data.has_ids:
        return np.empty(0, np.uint64)
    ids = np.array([ascii(str(name)) for name in given.views.ids], object)
    return scramble(sample_digests(given.views)) + pd.util.hash_array(ids, categorize=False)


def compare_with_known(model: Any, given: Input) -> None:
    """Set the last call's clusters against the labels that the files held, and the covariates."""
    if given.data.labels is not None:
        known = given.data.labels.reindex(given.views.ids).to_numpy()
        if (is_known := pd.notna(known)).any():
            say(f"Against the labels in the input: {scores_line(known[is_known], model.labels_[is_known])}")
    if given.covariates is not None:
        tests = explain.associations(given.covariates, pd.Series(model.labels_, given.covariates.index))
        show(tests.to_string(index=False, float_format="{:.3g}".format))
