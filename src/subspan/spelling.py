"""Naming a setting in a message as its reader would type it: a keyword in Python, a flag in the command."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

# Not a context variable, which the threads that read blocks would not inherit.
_flags: Mapping[str, str] | None = None


def setting(name: str, value: Any = ...) -> str:
    """`samples_in='rows'` or, within `as_flags`, `--samples-in rows`. The value may be left out."""
    if _flags is None:
        return f"{name}=" if value is ... else f"{name}={value!r}"
    flag = _flags.get(name, "--" + name.replace("_", "-"))
    if value is ... or flag.startswith("--no-"):
        return flag
    word = {True: "yes", False: "no"}[value] if isinstance(value, bool) else str(value)
    return f"{flag} {word!r}" if " " in word else f"{flag} {word}"


@contextmanager
def as_flags(renamed: Mapping[str, str]) -> Iterator[None]:
    """Spell settings as flags. `renamed` has those whose flag is not their name with dashes."""
    global _flags
    before, _flags = _flags, renamed
    try:
        yield
    finally:
        _flags = before
