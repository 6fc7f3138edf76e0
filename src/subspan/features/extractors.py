"""How a model turns its image and text views into numbers, now and for all later data."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from subspan.arrays import Array, Matrix, unit_rows
from subspan.errors import InputError, listed
from subspan.features import images as image_views
from subspan.features.checkpoint import Checkpoint, checkpoint
from subspan.features.encoder import encode_images, encode_texts
from subspan.features.stacks import value_range, working_shape
from subspan.features.text import count_terms, extended_vocabulary, hashed_terms, vocabulary
from subspan.spelling import setting
from subspan.views import View, Views

Encoder = str | os.PathLike[str]

# These names stand in model files: what one of them computes must never change.
_IMAGE_VIEWS = {
    "default": {
        "pixels": image_views.pixels,
        "contrast": image_views.local_contrast,
        "scattering": image_views.scattering,
    },
    "paper": {"intensity": image_views.intensity, "lbp": image_views.lbp, "gabor": image_views.gabor},
}
_FUNCTIONS = _IMAGE_VIEWS["default"] | _IMAGE_VIEWS["paper"]


@dataclass(frozen=True, eq=False)
class Extractor:
    """One numeric view, made from the view called `source`."""

    source: str
    kind: str
    shape: tuple[int, ...] = ()
    encoder: str = ""
    terms: Array | None = None
    revision: str = ""
    """Of the encoder."""
    levels: tuple[float, ...] = ()
    """The values of black and white in images for an encoder."""

    @property
    def name(self) -> str:
        return f"{self.source}:{self.kind}"

    def apply(self, rows: Array) -> Matrix:
        if self.terms is not None:
            return count_terms(rows, self.terms)
        if not self.encoder:
            return _FUNCTIONS[self.kind](rows, self.shape)
        model = checkpoint(self.encoder, self.revision)
        if self.shape:
            return encode_images(rows, model, self.shape, self.levels)
        # An encoder blurs the names and jargon that often mark a topic, so words count as much.
        return np.hstack([unit_rows(encode_texts(rows, model)), hashed_terms(rows)])


@dataclass(frozen=True, eq=False)
class Extractors:
    """The numeric views that a model makes of its image and text views."""

    derived: tuple[Extractor, ...]

    @property
    def recipes(self) -> dict[str, str]:
        """What each derived view holds: "text" (term counts), "image" or "embedding"."""
        named = {"terms": "text", "embedding": "embedding"}
        return {one.name: named.get(one.kind, "image") for one in self.derived}

    @property
    def sources(self) -> dict[str, str]:
        """The name of the input view behind each derived view."""
        return {one.name: one.source for one in self.derived}

    def apply(self, views: Views) -> Views:
        """The same samples, with numeric views in memory in place of images and text. Tables are not read."""
        numeric: list[View] = []
        for view in views:
            if ours := [one for one in self.derived if one.source == view.name]:
                rows = view.rows()
                numeric += [
                    View.from_rows(one.name, one.apply(rows), view.observed, one.terms) for one in ours
                ]
            else:
                numeric.append(view)
        return replace(views, views=tuple(numeric), cohorts=None)

    def extended(self, views: Views, fewest: int = 2) -> "Extractors":
        """With the terms that at least `fewest` of these texts use added to each vocabulary; else itself.

        New terms come last, so `widened` can bring rows that were counted before to the new columns.
        """
        given, derived = dict(zip(views.names, views, strict=True)), list(self.derived)
        for at, one in enumerate(self.derived):
            if one.terms is not None and one.source in given:
                terms = extended_vocabulary(one.terms, given[one.source].rows(), fewest)
                derived[at] = one if len(terms) == len(one.terms) else replace(one, terms=terms)
        return self if tuple(derived) == self.derived else Extractors(tuple(derived))

    def widened(self, numeric: Views) -> Views:
        """Numeric views made by an earlier form of these extractors, with zeros for the terms added since."""
        terms = {one.name: one.terms for one in self.derived if one.terms is not None}

        def widen(view: View) -> View:
            rows = sparse.csr_array(view.rows())
            rows.resize(rows.shape[0], len(terms[view.name]))
            return View.from_rows(view.name, rows, view.observed, terms[view.name])

        return replace(numeric, views=tuple(widen(view) if view.name in terms else view for view in numeric))


def fit_extractors(
    views: Views,
    images: Literal["default", "paper"] = "default",
    encoder: Encoder | Mapping[str, Encoder | None] | None = None,
) -> Extractors:
    """Settle the size and colour mode of each image view, and the vocabulary of each text view.

    A view with an `encoder` gives one view: its embedding and, for text, its hashed terms beside that.
    """
    models, derived = _encoders(views, encoder), []
    for view in views:
        if model := models.get(view.name):
            levels = value_range(view.rows()) if view.form == "images" else ()
            derived.append(
                Extractor(view.name, "embedding", view.row_shape, model.name, None, model.revision, levels)
            )
        elif view.form == "text":
            derived.append(
                Extractor(view.name, "terms", terms=vocabulary(view.rows(), f"view {view.name!r}"))
            )
        elif view.form == "images":
            derived += [
                Extractor(view.name, kind, working_shape(view.row_shape)) for kind in _IMAGE_VIEWS[images]
            ]
    if taken := [one.name for one in derived if one.name in views.names]:
        raise InputError(f"The name {taken[0]!r} is needed for a view made from another; rename that view.")
    return Extractors(tuple(derived))


def _encoders(views: Views, encoder: Any) -> dict[str, Checkpoint]:
    """Each view's encoder. One that is given for no view by name takes all those of its kind."""
    forms = {view.name: view.form for view in views if view.form != "table"}
    if isinstance(encoder, Mapping):
        if unknown := [name for name in encoder if name not in forms]:
            raise InputError(
                f"{setting('encoder')} names {listed(unknown)}, but the views of images or text are "
                f"{listed(forms, 20) or 'none'}."
            )
        return {name: _checkpoint(one) for name, one in encoder.items() if one is not None}
    if encoder is None:
        return {}
    if not forms:
        raise InputError(f"The encoder {str(encoder)!r} is for images or text, and no view holds any.")
    model = _checkpoint(encoder)
    # If it suits none, then using it gives the reason.
    return dict.fromkeys([name for name, form in forms.items() if model.takes(form)] or forms, model)


def _checkpoint(encoder: Any) -> Checkpoint:
    if not isinstance(encoder, str | os.PathLike):
        raise InputError(f"An encoder must be a model's name or a folder, not {encoder!r}.")
    return checkpoint(os.fspath(encoder))
