"""Keeps a run's inputs as they are read. Trouble with that never fails the run."""

from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import pyarrow as pa

from pebbleflow.errors import PebbleflowError
from pebbleflow.history.input_drafts import TempFile, TempFiles
from pebbleflow.history.records import RunRecord
from pebbleflow.history.saved_inputs import SavedInputs, SavedStep, Shelf
from pebbleflow.ir.program import Input
from pebbleflow.runner.inputs.binding import Binding
from pebbleflow.runner.inputs.parameters import full_label
from pebbleflow.runner.options import RunOptions
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.codec import packed
from pebbleflow.storage.files import write_failure
from pebbleflow.values import CellError, Table
from pebbleflow.workflow.planner.plan import Feed, Plan, Step

# By their first origin, since a sample's number as a source depends on the workflow.
_packed_samples: WeakKeyDictionary[Table, dict[int, pa.Buffer]] = WeakKeyDictionary()


def _packed_sample(rows: Rows) -> pa.Buffer:
    known, origin = _packed_samples.setdefault(rows.table, {}), int(rows.origins[0])
    if origin not in known:
        known[origin] = packed(rows)
    return known[origin]


class SavingBinding(Binding):
    """A binding that also writes down the rows that it gives. It does so only inside a `with`."""

    def __init__(self, plan: Plan, options: RunOptions, root: Path | None, record: RunRecord) -> None:
        super().__init__(plan, options, root)
        self._shelf = Shelf(root) if root else None
        self._record, self._keep_going = record, options.keep_going
        self._tidying = ExitStack()
        self._drafts = self._tidying.enter_context(TempFiles(self._shelf)) if self._shelf else None
        # By step and input, the drafts that were read to their end; under "", a step's workbook.
        self._complete: dict[tuple[str, str], TempFile] = {}
        # The draft and the headers of each table that a worker passes on.
        self._outputs: dict[Feed, tuple[TempFile, list[str]]] = {}

    def __enter__(self) -> None:
        for step in self._plan.steps:
            if self._drafts and step.kind == "pebble" and step.version is None and step.path:
                draft = self._complete[step.name, ""] = self._drafts.new()
                self._append(draft, step.path.read_bytes)

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            self._tidying.close()

    def rows(self, step: Step, given: Input) -> Iterator[Rows]:
        rows = self._written_down(super().rows(step, given), step, given)
        self._tidying.callback(rows.close)
        return rows

    def keep_output(self, feed: Feed, rows: Rows) -> None:
        """Keep a step's rows, if they cannot be calculated again."""
        if self._drafts and self._plan.step(feed.step).kind == "worker":
            if feed not in self._outputs:
                self._outputs[feed] = self._drafts.new(), list(rows.table.names)
            if rows:
                self._append(self._outputs[feed][0], partial(packed, rows))

    def commit(self, results: Collection[Feed]) -> None:
        """Put what was kept on the shelf, once all has been read. `results` are the sheets of the result."""
        if not (shelf := self._shelf):
            return
        try:
            hashes = {key: draft.digest for key, draft in self._complete.items()}
            steps = {step.name: self._kept_step(step, hashes, results) for step in self._plan.steps}
            for feed, (draft, headers) in self._outputs.items():
                steps[feed.step].outputs[feed.output] = draft.digest, headers
            sources = [(source.sheet, source.place, source.is_supplied) for source in self.sources]
            with shelf.locked():
                shelf.contents.mkdir(parents=True, exist_ok=True)
                for draft in [*self._complete.values(), *(draft for draft, _ in self._outputs.values())]:
                    draft.put_on(shelf)
                shelf.save(self._record.id, SavedInputs(self._keep_going, sources, steps))
            self._record.kept = True
        except (OSError, PebbleflowError) as error:
            self._give_up(error)

    def _kept_step(self, step: Step, hashes: dict[tuple[str, str], str], results: Collection[Feed]) -> SavedStep:
        outputs = [Feed(step.name, output.name) for output in step.program.outputs]
        consumed = {feed for other in self._plan.steps for feeds in other.feeds.values() for feed in feeds}
        return SavedStep(
            feeds={name: [(feed.step, feed.output) for feed in feeds] for name, feeds in step.feeds.items()},
            rows={name: digest for (owner, name), digest in hashes.items() if owner == step.name and name},
            sources={feed.output: self.source_of(feed) for feed in outputs},
            calculated=[feed.output for feed in outputs if feed in consumed or feed in results],
            parameters={
                full_label(parameter): {"error": value.value} if isinstance(value, CellError) else value
                for parameter, value in self.parameters[step.name].items()
            },
            workbook=hashes.get((step.name, ""), ""),
        )

    def _written_down(self, parts: Iterator[Rows], step: Step, given: Input) -> Generator[Rows, None, None]:
        if not self._drafts:
            yield from parts
            return
        draft = self._drafts.new()
        for rows in parts:
            if rows:
                self._append(draft, partial(_packed_sample if rows.table is given.sample else packed, rows))
            yield rows
        self._complete[step.name, given.name] = draft

    def _append(self, draft: TempFile, content: Callable[[], bytes | pa.Buffer]) -> None:
        try:
            if self._shelf:
                draft.append(memoryview(content()))
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        if self._shelf:
            self._record.note(f"The inputs could not be kept, so this run cannot be explained: {write_failure(error)}")
        self._shelf = None
