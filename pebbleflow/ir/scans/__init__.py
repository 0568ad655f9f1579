"""Formulas that go over a whole table in each row: which of them an index can answer, and which stay slow."""
