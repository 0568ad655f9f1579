"""All the statements of one run: those that its options ask for, and those of its deliveries."""

import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from pebbleflow.errors import PebbleflowError, UsageError
from pebbleflow.history.records import RunRecord
from pebbleflow.io.locations import is_url
from pebbleflow.messages import in_file, option, say
from pebbleflow.names import caseless, find_name
from pebbleflow.runner.options import RunControl, RunOptions
from pebbleflow.runner.outputs.destination import check_spares_workbooks
from pebbleflow.runner.outputs.result_store import ResultSaver
from pebbleflow.runner.rendering.choosing import statement_set, with_statements
from pebbleflow.runner.rendering.sets import StatementSet
from pebbleflow.runner.rendering.tasks import Renderer
from pebbleflow.runner.rows.batches import RowSource
from pebbleflow.secrecy import expand
from pebbleflow.storage.confinement import SENT, check_inside
from pebbleflow.storage.folder import Folder
from pebbleflow.values import Table
from pebbleflow.workflow.planner.plan import Plan, Step
from pebbleflow.workflow.planner.statements import no_such_placeholder


class Rendering(ExitStack):
    """The statements wait in drafts until they are published, or until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self.asked: StatementSet | None = None
        # By the `id` of their places, since two places can be written alike.
        self.delivered: dict[int, StatementSet] = {}

    @property
    def sets(self) -> list[StatementSet]:
        return [*filter(None, [self.asked]), *self.delivered.values()]

    def begin(self, plan: Plan, options: RunOptions, control: RunControl, record: RunRecord, root: Path | None) -> Plan:
        """Checks all that can be known without the data. Gives the plan to run."""
        home = root or Path()
        if options.render or options.pdf:
            sheets = [options.render] if isinstance(options.render, str) else options.render
            path, folder = _asked_path(plan, options, control, home)
            self.asked = statement_set(plan, record, sheets, path, options.pdf, path or option("render"))
            self._draft(self.asked, folder, None if control.save_to else plan, root)
        for delivery in plan.deliveries if options.deliver else ():
            for place in delivery.statement_places:
                one = statement_set(plan, record, delivery.render, expand(place.path), place.pdf, place.path)
                if place.confined:
                    one.check_paths = partial(check_inside, home, SENT)
                self._draft(self.delivered.setdefault(id(place), one), home, plan, root)
        paths = [caseless(f"{one.folder}/{one.pattern}") for one in self.sets]
        for one in (one for at, one in enumerate(self.sets) if paths[at] in paths[:at]):
            fix = "Give each its own path. To have PDF files beside the workbooks, "
            fix += in_file("write pdf = true.", "choose “Add a PDF of each”.")
            raise UsageError("Two sets of statements would replace each other.", place=one.place, fix=fix)
        return with_statements(plan, self.sets)

    def bind(self, plan: Plan, record: RunRecord, sources: list[RowSource]) -> None:
        """Once the data is known. What a delivery would hold back is not rendered."""
        if any(input.kind == "sample" for input in record.inputs):
            held_back = {id(place) for one in plan.deliveries if not one.samples for place in one.places}
            self.delivered = {place: one for place, one in self.delivered.items() if place not in held_back}
        for one in self.sets:
            step, input, one.sources = plan.step(one.step), one.renderer.input, sources
            known = [field.name for field in step.fields_of(input)] if input else []
            for name in (name for name in one.renderer.columns if not find_name(name, known)):
                feeds = step.feeds.get(input.name, ()) if input else ()
                more = f'To bring a column along, carry it on "{feeds[0].step}".' if feeds else ""
                raise no_such_placeholder(name, f"{step.name}, {input.name}" if input else step.name, known, more)

    def renderers(self, step: Step) -> dict[int, Renderer]:
        """By the number of their set."""
        return {number: one.renderer for number, one in enumerate(self.sets) if one.step == step.name}

    def begin_scenario(self, name: str) -> None:
        for one in self.sets:
            one.scenario = name

    def finish(self, record: RunRecord, control: RunControl, errors: Table, saver: object) -> list[Path]:
        """Publish the statements that the options asked for, or give them to the `saver`. Gives their files."""
        if not (asked := self.asked):
            return []
        if not asked.has_run(record):
            cause = f'There are no statements, since the step "{asked.step}" was skipped or has failed.'
            raise PebbleflowError(cause, place=asked.place, fix="Run it without statements to see why.")
        control.progress.saving()
        files = asked.finish(record, control.check_cancel)
        control.check_cancel()
        if isinstance(saver, ResultSaver):
            for name, path in files.items():
                saver.attach(name, path)
            record.statements = asked.record()
            return []
        errors_file = asked.add_errors(errors, record.id) if len(errors) else ""
        digest = asked.publish(record)
        record.statements = replace(asked.record(), folder=str(asked.folder), errors_file=errors_file, digest=digest)
        return [asked.folder / name for name in files]

    def _draft(self, one: StatementSet, home: Path, spared: Plan | None, root: Path | None) -> None:
        folder = home / one.pattern.folder
        one.check_paths([folder])
        if spared:
            check_spares_workbooks(folder, spared, root)
            if root and Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(Folder(root).state)):
                raise PebbleflowError("That folder is pebbleflow's own.", place=one.place, fix="Choose another.")
        self.enter_context(one.drafted(folder))


def _asked_path(plan: Plan, options: RunOptions, control: RunControl, home: Path) -> tuple[str, Path]:
    """The path with its placeholders, or none for the default names; and the folder that it counts from."""
    if not options.render:
        raise UsageError(say("{pdf} converts statements, and none are asked for."), fix=say("{Add render:SHEET}."))
    for name in ("format", "partitioned"):
        if getattr(options, name) not in (None, False, "xlsx"):
            raise UsageError("A statement is a workbook or a PDF.", place=option(name), fix="Leave it out.")
    for name in () if control.frames or control.save_to else ("sum", "show", "all_sheets", "source_rows"):
        if getattr(options, name):
            cause = say("It shapes the result, and {render} writes statements in place of that.")
            raise UsageError(
                cause,
                place=option(name),
                fix="To have both, give a workflow a delivery " + in_file("with `render`.", "of statements."),
            )
    if options.output is not None and (control.save_to or is_url(options.output)):
        raise UsageError("Statements go into a folder, or into the saved result.", place=option("output"))
    if options.output is not None:
        return os.fspath(options.output), Path()
    if control.save_to:
        return "", control.save_to.parent
    if control.default_output:
        return "", Folder(home).output / f"{plan.name} statements"
    raise UsageError(say("{render} needs a place to write to."), fix=say("{Give output}.", output="statements/"))
