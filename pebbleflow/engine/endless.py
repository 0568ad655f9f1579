"""Notices early that a `stop` column is never TRUE: each such execution takes all its rows before it fails."""

import numpy as np

from pebbleflow.engine.storage.store import Store
from pebbleflow.ir.program import Program, Stops
from pebbleflow.limits import ENDLESS_ROWS, LimitError
from pebbleflow.values.addresses import column_letters, quote_sheet

# So many executions are tried first when a batch proves too large. Fewer endless ones foretell nothing.
TRIAL_EXECUTIONS = 8


class EndlessRows:
    """Counts them over the parts of one batch."""

    def __init__(self, program: Program, executions: int) -> None:
        self._stops = {
            sheet: f"{quote_sheet(plan.name)}!{column_letters(plan.rows.column)}"
            for sheet, plan in enumerate(program.sheets)
            if isinstance(plan.rows, Stops) and plan.rows.within is None
        }
        self._executions, self._done, self._endless, self._rows = executions, 0, 0, 0

    @property
    def needs_trial(self) -> bool:
        return bool(self._stops) and not self._done

    def count(self, store: Store) -> None:
        """Refuses to go on if the whole batch, at the rate so far, would be past the limit."""
        self._done += store.count
        for sheet, column in self._stops.items():
            if sheet not in store.stopped or sheet in store.base.stopped or store.stopped[sheet].all():
                continue
            rows = np.broadcast_to(store.length(sheet), store.count)[~store.stopped[sheet]]
            self._endless, self._rows = self._endless + len(rows), self._rows + int(rows.sum())
            expected = self._rows * self._executions // self._done
            if self._endless >= TRIAL_EXECUTIONS and self._done < self._executions and expected > ENDLESS_ROWS.value:
                raise LimitError(
                    f"The stop column has no TRUE in {self._endless:,} of the first {self._done:,} executions of a "
                    f"batch. At that rate it would make {expected:,} rows, past the limit of {ENDLESS_ROWS.value:,}.",
                    place=column,
                    fix="Check its condition, or allow fewer rows, as in pebblestream:stop(500). To go on regardless, "
                    f"raise the limit with the environment variable {ENDLESS_ROWS.setting}.",
                )
