"""The machines that a run calculates on, as readers and writers of Parquet parts. What they can reach is tried out."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from dask.task_spec import Task

from pebbleflow.io.locations import Location
from pebbleflow.io.read.parquet_folder import FolderSheet, Part
from pebbleflow.io.write.parts import PartDraft
from pebbleflow.runner.backends.backend import Backend

if TYPE_CHECKING:
    from pebbleflow.runner.backends.cluster import Cluster

_SECONDS_TO_PROBE = 30


class Machines:
    def __init__(self, backend: Backend, check_cancel: Callable[[], None], note: Callable[[str], None]) -> None:
        self._backend, self._check_cancel, self._note = backend, check_cancel, note
        self._name, self._numbers = f"pebbleflow-parts-{secrets.token_hex(8)}", count()
        self._readable: dict[Location, bool] = {}

    def spread(self, calls: Iterable[Callable[[], Any]]) -> Iterator[Any]:
        def keys() -> Iterator[tuple[str, int]]:
            for call in calls:
                self._backend.add(task := Task((self._name, next(self._numbers)), call))
                yield task.key

        return self._backend.values(keys(), self._check_cancel)

    def can_read(self, folder: FolderSheet) -> bool:
        """Whether all find the same files there as the client does."""
        if folder.location not in self._readable:
            trouble = f"{folder.place}: not every worker can read it, so its rows pass through this machine."
            probe = partial(_read, folder.parts[0], folder.parts[-1])
            self._readable[folder.location] = self._reach(folder.location, probe, trouble)
        return self._readable[folder.location]

    def can_write(self, draft: PartDraft) -> bool:
        """Whether all can write where the client will look. Only a shared draft has the client's mark in it."""
        with draft.errors():
            (mark := draft.folder / f"{secrets.token_hex(8)}.mark").write(b"mark")
        trouble = f"{draft.place}: not every worker can write there, so the rows pass through this machine."
        return self._reach(draft.folder, partial(_write_beside, mark), trouble)

    def _reach(self, location: Location, probe: Callable[[], None], trouble: str) -> bool:
        if not (cluster := self._backend.cluster) or not cluster.threads():
            # The client's own processes share its disks, but not the settings for a URL that it holds in memory.
            return not location.is_remote
        if not (is_shared := _all_can(cluster, probe)):
            self._note(trouble)
        return is_shared


def _all_can(cluster: "Cluster", probe: Callable[[], None]) -> bool:
    import asyncio

    workers = list(cluster.threads())
    try:
        # On a thread, since a worker that waits for a slow disk must still answer its scheduler.
        cluster.client.run(asyncio.to_thread, probe, workers=workers, callback_timeout=_SECONDS_TO_PROBE)
    except Exception:
        cluster.threads()  # This raises, if it is the connection that has gone.
        return False
    return True


def _read(*parts: Part) -> None:
    for part in parts:
        part.check_unchanged()
        with part.location.errors("read"), part.location.open() as file:
            file.read(1)


def _write_beside(mark: Location) -> None:
    with mark.errors("written"):
        (mark.parent / f"{secrets.token_hex(8)}.mark").write(mark.read())
