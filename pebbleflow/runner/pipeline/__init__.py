"""Moves batches of rows through a workflow's steps."""
