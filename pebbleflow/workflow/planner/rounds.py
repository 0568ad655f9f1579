"""Connects a workflow that runs in rounds: which step leads, and which sheets pass from one round to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pebbleflow.errors import PebbleflowError, raise_all
from pebbleflow.names import name_key
from pebbleflow.workflow.planner.addresses import find_sheet
from pebbleflow.workflow.planner.by_name import missing_columns
from pebbleflow.workflow.planner.connector import connect
from pebbleflow.workflow.planner.plan import Feed, Plan, Step
from pebbleflow.workflow.schema.definition import Address, Connection, Definition


def connect_rounds(definition: Definition, steps: Sequence[Step]) -> Plan:
    """As `connect`. Where a step asks for rounds, it goes first, and what leads back to it waits a round."""
    leaders = [step for step in steps if step.program.repeat]
    if not leaders:
        return connect(definition, steps)
    if len(leaders) > 1:
        names = " and ".join(f'"{step.name}"' for step in leaders)
        raise PebbleflowError(
            f"The steps {names} each say how often the workflow runs.",
            place=definition.place,
            fix="Keep workflow-iterate or workflow-terminate in one of them, or make two workflows.",
        )
    leader = leaders[0]
    written = _written(definition, steps)
    within = written | _loop_starts(leader, steps, written)
    within |= {Address(leader.name, given.name): () for given in leader.program.inputs}
    connections = tuple(
        Connection.model_construct(sources=sources, target=target) for target, sources in within.items()
    )
    plan = connect(
        definition.model_copy(update={"connections": connections}), [leader, *(s for s in steps if s is not leader)]
    )
    carried = {
        name_key(given.name): feeds for step in plan.steps for given in step.open_inputs
        if (feeds := _chain_ends(plan, name_key(given.name)))
    }  # fmt: skip
    chosen = {
        name_key(target.sheet): tuple(Feed(*source) for source in sources)
        for target, sources in written.items()
        if target.step == leader.name and sources
    }
    plan = replace(plan, carried=carried | chosen)
    raise_all(list(_problems(plan, set(chosen))), place=definition.place)
    return plan


def _written(definition: Definition, steps: Sequence[Step]) -> dict[Address, tuple[Address, ...]]:
    written: dict[Address, tuple[Address, ...]] = {}
    for connection in definition.connections:
        place = f'{definition.place}, connection to "{connection.target}"'
        try:
            target = find_sheet(connection.target, steps, "input")
            sources = tuple(find_sheet(source, steps, "calculated sheet") for source in connection.sources)
        except PebbleflowError as error:
            raise PebbleflowError(error.cause, place=place, fix=error.fix) from None
        if target in written or len(set(sources)) < len(sources):
            raise PebbleflowError("It is there twice.", place=place, fix='List each sheet once, all in one "from".')
        written[target] = sources
    return written


def _given(step: Step) -> dict[str, str]:
    """The tables that the step offers by name, by their keys."""
    return {name_key(out.name): out.name for out in step.program.outputs if out.is_final and out.report is None}


def _taken(step: Step) -> dict[str, str]:
    return {name_key(given.name): given.name for given in step.program.inputs}


def _loop_starts(
    leader: Step, steps: Sequence[Step], written: dict[Address, tuple[Address, ...]]
) -> dict[Address, tuple[Address, ...]]:
    """A step that helps to make the leader's next input cannot wait for it. It takes the sheet as the leader has it."""
    others = [step for step in steps if step is not leader]
    starts: dict[Address, tuple[Address, ...]] = {}
    for step in others:
        later = _downstream(step, others, written, set(_taken(leader)))
        for key in _taken(step).keys() & _taken(leader).keys():
            target, own = Address(step.name, _taken(step)[key]), _given(leader).get(key)
            if target not in written and any(key in _given(other) for other in later):
                starts[target] = (Address(leader.name, own),) if own else ()
    return starts


def _downstream(
    first: Step, steps: list[Step], written: dict[Address, tuple[Address, ...]], state: set[str]
) -> list[Step]:
    """The steps that wait for `first`, other than by the sheets in `state`."""

    def waits(step: Step, giver: Step) -> bool:
        return bool(step.gate and step.gate.condition == giver.name) or any(
            key in _given(giver) and key not in state
            if (sources := written.get(Address(step.name, name))) is None
            else any(source.step == giver.name for source in sources)
            for key, name in _taken(step).items()
        )

    found = [first]
    for giver in found:
        found += [step for step in steps if step not in found and waits(step, giver)]
    return found[1:]


def _chain_ends(plan: Plan, key: str) -> tuple[Feed, ...]:
    """The tables of this name that no step makes into another of this name."""
    givers = [step for step in plan.steps if key in _given(step)]
    passed_on = {feed for step in givers for feed in step.feeds.get(_taken(step).get(key, ""), ())}
    # A pebble's input sheet is also an output if it has formula columns, but its supplied columns come out unchanged.
    changing = [s for s in givers if s.kind != "pebble" or key not in _taken(s) or _taken(s)[key] in s.feeds]
    return tuple(feed for step in changing if (feed := Feed(step.name, _given(step)[key])) not in passed_on)


def _problems(plan: Plan, chosen: set[str]) -> Iterator[PebbleflowError]:
    for step in plan.steps:
        for given in step.open_inputs:
            feeds, place = plan.carried.get(name_key(given.name), ()), str(Address(step.name, given.name))
            are_alternatives = any(set(feeds) <= set(group) for group in plan.alternatives)
            if len(feeds) > 1 and name_key(given.name) not in chosen and not are_alternatives:
                names = " and ".join(f'"{feed.step}"' for feed in feeds)
                fix = "Rename one of the sheets, or choose with `pebbleflow workflow connect`."
                yield PebbleflowError(f"More than one step gives it for the next round: {names}.", place=place, fix=fix)
            for feed in feeds:
                if missing := missing_columns(plan.step(feed.step).output(feed.output), given):
                    columns = ", ".join(f'"{name}"' for name in missing)
                    yield PebbleflowError(
                        f'It takes "{feed.step}/{feed.output}" in the next round, which has no column {columns}.',
                        place=place,
                        fix="Make the headers agree, or rename a sheet if the two are unrelated.",
                    )
