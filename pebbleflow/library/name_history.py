"""The names that a pebble has had, in names.json beside its versions.

The pebble's name is the last one that matches its folder. So the file can be written first, and renaming the folder
then renames the pebble in one step, with no manifest changed.
"""

import json
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

from pebbleflow.errors import PebbleflowError
from pebbleflow.storage.files import check_format, file_errors
from pebbleflow.storage.folder import Folder

FORMAT = 1
FILE = "names.json"


@dataclass(frozen=True)
class HeldName:
    name: str
    # When the pebble was renamed or removed, in UTC as ISO text.
    until: str | None = None

    def was_held_after(self, time: datetime) -> bool:
        return self.until is not None and datetime.fromisoformat(self.until) > time


def read_names(folder: Folder, home: Path) -> list[HeldName]:
    """There are none for a pebble that was never renamed or removed."""
    path = home / FILE
    if not path.exists():
        return []
    with file_errors(place := folder.place(path), "read"):
        content = path.read_bytes()
    try:
        stored = json.loads(content)
        check_format(stored["format"], FORMAT, place)
        return [
            HeldName(one["name"].strip(), one["until"] and datetime.fromisoformat(one["until"]).isoformat())
            for one in stored["names"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise PebbleflowError("It is damaged.", place=place, fix="Restore it from git or from a backup.") from None


def write_names(folder: Folder, home: Path, names: list[HeldName]) -> None:
    stored = {"format": FORMAT, "names": list(map(asdict, names))}
    folder.write(home / FILE, json.dumps(stored, indent=2, ensure_ascii=False) + "\n")
