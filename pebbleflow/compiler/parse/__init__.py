"""Reads a workbook's directives and formulas."""
