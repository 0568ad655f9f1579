"""The four jobs, with seeded inputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import answers
from sample_workbooks import make_bonds


@dataclass(frozen=True)
class Job:
    name: str
    target: str
    source: str
    result: str
    rows: int
    inputs: Callable[[int], pa.Table]
    answer: Callable[[answers.Rows], answers.Rows]
    # The pebbles of a target that is a workflow.
    steps: tuple[str, ...] = ()


def labels(prefix: str, numbers: np.ndarray, digits: int = 7) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pc.utf8_lpad(pa.array(numbers).cast(pa.string()), digits, "0"), "")


def policies(count: int) -> pa.Table:
    rng = np.random.default_rng(2)
    regions = [f"{letter}{number:02}" for letter in "Rr" for number in range(1, 53)]  # 51 and 52 are unknown
    return pa.table({
        "Policy ID": labels("P", np.arange(1, count + 1)),
        "Born": np.datetime64("1945-01-01") + rng.integers(22000, size=count),
        "Starts": np.datetime64("2026-01-01") + rng.integers(365, size=count),
        "Region": rng.choice(regions, count),
        "Cover": rng.choice(list(answers.COVERS), count),
        "Insured Value": rng.integers(20, 900, count) * 100,
        "Claims": rng.choice([0, 0, 0, 0, 1, 1, 2, 3, 4], count),
        "Garage": rng.random(count) < 0.4,
    })  # fmt: skip


def bonds(count: int) -> pa.Table:
    return pa.table(dict(zip(make_bonds.HEADERS, zip(*make_bonds.bonds(count), strict=True), strict=True)))


def scenarios(count: int) -> pa.Table:
    rng = np.random.default_rng(4)
    return pa.table({
        "Scenario": np.arange(1, count + 1),
        "Customers": rng.integers(200, 3000, count),
        "Growth": rng.integers(30, 120, count) / 1000,
        "Churn": rng.integers(10, 50, count) / 1000,
        "Price": rng.integers(20, 90, count),
        "Fixed Costs": rng.integers(20, 120, count) * 1000,
    })  # fmt: skip


def entries(count: int) -> pa.Table:
    rng = np.random.default_rng(3)
    return pa.table({
        "Entry": np.arange(1, count + 1),
        "Account": labels("A", rng.integers(max(2, count // 40), size=count), 5),
        "Currency": rng.choice(list(answers.CURRENCIES), count),
        "Amount": rng.integers(-480000, 500000, count) / 100,
    })  # fmt: skip


_BOND_STEPS = ("Bond Present Value", "Bond Amortization", "Bond Amortization Summary")

QUOTE = Job("quote", "Quote", "Policies", "Quotes", 1_000_000, policies, answers.quotes)
BONDS = Job("bonds", "Bond Summaries", "Bonds", "Bond Summary", 200_000, bonds, answers.bond_summary, _BOND_STEPS)
PROJECTION = Job("projection", "Projection", "Scenarios", "Valuations", 200_000, scenarios, answers.valuations)
LEDGER = Job("ledger", "Ledger", "Entries", "Ledger", 1_000_000, entries, answers.ledger)
JOBS = {job.name: job for job in (QUOTE, BONDS, PROJECTION, LEDGER)}
