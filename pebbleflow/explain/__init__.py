"""Writes one execution of a past run as the pebble's own workbook, live in Excel."""

from pebbleflow.explain.explanation import Explanation, explain_execution

__all__ = ["Explanation", "explain_execution"]
