"""Finds the tables and labelled values on each sheet."""
