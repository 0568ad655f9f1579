"""Decides what goes in and comes out, with which types and how many rows."""
