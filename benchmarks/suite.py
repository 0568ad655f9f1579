"""What is measured, and the target that each figure is held to."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from openpyxl import Workbook, load_workbook

from benchmarks import idioms, large_models, workbooks
from benchmarks.cases import HERE, Case, kept
from benchmarks.checking import check
from benchmarks.jobs import BONDS, JOBS, LEDGER, QUOTE, Job
from benchmarks.product import Product
from benchmarks.timing import CORES, Timing, best, on_one_core_and_two, time_call, time_command

RUST_ENGINES = ("ironcalc", "formualizer")
# Enough for a steady rate. The Rust engines share a count, since a ledger's time per row grows with it.
RUST_ROWS = {"quote": 3000, "bonds": 200, "projection": 200, "ledger": 2000}
FORMULAS_ROWS = {"quote": 50, "bonds": 12, "projection": 3, "ledger": 100}
# The rows at which a job is compared with them, and how many times as fast it must be.
AGAINST_RUST = {"quote": (1_000_000, 30), "bonds": (500_000, 60), "projection": (1_000_000, 150)}
REQUESTS = 300
FEWEST_ROWS = 12  # the samples hold this many already


@dataclass(frozen=True)
class Speed:
    job: str
    engine: str
    rows: int
    timing: Timing
    wrong: int = 0

    @property
    def per_row(self) -> float:
        return self.timing.seconds / self.rows


@dataclass(frozen=True)
class Target:
    what: str
    value: float
    unit: str
    relation: str
    bound: float
    basis: str

    @property
    def is_met(self) -> bool:
        value, bound = self.value, self.bound
        return {"at least": value >= bound, "at most": value <= bound, "under": value < bound}[self.relation]


class Suite:
    def __init__(self, product: Product, cache: Path, quick: bool) -> None:
        self.speeds: list[Speed] = []
        self.targets: list[Target] = []
        self._product, self._cache = product, cache
        self._shrink, self._repeats, self._turns = (100, 1, 1) if quick else (1, 3, 5)
        self._timings: dict[Case, Timing] = {}

    def _case(self, job: Job, rows: int | None = None) -> Case:
        return Case(job, (rows or job.rows) // self._shrink, self._cache)

    def _run(self, case: Case) -> Timing:
        if case not in self._timings:
            self._timings[case] = self._product.run(case, self._repeats)
        return self._timings[case]

    def _shortest(self, call: Callable[[], object]) -> float:
        return min(time_call(call) for _ in range(self._repeats))

    def _ratio(self, what: str, above: float, below: float, relation: str, bound: float) -> None:
        self.targets.append(Target(what, above / below, "×", relation, bound, f"{above:.2f} s / {below:.2f} s"))

    def _peer(self, engine: str, job: Job, rows: int, repeats: int) -> Speed:
        command = [sys.executable, "-m", "benchmarks.peers", engine, job.name, rows]
        timings, wrong = [], 0
        for _ in range(repeats):
            whole = time_command(command, HERE.parent)
            report = json.loads(whole.printed.splitlines()[-1])
            timings.append(Timing(report["seconds"], whole.peak_bytes))
            wrong = max(wrong, report["wrong"])
        return Speed(job.name, engine, rows, best(timings), wrong)

    def job(self, job: Job) -> None:
        timed_rows, bound = AGAINST_RUST.get(job.name, (job.rows, 0))
        case = self._case(job, timed_rows)
        ours = Speed(job.name, "pebbleflow", case.rows, self._run(case))
        rows = max(FEWEST_ROWS, RUST_ROWS[job.name] // self._shrink)
        rust = [self._peer(engine, job, rows, self._repeats) for engine in RUST_ENGINES]
        self.speeds += [ours, *rust, self._peer("formulas", job, min(rows, FORMULAS_ROWS[job.name]), 1)]
        if job is LEDGER:
            self._ledger(case)
            return
        rival = min(rust, key=lambda speed: speed.per_row)
        what = f"{job.name}, {case.rows:,} rows: speed against the faster Rust engine"
        basis = f"{rival.per_row * 1e6:,.1f} µs / {ours.per_row * 1e6:,.2f} µs a row"
        self.targets.append(Target(what, rival.per_row / ours.per_row, "×", "at least", bound, basis))

    def _ledger(self, case: Case) -> None:
        seconds, small = self._run(case).seconds, self._case(LEDGER, 100_000)
        by_hand = self._shortest(partial(LEDGER.answer, case.inputs().to_pylist()))
        what = f"ledger, {case.rows:,} rows: time against"
        self._ratio(f"{what} plain Python", seconds, by_hand, "at most", 2)
        self._ratio(f"{what} {small.rows:,} rows", seconds, self._run(small).seconds, "at most", 12)

    def cores(self) -> None:
        if CORES < 2:
            print("  left out: it needs two cores")
            return
        for case, bound in [(self._case(QUOTE, 5_000_000), 1.4), *((self._case(job), 1) for job in JOBS.values())]:
            what = f"{case.job.name}, {case.rows:,} rows: speed on two cores against one"
            one, two = on_one_core_and_two(partial(self._product.run, case, 1), self._turns)
            self._ratio(what, one.seconds, two.seconds, "at least", bound)

    def memory(self) -> None:
        case, cores = self._case(BONDS, 2_000_000), min(2, CORES)
        timing = self._product.run(case, 1, cores)
        basis = f"{timing.seconds:.1f} s on {'two cores' if cores == 2 else 'one core'}"
        what = f"bonds, {case.rows:,} rows: peak memory"
        self.targets.append(Target(what, timing.peak_bytes / 1e9, " GB", "under", 1.5, basis))

    def xlsx(self) -> None:
        case = self._case(QUOTE, 200_000)
        path = kept(case.folder / "Policies.xlsx", lambda to: workbooks.write_table(case.inputs(), QUOTE.source, to))
        ours = self._product.run(case, self._repeats, workbook=path)
        answer = case.answer()
        rows = [answer.column_names, *(list(row.values()) for row in answer.to_pylist())]
        theirs = time_call(partial(_read_and_write, path, rows))
        what = f"quote, {case.rows:,} rows, xlsx to xlsx: time against openpyxl's reading and writing"
        self._ratio(what, ours.seconds, theirs, "at most", 0.25)

    def add(self) -> None:
        cells = 200_000 // self._shrink
        path = kept(self._cache / f"add-{cells}" / "Invoices.xlsx", partial(workbooks.write_pebble, cells))
        ours = best([self._product.add(path, cells) for _ in range(self._repeats)])
        theirs = self._shortest(partial(load_workbook, path))
        self._ratio(f"`add`, {cells:,} formulas: time against openpyxl's loading", ours.seconds, theirs, "under", 2)

    def idioms(self) -> None:
        rows, sales = 30_000 // self._shrink, 1_000_000 // self._shrink
        many, few = (self._idioms(rows // part, sales // part).seconds for part in (1, 10))
        what = f"array idioms, {rows:,} rows by a table of {sales:,}: time against a tenth of both"
        self._ratio(what, many, few, "at most", 12)

    def _idioms(self, rows: int, sales: int) -> Timing:
        folder = self._cache / f"idioms-{rows}"
        inputs = [
            kept(folder / "Asked.csv", lambda to: pyarrow.csv.write_csv(idioms.asked(rows, sales), to)),
            kept(folder / "Sales.csv", lambda to: pyarrow.csv.write_csv(idioms.sales(sales), to)),
        ]
        answer = kept(folder / "answer.parquet", lambda to: pq.write_table(idioms.answer(rows, sales), to))
        pebble = kept(folder / "Idioms.xlsx", idioms.write_pebble)
        return best([self._product.add_and_run(pebble, inputs, pq.read_table(answer)) for _ in range(self._repeats)])

    def large(self) -> None:
        formulas = 200_000 // self._shrink
        write = partial(large_models.write_model, "mixed", formulas)
        path = kept(self._cache / f"large-{formulas}" / "Large.xlsx", write)
        added, ran, result = self._product.add_and_run_row(path, large_models.INTERFACE, "x\n7\n")
        check(result, pa.table({"total": [large_models.model("mixed", formulas, 7.0)[1]]}))
        theirs = self._shortest(partial(load_workbook, path))
        for name, timing, bound in (("`add`", added, 15), ("a run on one row", ran, 6)):
            what = f"{formulas:,} distinct formulas, {name}:"
            self._ratio(f"{what} time against openpyxl's loading", timing.seconds, theirs, "at most", bound)
            self.targets.append(Target(f"{what} peak memory", timing.peak_bytes / 1e9, " GB", "under", 1, ""))

    def server(self) -> None:
        case = self._case(QUOTE, REQUESTS)
        times = [seconds * 1000 for seconds in self._product.serve(case)]
        basis = f"9 in 10 within {quantiles(times, n=10, method='inclusive')[-1]:.1f} ms"
        what = f"`serve`, {case.rows:,} requests of one quote: median time"
        self.targets.append(Target(what, median(times), " ms", "under", 20, basis))

    def help(self) -> None:
        timing = best([self._product.help() for _ in range(self._repeats)])
        self.targets.append(Target("`--help`: time", timing.seconds, " s", "under", 0.2, ""))


def _read_and_write(path: Path, rows: list[list[object]]) -> None:
    """With openpyxl's streaming modes, which are its fastest."""
    source = load_workbook(path, read_only=True)
    for _ in source.worksheets[0].values:
        pass
    source.close()
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(path.with_stem("openpyxl"))


PARTS: dict[str, Callable[[Suite], None]] = {
    **{name: partial(Suite.job, job=job) for name, job in JOBS.items()},
    **{
        part.__name__: part
        for part in (
            Suite.cores,
            Suite.memory,
            Suite.xlsx,
            Suite.add,
            Suite.idioms,
            Suite.large,
            Suite.server,
            Suite.help,
        )
    },
}
