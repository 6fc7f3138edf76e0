"""Reading the findings out of a page that release 0.1 wrote."""

import json
import re
from typing import Any

_CARDS = re.compile(rb'<script id="cards-1" [^>]*>(.*?)</script>', re.DOTALL)
_STABILITY = re.compile(
    rb'<article id="cluster-(\d+)"[^\n]*\n[^\n]*\n[^\n]*\n\s*Mean confidence [\d.]+, stability ([\d.]+\d)'
)


def of_first_release(page: bytes) -> dict[str, Any]:
    """Its cards, warnings and stability. It did not count events, so any merge or split outdates them."""
    cards = json.loads(found[1]) if (found := _CARDS.search(page)) else []
    stable = [
        {"cluster": int(one), "stability": float(mean), "worst": None}
        for one, mean in _STABILITY.findall(page)
    ]
    checks = []
    for batch in sorted({card["batch"] for card in cards if card["flags"]}, reverse=True):
        flags = [_flag(flag) for card in cards if card["batch"] == batch for flag in card["flags"]]
        checks.append(
            {"scope": _scope(cards, batch), "is_enough": True, "related": flags, "strongest": flags}
        )
    return {
        "members": [member for card in cards for member in card["members"]],
        "cards": [
            {key: card[key] for key in ("cluster", "features", "support")}
            | {"title": "", "evidence": card["seen"], "scope": _scope(cards, card["batch"])}
            for card in cards
        ],
        "checks": checks,
        "stability": {"scope": _scope(cards, 0), "rows": stable} if stable else None,
        "lost_studies": "because release 0.1 tested survival times as plain numbers"
        * (b'id="covariates"' in page),
    }


def _scope(cards: list[Any], batch: int) -> dict[str, Any]:
    return {
        "batches": [batch],
        "rows": sum(card["seen"] for card in cards if card["batch"] == batch),
        "events": 0,
    }


def _flag(flag: dict[str, Any]) -> dict[str, Any]:
    shares = {"inside": flag["missing_in"], "outside": flag["missing_out"]}
    return (
        {key: flag[key] for key in ("cluster", "view", "flagged")}
        | shares
        | {"check": "missing view", "related": True}
    )
