"""Figures for papers and notebooks. Each function draws on matplotlib axes, or new ones, and returns them."""

from subspan.plot.figures import (
    affinity,
    convergence,
    k_evidence,
    levels,
    missing_views,
    sample_map,
    timeline,
)
from subspan.plot.tables import distribution, markers, survival

__all__ = [
    "affinity",
    "convergence",
    "distribution",
    "k_evidence",
    "levels",
    "markers",
    "missing_views",
    "sample_map",
    "survival",
    "timeline",
]
