"""What `verify` found."""

from dataclasses import dataclass, field
from typing import Literal

from pebbleflow.history.wording import counted

MOST_SHOWN = 10


@dataclass(frozen=True)
class Disagreement:
    place: str
    # In words, with both values.
    what: str


@dataclass
class VerifiedExecution:
    execution: str
    # Such as "first", "largest Amount" or "at random".
    chosen_as: str
    compared: int = 0
    differing: int = 0


@dataclass
class VerifiedStep:
    """The counts are of the cells of the sampled executions' results. Each is compared, left out or a value."""

    step: str
    # In the run, without those that failed.
    executions: int
    sample: list[VerifiedExecution] = field(default_factory=list)
    # Of the stored workbook: its formula cells, those that `formulas` did not reproduce, and the first of them.
    stored_formulas: int = 0
    not_reproduced: int = 0
    first_not_reproduced: list[Disagreement] = field(default_factory=list)
    # Its sheets that were found in the result file, and the others, which pebbleflow calculated again.
    sheets_in_file: list[str] = field(default_factory=list)
    sheets_calculated_again: list[str] = field(default_factory=list)
    compared: int = 0
    left_out: int = 0
    # Inputs and labels, and what `explain` writes as values.
    values: int = 0
    # How many of the compared cells differ.
    differing: int = 0


@dataclass
class VerifiedSheet:
    sheet: str
    # What the file was compared with, in words.
    against: str = "nothing"
    # None if it was not compared.
    same: bool | None = None
    cells: int = 0
    differing: int = 0


@dataclass
class Verification:
    run: str
    # With its version.
    engine: str
    seed: int
    status: Literal["agrees", "differs", "unfinished", "nothing compared"] = "unfinished"
    # The result that was read. Empty if none was, and then `unfinished` says why, if the run wrote one.
    file: str = ""
    sheets: list[VerifiedSheet] = field(default_factory=list)
    # How many files of the run's statements are as it wrote them.
    statements: int = 0
    steps: list[VerifiedStep] = field(default_factory=list)
    # The first few of each sheet and each execution.
    disagreements: list[Disagreement] = field(default_factory=list)
    # What was to be compared, and was not.
    unfinished: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def agrees(self) -> bool:
        return self.status == "agrees"

    @property
    def summary(self) -> str:
        cells, differing = sum(step.compared for step in self.steps), sum(step.differing for step in self.steps)
        executions = sum(bool(one.compared) for step in self.steps for one in step.sample)
        sample = f"{self.engine} agrees on {cells - differing:,} of {counted(cells, 'cell')}"
        sample += f" in {counted(executions, 'execution')}."
        if not cells:
            sample = f"No cell was compared with {self.engine}."
        file = "No result file was checked in full."
        if any(sheet.same is False for sheet in self.sheets):
            file = "The result file is not as the run gave it."
        elif self.sheets and all(sheet.same for sheet in self.sheets):
            file = "The result file is as the run gave it."
        if self.statements:
            file += f" Of its statements, {counted(self.statements, 'file')} had no change."
        return f"{'Verified' if self.agrees else f'Not verified ({self.status})'}. {sample} {file}"

    def note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def conclude(self) -> None:
        if self.disagreements:
            self.status = "differs"
        elif not self.unfinished:
            self.status = "agrees" if any(step.compared for step in self.steps) else "nothing compared"
