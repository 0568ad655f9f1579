"""What running tests found, as plain data and in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pebbleflow.comparison.findings import SheetDifference, shown_value
from pebbleflow.errors import PebbleflowError
from pebbleflow.history.wording import counted
from pebbleflow.messages import indented, joined, say
from pebbleflow.stored_tests.coverage.gaps import Coverage

Kind = Literal["pebble", "workflow"]
_MOST_ROWS = 6


@dataclass(frozen=True)
class CaseOutcome:
    target: str
    kind: Kind
    case: str
    # The versions that ran, such as "Quote@3".
    versions: list[str]
    passed: bool
    # The old side is what was expected.
    sheets: list[SheetDifference] = field(default_factory=list)
    # Why it could not run.
    problem: str = ""
    # The user's own file, if the expected results are from one.
    expected_from: str = ""
    notices: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        if self.problem:
            return "it could not run"
        if self.passed and not self.sheets:
            return "it runs, and no result is compared"
        if self.passed:
            return f"{counted(sum(sheet.new_rows for sheet in self.sheets), 'row')} as expected"
        return "; ".join(f"{sheet.name}: {sheet.summary}" for sheet in self.sheets if sheet.status != "same")

    @property
    def has_moved_numbers(self) -> bool:
        return any(column.largest_change is not None for sheet in self.sheets for column in sheet.columns)

    @property
    def details(self) -> list[str]:
        """Why it could not run, or the first of the rows that moved."""
        return [self.problem] if self.problem else [line for sheet in self.sheets for line in _moved(sheet)]


@dataclass
class StoredTestReport:
    """It has not `passed` if there is no test at all."""

    passed: bool
    verdict: str
    cases: list[CaseOutcome]
    # Workbooks in library/ that were refused as the next version of a pebble that has tests.
    refused: list[str] = field(default_factory=list)
    # For each pebble, what the tests together leave untried. Empty if one of them could not run.
    coverage: list[Coverage] = field(default_factory=list)


class FailsItsTests(PebbleflowError):
    """A new version, or an upgrade, is refused. `cases` are the tests that it fails."""

    def __init__(self, what: str, cases: Sequence[CaseOutcome], place: str) -> None:
        self.cases = list(cases)
        lines = [f"{what} fails {counted(len(cases), 'stored test')} of {cases[0].target}."]
        for case in cases:
            lines += [f'"{case.case}": {case.summary}', *("  " + indented(line) for line in case.details)]
        fix = say("Correct the workbook or, if the change is meant, {pass accept_changes:REASON}.")
        super().__init__(joined("\n  ", lines), place=place, fix=fix)


def _moved(sheet: SheetDifference) -> Iterator[str]:
    if sheet.cells:
        moves = [(f"{one.label} ({one.cell})" if one.label else one.cell, one.old, one.new) for one in sheet.cells]
    else:
        moves = [(f"{one.row}, {column.name}", one.old, one.new) for column in sheet.columns for one in column.examples]
    for where, old, new in moves[:_MOST_ROWS]:
        yield f"{sheet.name}, {where}: expected {shown_value(old)}, got {shown_value(new)}"
    if more := max(sum(column.moved for column in sheet.columns) - len(moves[:_MOST_ROWS]), 0):
        yield f"{sheet.name}: and {counted(more, 'more value')}"
    yield from (f"{sheet.name}, {row}: not expected" for row in sheet.added_rows.examples)
    yield from (f"{sheet.name}, {row}: missing" for row in sheet.removed_rows.examples)
