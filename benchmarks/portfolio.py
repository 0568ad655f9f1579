"""Portfolio runs: real models, totals, scenarios, bulky data, two cores, a cluster and groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks import bulky_jobs, real_models
from benchmarks.cases import Case, kept
from benchmarks.checking import check, read_result
from benchmarks.cluster import cluster
from benchmarks.jobs import BONDS, PROJECTION, QUOTE
from benchmarks.product import COMMAND, Product
from benchmarks.suite import Target
from benchmarks.timing import CAN_PIN, CORES, Timing, on_one_core_and_two, time_command, watched

# Enough for ten seconds on two cores.
SAVINGS_ROWS, BOND_ROWS, PROJECTION_ROWS = 450_000, 3_700_000, 9_000_000
PART_ROWS = 250_000
_CHECKED_BY_IRONCALC = 24
_BOTH = min(2, CORES)


@dataclass(frozen=True)
class Cost:
    """What some rows took, for scaling up."""

    what: str
    rows: int
    processor_seconds: float
    bytes_a_core: float
    # Only a cluster's client can be timed apart from the calculation.
    client_seconds: float = 0.0


class Portfolio:
    def __init__(self, product: Product, cache: Path, quick: bool, targets: list[Target]) -> None:
        self.costs: list[Cost] = []
        self._product, self._cache, self._targets = product, cache, targets
        self._shrink, self._turns = (100, 1) if quick else (1, 3)
        self._models = real_models.RealModels()

    def term(self) -> None:
        if not has_real_models("Term.xlsx"):
            return
        rows, models = 100_000 // self._shrink, self._models
        policies = self._kept(f"term-{rows}/policies.csv", partial(models.write_policies, "term", rows))
        scenarios = self._kept("term/scenarios.csv", models.write_scenarios)
        run = ["Term", "-i", policies, "--scenarios", scenarios, "--sum", "Flows", "--by", "t"]
        timing, result = self._run(models.add_term(), run, "Flows Totals")
        check(result, models.term_totals(rows))
        self._memory(f"Term.xlsx, {rows:,} policies, five scenarios, summed by month", timing)
        self._cost("policies of Term.xlsx, summed by month", rows * len(real_models.SCENARIOS), timing)

    def generated(self) -> None:
        rows = 30_000 // self._shrink
        loans = self._kept(f"days-{rows}/In.csv", partial(pyarrow.csv.write_csv, bulky_jobs.loans(rows)))
        add = ["add", self._kept("pebbles/Days.xlsx", bulky_jobs.write_days)]
        timing, result = self._run(add, ["Days", "-i", loans, "--sum", "Out", "--by", "Day"], "Out Totals")
        check(result, bulky_jobs.accrued(rows))
        self._memory(f"`generate-rows({bulky_jobs.DAYS})` on {rows:,} rows, summed", timing)
        self._cost("generated rows, summed", rows * bulky_jobs.DAYS, timing)

    def texts(self) -> None:
        rows = 100_000 // self._shrink
        texts = self._kept(f"texts-{rows}/In.csv", partial(bulky_jobs.write_texts, rows))
        add = ["add", self._kept("pebbles/Lengths.xlsx", bulky_jobs.write_lengths)]
        timing, result = self._run(add, ["Lengths", "-i", texts], "Out")
        check(result, bulky_jobs.lengths(rows))
        self._memory(f"`LEN` over {rows:,} texts of 20 kB", timing)

    def scaling(self) -> None:
        if CORES < 2:
            print("  left out: it needs two cores")
            return
        if has_real_models("Savings.xlsx"):
            self._savings()
        for job, rows in ((BONDS, BOND_ROWS), (PROJECTION, PROJECTION_ROWS)):
            case = Case(job, rows // self._shrink, self._cache)
            self._speed_up(job.name, case.rows, *on_one_core_and_two(partial(self._product.run, case, 1), self._turns))

    def parts(self) -> None:
        case = Case(QUOTE, 10_000_000 // self._shrink, self._cache)
        parts = kept(case.folder / f"{QUOTE.source}.parquet", partial(_write_parts, case, PART_ROWS // self._shrink))
        with self._product.workspace() as folder, cluster(folder, workers=2) as (address, pids):
            command = [COMMAND, "run", QUOTE.target, "-i", parts, "--scheduler", address, "--partitioned"]
            with watched(pids) as workers:
                client = time_command([*command, "--format", "parquet", "-o", "result"], folder, _BOTH)
            check(read_result(folder / "result", QUOTE.result), case.answer())
        what = f"quote, {case.rows:,} rows, parts in and out on two workers: the client's processor time"
        basis = f"{client.seconds:.1f} s in all, {client.peak_bytes / 1e9:.2f} GB in the client"
        self._targets.append(Target(what, client.processor_seconds, " s", "under", 3, basis))
        cost = workers.processor_seconds, workers.peak_bytes / len(pids), client.processor_seconds
        self.costs.append(Cost("quotes, Parquet parts in and out", case.rows, *cost))

    def groups(self) -> None:
        add, timings = ["add", self._kept("pebbles/Balances.xlsx", bulky_jobs.write_balances)], []
        for rows in (1_000_000 // self._shrink, 10_000_000 // self._shrink):
            entries = self._kept(f"groups-{rows}/In.parquet", partial(bulky_jobs.write_scattered, rows))
            timing, result = self._run(add, ["Balances", "-i", entries], "Out")
            check(result, bulky_jobs.balances(rows))
            timings.append(timing)
        few, many = (timing.seconds for timing in timings)
        what = f"{rows // bulky_jobs.GROUP_ROWS:,} scattered groups of ten rows: time against a tenth as many"
        self._targets.append(Target(what, many / few, "×", "at most", 12, f"{many:.2f} s / {few:.2f} s"))
        self._memory(f"{rows:,} rows in scattered groups", timing)
        self._cost("rows in scattered groups", rows, timing)

    def models(self) -> None:
        if not has_real_models("Each real model"):
            return
        rows = 1_000_000 // self._shrink
        timing, result = self._values("term", rows, 1)
        answer, by_hand = self._models.term_values(rows)
        check(result, answer)
        what = f"Term.xlsx, {rows:,} policies: time against the model rewritten in numpy"
        basis = f"{timing.seconds:.2f} s / {by_hand:.2f} s"
        self._targets.append(Target(what, timing.seconds / by_hand, "×", "at most", 2, basis))

        rows = 100_000 // self._shrink
        timing, result = self._values("savings", rows, 1)
        ours, theirs = timing.seconds / rows, self._check_savings(result)
        what = f"Savings.xlsx, {rows:,} policies: speed against IronCalc"
        basis = f"{theirs * 1e6:,.0f} µs / {ours * 1e6:,.1f} µs a row"
        self._targets.append(Target(what, theirs / ours, "×", "at least", 1000, basis))

    def _savings(self) -> None:
        rows, results = SAVINGS_ROWS // self._shrink, []

        def run(cores: int) -> Timing:
            timing, result = self._values("savings", rows, cores)
            results.append(result)
            check(result, results[0])
            return timing

        one, two = on_one_core_and_two(run, self._turns)
        self._check_savings(results[0])
        self._speed_up("Savings.xlsx", rows, one, two)
        self._cost("policies of Savings.xlsx", rows, two)

    def _values(self, model: str, rows: int, cores: int) -> tuple[Timing, pa.Table]:
        policies = self._kept(f"{model}-{rows}/policies.csv", partial(self._models.write_policies, model, rows))
        add, name = self._models.add_for_values(model), model.title()
        timing, result = self._run(add, [name, "-i", policies], f"{name} Results", cores)
        return timing, result.select(["pv"])

    def _check_savings(self, result: pa.Table) -> float:
        """Gives IronCalc's seconds for a policy."""
        picked = np.linspace(0, len(result) - 1, _CHECKED_BY_IRONCALC).astype(int)
        answer, seconds = self._models.savings_values(len(result), picked)
        check(result.take(picked), answer)
        return seconds / len(picked)

    def _kept(self, name: str, write: Callable[[Path], object]) -> Path:
        return kept(self._cache / name, write)

    def _run(
        self, add: Sequence[object], run: Sequence[object], sheet: str, cores: int = _BOTH
    ) -> tuple[Timing, pa.Table]:
        """Add a pebble to a fresh workspace, and time its run."""
        workers = [] if CAN_PIN else ["--workers", cores]
        with self._product.workspace() as folder:
            time_command([COMMAND, *add], folder)
            timing = time_command([COMMAND, "run", *run, *workers, "--format", "parquet", "-o", "out"], folder, cores)
            return timing, read_result(folder / "out", sheet)

    def _memory(self, what: str, timing: Timing) -> None:
        basis = f"{timing.seconds:.1f} s on {'two cores' if _BOTH == 2 else 'one core'}"
        self._targets.append(Target(f"{what}: peak memory", timing.peak_bytes / 1e9, " GB", "under", 1, basis))

    def _speed_up(self, name: str, rows: int, one: Timing, two: Timing) -> None:
        what = f"{name}, {rows:,} rows: speed on two cores against one"
        basis = f"{one.seconds:.2f} s / {two.seconds:.2f} s" + ", under ten seconds" * (two.seconds < 10)
        self._targets.append(Target(what, one.seconds / two.seconds, "×", "at least", 1.7, basis))

    def _cost(self, what: str, rows: int, timing: Timing) -> None:
        self.costs.append(Cost(what, rows, timing.processor_seconds, timing.peak_bytes / _BOTH))


def has_real_models(name: str) -> bool:
    if not (found := real_models.FOLDER.is_dir()):
        print(f"  {name} is left out: there is no folder {real_models.FOLDER}")
    return found


def _write_parts(case: Case, rows: int, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    table = case.inputs()
    for number, start in enumerate(range(0, len(table), rows)):
        pq.write_table(table.slice(start, rows), folder / f"part-{number:05}.parquet")


PORTFOLIO_PARTS: dict[str, Callable[[Portfolio], None]] = {
    name: getattr(Portfolio, name) for name in ("models", "term", "generated", "texts", "scaling", "parts", "groups")
}
