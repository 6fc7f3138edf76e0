"""`subspan predict`. For the default method it loads no scikit-learn, which would double its time."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from subspan.blocks import row_blocks
from subspan.cli.inputs import Request, opened
from subspan.cli.labels import with_names
from subspan.cli.models import model_file, need, set_parameters
from subspan.estimators.intake import batch_of, later_views
from subspan.io.writers import write_csv
from subspan.store import Saved, read_model
from subspan.stream import predict
from subspan.views import ViewSchema

_CELLS_PER_ROW = 32


def print_labels(
    folder: Path, request: Request, novelty: bool, check_scale: bool, device: str | None
) -> None:
    file, reading = model_file(folder)
    saved, request = read_model(file), request.inheriting(reading)
    if saved.method == "auto" and device is None:
        table = _by_parts(saved, request, novelty, check_scale)
    else:
        table = _by_estimator(saved, request, novelty, device)
    for number, rows in enumerate(row_blocks(len(table), _CELLS_PER_ROW)):
        write_csv(sys.stdout.buffer, table.iloc[rows].round(4), header=not number)
    sys.stdout.buffer.flush()


@dataclass(frozen=True)
class _Stored:
    """As much of an estimator as it takes to read files for it."""

    saved: Saved
    method = "auto"

    @property
    def schema_(self) -> tuple[ViewSchema, ...]:
        return self.saved.fitted["views"]

    def get_params(self) -> dict[str, Any]:
        return self.saved.parameters

    def offers(self, name: str) -> bool:
        return name == "cohort"

    def __sklearn_is_fitted__(self) -> bool:
        return True


def _by_parts(saved: Saved, request: Request, novelty: bool, check_scale: bool) -> pd.DataFrame:
    with opened(request, stored := _Stored(saved)) as given:
        batch = batch_of(later_views(given.views, stored.schema_), **given.cohort)
        model, views = predict.admit(saved.fitted["model"], batch, check_scale)
        found, novelties = predict.assessed(model, views)
        table = pd.DataFrame(
            {"cluster": found.labels, "confidence": found.confidence.astype(float)}, views.ids
        )
    if novelty:
        table["novelty"] = novelties.astype(float)
    return with_names(table, "cluster", model.names)


def _by_estimator(saved: Saved, request: Request, novelty: bool, device: str | None) -> pd.DataFrame:
    from subspan.estimators.base import restored

    model = restored(saved)
    set_parameters(model, {} if device is None else {"device": device})
    if novelty:
        need(model, "novelty_score", "score novelty")
    with opened(request, model) as given:
        views = given.views
        if not model.offers("predict_proba"):
            return pd.DataFrame({"cluster": model.predict(views), "confidence": np.nan}, views.ids)
        shares = model.predict_proba(views)
    labels = np.where(views.has_data, model.cluster_ids_[shares.argmax(axis=1)], -1)
    return pd.DataFrame({"cluster": labels, "confidence": shares.max(axis=1).astype(float)}, views.ids)
