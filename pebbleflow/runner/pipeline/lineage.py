"""Works out which supplied row a calculated row stands for."""

from collections.abc import Mapping

import numpy as np

from pebbleflow.ir.program import Follows, Input, Program, Stops, Supplied
from pebbleflow.runner.rows.batches import Batch, origins_in
from pebbleflow.values import Ints, segments


def followed_input(program: Program, sheet: int) -> tuple[Input, int] | None:
    """The input that a sheet follows row for row, and how many more rows than it the sheet has."""
    extra = 0
    for _ in program.sheets:
        rule = program.sheets[sheet].rows
        rule = rule.within if isinstance(rule, Stops) and rule.within else rule
        if isinstance(rule, Supplied):
            return next(((input, extra) for input in program.inputs if input.sheet == sheet), None)
        if not isinstance(rule, Follows):
            break
        sheet, offset = rule.sources[0]
        extra += offset
    return None


def origins_of(program: Program, sheet: int, sizes: Ints, inputs: Mapping[str, Batch], own_source: int) -> Ints:
    """The origin of each row of a calculated table, which has `sizes` rows in each execution.

    A row takes the origin of the row that it follows, or else of its execution. Where there is neither,
    the table is a source of its own. `inputs` has the driving input, or all those of an `all` step.
    """
    if program.driver:
        driving = inputs[program.driver.name]
        origins = np.repeat(driving.rows.origins[driving.first_rows], sizes)
    else:
        origins = origins_in(own_source, np.arange(sizes.sum()) + 2)
    followed = followed_input(program, sheet)
    if followed and (batch := inputs.get(followed[0].name)) is not None:
        ranks = segments.spans(-followed[1], sizes)
        inside = (ranks >= 0) & (ranks < np.repeat(np.diff(batch.offsets), sizes))
        origins[inside] = batch.rows.origins[(ranks + np.repeat(batch.first_rows, sizes))[inside]]
    return origins
