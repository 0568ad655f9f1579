"""What a run keeps so that any of its executions can be calculated again: where it lies, and its manifest.

Inputs and workbooks are files named by their hashes, so runs on the same data share them.
"""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.storage import atomic
from pebbleflow.storage.files import check_format
from pebbleflow.storage.folder import Folder

FORMAT = 1


@dataclass
class SavedStep:
    # The (step, output) pairs that feed each input, and the hash of the rows of each other input.
    feeds: dict[str, list[tuple[str, str]]]
    rows: dict[str, str]
    # Each output's number as a source, and the outputs that the run calculated.
    sources: dict[str, int]
    calculated: list[str]
    # By `SHEET!LABEL`. An error value is {"error": its number}.
    parameters: dict[str, Any]
    # The hash of a workbook that is not in the library.
    workbook: str = ""
    # A worker is never called again: the hash and the headers of each table that it passed on.
    outputs: dict[str, tuple[str, list[str]]] = field(default_factory=dict)


@dataclass
class SavedInputs:
    keep_going: bool
    # The fields of each `Source`.
    sources: list[tuple[str, str, bool]]
    steps: dict[str, SavedStep] = field(default_factory=dict)
    format: int = FORMAT

    @property
    def hashes(self) -> set[str]:
        outputs = {digest for step in self.steps.values() for digest, _ in step.outputs.values()}
        return outputs | {name for step in self.steps.values() for name in [*step.rows.values(), step.workbook] if name}


@lru_cache(16)
def _locks(root: Path) -> tuple[threading.Lock, Folder]:
    """Threads queue for the first, because waiting for a file's lock is a matter of sleeping and trying again."""
    return threading.Lock(), Folder(root)


class Shelf:
    """The folder .pebbleflow/kept. Whoever adds or removes manifests and contents has it `locked`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.manifests = Folder(root).saved_inputs
        self.contents = self.manifests / "contents"
        self.drafts = self.manifests / "drafts"

    def manifest(self, run_id: str) -> Path:
        return self.manifests / f"{run_id}.json"

    def save(self, run_id: str, kept: SavedInputs) -> None:
        self.write(self.manifest(run_id), json.dumps(kept, default=vars).encode())

    def write(self, path: Path, content: bytes | bytearray) -> None:
        """Whole, or not at all."""
        self.drafts.mkdir(exist_ok=True)
        atomic.write_file(path, content, self.drafts)

    @contextmanager
    def locked(self) -> Iterator[None]:
        turn, folder = _locks(self.root)
        with turn, folder.locked():
            yield

    def load(self, run_id: str) -> SavedInputs:
        path = self.manifest(run_id)
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            check_format(stored["format"], FORMAT, str(path))
            return SavedInputs(
                **stored | {"steps": {name: SavedStep(**step) for name, step in stored["steps"].items()}}
            )
        except FileNotFoundError:
            raise PebbleflowError(
                "What this run kept for explain has been freed by `pebbleflow runs prune`.",
                place=f"run {run_id}",
                fix="Run it again. `pebbleflow runs show` gives its seed and date.",
            ) from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise PebbleflowError(f"It cannot be read ({error}).", place=str(path), fix="Delete the file.") from None
