"""Compare a result with the right answer, value by value."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

from benchmarks.timing import Failed

RELATIVE, ABSOLUTE = 1e-9, 1e-6


def read_result(path: Path, sheet: str) -> pa.Table:
    if (csv := path / f"{sheet}.csv").exists():
        return pyarrow.csv.read_csv(csv)
    if path.is_dir():
        return pq.read_table(path / f"{sheet}.parquet")
    with CalamineWorkbook.from_path(path) as book:
        headers, *rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python()
    return pa.table({name: [row[index] for row in rows] for index, name in enumerate(headers)})


def check(got: pa.Table, want: pa.Table) -> None:
    if got.column_names != want.column_names or len(got) != len(want):
        raise Failed(f"Got {len(got):,} rows of {got.column_names}, and want {len(want):,} of {want.column_names}.")
    for name in want.column_names:
        wrong = np.flatnonzero(~_agree(got[name], want[name]))
        if len(wrong):
            row = int(wrong[0])
            raise Failed(
                f"Wrong values in {name}: {len(wrong):,}. Row {row + 2} is {got[name][row]}, not {want[name][row]}."
            )


def _agree(got: pa.ChunkedArray, want: pa.ChunkedArray) -> np.ndarray:
    if _is_number(got.type) and _is_number(want.type):
        return np.isclose(got.to_numpy(), want.to_numpy(), rtol=RELATIVE, atol=ABSOLUTE)
    try:
        return pc.equal(got, want).fill_null(False).to_numpy()
    except pa.ArrowNotImplementedError:  # values of another kind, such as text for numbers
        return np.zeros(len(want), bool)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)
