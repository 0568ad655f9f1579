"""Reads a workbook as a person would: what to take in and out of it, and where a value comes from."""
