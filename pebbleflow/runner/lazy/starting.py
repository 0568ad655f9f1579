"""Checks a lazy run at once, by the columns of its Dask DataFrames, and gives its sheets."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import pandas as pd

from pebbleflow.errors import UsageError
from pebbleflow.io.to_cells import TableSource
from pebbleflow.messages import option
from pebbleflow.names import name_key
from pebbleflow.runner.inputs.matching import named_data
from pebbleflow.runner.inputs.slots import Slot, Supply
from pebbleflow.runner.lazy.building import LazyGraph, LazyPass
from pebbleflow.runner.lazy.dtypes import Dtypes
from pebbleflow.runner.lazy.reading import FrameBinding
from pebbleflow.runner.lazy.sheets import LazyResult, lazy_sheets
from pebbleflow.runner.lazy.tasks import LazyRun
from pebbleflow.runner.options import RunControl, RunOptions
from pebbleflow.runner.outputs.sheet_names import result_names
from pebbleflow.runner.pipeline.preparing import RunContext
from pebbleflow.runner.pipeline.stages import has_own_stage
from pebbleflow.runner.run import new_record
from pebbleflow.workflow.planner.plan import Feed, Plan

_LAZY = "A run on a Dask DataFrame calculates nothing until a sheet is computed"
_EAGERLY = "For an ordinary run, give frame.compute(), or a folder that frame.to_parquet() has written."


def run_lazily(plan: Plan, options: RunOptions, control: RunControl, root: Path | None) -> LazyResult:
    _check_can_be_lazy(plan, options, control)
    for step in (step for step in plan.steps if step.sought_through):
        raise UsageError(f"{_LAZY}, and cannot aim at a later step's output.", place=step.name, fix=_EAGERLY)
    record, pairs = new_record(plan, options, control), named_data(options.inputs)
    given = {data._name: data for _, data in pairs if isinstance(data, dd.DataFrame)}
    # Rows that Dask makes up stand in. Each frame has another number of them, since equal tables are refused.
    stand_ins = {name: frame._meta_nonempty.iloc[[0] * rows] for rows, (name, frame) in enumerate(given.items(), 1)}
    inputs = [(name, stand_ins[data._name] if isinstance(data, dd.DataFrame) else data) for name, data in pairs]
    _check_are_tables(plan, pairs)
    binding = FrameBinding(plan, replace(options, inputs=inputs), root)
    binding.describe(record)
    frames: dict[Supply, Any] = {}
    for slot in binding.slots:
        own = {one: given[name] for one in slot.supplies for name, rows in stand_ins.items() if one.data is rows}
        if own:
            _check_has_only_frames(slot)
        frames |= own

    plan, names = (
        replace(binding.plan, deliveries=(), scenarios=None),
        result_names(plan, options.all_sheets, for_excel=False),
    )
    feeds = [Feed(step.name, output.name) for step in plan.steps for output in step.program.outputs]
    context = RunContext.of(binding, feeds, record, options)
    run = LazyRun(plan, context, record, binding.sources, options.source_rows or options.keep_going)
    graph, passes = LazyGraph(frames), []
    for scenario in binding.scenarios:
        binding.enter(scenario)
        run = replace(run, context=replace(context, parameters=binding.parameters), scenario=scenario.name)
        with scenario.named_in_errors():
            passes.append(LazyPass(graph, run, binding, names))
    passes = passes or [LazyPass(graph, run, binding, names)]
    graph.put_steps_first()
    for notice in dict.fromkeys([*record.notices, *binding.notices()]):
        logging.getLogger("pebbleflow").warning(notice)
    supplied = [data for _, data in pairs if isinstance(data, dd.DataFrame | pd.DataFrame)]
    return LazyResult(record, dict(lazy_sheets(graph, passes, run, names, binding.is_stacked, Dtypes(run, supplied))))


def _check_can_be_lazy(plan: Plan, options: RunOptions, control: RunControl) -> None:
    chosen = vars(options) | vars(control)
    for names, cause, fix in [
        (
            ("output", "format", "partitioned", "render", "pdf", "save_to", "default_output"),
            "so it writes no file",
            'Write a sheet with Dask, as in result["Sheet"].to_parquet(folder).',
        ),
        (
            ("workers", "scheduler", "client", "profile", "cancel"),
            "and then Dask's own settings apply",
            "Leave it out. Dask computes on the current distributed.Client, or as compute(scheduler=...) says.",
        ),
    ]:
        if name := next((name for name in names if chosen.get(name)), None):
            raise UsageError(f"{_LAZY}, {cause}.", place=option(name), fix=fix)
    alone = next((step.name for step in plan.steps if has_own_stage(step)), None)
    if plan.deliveries and options.deliver:
        cause, fix = "deliver its result", "Pass deliver=False. "
    elif plan.grid:
        cause, fix = "run a grid", ""
    elif plan.trials:
        cause, fix = "run trials", ""
    elif plan.sensitivity:
        cause, fix = "rank its inputs", ""
    elif any(step.pivot for step in plan.steps):
        cause, fix = "know the columns of a pivot", ""
    elif plan.leader:
        cause, fix = f"run in rounds, as {plan.leader.name} asks", ""
    elif alone:
        cause, fix = f"run the step {alone}, which is a Python worker or has retries, a timeout or on_error", ""
    else:
        return
    raise UsageError(f"{_LAZY}, so it cannot {cause}.", place=plan.name, fix=fix + _EAGERLY)


def _check_are_tables(plan: Plan, pairs: list[tuple[str | None, Any]]) -> None:
    """Parameters are read at once, so the stand-in must not get that far."""
    tables = {name_key(input.name) for step in plan.steps for input in step.program.inputs}
    sheets = {name_key(sheet.name) for step in plan.steps for sheet in step.program.sheets}
    for name, data in pairs:
        if name and isinstance(data, dd.DataFrame) and name_key(name) in sheets - tables:
            raise UsageError("It is no input table, so it cannot be lazy.", place=name, fix="Give frame.compute().")


def _check_has_only_frames(slot: Slot) -> None:
    if not all(isinstance(supply.data, pd.DataFrame) for supply in slot.supplies):
        cause = "A Dask DataFrame can be stacked only with other DataFrames."
        raise UsageError(cause, place=slot.name, fix="Read the other data into a DataFrame first.")
    if not all(isinstance(source, TableSource) for supply in slot.supplies for source in supply.sheet.sources):
        raise UsageError("Its rows run across, so it cannot be lazy.", place=slot.name, fix="Give frame.compute().")
