"""A progress bar for each step of a run. Away from a terminal it shows nothing."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pebbleflow import Progress, RunRecord
from pebbleflow.cli.terminal import console, counted

if TYPE_CHECKING:
    import rich.progress


class TerminalProgress(Progress):
    def __init__(self) -> None:
        # Set when the run has ended, also if it failed.
        self.record: RunRecord | None = None
        self._bars = _bars() if sys.stderr.isatty() else None
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def begin(self, steps: Sequence[str]) -> None:
        if self._bars:
            for task in self._tasks.values():
                self._bars.remove_task(task)
            self._tasks = {step: self._bars.add_task(step, total=None, count="") for step in steps}
            self._bars.start()

    def round(self, number: int, most: int) -> None:
        if self._bars:
            if "" not in self._tasks:
                self._tasks[""] = self._bars.add_task("Round", total=most, count="")
            self._bars.update(self._tasks[""], completed=number - 1, count=f"{number:,} of at most {most:,}")

    def advance(self, step: str, executions: int, fraction: float | None) -> None:
        if self._bars:
            count = counted(executions, "execution")
            self._bars.update(self._tasks[step], total=None if fraction is None else 1, completed=fraction, count=count)

    def tell(self, step: str, state: str) -> None:
        if self._bars:
            self._bars.update(self._tasks[step], count=state)

    def saving(self) -> None:
        if self._bars:
            self._bars.add_task("Saving the result", total=None, count="")
            self._bars.refresh()

    def end(self, record: RunRecord) -> None:
        self.record = record
        if self._bars and self._tasks:
            self._bars.stop()


def _bars() -> rich.progress.Progress:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TextColumn("{task.fields[count]}", justify="right", markup=False),
        TimeElapsedColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
