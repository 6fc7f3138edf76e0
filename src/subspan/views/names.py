"""What a column's name, or a glance at its cells, says that it holds."""

import re
from typing import Any


def any_of(pattern: str) -> Any:
    return re.compile(pattern, re.IGNORECASE).fullmatch


_SAMPLE = "sample|patient|subject|participant|specimen|barcode|obs|observation|accession|donor|individual"
NAMED = "[ _.-]?(ids?|names?|no|nr|number|barcodes?|code|symbol)"

names_samples = any_of(
    rf"#?(({_SAMPLE})s?({NAMED})?|(cell|case|row|image|file|doc|document|item|user|mouse){NAMED}"
    r"|(u?u?|i|_)ids?|name|index)"
)
names_labels = any_of(
    r"(true|gt|ground|class|y)?[ _.-]?(labels?|truth|true)|y|gt|gnd|class(es|[ _.-]?ids?)?|targets?"
    r"|(cell|sub)[ _.-]?types?|clusters?|groups?|category"
)


def is_prose(cell: str) -> bool:
    return len(cell.split()) > 4
