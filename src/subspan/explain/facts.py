"""Joining facts about the samples to their clusters, and reading times and events among them."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from subspan.arrays import Array
from subspan.errors import InputError, listed, quoted
from subspan.views.frames import as_pandas, column_at, frame_ids, is_default_index, is_frame

Pair = tuple[Any, Any]
"""The names of a column of times and of its column of events."""

_EVENT_VALUES = dict.fromkeys(["true", "t", "yes", "y", "dead", "died", "deceased", "death", "event"], 1.0)
_EVENT_VALUES |= dict.fromkeys(["false", "f", "no", "n", "alive", "living", "censored"], 0.0)
_TIME = re.compile(
    r"(fu|surv|os|pfs)?time|(day|week|month|year|yr)s?|duration|tenure|follow(up)?|t|tt[a-z]{1,2}"
)
_EVENT = re.compile(
    r"events?|e|status|(fu)?stat|vital|died|dead|death|deceased|observed|churn(ed)?|relapsed?|recurrence"
    r"|progress(ed|ion)"
)
_ENDPOINT = re.compile(r"os|[pdre]fs|[pd]fi|dss|surv(ival)?")
# Studies disagree on whether 1 in these means that the event happened.
_OPPOSITE = re.compile(r"cens(or(ed|ing)?)?|cnsr|alive|survived")
_FILLER = {"to", "in", "of", "is", "up", "last", "overall", "surv", "survival"}


def align_covariates(covariates: Any, ids: Array) -> pd.DataFrame:
    """The covariates with one row for each id, empty where there is none. Ids are compared as text."""
    table = _as_table(covariates)
    theirs, ours = table.index, pd.Index(ids)
    if theirs.dtype.kind not in "iu" or ours.dtype.kind not in "iu":
        theirs, ours = theirs.astype(str), ours.astype(str)
    if theirs.has_duplicates:
        raise InputError(f"The covariates repeat the id {listed(theirs[theirs.duplicated()].unique())}.")
    if len(ours) and not ours.isin(theirs).any():
        raise InputError(
            f"The covariates share no id with the samples: they have {listed(theirs, 3)}, "
            f"and the samples {listed(ours, 3)}."
        )
    return table.set_axis(theirs).reindex(ours).set_axis(ids)


def joined(facts: Any, labels: Any) -> tuple[pd.DataFrame, Array]:
    """The facts and the cluster of each sample that has a cluster and any fact."""
    facts = _as_table(facts)
    if isinstance(labels, BaseEstimator):
        check_is_fitted(labels)
        labels = pd.Series(labels.labels_, labels.sample_ids_)
    elif not isinstance(labels, pd.Series) or is_default_index(labels.index):
        if len(labels) != len(facts):
            raise InputError(
                f"There are {len(labels):,} labels without ids, and {len(facts):,} covariate rows."
            )
        labels = pd.Series(np.asarray(labels), facts.index)
    table, clusters = align_covariates(facts, labels.index.to_numpy()), labels.to_numpy()
    kept = (clusters != -1) & pd.notna(clusters) & table.notna().any(axis=1).to_numpy()
    return table[kept], clusters[kept]


def column_of(facts: pd.DataFrame, name: Any) -> pd.Series:
    if name not in facts.columns:
        raise InputError(f"The covariates have no column {name!r}; they have {listed(facts.columns, 20)}.")
    return facts[name]


def follow_up(facts: pd.DataFrame, time: Any, event: Any) -> tuple[Array, Array]:
    """Each row's time, and 1 if its event happened or else 0; NaN where unknown."""
    columns = column_of(facts, time), column_of(facts, event)
    times, events = _times(columns[0]), _events(columns[1])
    rules = "a time of zero or more", "1 or true where the event happened, and 0 or false where it did not"
    for column, numbers, rule in zip(columns, (times, events), rules, strict=True):
        if len(wrong := np.flatnonzero(_unread(column, numbers))):
            raise InputError(
                f"Column {column.name!r} must hold {rule}, but has {quoted(column.iloc[wrong[0]])} for the "
                f"sample {quoted(column.index[wrong[0]])}."
            )
    return times, events


def censored_columns(facts: pd.DataFrame, named: Iterable[Pair]) -> tuple[list[Pair], list[Any]]:
    """The time and event pairs, named or plain from their headings, and columns that may be half of one."""
    pairs = list(dict.fromkeys(named))
    free = {name: _words(name) for name in facts.columns if not any(name in pair for pair in pairs)}
    times = [name for name, words in free.items() if _is_time(facts[name], words)]
    events = [name for name, words in free.items() if _is_event(facts[name], words)]
    clear = [name for name in times if not _unread(facts[name], _times(facts[name])).any()]
    clear += [
        name
        for name in events
        if not _has(free[name], _OPPOSITE) and not _unread(facts[name], _events(facts[name])).any()
    ]
    alike = [(time, event) for time in times for event in events if _stem(free[time]) == _stem(free[event])]
    ends = [name for pair in alike for name in pair]
    pairs += [pair for pair in alike if all(name in clear and ends.count(name) == 1 for name in pair)]
    # A smoking status says nothing about the times beside it.
    events = [
        name for name in events if name in ends or _has(set(free[name]) - {"status"}, _EVENT, _ENDPOINT)
    ]
    suspects = times + events if times and (events or pairs) else []
    return pairs, [name for name in suspects if not any(name in pair for pair in pairs)]


def _as_table(facts: Any) -> pd.DataFrame:
    if is_frame(facts) and not isinstance(facts, pd.DataFrame):
        facts = as_pandas(facts)
        facts = pd.DataFrame({name: column_at(facts, at) for at, name in enumerate(facts.columns)}).set_axis(
            frame_ids(facts)
        )
    table = pd.DataFrame(facts)
    if table.columns.has_duplicates:
        copies = pd.Series(table.columns).groupby(table.columns).cumcount()
        table.columns = [
            f"{name}.{copy}" if copy else name for name, copy in zip(table.columns, copies, strict=True)
        ]
    return table


def _times(column: pd.Series) -> Array:
    if column.dtype.kind == "M":
        return np.full(len(column), np.nan)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds() / 86_400
    times = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(times) & (times >= 0), times, np.nan)


def _events(column: pd.Series) -> Array:
    codes, values = pd.factorize(column)
    # Cancer portals write "1:DECEASED" and "0:LIVING".
    words = pd.Series([str(value).strip().lower().partition(":")[0] for value in values], dtype=object)
    numbers = pd.to_numeric(words, errors="coerce").astype(float)
    return np.append(numbers.where(numbers.isin((0, 1)), words.map(_EVENT_VALUES)), np.nan)[codes]


def _unread(column: pd.Series, numbers: Array) -> Array:
    return np.isnan(numbers) & column.notna().to_numpy()


def _words(name: Any) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(name))]


def _has(words: Iterable[str], *kinds: re.Pattern[str]) -> bool:
    return any(kind.fullmatch(word) for word in words for kind in kinds)


def _is_time(column: pd.Series, words: list[str]) -> bool:
    if "age" in words or not _has(words, _TIME, _ENDPOINT):
        return False
    return column.nunique() > 2 and bool(np.isfinite(_times(column)).any())


def _is_event(column: pd.Series, words: list[str]) -> bool:
    return _has(words, _EVENT, _ENDPOINT, _OPPOSITE) and column.nunique() <= 2


def _stem(words: list[str]) -> set[str]:
    """What a heading says besides being a time or an event: the "os" of "OS_MONTHS" and "OS_STATUS"."""
    return {word for word in words if not _has([word], _TIME, _EVENT, _OPPOSITE)} - _FILLER
