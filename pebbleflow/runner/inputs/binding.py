"""Gives every input of a workflow its rows: supplied ones, those of its datasets, or the pebble's own."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.history.records import InputRecord, RunRecord
from pebbleflow.io import ReadOptions
from pebbleflow.io.plain_values import value_text
from pebbleflow.ir.program import Input
from pebbleflow.messages import joined, say
from pebbleflow.runner.inputs.matching import Slots
from pebbleflow.runner.inputs.parameters import bind_parameters, full_label, on_own_sheets
from pebbleflow.runner.inputs.slots import Slot, Supply, supplied_chunks
from pebbleflow.runner.inputs.spare_columns import check_spare_columns
from pebbleflow.runner.inputs.unreadable import UnreadableRows
from pebbleflow.runner.options import RunOptions
from pebbleflow.runner.rows.batches import Rows, RowSource, origins_in
from pebbleflow.storage.files import file_errors, sha256_of
from pebbleflow.workflow.planner.plan import Feed, Plan, Step


class Binding:
    def __init__(self, plan: Plan, options: RunOptions, root: Path | None) -> None:
        self._plan, self._slots, self._keep_going = plan, Slots(plan), options.keep_going
        reading = ReadOptions.of(options, plan.reading)
        samples = [self._slots[name] for name in options.sample]
        if options.inputs is None and not plan.bindings:
            self._check_workers_have_rows(samples)
            uses_samples = any(slot.is_required for slot in self._slots)
            self._notices = ["No input was given, so the sample rows are used."] if uses_samples else []
        else:
            self._notices = [] if options.inputs is None else self._slots.fill(options.inputs, reading)
            if bound := [slot for slot in self._slots if slot.binding and not slot.supplies and slot not in samples]:
                self._fill_from_datasets(bound, root, reading)
            self._check_nothing_is_left_out(samples)
        self.parameters = bind_parameters(plan, self._slots, options.set or {}, reading)
        check_spare_columns(plan, self._slots, self.parameters)
        # Numbered before anything runs: the numbers key RAND, and must not depend on what runs first.
        self.sources: list[RowSource] = []
        self._numbers: dict[Feed | Slot | Supply, int] = {}
        for step in plan.steps:
            for output in step.program.outputs:
                own = RowSource(output.name, f"the step {step.name}", is_supplied=False)
                self._number(Feed(step.name, output.name), own)
        for slot in self._slots:
            for supply in slot.supplies:
                self._number(supply, RowSource(slot.name, supply.location))
            self._number(slot, RowSource(slot.name, "the sample"))

    @property
    def files(self) -> list[Path]:
        return [supply.path for slot in self._slots for supply in slot.supplies if supply.path]

    @property
    def is_stacked(self) -> bool:
        """Whether some table has rows of several sources, so that a row number alone does not say which row."""
        feeds = [feeds for step in self._plan.steps for feeds in step.feeds.values()]
        return any(len(parts) > 1 for parts in [*feeds, *(slot.supplies for slot in self._slots)])

    def source_of(self, feed: Feed) -> int:
        return self._numbers[feed]

    def rows(self, step: Step, input: Input) -> Iterator[Rows]:
        """The rows of an input that no step feeds, read as they are asked for."""
        slot, count = self._slots[input.name], 0
        if not slot.supplies:
            layout, ids = step.program.sheets[input.sheet].table, np.arange(len(input.sample))
            yield Rows(input.sample, origins_in(self._numbers[slot], ids + (layout.first_row if layout else 2)), ids)
        unreadable = UnreadableRows(step.name, input, self._keep_going)
        with unreadable.reported():
            for supply in slot.supplies:
                number = self._numbers[supply]
                source = self.sources[number]
                with file_errors(supply.location, "read"):
                    for chunk in supplied_chunks(slot, supply, input, partial(unreadable.add, source)):
                        ids = unreadable.marked(source, chunk, np.arange(count, count := count + len(chunk.table)))
                        rows = Rows(chunk.table, origins_in(number, chunk.source_rows), ids)
                        # Once the run is lost, the rest is read only to be counted.
                        yield rows.take(slice(0)) if unreadable.stop_the_run else rows

    def fraction_read(self, input: Input) -> float:
        """About how much of a supplied input has been read, taking its files to be of one size."""
        supplies = self._slots[input.name].supplies
        return sum(supply.sheet.fraction_read / len(supplies) for supply in supplies)

    def describe(self, record: RunRecord) -> None:
        """Put into the record what the run is given."""
        digest = cache(sha256_of)
        for slot in self._slots:
            if datasets := [supply.dataset for supply in slot.supplies if supply.dataset]:
                only = datasets[0].sha256 if len(datasets) == 1 else ""
                record.inputs.append(InputRecord(slot.name, "dataset", "", only, [one.id for one in datasets]))
                continue
            record.inputs += [
                InputRecord(slot.name, "upload" if supply.upload else "file", supply.location, digest(supply.path))
                if supply.path
                else InputRecord(slot.name, "frame")
                for supply in slot.supplies
            ] or [InputRecord(slot.name, "sample" if slot.is_required else "stored")]
        for values in self.parameters.values():
            for parameter, value in values.items():
                record.parameters[full_label(parameter)] = value_text(value, parameter.field)

    def notices(self) -> list[str]:
        """What there is to say of the input, as far as it has been read."""
        left_out = [
            f"{full_label(parameter)} is not in the supplied sheet, and keeps its stored value."
            for step in self._plan.steps
            for parameter in on_own_sheets(step.program)
            if self._slots[parameter.sheet_name].supplies and parameter not in self.parameters[step.name]
        ]
        from_files = [notice for slot in self._slots for supply in slot.supplies for notice in supply.sheet.notices]
        return self._notices + left_out + from_files

    def _fill_from_datasets(self, slots: list[Slot], root: Path | None, reading: ReadOptions) -> None:
        from pebbleflow.datasets.store import Datasets

        assert root, "Only a workflow has bindings, and it lies in a workspace."
        for slot in slots:
            try:
                slot.fill_from(Datasets(root), reading)
            except PebbleflowError as error:
                error.place = ": ".join(filter(None, [f'{self._plan.name}, input "{slot.name}"', error.place]))
                raise

    def _number(self, owner: Feed | Slot | Supply, source: RowSource) -> None:
        self._numbers[owner] = len(self.sources)
        self.sources.append(source)

    def _check_workers_have_rows(self, samples: list[Slot]) -> None:
        """A worker has no sample, and might act on an empty sheet as if it were the data."""
        for step in self._plan.steps:
            for input in step.open_inputs if step.worker else ():
                if self._slots[input.name] not in samples:
                    cause = f'Nothing was supplied for "{input.name}", and the worker {step.name} has no sample rows.'
                    raise PebbleflowError(
                        cause, place=self._plan.name, fix=say("{Add inputs}.", inputs={input.name: "FILE"})
                    )

    def _check_nothing_is_left_out(self, samples: list[Slot]) -> None:
        for slot in self._slots:
            if slot.supplies and slot in samples:
                raise UsageError(say('"{}" is supplied, and also named by {sample}.', slot.name), fix="Choose one.")
        if missing := [s.name for s in self._slots if s.is_required and not s.supplies and s not in samples]:
            names = ", ".join(f'"{name}"' for name in missing)
            values = {"inputs": {missing[0]: "FILE"}, "sample": missing[:1]}
            fix = say("{Add inputs}, or {sample} to use the sample rows.", **values)
            raise PebbleflowError(
                f"Nothing was supplied for {names}.", place=self._plan.name, fix=joined("\n  ", [fix, *self._notices])
            )
