"""The figures as Markdown tables, for the terminal and for docs/internals/performance.md."""

import math
import platform
import re
from datetime import date
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import psutil

from benchmarks.chart import chart
from benchmarks.portfolio import Cost
from benchmarks.suite import Speed, Target
from benchmarks.timing import CAN_PIN, CORES, Timing

PACKAGES = ("pebbleflow", "ironcalc", "formualizer", "formulas", "openpyxl", "numpy", "llvmlite", "pyarrow", "dask")
START, END = "<!-- figures: written by python -m benchmarks -->", "<!-- end of figures -->"
BILLION_START, BILLION_END = (
    "<!-- a billion rows: written by python -m benchmarks -->",
    "<!-- end of a billion rows -->",
)
Rows = list[list[str]]
SPEED_HEADERS = ["Job", "Engine", "Rows", "Seconds", "µs a row", "Against pebbleflow", "Peak MB", "Wrong values"]
TARGET_HEADERS = ["Figure", "Measured", "Target", "Verdict", "From"]
BILLION_HEADERS = [
    "A billion",
    "Measured on",
    "On one core",
    "Cores for an hour",
    "Memory a core",
    "Client keeps up with",
]


def figures(speeds: list[Speed], targets: list[Target], judged: bool = True) -> str:
    return _laid_out(_speeds(speeds), _targets(targets, judged), [_setting()])


def write(page: Path, speeds: list[Speed], targets: list[Target], only: list[str]) -> None:
    """If `only` names the parts that were measured, the page keeps its other figures."""
    before, rest = page.read_text(encoding="utf-8").split(START)
    written, after = rest.split(END)
    old = written.strip().split("\n\n") if only else []
    speed_rows = _merged(_rows_in(old, SPEED_HEADERS), _speeds(speeds), key_cells=2)
    target_rows = _merged(_rows_in(old, TARGET_HEADERS), _targets(targets, True), key_cells=1)
    label = f"For {', '.join(dict.fromkeys(only))}: " if only else ""
    settings = [part for part in old if not part.startswith(("|", "!", label))]
    if _setting() not in settings:
        settings.append(label + _setting())
    picture = page.with_suffix(".svg")
    if speeds:
        picture.write_text(chart(list(map(_speed_in, speed_rows))), encoding="utf-8", newline="\n")
    body = f"![Input rows a second, by job and engine]({picture.name})"
    body += f"\n\n{_laid_out(speed_rows, target_rows, settings)}"
    page.write_text(f"{before}{START}\n\n{body}\n\n{END}{after}", encoding="utf-8", newline="\n")


def for_a_billion(costs: list[Cost], old: Rows | None = None) -> str:
    return _table(BILLION_HEADERS, _merged(old or [], list(map(_scaled_up, costs)), key_cells=1), range(1, 6))


def write_billion(page: Path, costs: list[Cost]) -> None:
    """The page keeps its rows for the jobs that were not measured."""
    if costs:
        before, rest = page.read_text(encoding="utf-8").split(BILLION_START)
        written, after = rest.split(BILLION_END)
        table = for_a_billion(costs, _rows_in([written.strip()], BILLION_HEADERS))
        page.write_text(f"{before}{BILLION_START}\n\n{table}\n\n{BILLION_END}{after}", encoding="utf-8", newline="\n")


def _scaled_up(cost: Cost) -> list[str]:
    hours = cost.processor_seconds / cost.rows * 1e9 / 3600
    return [
        cost.what,
        f"{cost.rows:,}",
        f"{hours:,.1f} hours" if hours >= 2 else f"{hours * 60:,.1f} minutes",
        f"{math.ceil(hours):,}",
        f"{cost.bytes_a_core / 1e9:.2f} GB",
        f"{cost.processor_seconds / cost.client_seconds:,.0f} cores" if cost.client_seconds else "not measured",
    ]


def _laid_out(speeds: Rows, targets: Rows, settings: list[str]) -> str:
    tables = _table(SPEED_HEADERS, speeds, range(2, 8)), _table(TARGET_HEADERS, targets, range(1, 2))
    return "\n\n".join(filter(None, [*tables, *settings]))


def _rows_in(paragraphs: list[str], headers: list[str]) -> Rows:
    for paragraph in paragraphs:
        lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in paragraph.splitlines()]
        if lines[:1] == [headers]:
            return lines[2:]
    return []


def _merged(old: Rows, new: Rows, key_cells: int) -> Rows:
    return list({tuple(row[:key_cells]): row for row in old + new}.values())


def _speed_in(row: list[str]) -> Speed:
    """The time of one row, which is all that the chart shows."""
    return Speed(row[0], row[1], 1, Timing(float(row[4].replace(",", "")) / 1e6, 0))


def _speeds(speeds: list[Speed]) -> Rows:
    ours = {speed.job: speed for speed in speeds if speed.engine == "pebbleflow"}
    return [
        [
            speed.job,
            speed.engine,
            f"{speed.rows:,}",
            f"{speed.timing.seconds:.2f}",
            f"{speed.per_row * 1e6:,.2f}",
            f"{speed.per_row / ours[speed.job].per_row:,.1f}×",
            f"{speed.timing.peak_bytes / 1e6:,.0f}",
            f"{speed.wrong:,}",
        ]
        for speed in speeds
    ]


def _targets(targets: list[Target], judged: bool) -> Rows:
    return [
        [
            target.what,
            f"{target.value:,.{3 if target.value < 10 else 1}f}{target.unit}",
            f"{target.relation} {target.bound:g}{target.unit}",
            ("met" if target.is_met else "missed") if judged else "not judged",
            target.basis,
        ]
        for target in targets
    ]


def _table(headers: list[str], rows: list[list[str]], numeric: range) -> str:
    if not rows:
        return ""
    columns = []
    for index, cells in enumerate(zip(headers, *rows, strict=True)):
        width = max(map(len, cells))
        head, *body = [cell.rjust(width) if index in numeric else cell.ljust(width) for cell in cells]
        columns.append([head, "-" * (width - 1) + (":" if index in numeric else "-"), *body])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def _setting() -> str:
    memory = psutil.virtual_memory().total / 2**30
    pinning = "" if CAN_PIN else " Cores could not be pinned."
    return (
        f"Measured on {date.today()}: {_processor()}, {CORES} cores, {memory:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}.{pinning}\n"
        f"Versions: {', '.join(f'{name} {version(name)}' for name in PACKAGES if find_spec(name))}."
    )


def _processor() -> str:
    listing = Path("/proc/cpuinfo")  # on Linux, platform.processor() gives no model
    found = listing.exists() and re.search(r"model name\s*: (.+)", listing.read_text(encoding="utf-8"))
    return found[1] if found else platform.processor() or platform.machine()
