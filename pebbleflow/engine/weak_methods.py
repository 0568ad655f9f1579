"""Lets an object keep a cache of its own method."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakMethod

Result = TypeVar("Result")


def weakly(method: Callable[..., Result]) -> Callable[..., Result]:
    """The method itself would make a cycle, which keeps a batch's cells in memory until the collector next runs."""
    own = WeakMethod(method)

    def call(*arguments: object) -> Result:
        bound = own()
        assert bound
        return bound(*arguments)

    return call
