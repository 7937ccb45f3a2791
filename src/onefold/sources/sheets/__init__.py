"""Workbooks: .xlsx, .xlsm, .xlsb, .xls and .ods."""

from onefold.sources.sheets.reader import open_sheet

__all__ = ["open_sheet"]
