"""Refuses data that is given twice for one input, since its rows would count twice."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.storage.files import file_errors, sha256_of

if TYPE_CHECKING:
    from pebbleflow.datasets import Dataset
    from pebbleflow.runner.inputs.matching import Slot, Supply


def check_given_once(slot: Slot) -> None:
    digest = cache(sha256_of)
    by_size: dict[object, list[Supply]] = defaultdict(list)
    for supply in slot.supplies if len(slot.supplies) > 1 else ():
        with file_errors(supply.location, "read"):
            alike = by_size[_size(supply)]
            for earlier in alike:
                if supply.path and earlier.path:
                    if digest(supply.path) == digest(earlier.path):
                        raise _repeated(slot, earlier, supply)
                elif _has_equal_rows(earlier, supply):
                    numbers = " and ".join(str(slot.supplies.index(one) + 1) for one in (earlier, supply))
                    cause = f"The same rows are given twice, as its tables {numbers}, so they would count twice."
                    raise UsageError(cause, place=slot.name, fix="Give them once.")
            alike.append(supply)


def _size(supply: Supply) -> object:
    """Equal for all that may be the same, so that few are compared."""
    if dataset := supply.dataset:
        # Two runs that each stored equal rows are still two.
        return dataset.id if _was_a_table(dataset) else (dataset.sha256, supply.sheet.place.removeprefix(dataset.place))
    return supply.path.stat().st_size if supply.path else (type(supply.data), len(supply.data))


def _was_a_table(dataset: Dataset) -> bool:
    return Path(dataset.file).suffix == ".parquet" != Path(dataset.source).suffix.lower()


def _has_equal_rows(first: Supply, second: Supply) -> bool:
    if not len(first.data):
        return False
    if isinstance(first.data, list):
        return all(repr(ours) == repr(theirs) for ours, theirs in zip(first.data, second.data, strict=True))
    return bool(first.data.reset_index(drop=True).equals(second.data.reset_index(drop=True)))


def _repeated(slot: Slot, earlier: Supply, supply: Supply) -> PebbleflowError:
    twin = (
        "It is" if earlier.location == supply.location else f"It has the same bytes as {earlier.location}. That data is"
    )
    cause = f'{twin} given twice for "{slot.name}", so its rows would count twice.'
    if supply.dataset:
        fix = f"Remove one, as with `pebbleflow data remove {supply.dataset.id}`."
        return PebbleflowError(cause, place=supply.location, fix=fix)
    return UsageError(cause, place=supply.location, fix="Give it once.")
