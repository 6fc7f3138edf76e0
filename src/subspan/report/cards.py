"""The card of each cluster, as plain values that a later report can read back."""

import base64
import io
import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from subspan import explain
from subspan.features.stacks import fit_images, unit_range
from subspan.views import Views

Card = dict[str, Any]

_MOST_CARDS = 150
_MOST_FEATURES = 6
_THUMBNAIL_SIDE = 64
# A batch with this many members of a cluster describes it well enough to replace its earlier card.
_ENOUGH_MEMBERS = 50
# Change the id when cards change their keys, so that an earlier release's cards are not read.
_STORED_CARDS = re.compile(rb'<script id="cards-1" type="application/json">(.*?)</script>', re.DOTALL)


def earlier_cards(path: str | os.PathLike[str] | None) -> dict[int, Card]:
    """The cards in an earlier report. That file may be gone or edited, which costs only its cards."""
    try:
        found = _STORED_CARDS.search(Path(path).read_bytes()) if path else None
        return {card["cluster"]: card for card in json.loads(found[1])} if found else {}
    except (OSError, ValueError):
        return {}


def cluster_cards(
    model: Any,
    views: Views,
    placed: pd.DataFrame,
    members: pd.DataFrame,
    earlier: dict[int, Card],
) -> list[Card]:
    """Cards for the largest clusters, in order of id."""
    totals = placed.groupby("cluster")["confidence"].agg(["size", "mean"])
    counts = pd.Series(model.labels_).value_counts()
    features = support = flagged = pd.DataFrame({"cluster": []})
    if len(members):
        features = explain.markers(views, model.labels_, _MOST_FEATURES)
        # Among thousands of columns, some differ by two or three standard errors by chance alone.
        features = features[features["effect"].abs() > np.maximum(3.5 * features["error"], 0.3)]
        support = explain.view_support(views, model.labels_).dropna() if len(views) > 1 else support
        flagged = explain.missingness(views, model.labels_).query("flagged")
    parts = {"features": features, "support": support, "flags": flagged, "members": _shown(members, views)}
    records: dict[tuple[Any, str], list[Any]] = {}
    for name, frame in parts.items():
        for row in frame.to_dict("records"):
            records.setdefault((row["cluster"], name), []).append(row)

    batch = len(getattr(model, "batches_", [0])) - 1
    cards = []
    for cluster, size, confidence in totals.nlargest(_MOST_CARDS, "size").sort_index().itertuples():
        card: Card = {name: records.get((cluster, name), []) for name in parts}
        card |= {"cluster": cluster, "batch": batch, "seen": int(counts.get(cluster, 0))}
        if cluster in earlier:
            # Features are told against the other clusters, so the batch must hold enough of those too.
            evidence = min(card["seen"], views.n_samples - card["seen"])
            card = earlier[cluster] if evidence < min(earlier[cluster]["seen"], _ENOUGH_MEMBERS) else card
        cards.append(card | {"size": size, "confidence": confidence})
    return cards


def _shown(members: pd.DataFrame, views: Views) -> pd.DataFrame:
    """The members with ids as text, and a thumbnail or an excerpt where they have an image or a text."""
    members = members.assign(id=members["id"].astype(str), picture="", excerpt="")
    for column, form, show in [("picture", "images", _thumbnail), ("excerpt", "text", _excerpt)]:
        for view in views.subset(members.index.to_numpy()):
            if view.form == form:
                members.loc[view.observed, column] = [show(row) for row in view.rows()]
                break
    return members


def _thumbnail(image: Any) -> str:
    levels = image if image.dtype == np.uint8 else 255 * unit_range(fit_images(image[None], image.shape))[0]
    picture, file = Image.fromarray(levels.astype(np.uint8)), io.BytesIO()
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.save(file, "WEBP", quality=75, method=0)
    return base64.b64encode(file.getvalue()).decode()


def _excerpt(text: str) -> str:
    return " ".join(text[:400].split())[:90]
