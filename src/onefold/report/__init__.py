"""The whole graph's picture, as one HTML page."""

from onefold.report.page import write_report

__all__ = ["write_report"]
