"""Rewrites the stored formulas for data of any length."""
