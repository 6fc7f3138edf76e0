"""Ids that different tools spell differently, and tables that have none to be joined by."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath

import pandas as pd

from subspan.errors import InputError, listed, warn
from subspan.io.dataset import Contents
from subspan.io.names import is_counter
from subspan.io.table.ids import say_if_ids
from subspan.spelling import setting
from subspan.views import Table


def _as_in_r(name: str) -> str:
    """What R makes of a column's name."""
    return re.sub(r"[^\w.]", ".", name if re.match(r"[^\W\d_]|\.(?!\d)", name) else f"X{name}")


def _without_extension(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def _file_stem(name: str) -> str:
    """The S1 of runs/S1.sorted.bam."""
    return re.sub(r"(\.[A-Za-z]\w*)+$", "", re.split(r"[/\\]", name)[-1]) if "." in name else name


def loosely(names: pd.Index) -> pd.Index:
    """Names in a form that the spellings of one id share."""
    return names.map(lambda name: _as_in_r(_file_stem(str(name))))


def respelled(ids: pd.Index, others: pd.Index) -> pd.Index:
    """The ids, with those that R has mangled, or that name a sample's file, spelled as among `others`."""
    is_lone, free = ~ids.isin(others), others[~others.isin(ids)]
    if not is_lone.any() or free.empty or ids.inferred_type != "string" or free.inferred_type != "string":
        return ids
    mangled = free.map(_as_in_r)
    is_clear = ~mangled.duplicated(keep=False)
    found = ids.map(dict(zip(mangled[is_clear], free[is_clear], strict=True)))
    if found.isna().all() and is_lone.all() and (stems := ids.map(_file_stem)).isin(free).any():
        found = stems
    spelled = ids.where(found.isna() | ~is_lone, found)
    return spelled if spelled.is_unique else ids


def match_ids(contents: list[Contents]) -> None:
    """Spell each file's ids as the other files do."""
    for file in contents if len(contents) > 1 else ():
        ours = _all_ids([file])
        others = _all_ids([other for other in contents if other is not file])
        spelled = respelled(ours, others)
        if file.file_ids and not ours.isin(others).any():
            stems = ours.map(_without_extension)
            is_shared = stems.isin([*others, *map(_without_extension, map(str, others))]).any()
            spelled = stems if is_shared else spelled
        if changed := {old: new for old, new in zip(ours, spelled, strict=True) if old != new}:
            _rename(file, lambda name: changed.get(name, name))
            file.notes.append("ids like {!r} are matched as {!r}".format(*next(iter(changed.items()))))


def _all_ids(files: list[Contents]) -> pd.Index:
    ids = [pd.Index(table.ids) for file in files for table in file.tables.values() if table.ids is not None]
    return ids[0].append(ids[1:]).unique() if ids else pd.Index([], dtype=object)


def _rename(file: Contents, rename: Callable[[str], str]) -> None:
    for name, table in file.tables.items():
        file.tables[name] = (
            table if table.ids is None else replace(table, ids=pd.Index(table.ids).map(rename))
        )
    file.labels = None if file.labels is None else file.labels.rename(index=rename)
    file.annotations = file.annotations.rename(index=rename)


def check_joinable(tables: list[Table], is_stated: bool) -> None:
    """Refuse to match rows by numbers that may not be ids, and say when position is all there is."""
    counted = [t for t in tables if t.ids is not None and t.ids.name == "" and is_counter(t.ids)]
    if len({len(table.ids) for table in counted}) > 1 and not is_stated:
        raise InputError(
            f"{listed(table.source for table in counted)} differ in length, and have row numbers where ids "
            "should be. Save them with ids or, if those numbers do name the samples, give "
            f"{setting('id_column', 1)}."
        )
    unnamed = [table for table in tables if table.ids is None]
    firsts = pd.Series([t.features[0] for t in unnamed if t.features is not None and _starts_like_ids(t)])
    if firsts.duplicated().any() and not is_stated:
        name = firsts[firsts.duplicated()].iloc[0]
        raise InputError(
            f"{listed(table.source for table in unnamed)} start with a column {name!r} of distinct whole "
            f"numbers, which may be ids or a feature. {say_if_ids(name)}"
        )
    if unnamed and len({table.values.shape[0] for table in tables}) == 1:
        sources = dict.fromkeys(table.source for table in unnamed)
        warn(f"There are no ids in {listed(sources)}, so rows are matched by position.")


def _starts_like_ids(table: Table) -> bool:
    first = pd.Series(table.values[:1000][:, 0]) if isinstance(table.features, pd.Index) else pd.Series()
    return len(first) > 9 and first.is_unique and bool((first % 1 == 0).all())
