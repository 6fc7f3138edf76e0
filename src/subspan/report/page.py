"""Writing the report."""

import os
import platform
from functools import cache
from importlib import metadata, resources
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.utils.validation import check_is_fitted

from subspan.atomic import atomic_write
from subspan.errors import InputError
from subspan.explain.sampling import given_views, seen_input
from subspan.report import display, wording
from subspan.report.charts import charts
from subspan.report.findings import gather
from subspan.report.roster import Roster
from subspan.report.stored import Record, as_element, read_findings, records, with_newer
from subspan.report.studies import study

_PACKAGES = ("subspan", "numpy", "scipy", "scikit-learn", "pandas")


def write_report(
    path: str | os.PathLike[str],
    model: Any,
    X: Any = None,
    *,
    mask: Any = None,
    cohort: Any = None,
    table: pd.DataFrame | None = None,
    covariates: Any = None,
    survival: Any = (),
    stability: pd.DataFrame | None = None,
    previews: Any = None,
    command: str = "",
    run: str = "",
    earlier: str | os.PathLike[str] | None = None,
    figures: str | os.PathLike[str] | None = None,
) -> None:
    """Write the report of a model, atomically. Of large input a sample is read.

    Parameters
    ----------
    path : path
    model : fitted estimator
    X, mask, cohort : optional
        The input of the last `fit` or `partial_fit`, or any of the samples in `table`.
    table : DataFrame, optional
        The `id`, `cluster`, `confidence` and, if known, `batch` of every sample of a stream so far. No
        other id stays in the page. By default, the last call's.
    covariates : DataFrame, optional
        Indexed by id, to be tested against the clusters.
    survival : (time, event), or a list of such pairs, optional
        Columns of `covariates`.
    stability : DataFrame, optional
        What `explain.stability` returned.
    previews : images or texts with ids, optional
        To show examples by, where the model has only numbers.
    command, run : str, optional
        The commands that made the run, and its folder, for the commands that the page suggests.
    earlier : path, optional
        The report before this one. What it found is kept, unless these arguments say it anew.
    figures : path, optional
        A folder in which to save each figure as SVG and each table as CSV.
    """
    check_is_fitted(model)
    if survival and covariates is None:
        raise InputError("survival names two columns of covariates, and none were given.")
    views = None if X is None else seen_input(model, X, mask)
    roster = Roster.of(model, table)
    if not len(model.sample_ids_) and not model.offers("partial_fit"):
        raise InputError("An exported model holds no samples. Report on the full model.")
    previews = None if previews is None else given_views(previews, None)
    findings = gather(roster, views, cohort, read_findings(earlier), previews)
    if covariates is not None:
        findings["studies"] = with_newer(
            findings["studies"], study(roster, covariates, survival, findings["studies"])
        )
        findings["lost_studies"] = ""
    if stability is not None:
        scope = roster.scope(Roster.of(model, None).table["batch"])
        findings["stability"] = {"scope": scope, "rows": records(stability)}
    if figures is not None:
        from subspan.report.export import export

        export(figures, roster, findings)
    page = _rendered(roster, findings, command, run)
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("subspan.report"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.globals |= wording.GLOBALS
    environment.filters |= wording.FILTERS
    return environment


def _rendered(roster: Roster, findings: Record, command: str, run: str) -> str:
    model = roster.model
    return (
        _templates()
        .get_template("page.html")
        .render(
            display.context(roster, findings),
            charts=charts(roster, findings),
            findings=as_element(findings),
            plotly=resources.files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8"),
            command=command,
            run=run,
            converged=not model.offers("converged_") or model.converged_,
            method=type(model).__name__,
            settings={name: repr(value) for name, value in model.get_params(deep=False).items()},
            versions={"Python": platform.python_version()}
            | {name: metadata.version(name) for name in _PACKAGES},
        )
    )
