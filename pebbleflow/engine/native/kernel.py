"""Native blocks that need nothing from arrays in between, as commands that run on each tile."""

from __future__ import annotations

import ctypes
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from time import perf_counter
from typing import Any

import numpy as np

from pebbleflow.engine.native import codegen, jit
from pebbleflow.engine.native.expressions import Expr
from pebbleflow.engine.native.instructions import LANES
from pebbleflow.engine.native.loops import fuse
from pebbleflow.engine.native.memory import TileMemory
from pebbleflow.engine.native.variation import Variation
from pebbleflow.ir.program import Block
from pebbleflow.ir.recurrences import Recurrence
from pebbleflow.ir.schedule import Stage
from pebbleflow.values import Floats, Ints, Mask

# ctypes lets go of the GIL for the call.
_Run = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)
# Slots, a matrix with a column for each, and each execution's row in it. With None, its one row serves all.
Load = tuple[Ints, Floats, Ints | None]
_Command = list[int]
_TIMED_EXECUTIONS = 256


class Kernel:
    def __init__(
        self, stages: Sequence[Block | Recurrence], exprs: Mapping[Block, Expr], variation: Variation, *, timed: bool
    ) -> None:
        self.stages = stages
        blocks = [block for stage in stages for block in ([stage] if isinstance(stage, Block) else stage.blocks)]
        self.memory = TileMemory(blocks, variation)
        self._loops = fuse(stages, exprs, self.memory, apart=timed)
        self._tables, self._lists = [loop.table() for loop in self._loops], np.array(self.memory.lists, np.int32)
        texts = [*_common_functions(), *map(codegen.loop_function, self._loops)]
        self._run, self._load, self._store, *self._functions = jit.addresses_of(texts)

    def run(
        self, count: int, shared: Floats, loads: Sequence[Load], kept: Collection[Block]
    ) -> tuple[dict[Block, Floats], Ints]:
        """The kept blocks' values by column, execution and row; and the executions that arrays must calculate again."""
        tile, slots_of = _Tile(self._run, self.memory.count), self.memory.slots_of
        order = np.resize(_alike_together(count, loads), -(-count // LANES) * LANES)
        load, first_row = partial(tile.transfer, self._load), np.zeros(LANES, np.int64)
        tile.run([load(slots, matrix, first_row) for slots, matrix, rows in loads if rows is None], 1)
        values = {block: np.empty((len(slots_of[block]), count, slots_of[block].shape[1])) for block in kept}
        columns = [column for block in kept for column in zip(slots_of[block], values[block], strict=True)]
        commands = [
            *(load(slots, matrix, rows[order]) for slots, matrix, rows in loads if rows is not None),
            *self._loop_commands(tile, shared),
            *(tile.transfer(self._store, *column, order) for column in columns),
        ]
        return values, np.sort(order[:count][tile.run(commands, count)])

    def weights(self, shared: Floats) -> dict[Stage, float]:
        """The time that each stage's loop takes alone, if the kernel was made to be timed."""
        tile, found = _Tile(self._run, self.memory.count), dict[Stage, float]()
        for loop, command in zip(self._loops, self._loop_commands(tile, shared), strict=True):
            began = perf_counter()
            tile.run([command], _TIMED_EXECUTIONS)
            found[loop.stages[0]] = perf_counter() - began
        return found

    def _loop_commands(self, tile: _Tile, shared: Floats) -> list[_Command]:
        assert len(shared) == self.memory.shared_count
        common = tile.address(self._lists, np.int32), tile.address(shared, np.float64)
        loops = zip(self._functions, self._tables, strict=True)
        return [[function, tile.address(table, np.int32), table.size, *common] for function, table in loops]


class _Tile:
    """The slots that native code works in. It keeps alive all that commands point to."""

    def __init__(self, run: int, slots: int) -> None:
        self._run, self._slots, self._held = run, slots, list[Any]()
        # Native code reads whole vectors, which must lie on their own boundaries.
        start = self.address(np.ones((slots + 1) * LANES), np.float64)
        self._start = start + -start % (8 * LANES)

    def address(self, array: Any, kind: type) -> int:
        self._held.append(np.ascontiguousarray(array, kind))
        return int(self._held[-1].ctypes.data)

    def transfer(self, function: int, slots: Ints, matrix: Floats, rows: Ints) -> _Command:
        is_inside = 0 <= slots.min(initial=0) <= slots.max(initial=0) <= self._slots
        if not (is_inside and matrix.shape[1] == len(slots) and 0 <= rows.min() <= rows.max() < len(matrix)):
            raise IndexError("Native code would read or write outside an array.")
        rows = np.append(np.full(LANES, -1), rows)
        places = self.address(slots, np.int32), len(slots), self.address(matrix, np.float64)
        return [function, *places, self.address(rows, np.int32)]

    def run(self, commands: list[_Command], executions: int) -> Mask:
        """The executions in doubt."""
        flags, words = np.zeros(executions + LANES, np.bool_), len(commands) * codegen.COMMAND_WORDS
        command = [self._run, self.address(commands, np.uint64), words, executions]
        _Run(self._run)(self._start, self.address(command, np.uint64), 0, flags.ctypes.data)
        return flags[:executions]


def _alike_together(count: int, loads: Sequence[Load]) -> Ints:
    """An order of the executions in which most tiles find their long loads in place already."""
    long = [rows for slots, matrix, rows in loads if rows is not None and len(slots) > LANES and len(matrix) < count]
    return np.lexsort(list({id(rows): rows for rows in long}.values())) if long else np.arange(count)


@cache
def _common_functions() -> tuple[str, ...]:
    return codegen.run_function(), codegen.transfer_function(loads=True), codegen.transfer_function(loads=False)
