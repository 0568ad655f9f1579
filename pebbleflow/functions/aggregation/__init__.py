"""Sums, counts and extremes of ranges."""
