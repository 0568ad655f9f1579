"""Data files to tables."""
