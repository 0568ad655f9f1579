"""A progress bar for each step of a run, for a terminal."""

from collections.abc import Sequence

from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

from pebbleflow import QuietProgress, RunRecord, counted
from pebbleflow.cli.terminal import console


class TerminalProgress(QuietProgress):
    def __init__(self) -> None:
        self._tasks: dict[str, TaskID] = {}
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=24),
            TaskProgressColumn(),
            TextColumn("{task.fields[count]}", justify="right", markup=False),
            TimeElapsedColumn(),
            console=console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )

    def begin(self, steps: Sequence[str]) -> None:
        for task in self._tasks.values():
            self._bars.remove_task(task)
        self._tasks = {step: self._bars.add_task(step, total=None, count="") for step in steps}
        self._bars.start()

    def scenario(self, name: str, number: int, count: int) -> None:
        # No step's name can hold a slash.
        if "/" not in self._tasks:
            self._tasks["/"] = self._bars.add_task("Scenario", total=count, count="")
        self._bars.update(self._tasks["/"], completed=number - 1, count=f"{name}, {number:,} of {count:,}")

    def round(self, number: int, most: int) -> None:
        if "" not in self._tasks:
            self._tasks[""] = self._bars.add_task("Round", total=most, count="")
        self._bars.update(self._tasks[""], completed=number - 1, count=f"{number:,} of at most {most:,}")

    def advance(self, step: str, executions: int, fraction: float | None) -> None:
        count = counted(executions, "execution")
        self._bars.update(self._tasks[step], total=None if fraction is None else 1, completed=fraction, count=count)

    def tell(self, step: str, state: str) -> None:
        self._bars.update(self._tasks[step], count=state)

    def saving(self) -> None:
        self._bars.add_task("Saving the result", total=None, count="")
        self._bars.refresh()

    def end(self, record: RunRecord) -> None:
        super().end(record)
        if self._tasks:
            self._bars.stop()
