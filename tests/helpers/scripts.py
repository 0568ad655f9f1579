"""Writes workers, and workflows of them, into a workspace."""

from textwrap import dedent

_HEAD = "import os, time, pebbleflow; from dataclasses import dataclass; from datetime import date, datetime\n"

# Gives how often it has been called for this row.
COUNT = """
def count(row):
    with open(os.path.join(os.path.dirname(__file__), "calls.txt"), "a+", encoding="utf-8") as file:
        print(row["Name"], file=file)
        file.seek(0)
        return file.read().split().count(row["Name"])
"""
EACH = 'takes={"Items": {"Name": str, "N": float}}, gives={"Out": {"Name": str, "Twice": float}}, each=True'


def write(root, source, file="own"):
    """The source's first line is the file's second."""
    path = root / "workers" / f"{file}.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_HEAD + dedent(source).lstrip("\n"), encoding="utf-8")
    return path


def doubler(body="pass", name="work"):
    """A worker that runs one line, the file's fourth, and then doubles."""
    result = '{"Name": row["Name"], "Twice": 2 * row["N"]}'
    return f"@pebbleflow.worker({EACH})\ndef {name}(row):\n    {body}\n    return {result}\n{COUNT}"


def workflow(root, keys="", name="work"):
    (root / "items.csv").write_text("Name,N\na,1\nb,2\nc,3\n", encoding="utf-8")
    text = f'format = 1\n[[steps]]\nworker = "{name}"\n{keys}\n'
    (root / "workflows" / "Flow.toml").write_text(text, encoding="utf-8")


def calls(root):
    file = root / "workers" / "calls.txt"
    return "".join(file.read_text(encoding="utf-8").split()) if file.exists() else ""
