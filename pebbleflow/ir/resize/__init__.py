"""Gives a program's input ranges other lengths, as inserting or deleting rows does in Excel.

A range that runs across is resized as one that runs down, with rows and columns swapped.
"""
