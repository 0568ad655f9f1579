"""Where the rows of one input of one step wait until they make a batch."""

from collections.abc import Callable, Iterator, Sequence

from pebbleflow.runner.rows.batches import Rows
from pebbleflow.runner.rows.spill import Scratch, Spool
from pebbleflow.values import Field
from pebbleflow.workflow.planner.plan import Feed


class InputBuffer:
    """Rows come either from `supply`, which is read only as far as needed, or from feeds, stacked in order.

    With `scratch`, rows that wait go to disk when they are many.
    """

    def __init__(
        self,
        fields: tuple[Field, ...],
        feeds: Sequence[Feed],
        supply: Iterator[Rows] | None,
        fraction_read: Callable[[], float],
        scratch: Scratch | None,
    ) -> None:
        self._fields = fields
        self._supply, self._fraction_read = supply, fraction_read
        self._estimate: int | None = None
        # Rows of a later feed are held back until the feeds before it have ended.
        self._held = {feed: Spool(scratch) for feed in feeds}
        self._ended: set[str] = set()
        self._ready = Spool(scratch)
        self._waiting = self._received = 0

    @property
    def is_complete(self) -> bool:
        """Whether no step has more to give."""
        return not self._held

    @property
    def total(self) -> int | None:
        """How many rows there are in all, once that is known."""
        return self._received if self.is_complete and self._supply is None else None

    @property
    def likely_total(self) -> int | None:
        """The total, or an estimate while the supply is being read."""
        return self.total or self._estimate

    @property
    def is_drained(self) -> bool:
        return self.total is not None and not self._waiting

    @property
    def waiting(self) -> int:
        return self._waiting

    def awaits(self, feed: Feed) -> bool:
        return feed in self._held

    def shut(self) -> None:
        """Drop what is here, and take no more."""
        self._held, self._supply, self._ready, self._waiting = {}, None, Spool(None), 0

    def offer(self, feed: Feed, rows: Rows) -> None:
        """Take these rows, if they are of a feed of this input."""
        if feed == next(iter(self._held), None):
            self._add(rows.with_fields(self._fields))
        elif self.awaits(feed) and len(rows):
            self._held[feed].append(rows.with_fields(self._fields))

    def end(self, step: str) -> None:
        self._ended.add(step)
        self._release()

    def take(self, count: int) -> Rows | None:
        """The next `count` rows, or the last ones; None if they are not there."""
        self.read_ahead(count)
        if not self._waiting or (self._waiting < count and not self.is_complete):
            return None
        parts = []
        while count and self._ready:
            rows = self._ready.pop()
            if len(rows) > count:
                self._ready.put_back(rows.take(slice(count, None)))
                rows = rows.take(slice(count))
            parts.append(rows)
            count -= len(rows)
            self._waiting -= len(rows)
        return Rows.concat(parts)

    def parts(self) -> Iterator[Rows]:
        """Takes the rows that are there, as they came."""
        self.read_ahead(0)
        while self._ready:
            rows = self._ready.pop()
            self._waiting -= len(rows)
            yield rows
            self.read_ahead(0)

    def take_all(self) -> Rows:
        """All the rows of a complete buffer."""
        self.read_ahead(None)
        return self.take(self._waiting) or Rows.empty(self._fields)

    def read_ahead(self, count: int | None) -> None:
        """Read past `count` waiting rows, so that the end is seen as soon as it is reached."""
        while self._supply is not None and (count is None or self._waiting <= count):
            if (rows := next(self._supply, None)) is None:
                self._supply = None
            else:
                self._add(rows)
                if fraction := self._fraction_read():
                    self._estimate = round(self._received / fraction)

    def _release(self) -> None:
        for feed, parts in list(self._held.items()):
            while parts:
                self._add(parts.pop())
            if feed.step not in self._ended:
                return
            del self._held[feed]

    def _add(self, rows: Rows) -> None:
        if len(rows):
            self._ready.append(rows)
            self._waiting += len(rows)
            self._received += len(rows)
