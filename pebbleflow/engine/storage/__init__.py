"""Holds the cells of a batch of executions."""
