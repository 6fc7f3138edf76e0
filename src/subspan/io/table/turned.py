"""Tables whose rows are features: which columns are samples, and which only describe the features."""

import os
import re
from collections import defaultdict

import numpy as np
import pandas as pd

from subspan.errors import InputError, listed, warn
from subspan.io.dataset import Contents
from subspan.io.names import unescape
from subspan.io.options import Options
from subspan.io.table import headings
from subspan.io.table.columns import row_contents, with_known_columns
from subspan.io.table.ids import id_texts
from subspan.io.table.numbers import is_whole
from subspan.io.table.sheet import Sheet, as_text, numbers_and_text, refuse_text
from subspan.spelling import setting


def turned_contents(sheet: Sheet, options: Options) -> Contents:
    """The contents of a sheet whose samples are its columns. Labels and what is dropped may then be rows."""
    names, samples = sheet.names, sample_columns(sheet, options)
    if not samples:
        raise InputError(f"{sheet.path} has no column of numbers that could be a sample.")
    others = [at for at in range(len(names)) if at not in samples and at != sheet.id_place]
    if others:
        sheet.notes.append(f"columns that describe the features: {listed(names[at] for at in others)}")
    kinds = sheet.kinds()
    if numeric := [names[at] for at in others if kinds[at] == "number" and names[at] not in options.drop]:
        warn(
            f"In {sheet.path}, these columns are taken to describe the features, and are no samples: "
            f"{listed(numeric)}. If one is a sample, give {setting('keep', numeric[0])}."
        )
    features = feature_names(sheet, list(samples))
    cells = sheet.columns(list(samples))
    cells = cells if features is None else cells.set_axis(features)
    values, is_text = numbers_and_text(cells, sheet.decimal)
    is_words = is_text.sum(axis=1) > np.count_nonzero(~np.isnan(values), axis=1)
    refuse_text(cells, is_text & ~is_words[:, None], sheet.path)
    ids = unescape(samples.values()) if sheet.headed else pd.RangeIndex(len(samples))
    columns = [str(at + 1) for at in range(len(cells))] if features is None else features
    turned = pd.DataFrame(values.T, ids, columns, copy=False)
    for at in np.flatnonzero(is_words).tolist():
        turned.isetitem(at, cells.iloc[at].to_numpy(object))
    own = Sheet(sheet.path, turned, features is not None, sheet.decimal, sheet.notes)
    contents = row_contents(own, with_known_columns(options, own.names))
    named = (name for name in names if name in options.spoken_for and name not in contents.annotations)
    contents.annotations = contents.annotations.assign(**dict.fromkeys(named, np.nan))
    return contents


def feature_names(sheet: Sheet, samples: list[int]) -> pd.Index | None:
    """The id column or, where that is blank or there is none, the first annotations, as in chr1:5:90."""
    names = None if sheet.id_place is None else id_texts(sheet.column(sheet.id_place))
    if names is not None and not (is_blank := names.isin(["", "NA"])).any():
        return names
    parts = [as_text(sheet.column(at)).fillna("").tolist() for at in range(min(samples[0], 3))]
    joined = [":".join(filter(None, cells)) or "unnamed" for cells in zip(*parts, strict=True)]
    if not joined:
        return names
    return pd.Index(joined if names is None else np.where(is_blank, joined, names), dtype=object)


def sample_columns(sheet: Sheet, options: Options) -> dict[int, str]:
    """The place and the id of each column that is a sample."""
    names, kinds = sheet.names, sheet.kinds()
    numeric = [at for at in np.flatnonzero(kinds == "number").tolist() if at != sheet.id_place]
    numeric = [at for at in numeric if names[at] not in options.drop]
    kept = {at: names[at] for at in numeric if names[at] in options.keep or not sheet.headed}
    places = [at for at in numeric if names[at] and not headings.names_row_numbers(names[at])]
    groups = defaultdict(list)
    for at in places:
        measure = headings.measure(names[at])
        if (measure and measure[0] < headings.QUALITY) or not headings.describes(names[at]):
            groups[measure].append(at)
    if not (samples := _one_measure(groups, names, kept)):
        is_quality = [measure for measure in groups if measure and measure[0] == headings.QUALITY]
        places = sorted(at for measure, own in groups.items() if measure not in is_quality for at in own)
        samples = {at: names[at] for at in _without_odd_edges(sheet, places, kinds)}
    return dict(sorted((kept | samples).items()))


def _one_measure(groups: dict, names: list[str], kept: dict[int, str]) -> dict[int, str]:
    """Where each sample has a column for each of several quantities, the fittest or that of a kept one."""
    plain = groups.get(None, [])
    least = max(2, len(plain) / 2, 2 * sum(headings.is_numbered(names[at]) for at in plain))
    least = max(least, max((len(own) for key, own in groups.items() if key), default=0) / 4)
    blocks = {}
    for measure, places in groups.items():
        # A heading that is only the quantity belongs to its total.
        own = [at for at in places if measure and len(headings.words(names[at]).split()) > len(measure[1])]
        own = [at for at in own if not headings.words(names[at]).startswith(("combined", "mean", "average"))]
        if len(own) >= least:
            blocks[names[own[0]]] = own
    best = next((name for name, own in blocks.items() if kept.keys() & own), headings.best_measure(blocks))
    if best is None:
        return {}
    return dict(zip(blocks[best], _without_measure([names[at] for at in blocks[best]]), strict=True))


def _without_measure(names: list[str]) -> list[str]:
    """The names less a shared start or end that names a quantity, as in "LFQ intensity S1"."""
    start = re.sub(r"[^\W_]*$", "", os.path.commonprefix(names))  # noqa: RUF071
    end = re.sub(r"^[^\W_]*", "", os.path.commonprefix([name[::-1] for name in names])[::-1])  # noqa: RUF071
    while headings.measure(start) and headings.measure(shorter := re.sub(r"[^\W_]+[\W_]*$", "", start)) == (
        headings.measure(start)
    ):
        start = shorter
    start, end = (part if headings.measure(part) else "" for part in (start, end))
    trimmed = [name.removeprefix(start).removesuffix(end) for name in names]
    return trimmed if all(trimmed) else names


def _without_odd_edges(sheet: Sheet, places: list[int], kinds: np.ndarray) -> list[int]:
    """Leave out columns around the numbered samples that stand among text, or whose values are unlike."""
    names = sheet.names
    numbered = [at for at in places if headings.is_numbered(names[at])]
    if len(numbered) < max(3, 0.6 * len(places)):
        return places
    edges = [at for at in places if not numbered[0] <= at <= numbered[-1]]
    judged = edges + numbered[:: len(numbered) // 100 + 1]
    values = numbers_and_text(sheet.cells.iloc[:: len(sheet.cells) // 1000 + 1, judged], sheet.decimal)[0]
    sizes = pd.DataFrame(np.arcsinh(np.abs(values))).replace(np.inf, np.nan)
    profile = pd.DataFrame({"level": sizes.mean(), "spread": np.log(sizes.std() + 0.01)})
    usual, wholes = profile[len(edges) :], [is_whole(column) for column in values.T]
    is_near = (profile - usual.median()).abs() <= np.maximum(1.5, 5 * usual.std())
    is_like = is_near.all(axis=1).to_numpy() & np.isin(wholes, wholes[len(edges) :])
    texts = np.flatnonzero(kinds[: numbered[0]] == "text")
    odd = {at for at, like in zip(edges, is_like, strict=False) if not like or at < texts.max(initial=0)}
    return [at for at in places if at not in odd]
