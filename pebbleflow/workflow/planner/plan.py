"""A workflow with its pebbles compiled and connected: what the runner runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pebbleflow.io import ReadOptions
from pebbleflow.ir.program import Input, Output, Program
from pebbleflow.workflow.schema.policy import Gate, Policy, StepKind

if TYPE_CHECKING:
    from pebbleflow.datasets import DatasetBinding
    from pebbleflow.workers import WorkerSpec
    from pebbleflow.workflow.schema.deliveries import Delivery

# The one output of a condition's program, with one column. It is never part of the result.
CONDITION_SHEET = "[Condition]"


@dataclass(frozen=True)
class Feed:
    """An output sheet of a step, by `Step.name` and `Output.name`."""

    step: str
    output: str


@dataclass(frozen=True, eq=False)
class Step:
    """`feeds` is keyed by `Input.name`, and several feeds of one input are stacked in order.

    Every feed has all the input's columns, by `Table.position`. An input with no key is the workflow's input.
    """

    name: str
    pebble: str
    # None for a workbook that is run from its path.
    version: int | None
    program: Program
    feeds: dict[str, tuple[Feed, ...]] = field(default_factory=dict)
    # The workbook's hash and file.
    sha256: str = ""
    path: Path | None = None
    # For the other kinds, `pebble` is the worker's name or the condition's, and `version` is None.
    kind: StepKind = "pebble"
    policy: Policy = Policy()
    gate: Gate | None = None
    worker: WorkerSpec | None = None
    # Only on a `pebbleflow worker` that offers the function.
    remote: bool = False
    formula: str = ""

    @property
    def label(self) -> str:
        """Such as "Quote@3"."""
        return self.pebble if self.version is None else f"{self.pebble}@{self.version}"

    @property
    def open_inputs(self) -> list[Input]:
        """The inputs that no step feeds."""
        return [given for given in self.program.inputs if given.name not in self.feeds]

    def output(self, name: str) -> Output:
        return next(output for output in self.program.outputs if output.name == name)


@dataclass(frozen=True, eq=False)
class Plan:
    """`steps` are in an order that can run. `keep` are results besides the outputs that no step consumes."""

    name: str
    steps: tuple[Step, ...]
    keep: tuple[Feed, ...] = ()
    # For the run to tell the user, such as that a newer version exists.
    notices: tuple[str, ...] = ()
    # By `Input.name`, for every step that has an open input of that name.
    bindings: dict[str, DatasetBinding] = field(default_factory=dict)
    deliveries: tuple[Delivery, ...] = ()
    # Sheets of one name from steps that conditions keep apart. At most one of each group is calculated in a round,
    # and in the result it goes by its plain name.
    alternatives: tuple[tuple[Feed, ...], ...] = ()
    # What each round gives the next one's open inputs, by `key_of` their name. Several feeds are stacked.
    carried: dict[str, tuple[Feed, ...]] = field(default_factory=dict)
    # How files are read, where a run does not say.
    reading: ReadOptions = ReadOptions()

    @property
    def leader(self) -> Step | None:
        """The step that has the workflow run in rounds."""
        return next((step for step in self.steps if step.program.repeat), None)

    def step(self, name: str) -> Step:
        return next(step for step in self.steps if step.name == name)

    def results(self, all_sheets: bool = False) -> list[Feed]:
        """The sheets that the result holds, in the order of the steps."""
        steps = [step for step in self.steps if step.kind != "condition"]
        consumed = {feed for step in steps for feeds in step.feeds.values() for feed in feeds}
        return [
            feed
            for step in steps
            for output in step.program.outputs
            for feed in [Feed(step.name, output.name)]
            if all_sheets or feed in self.keep or (output.is_final and feed not in consumed)
        ]
