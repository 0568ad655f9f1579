"""Folders of Parquet files, and a pebble to run on them whose answers are easy to work out."""

from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tests.helpers.shop import EACH
from tests.helpers.workbooks import save_workbook


def add_doubler(workspace):
    """Twice is "big" for an amount over a million, and fails for an amount of -1."""
    twice = '=IF(In!B2>1000000,"big",2*In!B2*(In!B2+1)/(In!B2+1))'
    sheets = {
        "In": [["ID", "Amount", "Due"], ["a", 1, date(2026, 1, 5)]],
        "Out": [["ID", "Twice", "Month"], ["=In!A2", twice, "=MONTH(In!C2)"]],
    }
    workspace.add(save_workbook(workspace.root / "Doubler.xlsx", sheets, {"In!A1": EACH}))


def amounts(numbers, **changes):
    numbers = list(numbers)
    return {"ID": [f"r{n}" for n in numbers], "Amount": numbers, "Due": [date(2026, 3, 1)] * len(numbers)} | changes


def write_parts(folder, parts, files=None, **options):
    """`parts` are columns by file name, or a list of them. `files` is the fsspec file system, if not the disk."""
    named = parts if isinstance(parts, dict) else {f"part.{n}.parquet": one for n, one in enumerate(parts)}
    for name, columns in named.items():
        if not files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), f"{folder}/{name}", filesystem=files, **options)
    return folder


def twice_in(result, files=None):
    """As pandas reads the sheet."""
    return pd.read_parquet(f"{result}/Out.parquet", filesystem=files)["Twice"].tolist()
