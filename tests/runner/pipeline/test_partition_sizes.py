"""Partitions follow the size that their steps ask for."""

import numpy as np
import pytest

from pebbleflow.runner.backends.local import LocalBackend
from pebbleflow.runner.pipeline.graph import RunGraph
from pebbleflow.runner.pipeline.sources import read_partitions
from pebbleflow.runner.rows.batches import Rows
from pebbleflow.values import Column, Field, Table


@pytest.mark.parametrize(("later", "expected"), [(300, [10, 300, 300, 300, 90]), (5, [10] * 100)])
def test_they_widen_when_a_step_can_take_more_and_never_narrow(later, expected):
    numbers, found = np.arange(1000), []
    rows = Rows(Table((Field("A"),), (Column(numbers * 1.0),)), numbers, numbers)
    with LocalBackend(1) as backend, RunGraph(backend, 10**8, lambda: None) as graph:
        for partition in read_partitions(graph, iter([rows]), lambda: later if found else 10, lambda: 1.0):
            found.append(len(graph.fetch(partition.rows)))
    assert found == expected
