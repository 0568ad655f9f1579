"""How a workbook's recalculated cells compare with the values that Excel saved in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pebbleflow.errors import PebbleflowError
from pebbleflow.messages import option

# What the proof made of an output. One that holds only typed values has nothing to prove.
OutputState = Literal["compared", "typed", "incomplete", "no formulas", "pivot table"]
_OBSTACLES = {
    "incomplete": "{} could not be compared in full",
    "no formulas": "there is no formula to compare in {}, which pebbleflow fills",
    "pivot table": "the PivotTable on {} is not refreshed",
}


@dataclass(frozen=True)
class Difference:
    cell: str
    formula: str
    excel: str
    ours: str

    def __str__(self) -> str:
        return f"{self.cell}  {self.formula}  Excel has {self.excel}, pebbleflow gets {self.ours}"


@dataclass(frozen=True)
class ProofReport:
    """A proof for people to read: its `summary`, the cells where differences begin, and then its `remarks`."""

    summary: list[str]
    differences: list[Difference]
    remarks: list[str]

    @staticmethod
    def of(lines: Sequence[str], differences: Sequence[Difference]) -> "ProofReport":
        """From `Proof.lines`. A version that was stored without its differences has them only among its words."""
        listed = [f"  {difference}" for difference in differences]
        start = next((at for at, line in enumerate(lines) if line in listed), len(lines))
        return ProofReport(list(lines[:start]), list(differences), list(lines[start + len(listed) :]))


class DiffersFromExcel(PebbleflowError):
    """The workbook is taken only if its differences are accepted."""

    proof: ProofReport


@dataclass(frozen=True)
class Proof:
    """Each formula or spilled cell is compared, volatile, uncalculated or unsaved."""

    compared: int
    matching: int
    # The differing cells that an output can depend on.
    reaching: int
    volatile: int
    uncalculated: int
    unsaved: int
    # The first cells where a difference begins: of those that reach an output, if any do.
    differences: tuple[Difference, ...]
    manual_calculation: bool
    outputs: dict[str, OutputState]

    @property
    def matches_excel(self) -> bool:
        """Whether there are calculated outputs, and every one was compared and matched."""
        return self.passes and set(self.outputs.values()) - {"typed"} == {"compared"}

    @property
    def passes(self) -> bool:
        return not self.reaching

    @property
    def report(self) -> ProofReport:
        return ProofReport.of(self.lines(), self.differences)

    def lines(self) -> list[str]:
        """The proof in words."""
        lines = [self._headline()]
        if differing := self.compared - self.matching:
            reach = f"{self.reaching:,} can reach an output" if self.reaching else "no output depends on them"
            lines += [f"Of the cells that differ ({differing:,}), {reach}. The differences begin in:"]
            lines += [f"  {difference}" for difference in self.differences]
        left_out = {
            "with a volatile value (TODAY, NOW, RAND and what depends on them)": self.volatile,
            "that cannot be calculated": self.uncalculated,
            "with no saved value": self.unsaved if self.compared else 0,
        }
        lines += [f"Left out: {_cells(count)} {why}." for why, count in left_out.items() if count]
        if self.manual_calculation and differing:
            lines.append("The workbook is set to manual calculation, so its saved values may be stale.")
        return lines

    def refusal(self, place: str) -> PebbleflowError:
        if self.manual_calculation:
            fix = "Press F9 in Excel, or set calculation to automatic, and save."
        else:
            fix = "Recalculate in Excel (Ctrl+Alt+F9) and save. If the difference stays, rewrite those formulas."
        accept = "To take pebbleflow's values instead, add the workbook with " + option("accept_differences", True)
        error = DiffersFromExcel("\n  ".join(self.lines()), place=place, fix=fix + "\n  " + accept + ".")
        error.proof = self.report
        return error

    def _headline(self) -> str:
        count = f"{self.matching:,} of {self.compared:,} cells"
        if self.matches_excel:
            return f"{count} match Excel."
        if self.compared:
            return f"Not proven, since {self._obstacle()}. {count} have the values that Excel saved."
        if self.unsaved:
            return "The workbook has no saved values, so there was nothing to compare. Save it in Excel to prove it."
        return "There was nothing to compare with Excel."

    def _obstacle(self) -> str:
        if not self.passes:
            return "its results may differ from Excel's"
        obstacles = [
            words.format(", ".join(names))
            for state, words in _OBSTACLES.items()
            if (names := [f'"{name}"' for name, own in self.outputs.items() if own == state])
        ]
        return ", and ".join(obstacles) or ("no output has a formula" if self.outputs else "the pebble has no output")


def _cells(count: int) -> str:
    return "1 cell" if count == 1 else f"{count:,} cells"
