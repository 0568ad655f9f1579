"""Strongly connected components, by Tarjan's method with no recursion."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)

_DONE = 1 << 62


def components(roots: Iterable[Vertex], needs: Callable[[Vertex], Iterable[Vertex]]) -> list[list[Vertex]]:
    """All that the roots need, as groups that need each other. A group comes after those that it needs."""
    lowest: dict[Vertex, int] = {}
    open_vertices: list[Vertex] = []
    found = []
    for root in roots:
        if root in lowest:
            continue
        lowest[root] = 0
        open_vertices.append(root)
        path = [(root, 0, iter(needs(root)))]
        while path:
            vertex, depth, remaining = path[-1]
            for needed in remaining:
                if (low := lowest.get(needed)) is None:
                    lowest[needed] = len(open_vertices)
                    path.append((needed, len(open_vertices), iter(needs(needed))))
                    open_vertices.append(needed)
                    break
                if low < lowest[vertex]:
                    lowest[vertex] = low
            else:
                path.pop()
                if lowest[vertex] == depth:
                    found.append(open_vertices[depth:])
                    for member in found[-1]:
                        lowest[member] = _DONE
                    del open_vertices[depth:]
                else:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[vertex])
    return found
