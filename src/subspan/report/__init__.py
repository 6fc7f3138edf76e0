"""The report: one HTML file that explains a run and needs no network."""

from subspan.report.page import write_report

__all__ = ["write_report"]
