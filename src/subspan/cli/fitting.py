"""`subspan fit`, and the writing of a batch's results that `update` shares."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan import explain
from subspan.cli.console import counted, say, show
from subspan.cli.describing import level_lines, model_facts
from subspan.cli.inputs import INHERITED, Input, Request, opened
from subspan.cli.known import read_known
from subspan.cli.labels import level_column, with_names
from subspan.cli.records import Records, commands_in, new_records
from subspan.cli.reporting import read_facts, show_tests, write_page
from subspan.cli.run import LABELS, MODEL, REPORT, Run
from subspan.cli.scoring import scores_line
from subspan.features.encoder import TEXT_ENCODER
from subspan.metrics import scores

_MOST_LISTED = 20


def fit_run(
    out: Path,
    model: Any,
    request: Request,
    known: Path | None = None,
    covariates: Path | None = None,
    survival: list[str] | None = None,
    stability: bool = False,
    force: bool = False,
) -> dict[str, Any]:
    run = Run(out)
    run.check_free(force)
    with opened(request, model) as given:
        views = given.views
        facts = read_facts(covariates, survival, given.data, views.ids)
        model.fit(views, **given.cohort, **read_known(known, model, views.ids))
        levels = {level_column(count): pd.array(model.labels_at(count), "Int64") for count in model.levels_}
        labels = with_names(label_rows(model, 0), "cluster_now", model.cluster_names_).assign(**levels)
        described = model_facts(model, labels)
        say("\n".join(_summary(model, described["clusters"])))
        stable = explain.stability(model, views, **given.cohort) if stability else None
        records = new_records({key: request.reading[key] for key in INHERITED if key in request.reading})
        records = records.with_batch(labels, 0, views, given.data.has_ids, request.command)
        out.mkdir(parents=True, exist_ok=True)
        with run.locked():
            run.check_free(force)
            page = {"cohort": given.cohort, "facts": facts, "stability": stable, "fresh": True}
            tests = commit(run, model, records, False, views=views, **page)
    say(f"Wrote {LABELS}, {MODEL} and {REPORT} to {out}")
    if stable is not None:
        show(stable.round(2).to_string(index=False))
    show_tests(tests)
    return described | {"stability": stable, "tests": tests, "scores": compare_with_labels(model, given)}


def commit(run: Run, model: Any, records: Records, undoable: bool, **page: Any) -> list[dict[str, Any]]:
    """Replace all of a locked run's files in one step. Returns the report's tests of covariates."""
    with run.change(undoable) as draft:
        records.write(draft)
        model.save(draft / MODEL)
        return write_page(draft, run.folder, model, records.labels, commands_in(records.log), **page)


def _summary(model: Any, clusters: pd.DataFrame) -> list[str]:
    lines = []
    if model.offers("preprocessing_"):
        recipes = ", ".join(f"{name} as {recipe}" for name, recipe in model.preprocessing_.items())
        lines.append(f"Prepared {recipes}")
    if model.offers("geometry_"):
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in model.view_weights_.items())
        lines.append(
            f"Geometry: {model.geometry_}" + f"; view weights: {weights}" * (len(model.view_weights_) > 1)
        )
    sizes = [
        f"{rows}" if pd.isna(name) else f"{rows} ({name})"
        for rows, name in clusters[["rows", "name"]].to_numpy()
    ]
    listing = ", ".join(sizes[:_MOST_LISTED]) + ", ..." * (len(sizes) > _MOST_LISTED)
    chosen = " (chosen from the data)" * (model.n_clusters == "auto")
    lines += [f"{counted(len(sizes), 'cluster')}{chosen}, of sizes {listing}", *level_lines(model)]
    if model.offers("geometry_") and any(name.endswith(":terms") for name in model.preprocessing_):
        lines.append(
            f"Texts were compared by their words. To compare them by meaning, add --encoder {TEXT_ENCODER} "
            "(it needs the encoder extra, and downloads 90 MB)."
        )
    return lines


def label_rows(model: Any, batch: int) -> pd.DataFrame:
    """The rows of labels.csv for the model's last call."""
    columns = {
        "cluster": model.labels_,
        "confidence": np.round(model.confidence_.astype(float), 4),
        "batch": batch,
        "cluster_now": model.labels_,
    }
    return pd.DataFrame(columns, model.sample_ids_)


def compare_with_labels(model: Any, given: Input) -> dict[str, float] | None:
    """Score the last call's clusters against the labels that the files held, if any."""
    if given.data.labels is None:
        return None
    truth = given.data.labels.reindex(given.views.ids).to_numpy()
    if not (has_class := pd.notna(truth)).any():
        return None
    found = scores(truth[has_class], model.labels_[has_class])
    say(f"Against the labels in the input: {scores_line(found)}")
    return found
