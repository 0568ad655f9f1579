"""Which answers of its conditions each step needs, and so which steps never run together."""

from collections.abc import Iterable, Mapping, Sequence

from pebbleflow.names import name_key
from pebbleflow.workflow.planner.plan import Feed, Plan, Step
from pebbleflow.workflow.schema.policy import Gate

Sides = frozenset[Gate]


def sides_of(steps: Sequence[Step]) -> dict[str, Sides]:
    """By step name. The steps may be in any order, and may form cycles."""
    sides = dict.fromkeys((step.name for step in steps), Sides())
    while (found := {step.name: needed_by(step, sides) for step in steps}) != sides:
        sides = found
    return sides


def needed_by(step: Step, sides: Mapping[str, Sides], apart_from: str = "") -> Sides:
    """Its gate, and for each input but the one named, what all the feeds of that input need."""
    needed = sides[step.gate.condition] | {step.gate} if step.gate else Sides()
    stacks = (feeds for name, feeds in step.feeds.items() if name != apart_from)
    return needed.union(*(Sides.intersection(*(sides[feed.step] for feed in feeds)) for feeds in stacks))


def dividing_condition(first: Sides, second: Sides) -> str | None:
    """A condition of which the two need opposite answers."""
    return min((gate.condition for gate in first if Gate(gate.condition, not gate.side) in second), default=None)


def exclude_each_other(names: Sequence[str], sides: Mapping[str, Sides]) -> bool:
    """Whether at most one of these steps runs."""
    return all(dividing_condition(sides[one], sides[other]) for at, one in enumerate(names) for other in names[:at])


def waiting_for(name: str, steps: Iterable[Step]) -> set[str]:
    """The step itself, and all that come after it by a sheet or a gate."""
    followers: dict[str, list[str]] = {}
    for step in steps:
        gates = [step.gate.condition] if step.gate else []
        for earlier in (*gates, *(feed.step for feeds in step.feeds.values() for feed in feeds)):
            followers.setdefault(earlier, []).append(step.name)
    found = [name]
    for reached in found:
        found += followers.pop(reached, [])
    return set(found)


def alternatives_in(plan: Plan, sides: Mapping[str, Sides]) -> tuple[tuple[Feed, ...], ...]:
    """Results are grouped first, since it is they that go by one name."""
    by_name: dict[str, list[list[Feed]]] = {}
    for feed in dict.fromkeys([*plan.results(), *plan.results(all_sheets=True)]):
        groups = by_name.setdefault(name_key(feed.output), [])
        apart = (g for g in groups if all(dividing_condition(sides[feed.step], sides[other.step]) for other in g))
        if group := next(apart, None):
            group.append(feed)
        else:
            groups.append([feed])
    return tuple(tuple(group) for groups in by_name.values() for group in groups if len(group) > 1)
