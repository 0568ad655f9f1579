"""Gives each input of a run its rows."""
