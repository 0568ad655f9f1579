"""Workflows that start each other in a circle."""

from collections import deque
from collections.abc import Iterator, Sequence

from pebbleflow.errors import PebbleflowError
from pebbleflow.workflow.schema.definition import Definition
from pebbleflow.workflow.schema.deliveries import Start
from pebbleflow.workflow.schema.files import WorkflowFiles
from pebbleflow.workflow.schema.keys import key_place


def circle(names: Sequence[str], place: str = "") -> PebbleflowError:
    cause = f"Workflows would start each other in a circle: {' -> '.join(names)}."
    return PebbleflowError(cause, place=place, fix="Remove one of the links.")


def certain_circles(definition: Definition, files: WorkflowFiles) -> Iterator[PebbleflowError]:
    """The ways back to this workflow in which each starts the next on success."""
    waiting, seen = deque([(definition, [definition.name], "")]), {definition.name}
    while waiting:
        current, path, first_link = waiting.popleft()
        for where, started in _started_on_success(current, files):
            if started.name == definition.name and first_link:
                yield circle([*path, started.name], key_place(first_link, "run"))
            elif started.name not in seen:
                seen.add(started.name)
                waiting.append((started, [*path, started.name], first_link or where))


def _started_on_success(definition: Definition, files: WorkflowFiles) -> Iterator[tuple[str, Definition]]:
    for trigger in (trigger for delivery in definition.deliveries for trigger in delivery.triggers):
        if trigger.on == "success" and isinstance(trigger.action, Start):
            try:
                yield trigger.where, files.read(files.find(trigger.action.workflow))
            except PebbleflowError:
                continue  # It is reported when that workflow is loaded.
