"""A pebble of analysts' array idioms, with its two inputs at any size, and its answer by dictionaries."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
from xlsxwriter import Workbook

_YEARS = 5
_SAMPLE_ROWS, _SAMPLE_SALES = 3, 20

_KEYS = "({Customer}=Asked!A{r})*({Year}=Asked!B{r})"
FORMULAS = {
    "First": f"IFERROR(INDEX({{Amount}},MATCH(1,{_KEYS},0)),0)",
    "Joined": "IFERROR(MATCH(Asked!A{r}&Asked!B{r},{Customer}&{Year},0),0)",
    "Found": f"_xlfn.XLOOKUP(1,{_KEYS},{{Amount}},0)",
    "Latest": f"IFERROR(LOOKUP(2,1/({_KEYS}),{{Amount}}),0)",
    "Since": "SUMPRODUCT(({Customer}=Asked!A{r})*({Year}>=Asked!B{r})*{Amount})",
    "Largest": "MAX(IF({Customer}=Asked!A{r},{Amount}))",
    "Invoice": 'IFERROR(MATCH(Asked!A{r}&"*",{Invoice},0),0)',
    "Total": 'SUMIFS({Amount},{Invoice},Asked!A{r}&"*")',
}


def sales(rows: int) -> pa.Table:
    """About ten for each customer."""
    rng = np.random.default_rng(14)
    customers = [f"C{number:07}" for number in rng.integers(0, rows // 10, rows)]
    return pa.table({
        "Customer": customers,
        "Year": 2020 + rng.integers(0, _YEARS, rows),
        "Invoice": [f"{customer}-{number}" for number, customer in enumerate(customers)],
        "Amount": rng.integers(1, 100_000, rows) / 100,
    })  # fmt: skip


def asked(rows: int, sales_rows: int) -> pa.Table:
    rng = np.random.default_rng(15)
    customers = [f"C{number:07}" for number in rng.integers(0, sales_rows // 10, rows)]
    return pa.table({"Customer": customers, "Year": 2020 + rng.integers(0, _YEARS, rows)})


def answer(rows: int, sales_rows: int) -> pa.Table:
    by_customer = defaultdict(list)
    for position, sale in enumerate(sales(sales_rows).to_pylist(), 1):
        by_customer[sale["Customer"]].append((position, sale["Year"], sale["Amount"]))
    results = []
    for question in asked(rows, sales_rows).to_pylist():
        own = by_customer[question["Customer"]] or [(0, 0, 0.0)]
        in_year = [sale for sale in own if sale[1] == question["Year"]] or [(0, 0, 0.0)]
        since, amounts = sum(amount for _, year, amount in own if year >= question["Year"]), [sale[2] for sale in own]
        (position, _, first), latest = in_year[0], in_year[-1][2]
        values = first, position, first, latest, since, max(amounts), own[0][0], sum(amounts)
        results.append(dict(zip(FORMULAS, values, strict=True)))
    return pa.Table.from_pylist(results)


def write_pebble(path: Path) -> None:
    tables = {"Asked": asked(_SAMPLE_ROWS, _SAMPLE_SALES), "Sales": sales(_SAMPLE_SALES)}
    columns = zip(tables["Sales"].column_names, "ABCD", strict=True)
    ranges = {name: f"Sales!${letter}$2:${letter}${_SAMPLE_SALES + 1}" for name, letter in columns}
    with Workbook(path) as book:
        for name, table in tables.items():
            sheet = book.add_worksheet(name)
            for column, header in enumerate(table.column_names):
                sheet.write_column(0, column, [header, *table[header].to_pylist()])
        result = book.add_worksheet("Out")
        result.write_row(0, 0, FORMULAS)
        for row, values in enumerate(answer(_SAMPLE_ROWS, _SAMPLE_SALES).to_pylist(), 1):
            for column, (name, formula) in enumerate(FORMULAS.items()):
                text = f"{{={formula.format(r=row + 1, **ranges)}}}"
                result.write_array_formula(row, column, row, column, text, None, values[name])
