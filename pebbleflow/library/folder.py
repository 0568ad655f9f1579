"""The workspace folder: finding and making one, and changing its files safely."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pebbleflow import storage
from pebbleflow.errors import PebbleflowError

if TYPE_CHECKING:
    from filelock import BaseFileLock

_IGNORED = (".pebbleflow/", "/output/", "~$*")
_LOCK_WAIT_SECONDS = 300


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.library = root / "library"
        self.workflows = root / "workflows"
        self.state = root / ".pebbleflow"

    @staticmethod
    def find(start: Path) -> Folder | None:
        """The workspace that is `start`, or lies above it."""
        if not os.path.isdir(start):
            raise PebbleflowError(
                "There is no such folder.", place=str(start), fix="Check the path, or make a workspace there with init."
            )
        folders = map(Folder, (start, *start.parents))
        return next((one for one in folders if os.path.isdir(one.library) and os.path.isdir(one.workflows)), None)

    def create(self) -> None:
        """Make what is missing of a workspace."""
        with file_errors(str(self.root), "made a workspace"):
            # On a Mac, library/ in the home folder would be the system's own Library.
            if self.library.exists() and self.library.name not in os.listdir(self.root):
                raise PebbleflowError(
                    'It has a folder whose name differs from "library" only in case.',
                    place=str(self.root),
                    fix="Make the workspace in a new folder: pebbleflow -C DIR init",
                )
            for part in (self.library, self.workflows):
                part.mkdir(parents=True, exist_ok=True)
                if not any(part.iterdir()):
                    (part / ".gitkeep").touch()  # git keeps no empty folder
            with open(self.root / ".gitignore", "a+", encoding="utf-8", errors="replace") as ignore:
                ignore.seek(0)
                present = ignore.read().splitlines()
                if missing := [line for line in _IGNORED if line not in present]:
                    ignore.write("\n" * bool(present) + "\n".join(missing) + "\n")

    def place(self, path: Path) -> str:
        """How messages name a file of the workspace."""
        return path.relative_to(self.root).as_posix()

    @cached_property
    def _lock(self) -> BaseFileLock:
        from filelock import FileLock

        return FileLock(self.state / "lock", timeout=_LOCK_WAIT_SECONDS)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. Readers need no lock, because every change is one rename."""
        with file_errors(str(self.root), "changed"):
            self.state.mkdir(exist_ok=True)
            try:
                held = self._lock.acquire()
            except TimeoutError:
                raise PebbleflowError(
                    "Another command is still changing this workspace.",
                    place=str(self.root),
                    fix="Try again when it has ended.",
                ) from None
        with held:
            yield

    def write(self, path: Path, text: str) -> None:
        """Replace a text file whole, or not at all."""
        with self.locked(), file_errors(self.place(path), "written"):
            storage.write_file(path, text.encode(errors="replace"))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def file_errors(place: str, done: str) -> Iterator[None]:
    """Report what the system refuses. `done` completes "It cannot be ..."."""
    try:
        yield
    except OSError as error:
        if storage.is_disk_full(error):
            raise storage.disk_full(place) from None
        raise PebbleflowError(
            f"It cannot be {done}: {error.strerror or error}.",
            place=place,
            fix="Check the path and its permissions, and that no other program holds it open.",
        ) from None


def check_format(found: int, newest: int, place: str) -> None:
    if found > newest:
        raise PebbleflowError(
            f"It has format {found}, and this pebbleflow reads formats up to {newest}.",
            place=place,
            fix="Upgrade pebbleflow.",
        )
