"""Three small pebbles whose data is awkward to hold, each with its rows and its answer by arithmetic."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from xlsxwriter import Workbook

from benchmarks.jobs import labels

DAYS = 5000
TEXT_BYTES = 20_000
GROUP_ROWS = 10


def _write_pebble(
    path: Path, hint: str, table: dict[str, Sequence[object]], formulas: dict[str, tuple[str, object]], note: str = ""
) -> None:
    """The sheet In has the table. Out has one row of formulas, each with the value that Excel would save."""
    with Workbook(path) as book:
        given, result = book.add_worksheet("In"), book.add_worksheet("Out")
        for column, (header, values) in enumerate(table.items()):
            given.write_column(0, column, [header, *values])
        given.write_comment("A1", f"pebblestream:{hint}")
        result.write_row(0, 0, formulas)
        for column, (formula, value) in enumerate(formulas.values()):
            result.write_formula(1, column, formula, None, value)
        if note:
            result.write_comment("A1", f"pebblestream:{note}")


def write_days(path: Path) -> None:
    formulas = {"Day": ("=ROW()-1", 1), "Accrued": ("=A2*In!$B$2", 3)}
    _write_pebble(path, "workflow-each", {"Loan": [1], "Daily": [3]}, formulas, f"generate-rows({DAYS})")


def loans(rows: int) -> pa.Table:
    return pa.table({"Loan": np.arange(rows), "Daily": np.arange(rows) % 97 + 1})


def accrued(rows: int) -> pa.Table:
    days = np.arange(1, DAYS + 1)
    return pa.table({"Day": days, "Accrued": days * loans(rows)["Daily"].to_numpy().sum()})


def write_lengths(path: Path) -> None:
    formulas = {"Note": ("=In!A2", 1), "Length": ("=LEN(In!B2)", 4)}
    _write_pebble(path, "workflow-each", {"Note": [1], "Text": ["word"]}, formulas)


def lengths(rows: int) -> pa.Table:
    return pa.table({"Note": np.arange(rows), "Length": TEXT_BYTES + np.arange(rows) % 101})


def write_texts(rows: int, path: Path) -> None:
    """No two are alike, so none can be stored once for many rows."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("Note,Text\n")
        for number, length in enumerate(lengths(rows)["Length"].to_pylist()):
            file.write(f"{number},{number:x>{length}}\n")


def write_balances(path: Path) -> None:
    formulas = {"Account": ("=In!A2", "A1"), "Entries": ("=COUNT(In!B:B)", 2), "Balance": ("=SUM(In!B:B)", 7)}
    _write_pebble(path, "workflow-group", {"Account": ["A1", "A1"], "Amount": [3, 4]}, formulas)


def _entries(rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(5)
    return rng.permutation(rows) // GROUP_ROWS, rng.integers(-1000, 1000, rows)


def write_scattered(rows: int, path: Path) -> None:
    accounts, amounts = _entries(rows)
    pq.write_table(pa.table({"Account": labels("A", accounts), "Amount": amounts}), path)


def balances(rows: int) -> pa.Table:
    """In the order in which the accounts first appear."""
    accounts, amounts = _entries(rows)
    order = np.argsort(np.unique(accounts, return_index=True)[1])
    counts, sums = np.bincount(accounts)[order], np.bincount(accounts, amounts)[order]
    return pa.table({"Account": labels("A", order), "Entries": counts, "Balance": sums})
