"""Totals by key: each batch is reduced to subtotals, and those add up exactly in any grouping."""
