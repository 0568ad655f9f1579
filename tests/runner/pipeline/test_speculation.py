"""A group step after an each step gives whole groups, and only partitions that share a key are calculated twice."""

import random
from collections import Counter

import pytest

from pebbleflow.runner.inputs.binding import Binding
from pebbleflow.runner.options import Progress
from pebbleflow.runner.pipeline.tasks import StepTask
from tests.helpers.shop import make_workflow, rows_of
from tests.helpers.sizes import run_sized
from tests.runner.pipeline.test_batching import orders


@pytest.fixture
def calculated(monkeypatch):
    """How often Instalments has calculated each order; and under "read", how often the input was read."""
    counts, run, rows = Counter(), StepTask.run, Binding.rows

    def counting_run(self, partition):
        counts.update(partition.table["Order"].to_list() if self.step == "Instalments" else ())
        return run(self, partition)

    def counting_rows(self, step, input):
        counts["read"] += 1
        return rows(self, step, input)

    monkeypatch.setattr(StepTask, "run", counting_run)
    monkeypatch.setattr(Binding, "rows", counting_rows)
    return counts


def customers_of(rows):
    groups = {}
    for _, customer, _, count in rows:
        if count <= 10:
            groups.setdefault(customer.lower(), (customer, []))[1].extend(range(1, count + 1))
    return [[name, len(amounts), sum(amounts)] for name, amounts in groups.values()]


@pytest.mark.parametrize(
    ("repeats", "twice"), [({}, []), ({39: 0}, [0, 9]), ({20: 19}, [4, 5]), ({30: 9, 17: 9, 22: 21}, [2, 4, 7])]
)
def test_only_partitions_that_share_a_key_are_calculated_again(workspace, calculated, repeats, twice):
    make_workflow(workspace, "Instalments", "Per Customer")
    rows = [(f"O{i}", f"C{repeats.get(i, i)}", "Nut", 1 + i % 3) for i in range(40)]

    result = run_sized(workspace, "Shop", orders(*rows), batch_size=4, workers=1)

    assert rows_of(result["Customers"]) == customers_of(rows)
    assert calculated == {"read": 1, **{f"O{i}": 1 + (i // 4 in twice) for i in range(40)}}
    assert [step.executions for step in result.record.steps] == [40, len(customers_of(rows))]


@pytest.mark.parametrize(("memory", "gives_up"), [(10**6, False), (400, True)])
def test_it_stops_trying_once_the_subtotals_that_wait_are_past_the_memory(workspace, calculated, memory, gives_up):
    make_workflow(workspace, "Instalments", "Per Customer")
    rows = [(f"O{i}", f"C{i}", "Nut", 1 + i % 3) for i in range(60)]
    options = {"sum": ["Customers"], "by": ["Customer"], "batch_size": 4, "workers": 1, "spill_bytes": memory}

    result = run_sized(workspace, "Shop", orders(*rows), **options)

    assert rows_of(result["Customers Totals"][["Customer", "Total"]]) == [
        [name, total] for name, _, total in customers_of(rows)
    ]
    assert (calculated["O0"], calculated["O59"]) == (1 + gives_up, 1)


@pytest.mark.parametrize(
    ("seed", "share", "memory"), [(0, 0.05, 300), (1, 0.15, 3_000), (2, 0.3, 10**8), (3, 0.9, 300)]
)
def test_any_share_of_repeated_keys_gives_whole_groups_and_one_warning(workspace, seed, share, memory):
    make_workflow(workspace, "Instalments", "Per Customer")
    rng, fractions = random.Random(seed), []
    names = [f"c{rng.randrange(i + 1)}" if rng.random() < share else f"C{i}" for i in range(60)]
    rows = [(f"O{i}", name, "Nut", rng.randrange(1, 13)) for i, name in enumerate(names)]

    class Watch(Progress):
        def advance(self, step, executions, fraction):
            fractions.extend([fraction] if step == "Instalments" and fraction else [])

    whole = run_sized(workspace, "Shop", orders(*rows), keep_going=True)
    cut = run_sized(
        workspace, "Shop", orders(*rows), keep_going=True, batch_size=3, spill_bytes=memory, progress=Watch()
    )

    assert [row[:3] for row in rows_of(cut["Customers"])] == customers_of(rows)
    assert {name: rows_of(cut[name]) for name in cut} == {name: rows_of(whole[name]) for name in whole}
    assert (cut.record.steps, cut.record.notices) == (whole.record.steps, whole.record.notices)
    assert fractions == sorted(fractions)


def test_a_late_failure_adds_source_rows_with_no_second_pass(workspace, calculated):
    make_workflow(workspace, "Instalments")
    rows = [(f"O{i}", "Ann", "Nut", 11 if i == 29 else 1) for i in range(30)]

    result = run_sized(workspace, "Shop", orders(*rows), batch_size=2, keep_going=True, workers=1)

    assert list(result["Lines"]["Source row"]) == list(range(1, 30))
    assert set(calculated.values()) == {1}
