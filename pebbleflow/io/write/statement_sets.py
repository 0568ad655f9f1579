"""Puts a set of statements in the place of the earlier one, and of nothing else.

A folder can hold several sets, and files of the user's. A hidden list says which files are of which set.
"""

import hashlib
import json
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.write import publish, swapping
from pebbleflow.names import caseless
from pebbleflow.storage import atomic
from pebbleflow.storage.files import check_format

LISTING = ".pebbleflow-statements.json"
FORMAT = 1


@dataclass
class ListedSet:
    # How its files are named, as in "{Month}/{Rep}".
    pattern: str
    # By placeholder, the values that it has. Empty if all runs under the pattern give the one same set.
    values: dict[str, list[str]] = field(default_factory=dict)
    # The checksum of each file, by its path within the folder.
    files: dict[str, int] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """Of its files' names and checksums."""
        return hashlib.sha256(json.dumps(self.files, sort_keys=True).encode()).hexdigest()

    def replaces(self, earlier: "ListedSet") -> bool:
        is_alike = caseless(self.pattern) == caseless(earlier.pattern)
        if is_alike and not any(self._is_apart(earlier, name) for name in self.values.keys() & earlier.values.keys()):
            return True
        return not set(map(caseless, self.files)).isdisjoint(map(caseless, earlier.files))

    def _is_apart(self, other: "ListedSet", name: str) -> bool:
        """Whether one set is all of one value, such as a month, that the other does not have."""
        pair = (self, other)
        is_label = any(len(one.values[name]) == 1 and max(map(len, one.values.values())) > 1 for one in pair)
        is_label |= all(len(one.values[name]) <= 1 for one in pair)
        return is_label and set(self.values[name]).isdisjoint(other.values[name])


def checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def replace_set(new: ListedSet, staging: Path, folder: Path) -> list[str]:
    """`staging` is a draft that holds the set's files and nothing else. Gives the old files that have no successor."""
    if not folder.exists():
        (staging / LISTING).write_bytes(_listing([new]))
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            atomic.publish(staging, folder)
            return []
        except OSError:
            if not folder.exists():  # Otherwise another run has just made it.
                raise
    with swapping.turn(folder) as draft:
        sets = listed_sets(folder)
        kept = [one for one in sets if not new.replaces(one) and any((folder / name).exists() for name in one.files)]
        old = {name: sum for one in sets if new.replaces(one) for name, sum in one.files.items()}
        old = {name: sum for name, sum in old.items() if (folder / name).is_file()}
        _check_may_replace(folder, old, new.files)
        (staging / LISTING).write_bytes(_listing([*kept, new]))
        listing = [LISTING] if (folder / LISTING).is_file() else []
        swapping.swap(folder, [*listing, *old], [staging / name for name in (LISTING, *new.files)], draft)
    for within in sorted({up for name in old for up in PurePosixPath(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # Only an empty one goes.
            (folder / within).rmdir()
    return [name for name in old if name not in new.files]


def _check_may_replace(folder: Path, old: dict[str, int], names: Iterable[str]) -> None:
    for name, written in old.items():
        publish.check_file(folder / name, str(folder / name))
        if checksum(folder / name) != written:
            cause = "This statement has been changed since it was written, and the changes would be lost."
            raise PebbleflowError(cause, place=str(folder / name), fix="Move it or delete it, and run again.")
    ours = {caseless(name): name for name in old}
    for name in names:
        path, earlier = folder / name, ours.get(caseless(name))
        if path.is_symlink() or (path.exists() and not (earlier and path.samefile(folder / earlier))):
            raise publish.not_ours(str(path))
        publish.check_file(path, str(path))


def _listing(sets: list[ListedSet]) -> bytes:
    return json.dumps({"format": FORMAT, "sets": list(map(vars, sets))}).encode()


def listed_sets(folder: Path) -> list[ListedSet]:
    if not (path := folder / LISTING).is_file():
        return []
    with suppress(ValueError, LookupError, TypeError):
        listing = json.loads(path.read_bytes())
        check_format(listing["format"], FORMAT, str(path))
        sets = [ListedSet(str(one["pattern"]), dict(one["values"]), dict(one["files"])) for one in listing["sets"]]
        if all(swapping.stays_within(name) for one in sets for name in one.files):
            return sets
    fix = "Delete it, and the earlier statements with it."
    raise PebbleflowError("This list of the statements is damaged.", place=str(path), fix=fix)
