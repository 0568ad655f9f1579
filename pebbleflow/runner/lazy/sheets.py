"""Gives the sheets of a lazy run as Dask DataFrames, whose columns and types are known beforehand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import dask.dataframe as dd
import pandas as pd
from dask.delayed import Delayed
from dask.optimization import cull
from dask.task_spec import List, Task, TaskRef

from pebbleflow.errors import UsageError
from pebbleflow.history.records import RunRecord
from pebbleflow.io import report_table, to_dicts, to_frame
from pebbleflow.io.dict_rows import Plain
from pebbleflow.io.frames import table_of_frame
from pebbleflow.names import find_name, name_key, suggest
from pebbleflow.runner.lazy.building import LazyGraph, LazyPass
from pebbleflow.runner.lazy.dtypes import Dtypes, fitted
from pebbleflow.runner.lazy.tasks import LazyRun, Worked
from pebbleflow.runner.outputs.collecting import Results
from pebbleflow.runner.outputs.display import lazy_html
from pebbleflow.runner.outputs.own_sheets import free_name
from pebbleflow.runner.outputs.results import NoSuchSheet, RunResult
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.values import Report, Table
from pebbleflow.workflow.planner.plan import Feed


class LazyResult(RunResult):
    """The sheets of a result as Dask DataFrames, by name. Its `record` has only what the run was given."""

    def __init__(self, record: RunRecord, sheets: Mapping[str, Any]) -> None:
        super().__init__(record, {name: [] for name in sheets})
        self._sheets = sheets

    @property
    def partial(self) -> bool:
        fix = 'With keep_going=True, compute the sheet "Errors" and see whether it has rows.'
        raise UsageError("What fails is not known until the sheets are computed.", fix=fix)

    def __getitem__(self, name: str) -> Any:
        if (known := find_name(name, self._sheets)) is None:
            raise NoSuchSheet(f'The result has no sheet "{name}".', fix=suggest(name, self._sheets))
        return self._sheets[known]

    def rows(self, sheet: str) -> list[dict[str, Plain]]:
        return to_dicts(table_of_frame(self[sheet].compute().reset_index(drop=True), sheet))

    def __repr__(self) -> str:
        return f"<LazyResult of {self.record.workflow}: {', '.join(self._sheets)}>"

    def _repr_html_(self) -> str:
        tables = {name: list(sheet.columns) for name, sheet in self._sheets.items() if isinstance(sheet, dd.DataFrame)}
        return lazy_html(self.record, {name: tables.get(name, []) for name in self._sheets})


def lazy_sheets(
    graph: LazyGraph, passes: Sequence[LazyPass], run: LazyRun, names: Mapping[Feed, str], is_stacked: bool,
    dtypes: Dtypes,
) -> Iterator[tuple[str, Any]]:  # fmt: skip
    """There is a pass for each scenario, and `run` is that of any."""
    accounts = Task(None, dict, List(*(List(one.scenario, one.accounts) for one in passes)))
    conclusion = graph.add("conclusion", LazyRun.conclude, passes[0].run, accounts)
    for name in dict.fromkeys(names.values()):
        # Of several, conditions let at most one have rows.
        feeds = [feed for feed in names if names[feed] == name]
        outputs = [run.plan.step(feed.step).output(feed.output) for feed in feeds]
        if all(output.report for output in outputs):
            for one in passes:
                worked = [part for feed in feeds for part in one.worked[feed.step]]
                report = graph.add("report", _report, feeds, conclusion, *worked)
                delayed = Delayed(report.key, _needed(graph, [report]), layer=report.key[0])
                yield f"{name} ({one.scenario})" if one.scenario else name, delayed
            continue
        if len({frozenset(name_key(field.name) for field in output.fields) for output in outputs}) > 1:
            cause = "Its columns depend on a condition, and those of a Dask DataFrame must be known beforehand."
            raise UsageError(cause, place=name, fix="Give the sheet the same columns in each branch, or another name.")
        sheet = _Sheet(feeds[0], is_stacked)
        meta = dtypes.meta(sheet.table(run, Rows.empty(())), feeds[0])
        parts = [(one.run, rows) for one in passes for feed in feeds for rows in one.table(feed)]
        frames = [graph.add("frame", sheet.frame, meta, *part) for part in parts[:-1]]
        # The last partition waits for every step, so that no sheet comes whole from a run that failed.
        frames.append(graph.add("frame", sheet.frame, meta, *parts[-1], conclusion))
        yield name, _collection(graph, frames, meta)
    if run.context.keep_going:
        meta = dtypes.meta(run.errors())
        errors = graph.add("errors", fitted, conclusion, meta)
        yield free_name("Errors", names.values()), _collection(graph, [errors], meta)


@dataclass(frozen=True)
class _Sheet:
    feed: Feed
    is_stacked: bool

    def table(self, run: LazyRun, rows: Rows) -> Table:
        # Whether a row will be set aside is not known yet, so `keep_going` always brings Source row.
        results = Results(
            run.plan, {self.feed: ""}, None, hold=True, held=(), sources=run.sources, waiting=None,
            source_rows=run.shows_source_rows, source_files=self.is_stacked,
        )  # fmt: skip
        if run.scenario:
            results.begin_scenario(run.scenario)
        if len(rows):
            results.add_rows(self.feed, rows.with_fields(run.plan.step(self.feed.step).output(self.feed.output).fields))
        return results.finish(Table((), ()))[""][-1]

    def frame(self, meta: pd.DataFrame, run: LazyRun, rows: Rows, *_awaited: Table) -> pd.DataFrame:
        return fitted(self.table(run, rows), meta)


def _report(feeds: list[Feed], _conclusion: Table, *worked: Worked) -> pd.DataFrame:
    outcomes = [outcome for one in worked for outcome in one.account.outcomes]
    reports = (report for one in outcomes for name, report in one.reports.items() if Feed(one.step, name) in feeds)
    return to_frame(report_table(next(reports, Report({}))))


class _Tasks(dict[Any, Any]):
    """Spares Dask the pickling of all the programs and data, which it would do only to name them."""

    def __dask_tokenize__(self) -> str:
        return self.__dict__.setdefault("token", uuid4().hex)


def _needed(graph: LazyGraph, ends: list[TaskRef]) -> _Tasks:
    return _Tasks(cull(graph.tasks, [end.key for end in ends])[0])


def _collection(graph: LazyGraph, frames: list[TaskRef], meta: pd.DataFrame) -> dd.DataFrame:
    keys = [frame.key for frame in frames]
    return dd.from_graph(_needed(graph, frames), meta, (None,) * (len(keys) + 1), keys, "pebbleflow-sheet")
