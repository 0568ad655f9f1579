"""The [inputs] of a workflow file: which stored datasets its inputs read."""

from typing import Any

from pebbleflow.datasets import DatasetBinding
from pebbleflow.errors import PebbleflowError
from pebbleflow.names import find_name, name_key, quoted, suggest
from pebbleflow.workflow.planner.plan import Plan
from pebbleflow.workflow.schema.keys import Key, key_place, key_problems

_SOURCES = {
    "dataset": Key(str, '{ dataset = "ID" }'),
    "newest": Key(str, '{ newest = "tag" }'),
    "all": Key(str, '{ all = "tag" }'),
}
_KEYS = _SOURCES | {"column": Key(str, '{ all = "tag", column = "Dataset" }')}
_WHERE = "[inputs], "


def binding_problems(inputs: dict[str, Any]) -> list[PebbleflowError]:
    """What is wrong with the entries themselves."""
    problems: list[PebbleflowError] = []
    seen: dict[str, str] = {}
    for name, entry in inputs.items():
        place, choices = key_place(_WHERE, name), " or ".join(key.example for key in _SOURCES.values())
        if isinstance(entry, dict) and (faults := key_problems(entry, _KEYS, f'{_WHERE}"{name}", ')):
            problems += faults
        elif (
            not isinstance(entry, dict) or len(entry.keys() & _SOURCES) != 1 or not all(map(str.strip, entry.values()))
        ):
            problems.append(
                PebbleflowError("It must name one dataset or one tag.", place=place, fix=f"Write {choices}")
            )
        elif "column" in entry and "all" not in entry:
            fix = f'Remove "column", or write {_KEYS["column"].example}'
            problems.append(PebbleflowError('"column" goes only with "all".', place=place, fix=fix))
        elif (other := seen.setdefault(name_key(name), name)) != name:
            problems.append(PebbleflowError(f'"{other}" names the same input.', place=place, fix="Remove one."))
    return problems


def bindings_in(inputs: dict[str, Any], plan: Plan) -> tuple[dict[str, DatasetBinding], list[PebbleflowError]]:
    """The bindings by the inputs' own names, and the problems of those that do not fit the plan."""
    unfed = [given for step in plan.steps for given in step.open_inputs]
    bindings, problems = {}, []
    for typed, entry in inputs.items():
        if (name := find_name(typed, (given.name for given in unfed))) is None:
            problems.append(_no_such_input(typed, plan))
            continue
        columns = [column for given in unfed if name_key(given.name) == name_key(name) for column in given.sample.names]
        if "column" in entry and not find_name(entry["column"], columns):
            cause, place = f'The input has no column "{entry["column"]}".', key_place(f'{_WHERE}"{typed}", ', "column")
            problems.append(PebbleflowError(cause, place=place, fix=suggest(entry["column"], columns)))
        bindings[name] = DatasetBinding(**{key: value.strip() for key, value in entry.items()})
    return bindings, problems


def _no_such_input(name: str, plan: Plan) -> PebbleflowError:
    place = key_place(_WHERE, name)
    for step in plan.steps:
        if fed := find_name(name, step.feeds):
            command = f"pebbleflow workflow connect {quoted(plan.name)} --none {quoted(f'{step.name}/{fed}')}"
            cause = f'"{fed}" comes from the step "{step.feeds[fed][0].step}".'
            return PebbleflowError(cause, place=place, fix=f"To read a dataset instead, first run:\n    {command}")
    known = dict.fromkeys(given.name for step in plan.steps for given in step.open_inputs)
    return PebbleflowError(
        f'The workflow has no input "{name}".', place=place, fix=suggest(name, known) or "Remove it."
    )
