"""How an option or a command is named to each kind of user. `messages` has the command line's own words."""

import json
from contextvars import ContextVar

from pebbleflow.messages import IN_FILE, Face, Mention, T, command_line, worded

# The options that the page has a control for. One that is named with no value goes by its first label.
_CONTROLS = {
    "keep_going": "“Keep going”",
    "deliver": "“Deliver the results” turned off",
    "inputs": "a file for {}",
    "sample": "“Use the sample rows” of {}",
    "set": "“Parameters” for {}",
    "all_sheets": "“Include working sheets”",
    "source_rows": "“Show each row's source”",
    "carry": "“Columns to carry”",
    "columns": "“Columns under other headers”",
    "file_column": "“Column for each file's name”",
    "scenarios": "“Scenarios”",
    "scenario_files": "“Add the files that they name”",
    "sum": "“Sheets to sum”",
    "by": "“A row for each”",
    "pivot": "“A column for each”",
    "also": "“Beside the sums”",
    "solve": "“Input to change”",
    "goal": "“Output to reach”",
    "between": "“Lowest and highest value to try”",
    "tolerance": "“Tolerance”",
    "vary": "“Inputs to vary”",
    "show": "“Figures to show”",
    "sensitivity": "“Sensitivity”",
    "step": "“Move each input by”",
    "move": "“Inputs to move your own way”",
    "only": "“Move only these inputs”",
    "trials": "“Number of trials”",
    "draw": "“Inputs to draw”",
    "render": "“Sheets in each statement”",
    "pdf": "“Also as PDF”",
    "seed": "“Seed”",
    "tags": "“Tags”",
    "sheet": "“Sheet”",
    "format": "“Download whole sheet as CSV”",
    "as_of": "“As of”",
    "dates": "the date order {} under “Dates and numbers”",
    "decimal": "the decimal mark “{}” under “Dates and numbers”",
    "totals": "to {} “Rows that may be totals” under “Dates and numbers”",
    "encoding": "the encoding {} under “Dates and numbers”",
    "cells_in": "“Inputs” by selecting cells on the sheet",
    "cells_out": "“Outputs” by selecting cells on the sheet",
    "across": "“Labels on the left”",
    "each": "“Run on each row”",
    "group": "“Run on each group of rows”",
    "checks": "“Checks”",
    "hints": "“Your answers”",
    "drop": "“Open it and answer”",
    "accept_changes": "“Accept the changes and add”",
    "case": "its “Name of the test”",
    "replace": "“Replace a test of this name”",
    "accept_differences": "“Accept pebbleflow's values and add”",
}
_CHOICES = {"dmy": "“Day first”", "mdy": "“Month first”"}
# The options that no request can give.
_LOCAL = {"drop", "force", "memory", "name", "output", "query", "scheduler"}


def http(mention: Mention) -> str:
    keyword, value = mention.keyword, mention.value
    if not keyword:
        return mention.instead
    if keyword == IN_FILE:
        return mention.typed
    if keyword in _LOCAL:
        if mention.verb == " with":  # The sentence is whole without it.
            return ""
        words = f"the command line's {keyword.replace('_', ' ')} option"
    elif keyword == "inputs":
        words = '"{0}" under "inputs" (or as the part input:{0} of a form)'.format(*value)
    else:
        words = f'"{keyword}"' if value is None else json.dumps({keyword: value}, ensure_ascii=False)[1:-1]
    return _with_verb(mention, words)


def page(mention: Mention) -> str:
    if mention.keyword == IN_FILE:
        return mention.instead
    if not (control := _CONTROLS.get(mention.keyword)):
        return http(mention)
    if mention.keyword == "inputs" and "FILE" not in mention.value.values():
        control = "“Use for {}” beside the file"
    value = ", ".join(mention.value) if isinstance(mention.value, dict | list) else mention.value
    words = control.partition("”")[0] + "”" if value is None else control.format(_CHOICES.get(value, value))
    return _with_verb(mention, words, "choose")


def starter(mention: Mention) -> str:
    """For a run that a starter began, which has only its workflow's own options. The page shows it."""
    if mention.keyword in ("dates", "decimal", "totals", "encoding"):
        return f"{page(mention)} in the workflow"
    if mention.keyword == "columns" and mention.value:
        return _with_verb(mention, f'its header in the data to "{next(iter(mention.value))}"', "change")
    return page(mention)


# The face of whoever this thread or request is working for.
CALLER: ContextVar[Face] = ContextVar("caller", default=command_line)
BY_API, BY_PAGE, BY_PYTHON = "the HTTP API", "the Run button", "Python"


def work_for(caller: str) -> None:
    """Have `for_caller` use the words of this caller, as a run's `started_by` names it. Any other is a starter."""
    CALLER.set({BY_API: http, BY_PAGE: page, BY_PYTHON: command_line}.get(caller, starter))


def for_caller(value: T) -> T:
    return worded(value, CALLER.get())


def _with_verb(mention: Mention, words: str, own_verb: str = "") -> str:
    if mention.verb and own_verb:
        mention = mention._replace(verb=own_verb.title() if mention.verb.istitle() else own_verb)
    return command_line(mention._replace(typed=words))
