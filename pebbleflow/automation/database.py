"""The server's state. Each part of the server brings its own tables."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.storage.files import check_format, disk_full, is_disk_full

FORMAT = 1


class Database:
    """One SQLite connection, which threads take turns at. Rows can be read by column name."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        self._location = location = f"{path.parent.name}/{path.name}"
        try:
            self._connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
            self._connection.row_factory = sqlite3.Row
            check_format(self.execute("PRAGMA user_version")[0][0], FORMAT, location)
            self.execute("PRAGMA journal_mode = WAL")
            self.execute(f"PRAGMA user_version = {FORMAT}")
        except sqlite3.Error as error:
            fix = "Check its permissions. If it is damaged, move it away: the server starts a new one."
            raise PebbleflowError(f"The server's state cannot be opened: {error}.", place=location, fix=fix) from None

    def create(self, script: str) -> None:
        """Run a part's CREATE ... IF NOT EXISTS statements."""
        with self._turn():
            self._connection.executescript(script)

    def execute(self, statement: str, values: Sequence[Any] | Mapping[str, Any] = ()) -> list[sqlite3.Row]:
        """Outside a transaction, it is committed at once."""
        with self._turn():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self, flush: bool = True) -> Iterator["Database"]:
        """All that is executed within it is kept, or none. Other threads wait.

        Without `flush` it does not wait for the disk: it outlasts a kill, but perhaps not a power cut.
        """
        with self._turn():
            self.execute(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
            try:
                with self._connection:
                    self.execute("BEGIN IMMEDIATE")
                    yield self
            finally:
                self.execute("PRAGMA synchronous = FULL")

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                if is_disk_full(error):
                    raise disk_full(self._location) from None
                raise

    def close(self) -> None:
        with self._lock:
            self._connection.close()
