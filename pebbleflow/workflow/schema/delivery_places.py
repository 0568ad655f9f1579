"""The places that a sheet is delivered to, as a workflow file gives them. Each still holds its ${NAME}s."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from pebbleflow.errors import PebbleflowError
from pebbleflow.names import name_key, suggest
from pebbleflow.secrecy import URL_PASSWORD, VARIABLE
from pebbleflow.workflow.schema.keys import Key, key_place, key_problems, listed, parse_duration

PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_PLACEHOLDERS = ("date", "time", "run_id", "workflow")
_ENDINGS = (".xlsx", ".csv", ".parquet")
_SECRET_WORD = r"(?:passw(?:or)?d|pwd|secret|token|api[-_]?key)"
_TYPED_IN_QUERY = re.compile(rf"{_SECRET_WORD}(?:=|%3D)(?!\$\{{)", re.IGNORECASE)
_SECRET_HEADER = re.compile(rf"authorization|cookie|{_SECRET_WORD}", re.IGNORECASE)


@dataclass(frozen=True)
class FilePlace:
    path: str
    overwrite: bool

    def __str__(self) -> str:
        return self.path

    @property
    def outline(self) -> str:
        """For those who are not to see addresses, which can hold secrets."""
        return f"file {PureWindowsPath(self.path).name}"


@dataclass(frozen=True)
class DatasetPlace:
    tags: tuple[str, ...]

    def __str__(self) -> str:
        return f"dataset tagged {', '.join(self.tags)}"

    @property
    def outline(self) -> str:
        return str(self)


@dataclass(frozen=True)
class SqlPlace:
    url: str
    table: str
    schema: str | None
    replace: bool

    def __str__(self) -> str:
        return f"table {'.'.join(filter(None, [self.schema, self.table]))} in {self.url.partition('?')[0]}"

    @property
    def outline(self) -> str:
        return f"database table {self.table}"


@dataclass(frozen=True)
class Webhook:
    url: str
    headers: tuple[tuple[str, str], ...]
    timeout: float

    def __str__(self) -> str:
        return f"webhook {self.url.partition('?')[0]}"

    @property
    def outline(self) -> str:
        return "a webhook"


Place = FilePlace | DatasetPlace | SqlPlace | Webhook

WEBHOOK_KEYS = {
    "webhook": Key(str, 'webhook = "https://example.com/hook"'),
    "headers": Key(dict, 'headers = { Authorization = "Bearer ${TOKEN}" }'),
    "timeout": Key((str, int, float), 'timeout = "30s"'),
}
_KEYS = {
    "file": {"file": Key(str, 'file = "sent/Ledger {date}.xlsx"'), "overwrite": Key(bool, "overwrite = true")},
    "dataset": {"dataset": Key(list, 'dataset = "ledger"', items=str)},
    "sql": {
        "sql": Key(str, 'sql = "sqlite:///ledger.db"'),
        "table": Key(str, 'table = "ledger"', required=True),
        "schema": Key(str, 'schema = "finance"'),
        "mode": Key(str, 'mode = "append"'),
    },
    "webhook": WEBHOOK_KEYS,
}


class Section:
    """A table of the file, which adds what is wrong with it to `problems`."""

    def __init__(self, raw: dict[str, Any], where: str, problems: list[PebbleflowError]) -> None:
        self.raw, self.where, self.problems = raw, where, problems

    def refuse(self, key: str, cause: str, fix: str) -> None:
        self.problems.append(PebbleflowError(cause, place=key_place(self.where, key), fix=fix))

    def fits(self, keys: dict[str, Key]) -> bool:
        found = key_problems(self.raw, keys, self.where)
        self.problems += found
        blank = [key for key in keys if any(isinstance(v, str) and not v.strip() for v in listed(self.raw.get(key)))]
        for key in blank:
            self.refuse(key, "It is empty.", f"Write it like this: {keys[key].example}")
        return not found and not blank

    def kind(self, kinds: dict[str, dict[str, Key]]) -> str | None:
        """Which of these kinds of table it is, if its keys are right for that."""
        given = [kind for kind in kinds if kind in self.raw]
        if len(given) == 1:
            return given[0] if self.fits(kinds[given[0]]) else None
        fix = f"Give exactly one of these: {'; '.join(keys[kind].example for kind, keys in kinds.items())}"
        if given:
            self.refuse(given[1], f'It cannot stand beside "{given[0]}".', fix)
        else:
            self.problems.append(PebbleflowError("It names no place.", place=self.where.rstrip(", "), fix=fix))
        return None

    def choice(self, key: str, choices: tuple[str, ...]) -> str:
        """The first is the default."""
        if (value := self.raw.get(key, choices[0]).strip().lower()) not in choices:
            self.refuse(key, f'"{value}" is not one of its values.', suggest(value, choices))
        return str(value)

    def parts(self, key: str, word: str) -> list["Section"]:
        entries = enumerate(listed(self.raw.get(key)), 1)
        return [Section(raw, f"{self.where}{word} {number}, ", self.problems) for number, raw in entries]

    def check_placeholders(self, key: str, text: str) -> None:
        for name in PLACEHOLDER.findall(text):
            if name not in _PLACEHOLDERS:
                self.refuse(key, f"{{{name}}} stands for nothing.", suggest(name, _PLACEHOLDERS))

    def url(self, key: str, start: str, example: str) -> str:
        """No message quotes it, since it may hold a password."""
        url: str = self.raw[key].strip()
        password = URL_PASSWORD.search(url)
        if "${" in VARIABLE.sub("", url):
            self.refuse(key, "It has a ${ that names no variable.", "Write ${NAME}, with letters, digits and _.")
        elif (password and not VARIABLE.fullmatch(password[2])) or _TYPED_IN_QUERY.search(url):
            fix = "Write ${NAME} in its place, and put it in the environment variable NAME."
            self.refuse(key, "It holds a password or a token, and workflow files are shared.", fix)
        elif not VARIABLE.match(url) and not re.match(start, url, re.IGNORECASE):
            self.refuse(key, "It is not a URL of the right kind.", f"Write it like this: {example}")
        return url


def parse_place(section: Section) -> Place | None:
    kind = section.kind(_KEYS)
    return _PARSERS[kind](section) if kind else None


def parse_webhook(section: Section) -> Webhook:
    headers, timeout = section.raw.get("headers", {}), 30.0
    for name, value in headers.items():
        if not isinstance(value, str) or not value.isprintable() or not re.fullmatch(r"[A-Za-z0-9_.-]+", name):
            fix = f"Write it like this: {WEBHOOK_KEYS['headers'].example}"
            section.refuse("headers", f'"{name}" is not a header\'s name with one line of text.', fix)
        elif _SECRET_HEADER.search(name) and not VARIABLE.search(value):
            fix = "Write ${NAME} in its place, and put it in the environment variable NAME."
            section.refuse("headers", f'"{name}" holds a secret, and workflow files are shared.', fix)
    try:
        timeout = parse_duration(section.raw.get("timeout", timeout))
    except PebbleflowError as error:
        section.refuse("timeout", error.cause, error.fix)
    if not timeout:
        section.refuse("timeout", "No answer can come in no time.", 'Give more, such as "30s".')
    url = section.url("webhook", "https?://[^/]", WEBHOOK_KEYS["webhook"].example)
    return Webhook(url, tuple(headers.items()), timeout)


def _file(section: Section) -> FilePlace:
    path = section.raw["file"].strip()
    section.check_placeholders("file", path)
    if not path.isprintable():
        section.refuse("file", "It holds a control character.", "Write / between folders, also on Windows.")
    elif PureWindowsPath(path).suffix.lower() not in _ENDINGS:
        section.refuse("file", "Its ending names no format.", f"End it in one of {', '.join(_ENDINGS)}.")
    return FilePlace(path, section.raw.get("overwrite", False))


def _dataset(section: Section) -> DatasetPlace:
    if not (tags := listed(section.raw["dataset"])) or not all(name_key(tag) and tag.isprintable() for tag in tags):
        section.refuse(
            "dataset", "It needs a tag: a word or a few, on one line.", 'Write it like this: dataset = "ledger"'
        )
    return DatasetPlace(tuple(tags))


def _sql(section: Section) -> SqlPlace:
    url = section.url("sql", r"(?!http)[\w+]+://", _KEYS["sql"]["sql"].example)
    mode = section.choice("mode", ("append", "replace"))
    return SqlPlace(url, section.raw["table"], section.raw.get("schema"), mode == "replace")


_PARSERS: dict[str, Callable[[Section], Place]] = {
    "file": _file,
    "dataset": _dataset,
    "sql": _sql,
    "webhook": parse_webhook,
}
