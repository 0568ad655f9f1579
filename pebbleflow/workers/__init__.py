"""Python functions as the steps of a workflow."""
