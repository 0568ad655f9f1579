"""Calculates runs of numeric blocks as machine code, a tile of executions at a time.

A value is a double, and an error is any that is not finite. What the code cannot be sure of, such as text, an error's
code or a comparison that Excel's 15 digits decide, sets a flag, and that execution is calculated again on arrays.
"""
