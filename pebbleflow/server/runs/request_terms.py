"""Errors name the command line's options. For a caller of the API, they name the request's fields instead."""

import re

from pebbleflow.server.errors import Error, Problem

API_CALLER = "the HTTP API"

_REWORDINGS = {
    r'-i "(.+?)=.*?"': r'"\1" under "inputs" (or as the part input:\1 of a form)',
    r'--sample ("[^"]+")': r'"sample": [\1]',
    r'--set "(.+?)=VALUE"': r'"set": {"\1": VALUE}',
    r'--(dates|decimal) "?(dmy|mdy|[.,])"?': r'"\1": "\2"',
    r"--(totals|encoding) ([\w-]+)": r'"\1": "\2"',
    r"--keep-going\b": '"keep_going": true',
    r"--no-deliver\b": '"deliver": false',
    r"--as-of\b": '"as_of"',
    r"--(set|sample|seed)\b": r'"\1"',
    r"pebbleflow explain (\S+) .* -o explained\.xlsx": r"GET /api/runs/\1/failures gives its workbook's address.",
}


def in_request_terms(error: Error) -> Error:
    parts: list[Error | Problem] = [error, *error.problems]
    for part in parts:
        part.cause, part.place, part.fix = map(_reworded, (part.cause, part.place, part.fix))
    return error


def _reworded(text: str) -> str:
    for pattern, words in _REWORDINGS.items():
        text = re.sub(rf"(?<!\S){pattern}", words, text)
    return text
