"""What the names of columns and variables say, and keeping names from being run as formulas."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd


def _any_of(pattern: str) -> Any:
    return re.compile(pattern, re.IGNORECASE).fullmatch


_SAMPLE = "sample|patient|subject|participant|specimen|barcode|obs|observation|accession"
_FEATURE = "gene|probe|feature|protein|transcript|mirna|metabolite|otu|asv|peak|symbol|ensembl|hugo|entrez"
_FEATURE += "|analyte|variant|snp|cpg|taxon|marker"
_NAMED = "[ _.-]?(ids?|names?|no|nr|number|barcodes?|code|symbol)"

names_features = _any_of(rf"#?({_FEATURE})s?([ _.-]?gene)?({_NAMED})?|id_ref")
names_samples = _any_of(
    rf"#?(({_SAMPLE})s?({_NAMED})?|(cell|case|row|image|file|doc|document|item|user|mouse){_NAMED}"
    r"|u?u?ids?|name|index)"
)
names_labels = _any_of(
    r"(true|gt|ground|class|y)?[ _.-]?(labels?|truth|true)|y|gt|gnd|class(es|[ _.-]?ids?)?|targets?"
    r"|(cell|sub)[ _.-]?types?|clusters?|groups?|category"
)
names_design = _any_of(r"(.*[ _.-])?(date|batch|cohort|site|condition|diagnosis|outcome)")
_generic = _any_of(r"([abcdfgvxy]|feat|feature|col|column|var|dim|pc|gene|pixel|emb)?[ _.]?0*(\d+)")
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)('*)[=+\-@\t\r]")


def names_ids(name: str) -> bool:
    return bool(names_samples(name) or names_features(name))


def is_counter(names: Iterable[Any]) -> bool:
    """Whether these are the row numbers that pandas (from 0) or R (from 1) writes for want of names."""
    names = list(names)
    first = int(str(names[0]) == "1") if names else 0
    return all(str(name) == str(number) for number, name in enumerate(names, first))


def generic_prefix(names: Iterable[str]) -> str | None:
    """The V of V1, V2..., names that two tables can share without meaning the same things; else None."""
    found = [_generic(name) for name in islice(names, 100)]
    is_series = found and all(found) and is_counter(match[2] for match in found)
    return found[0][1] or "" if is_series else None


def composed(name: str) -> str:
    """One spelling for accented letters, which macOS writes as two characters and others as one."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def escape(names: Iterable[Any]) -> list[str]:
    """An apostrophe before each name that a spreadsheet would run, or that looks escaped already."""
    return ["'" + name if _FORMULA.match(name) else name for name in map(str, names)]


def unescape(names: Iterable[str]) -> pd.Index:
    """Undo `escape`. Names among which a bare formula stands were never escaped, and stay as they are."""
    names = list(names)
    names = names if "".join(names).isascii() else list(map(composed, names))
    suspects = np.flatnonzero(np.isin(np.array(names, "U1"), list("'=+-@\t\r")))
    marked = [at for at in suspects if _FORMULA.match(names[at])]
    if all(names[at][0] == "'" for at in marked):
        for at in marked:
            names[at] = names[at][1:]
    return pd.Index(names, dtype=object)
