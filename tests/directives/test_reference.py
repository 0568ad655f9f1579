"""The reference page, held against the real directives."""

import re
from pathlib import Path

from pebbleflow.directives.definitions import REFUSED
from pebbleflow.directives.finding import parse_line
from pebbleflow.directives.registry import DIRECTIVES
from pebbleflow.directives.syntax import split_name

PAGE = (Path(__file__).parents[2] / "docs/reference/directives.md").read_text(encoding="utf-8")


def test_every_directive_has_an_example_that_can_be_read():
    tables = re.findall(r"(?m)^\| Example .*\n((?:\|.*\n)+)", PAGE)
    first_cells = [row.split("|")[1] for table in tables for row in table.splitlines()]
    examples = ["coalesce", "expand", *re.findall(r"`(.+?)`", " ".join(first_cells))]
    for example in examples:
        assert f"`{example}`" in PAGE
        assert parse_line(f"pebblestream:{example}")
    assert {split_name(example)[0] for example in examples} == set(DIRECTIVES)


def test_every_refusal_is_listed():
    refused = PAGE.partition("## Refused")[2]
    assert [name for name in REFUSED if name not in refused] == []
