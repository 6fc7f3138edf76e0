"""Figures for papers and notebooks. Each function draws on matplotlib axes, or new ones, and returns them."""

from subspan.plot.figures import affinity, convergence, k_evidence, missing_views, sample_map, timeline

__all__ = ["affinity", "convergence", "k_evidence", "missing_views", "sample_map", "timeline"]
