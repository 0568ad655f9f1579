"""The [[deliveries]] of a workflow file, and whether they fit its sheets."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.names import name_key, suggest
from pebbleflow.secrecy import hide_variables
from pebbleflow.values import ColumnType, Field
from pebbleflow.workflow.schema.delivery_places import WEBHOOK_KEYS, Place, Section, Webhook, parse_place, parse_webhook
from pebbleflow.workflow.schema.keys import Key, key_place, listed

if TYPE_CHECKING:
    from pebbleflow.ir.program import Program
    from pebbleflow.workflow.planner.plan import Feed, Plan

Constant = str | float | bool | date

_DELIVERY = {
    "sheet": Key(str, 'sheet = "Ledger"'),
    "convert": Key((list, dict), 'convert = ["Account", "Amount"], or convert = { Account = "account_id" }'),
    "trigger": Key(list, "[[deliveries.trigger]]", items=dict),
    "filter": Key(str, "filter = '[@Amount] > 0'"),
    "only_changed": Key(bool, "only_changed = true"),
    "enrich": Key(dict, 'enrich = { Run = "{run_id}", Source = "ERP" }'),
    "to": Key(list, "[[deliveries.to]]", items=dict),
    "partial": Key(bool, "partial = true"),
    "samples": Key(bool, "samples = true"),
}
_MOMENT = {"on": Key(str, 'on = "failure"'), "condition": Key(str, "condition = 'SUM(Ledger[Amount]) > 0'")}
_TRIGGERS = {
    "run": {"run": Key(str, 'run = "Another workflow"'), "input": Key(str, 'input = "Entries"'), **_MOMENT},
    "webhook": WEBHOOK_KEYS | _MOMENT,
}


@dataclass(frozen=True)
class Start:
    workflow: str
    # The input that is handed the sheet, if any.
    input: str = ""

    def __str__(self) -> str:
        return f"workflow {self.workflow}"


@dataclass(frozen=True)
class Trigger:
    # How messages name it, as in "delivery 1, trigger 2, ".
    where: str
    # "condition", "success" or "failure".
    on: str
    condition: str
    action: Start | Webhook


@dataclass(frozen=True)
class Delivery:
    where: str
    # Empty if it has only triggers that need none.
    sheet: str
    # The columns to keep, each with its new name. With none, all are kept.
    convert: tuple[tuple[str, str], ...]
    triggers: tuple[Trigger, ...]
    filter: str
    only_changed: bool
    enrich: tuple[tuple[str, Constant], ...]
    places: tuple[Place, ...]
    # Whether it is made after a partial run, and after one on sample rows.
    partial: bool
    samples: bool

    def feeds(self, plan: Plan) -> list[Feed]:
        """The sheet, or its alternatives, of which one at most is calculated in each round."""
        step, _, sheet = map(name_key, self.sheet.rpartition("/"))

        def among(feeds: list[Feed]) -> list[Feed]:
            return [feed for feed in feeds if name_key(feed.output) == sheet and step in ("", name_key(feed.step))]

        found = among(plan.results())
        if len(found) == 1 or (found and any(set(found) <= set(group) for group in plan.alternatives)):
            return found
        if found:
            cause, fix = "Several steps give it.", f'Name one: sheet = "{found[0].step}/{found[0].output}"'
        elif among(plan.results(all_sheets=True)):
            cause, fix = "It is not in the result.", f'Add keep = ["{self.sheet}"] at the top of the file.'
        else:
            cause = f'The result has no sheet "{self.sheet}".'
            fix = suggest(self.sheet, [feed.output for feed in plan.results()])
        raise self.problem("sheet", cause, fix)

    def converted(self, fields: tuple[Field, ...]) -> list[tuple[int, Field]]:
        """Each column that is kept: where it is in `fields`, and what it becomes."""
        names = [field.name for field in fields]
        positions = {name_key(name): at for at, name in enumerate(names)} | {name: at for at, name in enumerate(names)}
        kept = []
        for old, new in self.convert:
            if (at := positions.get(old, positions.get(name_key(old)))) is None:
                raise self.problem("convert", f'"{self.sheet}" has no column "{old}".', suggest(old, names))
            kept.append((at, replace(fields[at], name=new)))
        return kept or list(enumerate(fields))

    def row_filter(self, sheet: str, fields: tuple[Field, ...]) -> Program:
        from pebbleflow.workflow.planner.conditions import compile_formula

        return compile_formula(self.filter, {sheet: fields}, key_place(self.where, "filter"), per_row_of=sheet)

    def problem(self, key: str, cause: str, fix: str) -> PebbleflowError:
        return PebbleflowError(cause, place=key_place(self.where, key), fix=fix)


def sheet_fields(plan: Plan, feed: Feed) -> tuple[Field, ...]:
    """The columns of a result sheet, with the one that a workflow in rounds adds."""
    fields = plan.step(feed.step).output(feed.output).fields
    name = "Round (pebbleflow)" if any(name_key(field.name) == "round" for field in fields) else "Round"
    return (*fields, Field(name, ColumnType.NUMBER)) if plan.leader else fields


def trigger_condition(trigger: Trigger, sheet: str, fields: tuple[Field, ...]) -> Program:
    from pebbleflow.workflow.planner.conditions import compile_formula

    return compile_formula(trigger.condition, {sheet: fields}, key_place(trigger.where, "condition"))


def parse_deliveries(raw: list[Any], where: str = "") -> tuple[tuple[Delivery, ...], list[PebbleflowError]]:
    """`where` goes in front of each problem's place."""
    # A worker may quote one in a run that delivers nothing.
    hide_variables(str(raw))
    problems: list[PebbleflowError] = []
    sections = Section({"deliveries": raw}, where, problems).parts("deliveries", "delivery")
    return tuple(_delivery(one) for one in sections if isinstance(one.raw, dict) and one.fits(_DELIVERY)), problems


def _delivery(section: Section) -> Delivery:
    raw = section.raw
    triggers = tuple(filter(None, map(_trigger, section.parts("trigger", "trigger"))))
    if not raw.get("to") and not raw.get("trigger"):
        section.refuse("to", "The sheet goes nowhere.", "Add [[deliveries.to]] or [[deliveries.trigger]].")
    is_read = any(one.condition or (isinstance(one.action, Start) and one.action.input) for one in triggers)
    if "sheet" not in raw and (is_read or raw.keys() - {"trigger", "partial", "samples"}):
        section.refuse("sheet", "It is missing.", f"Add a line like this: {_DELIVERY['sheet'].example}")
    return Delivery(
        section.where,
        raw.get("sheet", "").strip(),
        _convert(section),
        triggers,
        raw.get("filter", ""),
        raw.get("only_changed", False),
        _enrich(section),
        tuple(filter(None, map(parse_place, section.parts("to", "place")))),
        raw.get("partial", False),
        raw.get("samples", False),
    )


def _convert(section: Section) -> tuple[tuple[str, str], ...]:
    given = section.raw.get("convert")
    pairs = tuple(given.items() if isinstance(given, dict) else ((name, name) for name in listed(given)))
    if given is not None and not (pairs and all(isinstance(new, str) and new.strip() for _, new in pairs)):
        section.refuse("convert", "It must name columns.", f"Write it like this: {_DELIVERY['convert'].example}")
    return pairs


def _enrich(section: Section) -> tuple[tuple[str, Constant], ...]:
    columns = section.raw.get("enrich", {})
    for name, value in columns.items():
        if not name.strip() or type(value) not in (str, int, float, bool, date, datetime) or not _is_finite(value):
            fix = f"Write it like this: {_DELIVERY['enrich'].example}"
            section.refuse("enrich", f'"{name}" is not a name with a text, number, date, true or false.', fix)
        elif isinstance(value, str):
            section.check_placeholders("enrich", value)
            if "${" in value:
                section.refuse("enrich", f'"{name}" would put a secret into the rows.', "Type the value itself.")
    return tuple(columns.items())


def _is_finite(value: object) -> bool:
    return not isinstance(value, float) or math.isfinite(value)


def _trigger(section: Section) -> Trigger | None:
    if not (kind := section.kind(_TRIGGERS)):
        return None
    raw = section.raw
    if ("on" in raw) == ("condition" in raw):
        fix = f'Give exactly one of these: on = "success"; on = "failure"; {_MOMENT["condition"].example}'
        section.refuse("on", "A trigger needs one moment.", fix)
    on = "condition" if "condition" in raw else section.choice("on", ("success", "failure"))
    if on == "failure" and "input" in raw:
        section.refuse("input", "A failed run has no sheet to hand on.", "Remove this key.")
    action = Start(raw["run"].strip(), raw.get("input", "")) if kind == "run" else parse_webhook(section)
    return Trigger(section.where, on, raw.get("condition", ""), action)


def check_deliveries(deliveries: tuple[Delivery, ...], plan: Plan) -> list[PebbleflowError]:
    """What does not fit the plan's sheets and columns."""
    problems = []
    for delivery in deliveries:
        for trigger in delivery.triggers:
            if isinstance(trigger.action, Start) and name_key(trigger.action.workflow) == name_key(plan.name):
                place, fix = key_place(trigger.where, "run"), "Name another workflow."
                problems.append(PebbleflowError("The workflow would start itself in a circle.", place=place, fix=fix))
        try:
            for feed in delivery.feeds(plan) if delivery.sheet else ():
                _check_stages(delivery, plan, feed)
            if delivery.sheet and plan.leader:
                _check_sides_stack(delivery, plan)
        except PebbleflowError as error:
            problems.append(error)
    return problems


def _check_sides_stack(delivery: Delivery, plan: Plan) -> None:
    feeds = delivery.feeds(plan)
    kept = (delivery.converted(sheet_fields(plan, feed)) for feed in feeds)
    if len({frozenset(name_key(field.name) for _, field in columns) for columns in kept}) > 1:
        steps = " and ".join(feed.step for feed in feeds)
        cause = f"{steps} give it with different columns, and each may run in some of the rounds."
        raise delivery.problem("sheet", cause, "Pick the columns that they share with convert.")


def _check_stages(delivery: Delivery, plan: Plan, feed: Feed) -> None:
    output = plan.step(feed.step).output(feed.output)
    if output.report:
        raise delivery.problem("sheet", f'"{output.name}" is no table.', "Deliver a sheet with a header row.")
    fields = tuple(field for _, field in delivery.converted(sheet_fields(plan, feed)))
    taken = set() if delivery.convert else {name_key(field.name) for field in fields}
    named = [("convert", new) for _, new in delivery.convert] + [("enrich", name) for name, _ in delivery.enrich]
    for key, name in named:
        if name_key(name) in taken:
            raise delivery.problem(key, f'Two columns would be called "{name}".', "Give one of them another name.")
        taken.add(name_key(name))
    for trigger in delivery.triggers:
        if trigger.condition:
            trigger_condition(trigger, output.name, fields)
    if delivery.filter:
        delivery.row_filter(output.name, fields)
