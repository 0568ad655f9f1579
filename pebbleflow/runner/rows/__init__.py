"""Rows on their way through a workflow: in batches, as bytes, and waiting on disk."""
