"""Each sample's explanation holds the run's values, and LibreOffice calculates the same from its formulas."""

from datetime import datetime

import pandas as pd
import pytest
from openpyxl import load_workbook

from pebbleflow.io import to_frame
from tests.helpers.libreoffice import needs_libreoffice, recalculated

STEPS = ["Bond Amortization", "Bond Present Value", "Bond Amortization Summary", "Quote", "Ledger", "Projection"]


def other_inputs(plan):
    """The sample's rows backwards, and for a step that takes many, more of them."""
    program = plan.steps[0].program
    given = program.driver or next(given for given in program.inputs if not given.is_lookup)
    frame = to_frame(given.sample).iloc[::-1].reset_index(drop=True)
    return {given.name: frame if program.mode == "each" else pd.concat([frame] * 3, ignore_index=True)}


@pytest.fixture(scope="module")
def explained(samples_in, tmp_path_factory):
    """For each step, its workbook and the rows that the run gave for that execution."""
    root = tmp_path_factory.mktemp("samples")
    workspace, found = samples_in(root), {}
    for target in ("Bond Analysis", "Quote", "Ledger", "Projection"):
        plan = workspace.plan(target)
        inputs = other_inputs(plan)
        result = workspace.run(target, inputs, all_sheets=True, source_rows=True)
        for step in plan.steps:
            path, driver = root / f"{step.name}.xlsx", step.program.driver
            workspace.explain("last", step.name, path, row=1 if driver else None)
            found[step.name] = path, dict(rows_of_first(result, step, *inputs.values()))
    return found


def rows_of_first(result, step, given):
    program = step.program
    for output in (output for output in program.outputs if output.is_final):
        frame = result[next(r.sheet for r in result.record.results if r.step == step.name and output.name in r.sheet)]
        if output.report:
            yield output.name, (1, range(1, frame.shape[1] + 1), frame)
            continue
        if program.driver:
            keys = [key for key in program.driver.keys if key in given]
            together = given.index[(given[keys] == given[keys].iloc[0]).all(axis=1)] + 1 if keys else [1]
            frame = frame[frame["Source row"].isin(together)]
        table = program.sheets[output.sheet].table
        yield output.name, (table.first_row, table.columns, frame[[field.name for field in output.fields]])


def check(path, outputs):
    book = load_workbook(path, data_only=True)
    assert outputs
    for name, (first_row, columns, frame) in outputs.items():
        assert len(frame)
        for row, values in enumerate(frame.itertuples(index=False), first_row):
            for column, value in zip(columns, values, strict=True):
                found = book[name].cell(row, column).value
                if pd.isna(value) or value == "":
                    assert found in (None, "") or str(found).startswith("pebblestream")
                else:
                    close = value if isinstance(value, str | datetime) else pytest.approx(value, rel=1e-9, abs=1e-7)
                    assert found == close, (name, row, column)


@pytest.mark.parametrize("step", STEPS)
def test_saved_values_are_the_runs(explained, step):
    check(*explained[step])


@needs_libreoffice
def test_libreoffice_calculates_the_runs_values(explained, tmp_path):
    paths, outputs = zip(*explained.values(), strict=True)
    for path, expected in zip(recalculated(paths, tmp_path), outputs, strict=True):
        check(path, expected)
