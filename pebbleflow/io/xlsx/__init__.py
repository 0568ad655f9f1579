"""Reads, writes and edits the XML of .xlsx files."""
