"""What must be in place before a workflow runs: its secrets, and the workflows that it starts."""

from collections.abc import Callable, Iterator

from pebbleflow.errors import PebbleflowError, raise_all
from pebbleflow.messages import say
from pebbleflow.names import name_key, suggest
from pebbleflow.secrecy import VARIABLE, secret
from pebbleflow.storage.folder import WORKFLOWS
from pebbleflow.workflow.planner.plan import Plan
from pebbleflow.workflow.schema.deliveries import Start, Trigger
from pebbleflow.workflow.schema.delivery_places import FilePlace, Place, SqlPlace, Webhook
from pebbleflow.workflow.schema.sections import key_place

PlanOf = Callable[[str], Plan]


def started_plans(plan: Plan, plan_of: PlanOf) -> list[Plan]:
    """The plan, and all that its triggers can start. Raises if one cannot be started."""
    plans = [plan]
    for one in plans:
        for trigger in (trigger for delivery in one.deliveries for trigger in delivery.triggers):
            if isinstance(trigger.action, Start):
                started = _started(one, trigger, trigger.action, plan_of)
                if all(started.name != known.name for known in plans):
                    plans.append(started)
    return plans


def _started(plan: Plan, trigger: Trigger, start: Start, plan_of: PlanOf) -> Plan:
    try:
        started = plan_of(start.workflow)
    except PebbleflowError as error:
        place = ", ".join(filter(None, [_place(plan.name, trigger.where, "run"), error.place]))
        raise PebbleflowError(error.cause, place=place, fix=error.fix) from None
    inputs = dict.fromkeys(given.name for step in started.steps for given in step.open_inputs)
    if start.input and name_key(start.input) not in map(name_key, inputs):
        cause, place = f'"{started.name}" has no input "{start.input}".', _place(plan.name, trigger.where, "input")
        raise PebbleflowError(cause, place=place, fix=suggest(start.input, inputs))
    return started


def check_secrets(plans: list[Plan]) -> None:
    problems = []
    for plan in plans:
        for where, place in _places(plan):
            for key, text in _texts(place):
                for name in dict.fromkeys(VARIABLE.findall(text)):
                    try:
                        secret(name)
                    except PebbleflowError as error:
                        fix = say("Set it, or run with {deliver}.", deliver=False)
                        problems.append(PebbleflowError(error.cause, place=_place(plan.name, where, key), fix=fix))
    raise_all(problems)


def _places(plan: Plan) -> Iterator[tuple[str, Place | Start]]:
    for delivery in plan.deliveries:
        yield from ((trigger.where, trigger.action) for trigger in delivery.triggers)
        yield from ((f"{delivery.where}place {number}, ", place) for number, place in enumerate(delivery.places, 1))


def _texts(place: Place | Start) -> list[tuple[str, str]]:
    if isinstance(place, Webhook):
        return [("webhook", place.url), *(("headers", value) for value in place.headers.values())]
    if isinstance(place, SqlPlace):
        return [("sql", place.url)]
    return [("file", place.path)] if isinstance(place, FilePlace) else []


def _place(workflow: str, where: str, key: str) -> str:
    return f"{WORKFLOWS}/{workflow}.toml, {key_place(where, key)}"
