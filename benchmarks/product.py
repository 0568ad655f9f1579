"""Run the real `pebbleflow` command, and check what it writes."""

import shutil
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from benchmarks.cases import Case
from benchmarks.checking import check, read_result
from benchmarks.jobs import BONDS, JOBS
from benchmarks.serving import time_requests
from benchmarks.timing import CAN_PIN, Failed, Timing, best, time_command

COMMAND = Path(sysconfig.get_path("scripts"), "pebbleflow")


class Product:
    def __init__(self, scratch: Path) -> None:
        self._template = scratch / "template"
        self._template.mkdir()
        time_command([COMMAND, "init", "--samples"], self._template)
        # Unlike the sample workflow, this one does not keep the schedules.
        time_command([COMMAND, "workflow", "create", BONDS.target, *BONDS.steps], self._template)

    def warm_up(self) -> None:
        """Run each job on its sample rows, as its author would have."""
        for job in JOBS.values():
            time_command([COMMAND, "run", job.target, "--format", "parquet", "-o", job.name], self._template)

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """A fresh copy, so that no run gains from what an earlier one stored of the same input."""
        with tempfile.TemporaryDirectory(dir=self._template.parent) as folder:
            yield shutil.copytree(self._template, Path(folder, "workspace"))

    def run(self, case: Case, repeats: int, cores: int = 1, workbook: Path | None = None) -> Timing:
        """From CSV to Parquet or, given the input as a workbook, from xlsx to xlsx."""
        result, kind = ("result.xlsx", "xlsx") if workbook else ("result", "parquet")
        command = [COMMAND, "run", case.job.target, "-i", workbook or case.csv(), "--format", kind, "-o", result]
        if not CAN_PIN:
            command += ["--workers", cores]
        answer, timings = case.answer(), []
        for _ in range(repeats):
            with self.workspace() as folder:
                timings.append(time_command(command, folder, cores))
                check(read_result(folder / result, case.job.result), answer)
        return best(timings)

    def add(self, workbook: Path, formula_cells: int) -> Timing:
        with self.workspace() as folder:
            timing = time_command([COMMAND, "add", workbook], folder)
        if f"{formula_cells:,} of {formula_cells:,} cells match" not in timing.printed:
            raise Failed(f"Not every cell of {workbook.name} was proven:\n{timing.printed}")
        return timing

    def add_and_run(self, workbook: Path, inputs: list[Path], answer: pa.Table) -> Timing:
        """Only the run is timed. Its result is the sheet Out."""
        given = [word for path in inputs for word in ("-i", path)] + ([] if CAN_PIN else ["--workers", 1])
        with self.workspace() as folder:
            time_command([COMMAND, "add", workbook], folder)
            timing = time_command([COMMAND, "run", workbook.stem, *given, "--format", "parquet", "-o", "out"], folder)
            check(read_result(folder / "out", "Out"), answer)
        return timing

    def add_and_run_row(self, workbook: Path, options: list[str], row: str) -> tuple[Timing, Timing, pa.Table]:
        """The times to add a model and to run it on one row of CSV, and the result."""
        with self.workspace() as folder:
            (folder / "row.csv").write_text(row, encoding="utf-8")
            added = time_command([COMMAND, "add", workbook, *options], folder)
            command = [COMMAND, "run", workbook.stem, "-i", "row.csv", "--format", "parquet", "-o", "result"]
            return added, time_command(command, folder), read_result(folder / "result", f"{workbook.stem} Results")

    def serve(self, case: Case) -> list[float]:
        with self.workspace() as folder:
            return time_requests(COMMAND, folder, case)

    def help(self) -> Timing:
        return time_command([COMMAND, "--help"], self._template)
