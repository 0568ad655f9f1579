"""Runs two plans on the same data, and finds the results that moved."""
