"""The decisions about a file that a user can take out of the reader's hands."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from subspan.errors import InputError, listed
from subspan.spelling import setting
from subspan.views import ViewSchema

_CHOICES = {
    "decimal": (".", ","),
    "samples_in": ("rows", "columns"),
    "header": (True, False),
    "zeros": ("missing", "real"),
}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
LISTS = ("drop", "keep", "categories", "text_column", "views")


@dataclass(frozen=True)
class Options:
    """How to read one file; None leaves a decision to the reader. `subspan.read` describes each."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    id_column: str | None = None
    samples_in: str | None = None
    label_column: str | None = None
    text_column: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    views: tuple[str, ...] = ()
    zeros: str | None = None
    image_size: int | None = None
    for_encoder: bool = False
    """Whether images go to a pretrained encoder, which wants more pixels."""
    keep_aside: str | None = None
    """A column that is dropped if it is there."""
    name: str = ""
    """What the file is called as a view."""
    known: Mapping[str, ViewSchema] = field(default_factory=dict)
    """The views of the model that the data is for, if there is one."""

    @property
    def text_encoding(self) -> str:
        name = codecs.lookup(self.encoding or "utf-8").name
        return "utf-8-sig" if name == "utf-8" else name

    @cached_property
    def known_features(self) -> set[str]:
        return {name for view in self.known.values() if view.features is not None for name in view.features}

    @cached_property
    def spoken_for(self) -> set[str]:
        """The columns whose part is settled, and so is not guessed."""
        stated = {self.label_column or "none", *self.text_column, *self.drop, *self.keep, *self.categories}
        return (stated - {"none"}) | self.known_features


def options_for(name: str, given: Mapping[str, Any], known: Mapping[str, ViewSchema]) -> Options:
    """One file's options. A value may be a dict by file name, in which "*" stands for the other files."""
    chosen = {}
    for key, value in given.items():
        value = value.get(name, value.get("*")) if isinstance(value, Mapping) else value
        if value is not None:
            chosen[key] = _checked(key, value)
    if "keep_aside" in chosen:
        chosen["drop"] = (*chosen.get("drop", ()), chosen["keep_aside"])
    return Options(**chosen, name=name, known=known)


def _checked(key: str, value: Any) -> Any:
    flag = setting(key)
    if key in LISTS:
        return (value,) if isinstance(value, str) else tuple(map(str, value))
    if key in _CHOICES and value not in _CHOICES[key]:
        raise InputError(f"{flag} must be one of {listed(_CHOICES[key])}, not {value!r}.")
    if key == "sep" and len(value := _SEPARATORS.get(value, value)) != 1:
        raise InputError(f"{flag} must be one character, 'tab' or 'space', not {value!r}.")
    if key in ("skip_rows", "image_size"):
        least = 0 if key == "skip_rows" else 1
        if not str(value).isdecimal() or int(value) < least:
            raise InputError(f"{flag} must be a whole number of at least {least}, not {value!r}.")
        return int(value)
    if key == "encoding":
        try:
            "".encode(value)
        except LookupError as error:
            raise InputError(f"{setting(key, value)} is not an encoding; try cp1252 or utf-16.") from error
    return str(value) if key.endswith("_column") else value
