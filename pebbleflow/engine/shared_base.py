"""Lets runs of one program share what is the same in all its executions."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from threading import Lock
from weakref import WeakKeyDictionary

from pebbleflow.engine.checks import Warned
from pebbleflow.engine.execute.evaluator import Evaluator
from pebbleflow.ir.program import Program, SheetCheck
from pebbleflow.ir.schedule import Stage

_MOST_KEPT = 16
# A base remembers the ranges that were read, and with OFFSET or INDEX every run may read others.
_RUNS_SERVED = 1_000


@dataclass(eq=False)
class Base:
    """What does not depend on the driving sheet. It is filled on first use, under its lock."""

    lock: Lock = field(default_factory=Lock)
    calculation: Evaluator | None = None
    stages: list[Stage] = field(default_factory=list)
    # The checks that were run once for all executions, and their warnings.
    checked: dict[SheetCheck, Warned | None] = field(default_factory=dict)
    is_volatile: bool = False


_runs: WeakKeyDictionary[Program, Iterator[int]] = WeakKeyDictionary()


def shared_base(program: Program, key: Hashable) -> Base | None:
    """`key` is all else that the base depends on. A program that runs only once gets none, and leaves nothing here."""
    earlier_runs = next(_runs.setdefault(program, count()))
    return _base_for(program, key, earlier_runs // _RUNS_SERVED) if earlier_runs else None


@lru_cache(_MOST_KEPT)
def _base_for(program: Program, key: Hashable, generation: int) -> Base:
    return Base()
