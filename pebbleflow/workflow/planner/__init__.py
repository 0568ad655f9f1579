"""Connects a workflow's steps into a plan."""
