"""Arithmetic, rounding and trigonometry."""
