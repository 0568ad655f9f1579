"""One execution of a worker, in this process."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.ir.program import Mode
from pebbleflow.secrecy import scrub
from pebbleflow.values import Table
from pebbleflow.workers.answers import Answer, answer_of
from pebbleflow.workers.arguments import RowMaker, frame_of
from pebbleflow.workers.failures import NotReady, WorkerFailed, failure_of
from pebbleflow.workers.spec import WorkerSpec


class Caller:
    """`inputs` are the sheets that reach every execution whole."""

    def __init__(self, spec: WorkerSpec, inputs: Mapping[str, Table]) -> None:
        self._spec, self._inputs, self._declared = spec, inputs, spec.declaration
        is_each = self._declared.mode is Mode.EACH
        self._rows = RowMaker(self._declared.takes[0], self._declared.row_class) if is_each else None

    def __call__(self, rows: Table | None) -> Answer:
        """Call it with one execution's driving rows. It raises NotReady or WorkerFailed, and nothing else."""
        spec = self._spec
        try:
            returned = self._declared.function(*self._driving(rows), *self._wholes())
            return answer_of(list(returned) if isinstance(returned, Iterator) else returned, self._declared.gives)
        except (NotReady, KeyboardInterrupt):
            raise
        except BaseException as error:
            failure = failure_of(error, spec.source.parent, spec.place)
            if isinstance(error, PebbleflowError) and not error.place:
                failure = WorkerFailed(scrub(error.cause), place=failure.place, fix=scrub(error.fix))
        raise failure

    def _driving(self, rows: Table | None) -> list[Any]:
        if rows is None:
            return []
        return [self._rows.row(rows) if self._rows else frame_of(rows, self._declared.takes[0])]

    def _wholes(self) -> list[Any]:
        """Copies, so that no call sees what another changed. From pandas 3 on, a shallow one is enough."""
        if not self._frames:
            return []
        import pandas as pd

        return [frame.copy(deep=pd.__version__.startswith("2.")) for frame in self._frames]

    @cached_property
    def _frames(self) -> list[Any]:
        sheets = self._declared.takes[self._declared.mode is not Mode.ALL :]
        return [frame_of(self._inputs.get(sheet.name, Table.empty(sheet.fields)), sheet) for sheet in sheets]
