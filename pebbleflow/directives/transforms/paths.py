"""Every path through a table of edges, counted before any is laid out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pebbleflow.directives.transforms.batches import TransformBatch, check_size, executions_of
from pebbleflow.directives.transforms.codes import Codes, codes_of, combined, compact, stable_order
from pebbleflow.directives.transforms.grouping import finite
from pebbleflow.limits import TRANSFORM_ROWS
from pebbleflow.values import BLANK, Column, Field, Floats, Ints, Stack, Table, segments
from pebbleflow.values.coerce import blank_if_empty, shown

ON_WEIGHTS = {"+": np.add, "avg": np.add, "*": np.multiply, "min": np.minimum, "max": np.maximum}
# Counts stop here, far past any limit, so that they never overflow.
_COUNTLESS = 1e15
_MOST_SHOWN = 12


class _Edges:
    """The edges at each node, in the order of their rows."""

    def __init__(self, nodes: Ints, count: int) -> None:
        self.order = stable_order(Codes(nodes, count))
        self.sizes = np.bincount(nodes, minlength=count)
        self.offsets = segments.offsets_of(self.sizes)

    def at(self, nodes: Ints) -> Ints:
        return self.order[segments.spans(self.offsets[nodes], self.sizes[nodes])]


class _Graph:
    def __init__(self, starts: Column, ends: Column, executions: Codes) -> None:
        twice = Codes(np.tile(executions.values, 2), executions.span)
        nodes, self.size = compact(combined([twice, codes_of(Column.concat([starts, ends]))]))
        self.starts, self.ends = nodes[: len(starts)], nodes[len(starts) :]
        self.leaving = _Edges(self.starts, self.size)

    def count_paths(self, place: str) -> Floats:
        """How many paths begin with each edge; 0 for an edge that leads into a cycle."""
        arriving, waiting = _Edges(self.ends, self.size), self.leaving.sizes.copy()
        counts, onward = np.zeros(len(self.starts)), np.zeros(self.size)
        edges, depth = arriving.at(np.flatnonzero(waiting == 0)), 1
        while len(edges):
            # One path of this length holds this many, so a long chain is refused early.
            TRANSFORM_ROWS.check(depth * (depth + 1) // 2, place)
            counts[edges] = np.minimum(1 + onward[self.ends[edges]], _COUNTLESS)
            nodes = self.starts[edges]
            np.add.at(onward, nodes, counts[edges])
            np.subtract.at(waiting, nodes, 1)
            edges, depth = arriving.at(np.unique(nodes[waiting[nodes] == 0])), depth + 1
        return counts

    def cycle_from(self, edge: int, counts: Floats) -> list[int]:
        seen: dict[int, int] = {}
        while edge not in seen:
            seen[edge] = len(seen)
            onward = self.leaving.at(self.ends[edge : edge + 1])
            edge = int(onward[counts[onward] == 0][0])
        return list(seen)[seen[edge] :]

    def walk(self, counts: Ints) -> Iterator[tuple[Ints, Ints, Ints | None]]:
        """For each length in turn: the paths' rows, their last edges, and the rows of the paths that they extend."""
        before = segments.offsets_of(counts[self.leaving.order])
        skipped = np.empty(len(counts), np.int64)
        skipped[self.leaving.order] = before[:-1] - np.repeat(before[self.leaving.offsets[:-1]], self.leaving.sizes)
        edges = np.flatnonzero(counts)
        rows, parents = segments.offsets_of(counts)[edges], None
        while len(edges):
            yield rows, edges, parents
            parents = np.repeat(rows, self.leaving.sizes[self.ends[edges]])
            edges = self.leaving.at(self.ends[edges])
            rows = parents + 1 + skipped[edges]


@dataclass(frozen=True)
class PathFinding:
    """Paths come in the order of their first edges, each followed by those that extend it."""

    place: str
    start: int
    end: int
    weight: int
    operations: tuple[str, ...]
    fields: tuple[Field, ...]

    def apply(self, stack: Stack, batch: TransformBatch) -> Stack:
        starts, ends = self._filled(stack, self.start, batch), self._filled(stack, self.end, batch)
        executions = executions_of(stack)
        graph = _Graph(starts, ends, executions)
        counts = graph.count_paths(self.place)
        batch.refuse(stack.offsets, counts == 0, lambda edge: _describe_cycle(graph.cycle_from(edge, counts), starts))
        cyclic = segments.sums(counts == 0, executions.values, stack.executions) > 0
        sound = np.where(cyclic[executions.values], 0, counts)
        sizes = segments.sums(sound, executions.values, stack.executions)
        check_size(sizes, self.place)
        columns = self._columns(graph, sound.astype(np.int64), starts, ends, self._weights(stack, batch))
        return Stack(Table(self.fields, columns), segments.offsets_of(sizes.astype(np.int64)))

    def _filled(self, stack: Stack, at: int, batch: TransformBatch) -> Column:
        column = blank_if_empty(batch.key(stack, at, "paths"))
        cause = f'paths cannot follow a row with a blank in "{stack.table.names[at]}".'
        batch.refuse(stack.offsets, column.mask(BLANK), lambda _: (cause, "Fill it, or leave the row out with filter."))
        return column

    def _weights(self, stack: Stack, batch: TransformBatch) -> Floats:
        if ON_WEIGHTS.keys().isdisjoint(self.operations):
            return np.empty(0)
        self._filled(stack, self.weight, batch)
        return batch.numbers(stack, self.weight, "paths").data

    def _columns(
        self, graph: _Graph, counts: Ints, starts: Column, ends: Column, weights: Floats
    ) -> tuple[Column, ...]:
        first = segments.owners(counts)
        last, lengths = np.empty(len(first), np.int64), np.empty(len(first))
        totals = {ON_WEIGHTS[name]: np.empty(len(first)) for name in self.operations if name in ON_WEIGHTS}
        with np.errstate(all="ignore"):
            for length, (rows, edges, parents) in enumerate(graph.walk(counts), 1):
                last[rows], lengths[rows] = edges, length
                for operation, total in totals.items():
                    total[rows] = weights[edges] if parents is None else operation(total[parents], weights[edges])

        def column(name: str) -> Column:
            if name in ON_WEIGHTS:
                return finite(totals[ON_WEIGHTS[name]] / (lengths if name == "avg" else 1))
            return Column(lengths) if name == "length" else ends.take(first) if name == "second" else starts.take(last)

        return starts.take(first), ends.take(last), *map(column, self.operations)


def _describe_cycle(edges: list[int], starts: Column) -> tuple[str, str]:
    names = [shown(starts.item(edge)) for edge in edges[:_MOST_SHOWN]] + ["..."] * (len(edges) > _MOST_SHOWN)
    return f"The paths go round in a cycle: {' -> '.join([*names, names[0]])}.", "Remove one of these edges."
