"""What feeds the inputs that have no connection written for them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pebbleflow.names import name_key
from pebbleflow.workflow.planner.branches import Sides, dividing_condition, needed_by, sides_of, waiting_for
from pebbleflow.workflow.planner.plan import Feed, Step
from pebbleflow.workflow.schema.definition import Address

Sources = dict[Address, tuple[Address, ...]]


def sources_by_name(steps: Sequence[Step], written: Sources) -> Sources:
    """The written sources and the found ones. Where several steps could feed an input, it gets them all."""
    sources = written
    # A step's side of a condition depends on what feeds it, and the reverse, so go round until both settle.
    for _ in range(len(steps) + 1 if any(step.gate for step in steps) else 1):
        if (found := _Matcher(with_feeds(steps, sources), written).sources()) == sources:
            break
        sources = found
    return sources


def with_feeds(steps: Sequence[Step], sources: Mapping[Address, tuple[Address, ...]]) -> list[Step]:
    def feeds_of(step: Step) -> dict[str, tuple[Feed, ...]]:
        stacks = {given.name: sources.get(Address(step.name, given.name)) for given in step.program.inputs}
        return {name: tuple(Feed(*source) for source in stack) for name, stack in stacks.items() if stack}

    return [replace(step, feeds=feeds_of(step)) for step in steps]


class _Matcher:
    def __init__(self, steps: list[Step], written: Sources) -> None:
        self._steps, self._sides = {step.name: step for step in steps}, sides_of(steps)
        self._sources = dict(written)
        # By the key of the sheet's name. `_takers` then go by step.
        self._takers: dict[str, dict[str, Address]] = {}
        self._givers: dict[str, list[Address]] = {}
        self._working: dict[str, list[Address]] = {}
        for step in (step for step in steps if step.kind != "condition"):
            for given in step.program.inputs:
                self._takers.setdefault(name_key(given.name), {})[step.name] = Address(step.name, given.name)
            for output in (output for output in step.program.outputs if output.report is None):
                offers = self._givers if output.is_final else self._working
                offers.setdefault(name_key(output.name), []).append(Address(step.name, output.name))

    def sources(self) -> Sources:
        for key in self._takers:
            self._chain(key)
        for step in (step for step in self._steps.values() if step.kind == "condition"):
            later = waiting_for(step.name, with_feeds(list(self._steps.values()), self._sources))
            for target in (Address(step.name, given.name) for given in step.program.inputs):
                self._sources.setdefault(target, self._for_condition(target, later))
        return self._sources

    def _chain(self, key: str) -> None:
        """Steps that both take and give the sheet form a chain, and those that only take it get the chain's end."""
        takers, givers = self._takers[key], self._givers.get(key, [])
        links = {giver.step: giver for giver in givers if giver.step in takers}
        earlier = [giver for giver in givers if giver.step not in links]
        for step, link in links.items():
            self._sources.setdefault(takers[step], self._ends(takers[step], earlier))
            earlier.append(link)
        for taker in takers.values():
            # If only the other side gives the sheet, that is to be reported, not taken for a workflow's input.
            self._sources.setdefault(taker, self._ends(taker, earlier) or (() if links else tuple(earlier)))

    def _ends(self, taker: Address, givers: list[Address]) -> tuple[Address, ...]:
        """The givers that can run with the taker, less those that pass the sheet on to another of them."""
        needed: Sides = needed_by(self._steps[taker.step], self._sides, apart_from=taker.sheet)
        possible = [giver for giver in givers if not dividing_condition(needed, self._sides[giver.step])]
        takers = self._takers.get(name_key(taker.sheet), {})
        links = (takers[giver.step] for giver in possible if giver.step in takers)
        passed_on = {source for link in links for source in self._sources.get(link, ())}
        return tuple(giver for giver in possible if giver not in passed_on)

    def _for_condition(self, target: Address, later: set[str]) -> tuple[Address, ...]:
        """A condition sees a sheet as it is before the steps that wait for the condition."""
        if (named := Address.parse(target.sheet)).step:
            return (named,)
        key = name_key(target.sheet)
        givers, working = self._givers.get(key, []), self._working.get(key, [])
        if ends := self._ends(target, [giver for giver in givers if giver.step not in later]):
            return ends
        for stack in sorted((self._sources[taker] for taker in self._takers.get(key, {}).values()), key=bool):
            if later.isdisjoint(source.step for source in stack):
                return stack
        return self._ends(target, [giver for giver in working if giver.step not in later]) or (*givers, *working)[:1]
