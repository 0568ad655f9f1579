"""Calculates a program's stages in order."""
