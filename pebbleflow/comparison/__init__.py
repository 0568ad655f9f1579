"""Runs two plans on the same data, and finds the results that moved."""

from pebbleflow.comparison.compare import compare_plans
from pebbleflow.comparison.findings import Comparison

__all__ = ["Comparison", "compare_plans"]
