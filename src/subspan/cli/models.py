"""From a command's options, or a run's folder, to an estimator."""

import ast
from pathlib import Path
from typing import Any

from subspan.cli.console import say
from subspan.cli.records import read_log
from subspan.cli.run import FILES, MODEL, Run
from subspan.errors import InputError


def new_model(
    method: str,
    n_clusters: int | str,
    seed: int,
    preprocessing: list[str] | None = None,
    view_weights: list[str] | None = None,
    encoder: list[str] | None = None,
    parameters: list[str] | None = None,
    **optional: Any,
) -> Any:
    from subspan.estimators.base import check_choice, estimator_class

    check_choice("--method", method, ("auto", "gmpmvc", "jssc"))
    model = estimator_class(method)()
    optional |= {
        "preprocessing": _by_view("--preprocessing", "RECIPE", preprocessing),
        "encoder": _by_view("--encoder", "NAME", encoder),
        "view_weights": _weights(view_weights),
    }
    settings = {name: value for name, value in optional.items() if value is not None}
    for text in parameters or ():
        name, has_value, value = text.partition("=")
        if not has_value:
            raise InputError(f"--param must be written NAME=VALUE, not {text!r}.")
        settings[name] = _literal(value)
    set_parameters(model, {"n_clusters": n_clusters, "random_state": seed} | settings)
    return model


def _by_view(flag: str, noun: str, texts: list[str] | None) -> str | dict[str, str] | None:
    by_view = {view: value for view, _, value in (text.rpartition("=") for text in texts or ())}
    if "" in by_view and len(texts or ()) > 1:
        raise InputError(f"{flag} takes one {noun} for every view, or VIEW={noun} for some.")
    return by_view.get("", by_view) or None


def _weights(texts: list[str] | None) -> dict[str, float] | None:
    weights = {}
    for pair in (
        pair for text in texts or () for pair in (text.split(",") if text.count("=") > 1 else [text])
    ):
        view, _, number = pair.rpartition("=")
        if not view or not isinstance(weight := _literal(number), int | float):
            raise InputError(f"--view-weights must be written VIEW=NUMBER, as in mrna=0.5, not {pair!r}.")
        weights[view.strip()] = float(weight)
    return weights or None


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def model_file(path: Path) -> tuple[Path, dict[str, Any]]:
    """The model's file, given itself or a run, and the reading options that it was fitted with."""
    run = Run(path.parent if path.is_file() else path)
    run.recover() if path.is_file() else run.check_exists()
    file = path if path.is_file() else path / MODEL
    return file, read_log(run.folder)["reading"] if file.name == MODEL else {}


def open_model(path: Path, device: str | None = None) -> tuple[Any, dict[str, Any]]:
    """The estimator in a run's folder or in a file, and the reading options that it was fitted with."""
    from subspan.estimators.base import load

    file, reading = model_file(path)
    model = load(file)
    if device is not None:
        set_parameters(model, {"device": device})
    return model, reading


def set_parameters(model: Any, parameters: dict[str, Any]) -> None:
    if unknown := [name for name in parameters if name not in model.get_params()]:
        raise InputError(
            f"The method {model.method!r} has no {unknown[0]!r}; it takes {', '.join(model.get_params())}."
        )
    model.set_params(**parameters)


def need(model: Any, ability: str, purpose: str) -> None:
    if ability in model.offered and not model.offers(ability):
        raise InputError(f"This model was exported for predict alone, and cannot {purpose}.")
    if not model.offers(ability):
        raise InputError(
            f"The method {model.method!r} cannot {purpose}. Fit with the default method for that."
        )


def scale_keyword(model: Any, check_scale: bool) -> dict[str, bool]:
    """`check_scale`, for the methods that check."""
    return {"check_scale": check_scale} if model.offers("check_scale") else {}


def export_model(folder: Path, out: Path, force: bool) -> None:
    model, _ = open_model(folder)
    need(model, "export", "be exported")
    if out.resolve() in [(folder / name).resolve() for name in ("", *FILES)]:
        raise InputError(f"{out} is the run's own. Choose another place.")
    if out.exists() and not force:
        raise InputError(f"{out} exists. Choose another place, or replace it with --force.")
    out.parent.mkdir(parents=True, exist_ok=True)
    model.export(out)
    say(f"Wrote {out}, which `subspan predict` takes in place of the run.")
