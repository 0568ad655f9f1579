"""Calculates one formula for many lanes at once."""
