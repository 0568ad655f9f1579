"""The scenarios of a run: for each, its name, the cells that it sets, and the data that it gives to inputs."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.io import ReadOptions
from pebbleflow.io.locations import is_url
from pebbleflow.messages import joined, say
from pebbleflow.names import caseless, find_name
from pebbleflow.runner.inputs.matching import Slots
from pebbleflow.runner.inputs.scenarios.columns import ColumnFinder, is_table
from pebbleflow.runner.inputs.scenarios.tables import ScenarioFile, ScenarioRows, ScenarioTable, is_path
from pebbleflow.runner.inputs.settings import Setting
from pebbleflow.runner.options import Data, SentScenarios, Upload
from pebbleflow.values import Scalar
from pebbleflow.workflow.planner.plan import Plan


@dataclass(frozen=True, eq=False)
class Scenario:
    """What it leaves out stays as the run has it."""

    name: str
    settings: dict[Setting, Scalar] = field(default_factory=dict)
    # By the input's name: a path, an Upload, a DataFrame or a list of dicts.
    data: dict[str, Data] = field(default_factory=dict)

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except PebbleflowError as error:
            error.place = joined(": ", filter(None, [self.name and f'Scenario "{self.name}"', error.place]))
            raise


@dataclass(frozen=True)
class ScenarioSet:
    scenarios: Sequence[Scenario] = ()
    # The file that they were read from, if any.
    file: Upload | None = None
    notices: Sequence[str] = ()


def read_scenarios(plan: Plan, slots: Slots, reading: ReadOptions, all_sheets: bool) -> ScenarioSet:
    """Those of the plan, with every name and value checked."""
    given, finder = plan.scenarios, ColumnFinder(plan, slots, all_sheets)
    if given is None:
        return ScenarioSet()
    locate: Callable[[str], Data]
    if isinstance(given, SentScenarios):
        locate = partial(_among_uploads, given.files, {})
        given = given.table
    elif is_path(given):
        given = Upload(Path(os.path.expanduser(given)), "")
        locate = partial(_in_folder, given.path.parent)
    else:
        locate = partial(_in_folder, Path())
    file = given if isinstance(given, Upload) else None
    table = ScenarioFile(file.path, file.name, finder, reading) if file else ScenarioRows(given, reading)
    return ScenarioSet(_scenarios_in(table, finder, locate), file, table.notices)


def _scenarios_in(table: ScenarioTable, finder: ColumnFinder, locate: Callable[[str], Data]) -> list[Scenario]:
    if not table.rows or not table.headers:
        raise PebbleflowError(
            "There is no scenario.", place=table.place, fix="Give a row for each, with its name first."
        )
    table.put_first(finder.names_position(table.headers))
    finder.check_names_column(table.headers[0], table.place)
    finder.check_runs_down(table.headers, table.names(), table.place)
    given = [(header, table.as_given(at)) for at, header in enumerate(table.headers) if at]
    columns = finder.columns(given, table.place)
    scenarios = list(map(Scenario, _checked_names(table)))
    for at, (column, (_, cells)) in enumerate(zip(columns, given, strict=True), 1):
        for setting in column.settings:
            for index, value in table.typed(at, setting).items():
                scenarios[index].settings[setting] = value
        for index, cell in enumerate(cells if column.input else ()):
            try:
                if cell is not None:
                    scenarios[index].data[column.input] = _data_of(cell, locate)
            except PebbleflowError as error:
                raise PebbleflowError(error.cause, place=table.place_of(index, at), fix=error.fix) from None
    return scenarios


def _data_of(cell: Any, locate: Callable[[str], Data]) -> Data:
    """Every path goes through `locate`. In a list, it would pass for a file to stack."""
    if not is_table(cell) or is_path(cell):
        return locate(str(cell).strip())
    if hasattr(cell, "columns") or (isinstance(cell, list) and all(isinstance(row, Mapping) for row in cell)):
        return cell
    raise PebbleflowError("It is neither a file's name nor rows.", fix='Give one file, or rows as [{"Column": value}].')


def _checked_names(table: ScenarioTable) -> list[str]:
    """Letter case does not tell two apart, as it would not in Excel's filters and sheet names."""
    names, firsts = [name.strip() for name in table.names()], dict[str, int]()
    for row, name in zip(table.rows, names, strict=True):
        place = f"{table.place}, row {row:,}"
        if not name:
            raise PebbleflowError("The scenario has no name.", place=place, fix="Put one in the first column.")
        if (first := firsts.setdefault(caseless(name), row)) != row:
            raise PebbleflowError(f'Row {first:,} is also called "{name}".', place=place, fix="Rename one of them.")
    return names


def _in_folder(folder: Path, text: str) -> Path | str:
    if is_url(text):
        return text
    # A file of scenarios that was written on Windows works elsewhere too.
    path = folder / os.path.expanduser(text.replace("\\", "/"))
    if not os.path.exists(path):
        fix = f"Name a file, or leave the cell blank. A relative path counts from {folder.absolute()}."
        raise PebbleflowError(f'There is no file "{text}".', fix=fix)
    return path


def _among_uploads(files: Sequence[Upload], paths: dict[str, str], text: str) -> Upload:
    """An upload has no folder, so tables/low.csv is the low.csv that was sent. `paths` has what each has stood for."""
    by_name: Mapping[str, Upload] = {file.name: file for file in files}
    if len(by_name) < len(files):
        raise PebbleflowError("Two files that were sent for the scenarios have one name.", fix="Rename one of them.")
    path = PureWindowsPath(text)  # It takes both kinds of slash.
    if name := find_name(path.name, by_name):
        if PureWindowsPath(first := paths.setdefault(name, text)) != path:
            cause = f'"{first}" and "{text}" have one name, and files are sent without their folders.'
            raise PebbleflowError(cause, fix="Rename one of them, here too.")
        return by_name[name]
    fix = say("Send it with {scenario_files}.")
    raise PebbleflowError(f'No file "{text}" was sent with the scenarios.', fix=fix)
