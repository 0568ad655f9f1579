"""Lookups in a table that is the same in every row.

All numbers between two neighbours among the table's keys find the same row, whatever the kind of match. So the
array version is asked once for each such gap.
"""

from bisect import bisect_left

import numpy as np

from pebbleflow.engine.scalar.keyed import latest
from pebbleflow.engine.scalar.operands import Kernel, Runner, Site
from pebbleflow.values import NUMBER, Scalar


def _lookup(site: Site) -> Runner:
    if site.function.name == "XLOOKUP" and site.operands[1].span:
        return latest(site)
    if (table := site.operands[1].area) is None or not site.operands[0].is_single:
        return site.without_kernel()
    if site.function.name == "VLOOKUP":
        table = table.window(0, 0, table.shape[0], 1)
    cells = table.grids().cells
    keys = [*np.unique(cells.data[cells.mask(NUMBER)]).tolist(), np.inf]
    (wanted, *others), by_arrays, examples = site.runners, site.by_arrays, dict[int, float]()

    def run(row: int) -> Scalar:
        if type(value := wanted(row)) is float and keys[gap := bisect_left(keys, value)] != value:
            value = examples.setdefault(gap, value)
        return by_arrays(value, *[other(row) for other in others])

    return run


KERNELS: dict[str, Kernel] = dict.fromkeys(("VLOOKUP", "HLOOKUP", "LOOKUP", "XLOOKUP", "MATCH", "XMATCH"), _lookup)
