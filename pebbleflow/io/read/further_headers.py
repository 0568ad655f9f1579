"""Headers that go on for more rows, such as a row of units."""

from collections.abc import Iterator, Sequence

from pebbleflow.io.source import DataSource, Header, RowBlock, cell_value
from pebbleflow.names import name_key
from pebbleflow.values import Scalar
from pebbleflow.values.coerce import number_to_text


def without_further_headers(source: DataSource, header: Header, rows: Sequence[Sequence[Scalar]]) -> Iterator[RowBlock]:
    """The source's blocks, less the first rows that equal `rows`, which have a value for each wanted column."""
    expected = [texts for row in rows if any(texts := list(map(_text, row)))]
    for block in source.blocks(header):
        skipped = 0
        while expected and skipped < len(block):
            found = [_text(cell_value(block.columns[position], skipped)) for position in header.wanted]
            if found == expected[0]:
                del expected[0]
            elif any(found):
                expected.clear()
                break
            skipped += 1
        if skipped < len(block):
            yield block.take(slice(skipped, None)) if skipped else block


def _text(value: Scalar) -> str:
    return "" if value is None else name_key(number_to_text(value) if isinstance(value, float) else str(value))
