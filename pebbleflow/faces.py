"""How an option or a command is named to each kind of user. `messages` has the command line's own words."""

import json
from collections.abc import Callable
from functools import wraps
from inspect import isfunction
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.messages import Mention, T, command_line

# The options that the page has a control for.
_CONTROLS = {
    "keep_going": "“Keep going”",
    "deliver": "“Deliver the results” turned off",
    "inputs": "a file for {}",
    "sample": "“Use the sample rows of {}”",
    "set": "“Parameters” {}",
    "as_of": "“As of”",
    "dates": "the date order {} under “Dates and numbers”",
    "decimal": "the decimal mark “{}” under “Dates and numbers”",
    "totals": "to {} “Rows that may be totals” under “Dates and numbers”",
    "encoding": "the encoding {} under “Dates and numbers”",
    "accept_differences": "“Accept pebbleflow's values and add”",
}
# The options that no request can give.
_LOCAL = {"cells_in", "cells_out", "force", "name", "output", "scheduler", "sheet"}


def python(mention: Mention) -> str:
    value = "" if mention.value is None else repr(mention.value)
    return _say(mention, f"{mention.keyword}={value}" if mention.keyword else mention.typed)


def http(mention: Mention) -> str:
    keyword, value = mention.keyword, mention.value
    if not keyword:
        return mention.instead
    if keyword in _LOCAL:
        return _say(mention, f"the command line's “{mention.typed.split()[0].lstrip('-')}” option")
    if keyword == "inputs" and value:
        return _say(mention, '"{0}" under "inputs" (or as the part input:{0} of a form)'.format(*value))
    return _say(mention, f'"{keyword}"' if value is None else json.dumps({keyword: value}, ensure_ascii=False)[1:-1])


def page(mention: Mention) -> str:
    if mention.keyword not in _CONTROLS:
        return http(mention)
    value = ", ".join(mention.value) if isinstance(mention.value, dict | list) else mention.value or ""
    return _say(mention, _CONTROLS[mention.keyword].format(value).strip(), "choose")


def workflow_file(mention: Mention) -> str:
    """For a run that a starter began, with only the options in its workflow's file."""
    if mention.keyword in ("dates", "decimal", "totals", "encoding"):
        return _say(mention, f'{mention.keyword} = "{mention.value}" under [reading]', "set")
    return page(mention)


def _say(mention: Mention, words: str, own_verb: str = "") -> str:
    if mention.verb and own_verb:
        mention = mention._replace(verb=own_verb.title() if mention.verb.istitle() else own_verb)
    return command_line(mention._replace(typed=words))


def python_api(api: type[T]) -> type[T]:
    """Have the errors of a class's public methods name Python's keywords."""

    def rewording(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return method(*args, **kwargs)
            except PebbleflowError as error:
                error.reword(python)
                raise

        return call

    for name, method in vars(api).items():
        if isfunction(method) and not name.startswith("_"):
            setattr(api, name, rewording(method))
    return api
