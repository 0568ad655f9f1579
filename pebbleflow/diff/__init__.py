"""What changed between two workbooks."""
