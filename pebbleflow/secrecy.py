"""Secrets come from the environment, written ${NAME}, and are kept out of all that is shown or stored."""

import json
import os
import re
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote

from pebbleflow.errors import PebbleflowError
from pebbleflow.messages import WHOM_TO_ASK

VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
# What follows "user:" in a URL. A port, as in host:8080/path@2, is no password.
URL_PASSWORD = re.compile(r"(://[^/:\s]*:)(?!(?:\d+|\$\{\w+\})/)(\S+)@")

_SECRET_NAME = re.compile(
    r"PASSW|PASSPHRASE|SECRET|TOKEN|CREDENTIAL|WEBHOOK|APIKEY|_(PWD|PASS|KEY|DSN)$", re.IGNORECASE
)
# Shorter values are hidden only as whole words, or they would garble every message.
_SHORTEST_WITHIN_WORDS = 6
# A folder's name may hold spaces, but not at its ends, nor after what looks like a file's ending.
_FOLDER = r"""(?! )(?:(?!\.\w{2,7}[,.;)]? |'\W)[^\\/:"\n])+(?<! )[\\/]+"""
# A URL's path can be a file's, or a webhook's key.
_URL_PATH = re.compile(rf"""(?:(:///)/*(?:[A-Za-z]:[\\/]+)?(?:{_FOLDER})*|(://[^/\s"']*/))[^\s"']+""")
_FOLDERS = re.compile(rf"""(?<![^\s"'`(\[<=,])(?:([A-Za-z]:[\\/]+|\\\\+)|(/{_FOLDER}))(?:{_FOLDER})*""")
_FILE_NAME = re.compile(r"[\w ()&+-]+\.[A-Za-z]")
_used: set[str] = set()


def secret(name: str) -> str:
    """The value of an environment variable, which `scrub` hides from now on."""
    _used.add(name.upper())
    if value := os.environ.get(name, "").strip():
        return value
    raise PebbleflowError(f"The environment variable {name} is not set.", fix="Set it, and run again." + WHOM_TO_ASK)


def hide_variables(text: str) -> None:
    """Have `scrub` hide the values of the variables in the text, whether or not they are ever expanded."""
    _used.update(name.upper() for name in VARIABLE.findall(text))


def expand(text: str) -> str:
    return VARIABLE.sub(lambda found: secret(found[1]), text)


def expand_url(url: str) -> str:
    """A value that stands for a user, a password or a query's value is escaped, so that it may hold any character."""

    def value(found: re.Match[str]) -> str:
        before, after = url[: found.start()], url[found.end() :]
        is_login = re.search("://[^/]*$", before) and re.match("[^/]*@", after)
        return quote(secret(found[1]), safe="") if is_login or re.search(r"\?.*=$", before) else secret(found[1])

    return VARIABLE.sub(value, url)


def scrub(text: str) -> str:
    """The text without URLs' passwords, or the values of variables that were used as secrets or are named like one."""
    names = {
        spelling: name
        for name, value in os.environ.items()
        if name.upper() in _used or _SECRET_NAME.search(name)
        for part in _parts(value.strip())
        for spelling in _spellings(part)
        if spelling
    }
    if names:
        longest_first = sorted(names, key=len, reverse=True)
        pattern = "|".join(
            f"({re.escape(one)})" if len(one) >= _SHORTEST_WITHIN_WORDS else rf"(?<!\w)({re.escape(one)})(?!\w)"
            for one in longest_first
        )
        text = re.sub(pattern, lambda at: f"${{{names[longest_first[(at.lastindex or 1) - 1]]}}}", text, flags=re.I)
    return URL_PASSWORD.sub(lambda found: found[0] if VARIABLE.fullmatch(found[2]) else f"{found[1]}***@", text)


def public_text(text: str, root: Path | None = None) -> str:
    """A message with paths made relative to the workspace, or else cut to the file's name, and with no secrets."""

    def without_folders(found: re.Match[str]) -> str:
        is_path = found[1] or _FILE_NAME.match(text, found.end()) or os.path.isdir(found[2])
        return "" if is_path else found[0]

    if root:
        text = text.replace(f"{root}{os.sep}", "").replace(str(root), "the workspace")
    text = _URL_PATH.sub(r"\1\2...", scrub(text))
    return _FOLDERS.sub(without_folders, text)


def _parts(value: str) -> list[str]:
    """Libraries quote pieces of a URL or a header: its password, or the token in its path or query."""
    passwords = [found[2] for found in URL_PASSWORD.finditer(value)]
    tail = re.sub(r"^\w[\w+.-]*://[^/?]*", "", value)
    pieces = [piece for piece in re.split(r"[/?&=;\s]", tail) if len(piece) >= 8]
    return [value, *passwords, *pieces, *map(unquote, passwords + pieces)]


def _spellings(part: str) -> set[str]:
    raw = part.encode(errors="replace")
    escaped = {repr(part)[1:-1], repr(raw)[2:-1], json.dumps(part)[1:-1]}
    return {part, quote(raw), quote(raw, safe=""), quote_plus(raw), *escaped}
