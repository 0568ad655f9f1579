"""Stored tables that never change, found by id or by tag."""
