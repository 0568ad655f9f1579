"""Replaces a result on an object store, which writes one object whole, and can do nothing else in one step.

1. The parts wait in a hidden draft. A run that ends here leaves the last result untouched.
2. Guards go into each sheet's folder. While they stand, other programs fail on it, and never read a mixture.
3. The new parts are copied in beside the old ones, under other names.
4. The manifest is written. From this moment pebbleflow reads the new parts, and until then the old ones.
5. The parts that the manifest does not name are deleted, and then the guards.

Step 5 also mends what a failed or killed run has left, in whichever direction the manifest says.
"""

import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from random import uniform
from typing import TypeVar

from pebbleflow.errors import PebbleflowError
from pebbleflow.io.locations import Location
from pebbleflow.io.part_names import GUARDS, MANIFEST, OWN_PART, is_foreign
from pebbleflow.io.write import publish

_DRAFTS, _ALIVE, _TURN = ".pebbleflow-drafts", "alive", "turn"
_GUARD_TEXT = b"pebbleflow is replacing this result. If that run was killed, the next run to this place mends it.\n"
# A live run writes to its draft this often. After a silence it loses its turn, and after a longer one its draft.
_HEARTBEAT_SECONDS, _TURN_SECONDS, _DRAFT_SECONDS = 5, 30, 3_600
_REQUESTS_AT_ONCE = 16
_Item = TypeVar("_Item")


def stored_result(location: Location) -> tuple[set[str], str]:
    """The sheets' folders in the result that is there, and the version of their parts."""
    manifest = location / MANIFEST
    with location.errors("written"):
        try:
            return publish.parse_manifest(manifest.read(), str(manifest), str(location))
        except FileNotFoundError:
            return set(), ""


class StoreResult:
    def __init__(self, location: Location, place: str, cleanup: ExitStack) -> None:
        self._location, self._place, self.version = location, place, secrets.token_hex(6)
        self._store, self._path = location.opened()
        self.draft = location / _DRAFTS / self.version
        # A store that will not let us write, or delete, says so now, before any work and before any guard.
        self._beat()
        self._delete([f"{_DRAFTS}/{self.version}/{_ALIVE}"])
        self._beat()
        with ExitStack() as own:
            own.enter_context(self._alive())
            if any(name.rpartition("/")[2] in GUARDS for name in location.files()):
                with self._turn():
                    self._settle()
            self._clear_abandoned_drafts()
            cleanup.push(own.pop_all())

    def check_free(self, name: str) -> None:
        for foreign in filter(is_foreign, (self._location / name).files()):
            raise publish.not_ours(f"{self._place}/{name}/{foreign}".rstrip("/"))

    def publish(self, sheets: Mapping[str, Mapping[str, str]]) -> None:
        """`sheets` has, for each sheet's folder, the name in the draft of each of its parts."""
        draft = self.draft.opened()[1]
        with self._turn():
            folders = stored_result(self._location)[0] | sheets.keys()
            for folder in sheets:
                self.check_free(folder)
            try:
                guards = [self._location / folder / name for folder in folders for name in GUARDS]
                _for_each(guards, lambda guard: guard.write(_GUARD_TEXT))
                copies = [(f"{draft}/{attempt}", f"{self._path}/{folder}/{name}")
                          for folder, parts in sheets.items() for name, attempt in parts.items()]  # fmt: skip
                _for_each(copies, lambda copy: self._store.cp_file(*copy))
                self._check_turn()
                (self._location / MANIFEST).write(publish.manifest_of(list(sheets), version=self.version))
            except BaseException:
                with suppress(Exception):  # The first trouble is the one to report.
                    self._settle()
                raise
            self._settle()

    def _settle(self) -> None:
        self._check_turn()
        files, version = [name.partition("/") for name in self._location.files()], stored_result(self._location)[1]
        guards = [(folder, name) for folder, _, name in files if name in GUARDS]
        guarded = {folder for folder, _ in guards}
        parts = ((folder, OWN_PART.fullmatch(name)) for folder, _, name in files if folder in guarded)
        self._delete(f"{folder}/{part[0]}" for folder, part in parts if part and part["version"] != version)
        self._delete(map("/".join, guards))

    def _delete(self, names: Iterable[str]) -> None:
        """One by one, since a request for many does not fail when some are refused."""

        def delete(name: str) -> None:
            with suppress(FileNotFoundError):
                self._store.rm_file(f"{self._path}/{name}")

        _for_each(names, delete)

    @contextmanager
    def _alive(self) -> Iterator[None]:
        ended = threading.Event()

        def keep_beating() -> None:
            while not ended.wait(_HEARTBEAT_SECONDS):
                with suppress(Exception):  # The run's own requests report a store that has gone.
                    self._beat()

        (heart := threading.Thread(target=keep_beating, daemon=True)).start()
        try:
            yield
        finally:
            ended.set()
            heart.join()
            with suppress(Exception):  # A later run clears what is left.
                self._delete(f"{_DRAFTS}/{self.version}/{name}" for name in self.draft.files())

    def _beat(self) -> None:
        (self.draft / _ALIVE).write(b"alive")

    def _silence(self, name: str) -> float:
        """The seconds since this file among the drafts was written, by the store's own clock."""
        own, other = (f"{self._path}/{_DRAFTS}/{one}" for one in (f"{self.version}/{_ALIVE}", name))
        try:
            return (self._store.modified(own) - self._store.modified(other)).total_seconds()
        except FileNotFoundError:
            return float("inf")

    def _other_drafts(self) -> dict[str, list[str]]:
        drafts = defaultdict(list)
        for version, _, name in (name.partition("/") for name in (self._location / _DRAFTS).files()):
            if version != self.version:
                drafts[version].append(name)
        return drafts

    def _clear_abandoned_drafts(self) -> None:
        for version, names in self._other_drafts().items():
            if self._silence(f"{version}/{_ALIVE}") > _DRAFT_SECONDS:
                self._delete(f"{_DRAFTS}/{version}/{name}" for name in names)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Keeps other runs from changing the result. Each puts down a mark, and takes it back if it sees another."""
        mark = f"{_DRAFTS}/{self.version}/{_TURN}"
        while True:
            (self._location / mark).write(b"turn")
            if not (others := [version for version, names in self._other_drafts().items() if _TURN in names]):
                break
            silent = [version for version in others if self._silence(f"{version}/{_ALIVE}") > _TURN_SECONDS]
            self._delete([mark, *(f"{_DRAFTS}/{version}/{_TURN}" for version in silent)])
            time.sleep(uniform(0.05, 0.5))
        try:
            yield
        finally:
            with suppress(Exception):  # It lapses by itself.
                self._delete([mark])

    def _check_turn(self) -> None:
        if not (self.draft / _TURN).files():
            cause = "This run stood still for so long that another began to replace the result."
            raise PebbleflowError(cause, place=self._place, fix="Run again.")


def _for_each(items: Iterable[_Item], request: Callable[[_Item], object]) -> None:
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        list(pool.map(request, items))
