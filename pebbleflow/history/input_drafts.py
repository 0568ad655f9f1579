"""What a run has kept so far: in memory while it is small, and then in a folder of the run's own."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from pebbleflow.history.saved_inputs import Shelf
from pebbleflow.storage import atomic

_MOST_BYTES_IN_MEMORY = 1 << 18


class TempFile:
    def __init__(self, new_path: Callable[[], Path]) -> None:
        self._new_path = new_path
        self._path: Path | None = None
        self._held, self._hash, self._size = bytearray(), hashlib.sha256(), 0

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def append(self, content: bytes | memoryview) -> None:
        self._hash.update(content)
        self._size += memoryview(content).nbytes
        if self._size <= _MOST_BYTES_IN_MEMORY:
            self._held += content
            return
        self._path = self._path or self._new_path()
        with self._path.open("ab") as file:
            file.write(self._held)
            file.write(content)
        self._held.clear()

    def put_on(self, shelf: Shelf) -> None:
        target = shelf.contents / self.digest
        if target.exists() and target.stat().st_size == self._size:
            return
        if self._path:
            atomic.publish(self._path, target)
        else:
            shelf.write(target, self._held)


class TempFiles(ExitStack):
    """Closing it removes those that were not put on the shelf."""

    def __init__(self, shelf: Shelf) -> None:
        super().__init__()
        self._shelf, self._files = shelf, 0

    def new(self) -> TempFile:
        return TempFile(self._new_path)

    def _new_path(self) -> Path:
        if not self._files:
            self._shelf.drafts.mkdir(parents=True, exist_ok=True)
            self._folder = self.enter_context(atomic.draft_folder(self._shelf.drafts))
        self._files += 1
        return self._folder / str(self._files)
