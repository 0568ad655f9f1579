"""Foresees the dtypes of a sheet's columns, which Dask wants before anything is calculated."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pebbleflow.errors import PebbleflowError
from pebbleflow.formula.tree import Call, Literal, Node, rewrite
from pebbleflow.io import to_frame
from pebbleflow.io.plain_values import holds_dates
from pebbleflow.ir.program import Program
from pebbleflow.names import name_key
from pebbleflow.runner.lazy.tasks import LazyRun
from pebbleflow.runner.pipeline.preparing import UnreadyStep
from pebbleflow.runner.pipeline.stages import whole_inputs
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.values import ColumnType, Table
from pebbleflow.workflow.planner.plan import Feed, Step

# It depends on the version of pandas.
_TEXT = pd.Series(["text"]).dtype


class Dtypes:
    """A formula's column is as it comes out for the pebble's samples, and a carried column as it was given."""

    def __init__(self, run: LazyRun, supplied: Iterable[Any]) -> None:
        self._of_samples: dict[Feed, dict[str, Any]] = {}
        for step in run.plan.steps:
            self._learn_from_samples(run, step)
            if self._has_unknown_column(step):
                self._learn_from_samples(run, replace(step, program=_without_empty_choices(step.program)))
        given = [{name_key(str(name)): dtype for name, dtype in frame.dtypes.items()} for frame in supplied]
        self._by_name = {name: dtype for own in (*self._of_samples.values(), *given) for name, dtype in own.items()}

    def _learn_from_samples(self, run: LazyRun, step: Step) -> None:
        for output, rows in _on_samples(run, step).items():
            feed = Feed(step.name, output)
            self._of_samples[feed] = _shown_by(to_frame(rows.table)) | self._of_samples.get(feed, {})

    def _has_unknown_column(self, step: Step) -> bool:
        return any(
            field.type is ColumnType.ANY and name_key(field.name) not in known
            for output in step.program.outputs
            if (known := self._of_samples.get(Feed(step.name, output.name))) is not None
            for field in output.fields
        )

    def meta(self, empty: Table, feed: Feed | None = None) -> pd.DataFrame:
        known = self._by_name | (self._of_samples.get(feed, {}) if feed else {})
        meta = to_frame(empty)
        for at, (field, dtype) in enumerate(zip(empty.fields, meta.dtypes, strict=True)):
            if field.type is ColumnType.ANY and not holds_dates(field):
                dtype = known.get(name_key(field.name), np.dtype(object))
            meta.isetitem(at, pd.Series(dtype=_as_given_back(dtype)))  # type: ignore[arg-type]
        return meta


def fitted(table: Table, meta: pd.DataFrame) -> pd.DataFrame:
    """With the foreseen dtypes, where they hold the values. A value is never changed to fit."""
    frame = to_frame(table)
    for at, (own, foreseen) in enumerate(zip(frame.dtypes, meta.dtypes, strict=True)):
        column = frame.iloc[:, at]
        if own != foreseen and (foreseen == "object" or own.kind == foreseen.kind == "b" or column.isna().all()):
            frame.isetitem(at, column.astype(foreseen))  # type: ignore[arg-type]
    return frame


def _on_samples(run: LazyRun, step: Step) -> Mapping[str, Rows]:
    def rows(table: Table) -> Rows:
        return Rows(table, *[np.arange(len(table))] * 2)

    if step.kind == "pebble":
        program, alone = step.program, replace(step, carried={}, unread={}, seek=None)
        wholes = [rows(input.sample) for input in whole_inputs(step)]
        with suppress(PebbleflowError):  # The data may yet work where the samples do not.
            task = UnreadyStep(alone, run.context, [one.name for one in program.outputs if not one.report]).ready(
                [wholes]
            )
            return task.run(rows(program.driver.sample) if program.driver else None).tables
    return {}


def _without_empty_choices(program: Program) -> Program:
    """With `IF(A2>5,A2*2,"")` as `A2*2`, so that a column which the samples leave empty shows what it would hold."""

    def filled(node: Node) -> Node:
        match node:
            case Call("IF", (_, value, Literal(""))) | Call("IF", (_, Literal(""), value)):
                return value
        return node

    return replace(program, blocks=tuple(replace(one, formula=rewrite(one.formula, filled)) for one in program.blocks))


def _shown_by(frame: pd.DataFrame) -> dict[str, Any]:
    return {name_key(str(name)): column.dtype for name, column in frame.items() if column.notna().any()}


def _as_given_back(dtype: Any) -> Any:
    """Any cell may be empty, and all numbers are floats."""
    if dtype.kind in "iuf":
        return np.float64
    if dtype.kind == "b":
        return "boolean"
    return _TEXT if isinstance(dtype, pd.StringDtype) else dtype if dtype == "datetime64[ms]" else object
