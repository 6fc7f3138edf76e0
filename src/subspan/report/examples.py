"""Single samples as the page shows them: by id, and with a thumbnail or an excerpt where there is one."""

import base64
import io
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from subspan.features.stacks import fit_images, unit_range
from subspan.views import Views

COLUMNS = ["id", "cluster", "confidence", "role", "picture", "excerpt"]
_THUMBNAIL_SIDE = 64
_EXCERPT_LENGTH = 140


def illustrated(samples: pd.DataFrame, views: Views) -> pd.DataFrame:
    """The samples, which are indexed by their row in `views`, with what they look like there."""
    samples = samples.assign(id=samples["id"].astype(str)).reindex(columns=COLUMNS, fill_value="")
    for column, form, show in [("picture", "images", _thumbnail), ("excerpt", "text", _excerpt)]:
        for view in views.subset(samples.index.to_numpy(int)):
            if view.form == form:
                shown = samples[column].to_numpy(object, copy=True)
                shown[view.observed] = [show(row) for row in view.rows()]
                samples[column] = shown
                break
    return samples


def with_previews(samples: pd.DataFrame, previews: Views) -> pd.DataFrame:
    """The samples, shown by images or texts that are joined to them by id."""
    rows = pd.Index(previews.ids).astype(str).get_indexer(pd.Index(samples["id"]))
    samples = samples.reset_index(drop=True)
    samples.loc[rows >= 0] = illustrated(samples.set_axis(rows)[rows >= 0], previews).set_axis(
        samples.index[rows >= 0]
    )
    return samples


def _thumbnail(image: Any) -> str:
    levels = image if image.dtype == np.uint8 else 255 * unit_range(fit_images(image[None], image.shape))[0]
    picture, file = Image.fromarray(levels.astype(np.uint8)), io.BytesIO()
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    # Compression blurs a tiny image beyond telling.
    picture.save(file, "WEBP", quality=75, method=0, lossless=max(picture.size) <= 16)
    return base64.b64encode(file.getvalue()).decode()


def _excerpt(text: str) -> str:
    words = " ".join(text[: 4 * _EXCERPT_LENGTH].split())
    return words if len(words) <= _EXCERPT_LENGTH else words[:_EXCERPT_LENGTH] + "…"
