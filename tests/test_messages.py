"""A message names an option as data, and each face words it."""

import ast
import json
import pickle
import re
from pathlib import Path

import pytest

import pebbleflow
from pebbleflow import faces
from pebbleflow.errors import PebbleflowError, Problems
from pebbleflow.messages import command, command_line, option, parts_by_text, say, with_parts, worded

FACES = command_line, faces.http, faces.page
WORDINGS = [
    (
        say("Or {pass keep_going}.", keep_going=True),
        ["Or pass --keep-going.", 'Or pass "keep_going": true.', "Or choose “Keep going”."],
    ),
    (
        option("deliver", False),
        ["--no-deliver", '"deliver": false', "“Deliver the results” turned off"],
    ),
    (option("as_of"), ["--as-of", '"as_of"', "“As of”"]),
    (option("new_one", 2), ["--new-one 2", '"new_one": 2', '"new_one": 2']),
    (
        option("set", {"Prämie": "VALUE"}),
        ['--set "Prämie=VALUE"', '"set": {"Prämie": "VALUE"}', "“Parameters” for Prämie"],
    ),
    ("Add it" + command(":\n  pebbleflow add", "."), ["Add it:\n  pebbleflow add"] + ["Add it."] * 2),
    (say("{} {seed}", "--set {x}"), ["--set {x} --seed", '--set {x} "seed"', '--set {x} "seed"']),
]


@pytest.mark.parametrize("message, wordings", WORDINGS)
def test_each_face_words_a_message_wherever_it_has_been(message, wordings):
    plain, parts = json.loads(json.dumps([message, parts_by_text(message)]))
    assert plain == wordings[0]
    for copy in (message, pickle.loads(pickle.dumps(message)), with_parts(plain, parts), worded(message, faces.page)):
        assert [worded(copy, face) for face in FACES] == wordings


def test_problems_keep_their_options_through_a_pickle():
    problem = PebbleflowError("No.", place=option("seed"), fix=say("{Pass dates:dmy}."))
    error = pickle.loads(pickle.dumps(Problems([problem])))
    assert str(error) == "1 problem\n  --seed: No.\n    Pass --dates dmy."
    assert worded(str(error), faces.http) == '1 problem\n  "seed": No.\n    Pass "dates": "dmy".'
    assert worded(error.problems[0].fix, faces.http) == 'Pass "dates": "dmy".'


def test_python_and_the_command_line_are_told_flags(workspace, cli):
    with pytest.raises(PebbleflowError) as caught:
        workspace.prune_runs(keep=-1)
    assert caught.value.place == "--keep"
    assert "--keep: -1" in cli("-C", workspace.root, "runs", "prune", "--keep", "-1", status=2).stderr


def flags_in(function):
    """The flags in its text, unless it hands that to `command`."""
    nodes = list(ast.walk(function))
    if any(isinstance(node, ast.Name) and node.id == "command" for node in nodes):
        return []
    docstrings = [node.value for node in nodes if isinstance(node, ast.Expr)]
    texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return [text for text in texts if re.search(r"(?<![\w-])(--[a-z]|-[io]\b)", text)]


def test_no_message_below_the_command_line_spells_a_flag():
    package = Path(pebbleflow.__file__).parent
    # How `serve` was started is the command line's matter, whoever hears of it.
    exempt = ("cli/", "messages.py", "server/serving.py", "server/security.py")
    found = [
        (name, text)
        for path in package.rglob("*.py")
        if not (name := path.relative_to(package).as_posix()).startswith(exempt)
        for top in ast.parse(path.read_bytes()).body
        for node in (top.body if isinstance(top, ast.ClassDef) else [top])
        for text in flags_in(node)
    ]
    assert found == []
