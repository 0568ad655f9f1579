"""What every backend does with a graph."""

import operator
import random
import weakref
from itertools import count, islice

import numpy as np
import pytest
from dask.task_spec import List, Task, TaskRef

from pebbleflow.errors import UsageError
from pebbleflow.memory import Budget, budget
from pebbleflow.runner.backends.cluster import Cluster, cluster_of
from pebbleflow.runner.backends.cluster_backend import ClusterBackend
from pebbleflow.runner.backends.local import LocalBackend
from tests.helpers.clusters import wait_until


@pytest.fixture(params=["one thread", "two threads", "cluster"])
def backend(request):
    with Budget(10**9).applied():
        if request.param == "cluster":
            chosen = ClusterBackend(Cluster(request.getfixturevalue("cluster").client))
        else:
            chosen = LocalBackend(1 if request.param == "one thread" else 2)
    with chosen:
        yield chosen


def test_every_task_works_to_the_budget_of_the_run(backend):
    backend.add(Task("budget", budget))
    assert list(backend.values(["budget"])) == [Budget(10**9, backend.workers)]


def test_a_random_graph_gives_its_values_in_the_order_wanted(backend):
    chance = random.Random(1)
    graph = {("n", number): number + 1 for number in range(3)}
    expected = dict(graph)
    for number in range(3, 40):
        reads = chance.choices(list(graph)[-6:], k=chance.choice([1, 1, 2, 3]))
        graph["n", number] = Task(("n", number), sum, List(*map(TaskRef, reads)), number)
        expected["n", number] = sum(map(expected.get, reads), number)
    wanted = [("n", number) for number in (20, 39, 1, 7, 20, 33)]
    for key, entry in graph.items():
        backend.add(entry) if isinstance(entry, Task) else backend.put(key, entry)
    backend.keep(*wanted)

    assert list(backend.values(wanted)) == [expected[key] for key in wanted]


def test_an_endless_input_is_read_only_as_fast_as_it_is_taken(backend):
    numbers = count()
    backend.put("factor", 10)
    backend.share("factor")

    def wanted():
        for number in numbers:
            backend.put("row", number)
            backend.add(Task("product", operator.mul, TaskRef("factor"), TaskRef("row")))
            yield "product"

    assert list(islice(backend.values(wanted()), 5)) == [0, 10, 20, 30, 40]
    assert next(numbers) <= 5 + 2 * backend.workers


def test_a_kept_value_is_calculated_once_for_tasks_that_come_later(backend):
    backend.add(Task("drawn", random.SystemRandom.random, Task(None, random.SystemRandom)))
    backend.keep("drawn")
    seen = set()
    for _ in range(3):
        backend.add(Task("copy", float, TaskRef("drawn")))
        seen.update(backend.values(["copy"]))
    assert len(seen) == 1


def test_an_error_reaches_the_client_through_later_tasks(backend):
    backend.add(Task("refused", cluster_of, "no client"))
    backend.add(*(Task(key, str, TaskRef("refused")) for key in "ab"))
    for key in "ab":
        with pytest.raises(UsageError, match="This str cannot be used"):
            list(backend.values([key]))


def test_a_value_is_dropped_once_its_readers_have_it():
    with LocalBackend(2) as backend:
        backend.put("rows", rows := np.ones(3))
        backend.add(*(Task(key, np.sum, TaskRef("rows")) for key in ("a", "b", "never")))
        gone, rows = weakref.ref(rows), None
        assert list(backend.values(["a", "b"])) == [3, 3]
        assert gone() is not None
        backend.keep("never")
        backend.release("never")
        wait_until(lambda: gone() is None, 5)


def test_steps_run_in_the_order_in_which_they_were_started():
    with LocalBackend(1) as backend:
        backend.put("order", order := [])
        backend.share("order")
        backend.add(*(Task(key, list.append, TaskRef("order"), key) for key in range(200)))
        for started in [backend.start([key]) for key in range(200)]:
            started.result()
    assert order == list(range(200))
