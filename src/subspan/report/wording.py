"""How the page writes numbers and lists."""

import shlex
from collections.abc import Iterable
from typing import Any

from subspan.plot.marks import color, p_text, shape

_MOST_LISTED = 12


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def number(value: float) -> str:
    """Four digits have no comma, since they may be a year."""
    if 100 <= abs(value) < 1e9:
        return f"{value:.0f}" if abs(value) < 10_000 else f"{value:,.0f}"
    return f"{value:.{2 if abs(value) < 0.1 else 3}g}"


def listing(items: Iterable[Any], most: int = _MOST_LISTED) -> str:
    words = list(map(str, items))
    *first, last = words if len(words) <= most else [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(first)} and {last}" if first else last


def clusters(ids: Iterable[int]) -> str:
    ids = sorted(set(ids))
    return f"cluster{'s' * (len(ids) > 1)} {listing(ids)}"


def feature(name: Any) -> str:
    return name if isinstance(name, str) else f"column {name}"


def batches(numbers: list[int]) -> str:
    """The samples that a finding is from; with no batch, those that the model keeps."""
    if len(numbers) < 2:
        return {(): "the rows that the model remembers", (0,): "the first fit"}.get(
            tuple(numbers), f"batch {sum(numbers)}"
        )
    if numbers[-1] - numbers[0] + 1 == len(numbers) > 2:
        return f"batches {numbers[0]} to {numbers[-1]}"
    return f"batches {listing(numbers)}"


GLOBALS: dict[str, Any] = {"color": color, "shape": shape, "plural": plural}
FILTERS: dict[str, Any] = {"count": "{:,}".format, "fixed": "{:.2f}".format, "quoted": shlex.quote} | {
    function.__name__: function for function in (percent, number, listing, clusters, feature, p_text)
}
