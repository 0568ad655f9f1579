"""Writes functions.md from the registry: `python docs/reference/list_functions.py`."""

import inspect
from collections import defaultdict
from pathlib import Path

from pebbleflow.functions.registry import Function, all_functions, function_names

PAGE = Path(__file__).with_name("functions.md")

# The first part of a function's module, and the heading that it goes under.
FAMILIES = {
    "Logic": ("branching", "logic"),
    "Information": ("information", "workbook_facts"),
    "Maths": ("maths",),
    "Sums and counts": ("aggregation",),
    "Lookup and reference": ("lookup", "reference_operators"),
    "Arrays and LAMBDA helpers": ("arrays",),
    "Text": ("text", "number_formats"),
    "Dates and times": ("dates",),
    "Finance": ("finance",),
    "Statistics": ("statistics",),
    "Distributions": ("distributions",),
    "Engineering": ("engineering",),
}
# How the file format spells the @ and # operators.
OPERATORS = ("SINGLE", "ANCHORARRAY")

INTRODUCTION = """\
# Functions

<!-- Written by docs/reference/list_functions.py. -->

pebbleflow has these {count} functions, and LET and LAMBDA. Each is calculated for a whole batch of executions at once,
except the {slow} marked *slow*: those are called once for each distinct input.
`pebble show` lists the cells that use one.
A function that is not here is refused when the pebble is added, if a result depends on it.
[Formulas](formulas.md) covers the rest of the language.
"""


def signature(function: Function) -> str:
    names = [f"[{parameter.name}]" if parameter.optional else parameter.name for parameter in function.fixed]
    arguments = ", ".join(
        [*(name.replace("_", " ").replace(" ]", "]").strip() for name in names), *["..."] * bool(function.rest)]
    )
    return f"{function.name}({arguments})"


def page() -> str:
    listed = [all_functions()[name] for name in sorted(function_names()) if name not in OPERATORS]
    headings = {module: heading for heading, modules in FAMILIES.items() for module in modules}
    rows = defaultdict(list)
    for function in listed:
        summary = " ".join((inspect.getdoc(function.body) or "").split("\n\n")[0].split()).replace("|", "\\|")
        row = f"| `{signature(function)}` | {summary} | {'slow' if function.slow else ''} |"
        rows[headings[function.body.__module__.split(".")[2]]].append(row)
    lines = [INTRODUCTION.format(count=len(listed), slow=sum(function.slow for function in listed))]
    for heading in FAMILIES:
        lines += [f"## {heading}", "", "| Function | Gives | |", "| --- | --- | --- |", *rows[heading], ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
