"""Codes such as 00123, in files that may hold them as numbers whose format cannot be read."""

from pebbleflow.io.parse.cast import CastError
from pebbleflow.values import NUMBER, Column, ColumnType, Table


def padded_widths(sample: Table) -> dict[str, int]:
    """By name, the length of the codes in each column of text that has some with a leading zero."""
    widths = {}
    for field, column in zip(sample.fields, sample.columns, strict=True):
        texts = column.to_list() if field.type is ColumnType.TEXT else []
        if lengths := [len(t) for t in texts if isinstance(t, str) and len(t) > 1 and t[0] == "0" and t.isdigit()]:
            widths[field.name] = max(lengths)
    return widths


def check_zeros(cells: Column, width: int) -> None:
    short = cells.mask(NUMBER) & (cells.data >= 0) & (cells.data < 10.0 ** min(width - 1, 15))
    if short.any():
        index = int(short.argmax())
        cause = (
            f"The number {cells.data[index]:.15g} may have lost leading zeros: the sample has codes of {width} digits"
            " here, and number formats cannot be read from this kind of file."
        )
        raise CastError(index, cause, "Save the file as .xlsx, or store the column as text.")
