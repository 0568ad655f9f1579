"""Finds the parts of a folder of Parquet files, and makes sure, as far as the folder shows, that they are all there."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import PurePosixPath

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.locations import Location
from pebbleflow.io.part_names import GUARDS, MANIFEST, OWN_PART, is_hidden, part_name
from pebbleflow.io.read.parquet import opened_parquet
from pebbleflow.names import natural_key

# Hive gives its files no ending, and users of pandas often add the compression.
_PART = re.compile(r"[^.]*|.*\.(parquet|parq|pqt?)(\.(gzip|gz|snappy|zstd?|brotli|br|lz4))?", re.IGNORECASE)
# The files of these tables include rows that have since been changed or deleted.
_TABLE_LOG = re.compile(r"(^|/)(_delta_log/|\.hoodie/|metadata/[^/]*\.metadata\.json$)")


def list_parts(folder: Location, place: str, notice: Callable[[str], None]) -> list[str]:
    """Their names within the folder, in natural order."""
    with folder.errors("read", place):
        files = folder.files()
    if not files and folder.is_remote:
        if pattern := re.search(r"/[^/]*\*.*", place):
            fix = f"Give the whole folder, {place[: pattern.start()]}."
            raise PebbleflowError("A URL cannot have a pattern.", place=place, fix=fix)
        raise PebbleflowError("There is no such file or folder.", place=place, fix="Check the URL.")
    if any(map(_TABLE_LOG.search, files)):
        cause = "It is a Delta, Hudi or Iceberg table, whose files also hold rows that were changed or deleted."
        raise PebbleflowError(cause, place=place, fix="Export the table as plain Parquet.")
    shown = sorted((name for name in files if not is_hidden(name) and not name.endswith("$folder$")), key=natural_key)
    parts = [name for name in shown if _PART.fullmatch(PurePosixPath(name or folder.name).name)]
    if not parts:
        cause = "Only Parquet is read from a URL." if files == [""] else "It is a folder with no data files."
        fix = "Download it first." if files == [""] else "Put them in it, or reach into its folders with **/*.xlsx."
        raise PebbleflowError(cause, place=place, fix=fix)
    if others := sorted(set(shown) - set(parts)):
        more = f" and {len(others) - 1:,} more" * (len(others) > 1)
        notice(f'Only its Parquet files are read, and not "{others[0]}"{more}.')
    if set(GUARDS) & set(parts):
        parts = _last_whole_result(folder, parts, place)
    if missing := sorted(_expected(folder, files, parts, place) - set(parts), key=natural_key):
        more = f", and so are {len(missing) - 1:,} more" * (len(missing) > 1)
        raise PebbleflowError(
            f'Its part "{missing[0]}" is missing{more}.', place=place, fix="Copy or write the whole folder again."
        )
    if gap := _first_gap(parts):
        notice(f'Its parts are numbered, and there is no "{gap}". Check that none is missing.')
    return parts


def _last_whole_result(folder: Location, parts: list[str], place: str) -> list[str]:
    """A run is replacing the parts, or was killed at that. The result's manifest says which of them count."""
    with folder.errors("read", place):
        manifest = folder.parent / MANIFEST
        version = json.loads(manifest.read()).get("version") if manifest.files() else None
    if own := [name for name in parts if (found := OWN_PART.fullmatch(name)) and found["version"] == version]:
        return own
    cause = "The run that writes it has not finished."
    raise PebbleflowError(cause, place=place, fix="Wait for that run, or run it again if it was killed.")


def _expected(folder: Location, files: list[str], parts: list[str], place: str) -> set[str]:
    """The parts that our own names count, and those in the _metadata file that Dask and Arrow can write."""
    splits = (name.rpartition("/") for name in parts)
    results = {(top + slash, int(own["count"]), own["version"])
               for top, slash, name in splits if (own := OWN_PART.fullmatch(name))}  # fmt: skip
    expected = {top + part_name(at + 1, count, version) for top, count, version in results for at in range(count)}
    if "_metadata" in files:
        with opened_parquet(folder / "_metadata", f"{place}/_metadata") as file:
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            expected |= {group.column(0).file_path.replace("\\", "/") for group in groups if group.num_columns}
    return expected - {""}


def _first_gap(parts: list[str]) -> str:
    """It proves nothing, since Spark writes no file for an empty partition. Under key=value folders gaps are usual."""
    numbers: dict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for name in parts:
        if found := re.fullmatch(r"(part[-._]?)([0-9]+)([^/]*)", name, re.IGNORECASE):
            numbers[found[1], found[3]][int(found[2])] = len(found[2])
    for (before, after), widths in numbers.items():
        if gaps := [number for number in widths if number + 1 not in widths][:-1]:
            return f"{before}{gaps[0] + 1:0{widths[gaps[0]]}}{after}"
    return ""
