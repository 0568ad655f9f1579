"""Collects a run's result."""
