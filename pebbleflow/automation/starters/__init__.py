"""Workflows that start themselves: on a schedule, in a loop, or when a file arrives."""
