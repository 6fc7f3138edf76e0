"""`subspan fit`, and the writing of a batch's results that `update` shares."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan import explain
from subspan.cli.console import counted, say, show
from subspan.cli.inputs import INHERITED, Input, Request, opened
from subspan.cli.records import new_records
from subspan.cli.run import LABELS, MODEL, REPORT, Run
from subspan.cli.scoring import scores_line
from subspan.metrics import scores
from subspan.report import write_report


def fit_run(
    out: Path, model: Any, request: Request, stability: bool = False, force: bool = False
) -> dict[str, Any]:
    run = Run(out)
    run.check_free(force)
    with opened(request, model) as given:
        model.fit(given.views, **given.cohort)
        say(_summary(model))
        stable = explain.stability(model, given.views, **given.cohort) if stability else None
        records = new_records({key: request.reading[key] for key in INHERITED if key in request.reading})
        records = records.with_batch(label_rows(model, 0), given.views, given.data.has_ids, request.command)
        out.mkdir(parents=True, exist_ok=True)
        with run.locked():
            run.check_free(force)
            with run.change(undoable=False) as draft:
                records.write(draft)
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
    return {"n_clusters": model.n_clusters_, "scores": compare_with_known(model, given)}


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


def compare_with_known(model: Any, given: Input) -> dict[str, float] | None:
    """Set the last call's clusters against the labels that the files held, and the covariates."""
    if given.covariates is not None:
        tests = explain.associations(given.covariates, pd.Series(model.labels_, given.covariates.index))
        show(tests.to_string(index=False, float_format="{:.3g}".format))
    if given.data.labels is None:
        return None
    truth = given.data.labels.reindex(given.views.ids).to_numpy()
    if not (has_class := pd.notna(truth)).any():
        return None
    found = scores(truth[has_class], model.labels_[has_class])
    say(f"Against the labels in the input: {scores_line(found)}")
    return found
