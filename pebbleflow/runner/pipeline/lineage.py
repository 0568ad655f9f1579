"""Works out which supplied row a calculated row stands for."""

from collections.abc import Mapping

import numpy as np

from pebbleflow.ir.following import followed_input
from pebbleflow.ir.program import Program
from pebbleflow.runner.rows.batches import Batch, origins_in
from pebbleflow.values import Ints, segments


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
