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
from pebbleflow.messages import command, command_line, in_file, option, parts_by_text, say, with_parts, worded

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
    ("Add " + in_file("keep = []", "it"), ["Add keep = []"] * 2 + ["Add it"]),
    (say("Move it{ with output}."), ["Move it with -o."] + ["Move it."] * 2),
    (say("{} {seed}", "--set {x}"), ["--set {x} --seed", '--set {x} "seed"', "--set {x} “Seed”"]),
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


FLAG = r"(?<![\w-])(--[a-z]|-[io]\b)"
COMMAND = r"(^|`|: |  )pebbleflow (?!is |was |has |failed |cannot )[a-z-]"
KEY = r"""\b[a-z_]+ = (["\[{]|true|false)|(?<!\n)\[\[[a-z.]+\]\]|"""
KEY += r"""\[(inputs|reading|vary|solve|trials|result)\]|(^|, )keys? "|`[a-z_]+`"""
# How `serve` was started is the command line's matter, whoever hears of it. pdf.py has LibreOffice's flags.
EVERYWHERE = ("cli/", "messages.py", "server/serving.py", "server/security.py", "runner/rendering/pdf.py")
# What the page never meets: the command line's own work, and making a workspace.
NOT_ON_THE_PAGE = ("samples/", "storage/folder.py", "inspection/proposal.py", "runner/lazy/")
# What only a file that was written by hand can cause. It is mended in a text editor, so it is told in the file's words.
BY_HAND = ("workflow/schema/",)


def bare_texts(code):
    """Its strings, but for docstrings, and for the first argument of `command` and `in_file`, however that is built."""
    nodes = list(ast.walk(code))
    calls = [node for node in nodes if isinstance(node, ast.Call) and node.args]
    marked = {
        part
        for call in calls
        if getattr(call.func, "id", "") in ("command", "in_file")
        for part in ast.walk(call.args[0])
    }
    assignments = [node for node in nodes if isinstance(node, ast.Assign | ast.AugAssign)]
    for assignment in reversed(assignments):
        targets = {
            node.id
            for node in ast.walk(assignment)
            if isinstance(getattr(node, "ctx", None), ast.Store) and hasattr(node, "id")
        }
        if targets & {node.id for node in marked if isinstance(node, ast.Name)}:
            marked |= set(ast.walk(assignment.value))
    marked |= {node.value for node in nodes if isinstance(node, ast.Expr)}
    marked |= {node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == "description"}
    return [node.value for node in nodes if isinstance(getattr(node, "value", None), str) and node not in marked]


@pytest.mark.parametrize(
    "pattern, exempt",
    [(FLAG, ()), (COMMAND, NOT_ON_THE_PAGE), (KEY, NOT_ON_THE_PAGE + BY_HAND)],
    ids=["flag", "command", "key"],
)
def test_no_message_spells_what_the_page_has_no_use_for(texts, pattern, exempt):
    assert [(name, text) for name, text in texts if re.search(pattern, text) and not name.startswith(exempt)] == []


@pytest.fixture(scope="module")
def texts():
    package = Path(pebbleflow.__file__).parent
    return [
        (name, text)
        for path in package.rglob("*.py")
        if not (name := path.relative_to(package).as_posix()).startswith(EVERYWHERE)
        for top in ast.parse(path.read_bytes()).body
        for node in (top.body if isinstance(top, ast.ClassDef) else [top])
        for text in bare_texts(node)
    ]


def test_the_page_has_words_for_the_options_of_what_it_manages():
    package, named = Path(pebbleflow.__file__).parent, set()
    for folder in ("workflow", "deliveries", "automation", "datasets", "library"):
        for text in (path.read_text(encoding="utf-8") for path in (package / folder).rglob("*.py")):
            templates = " ".join(re.findall(r'\bsay\(\s*(".*)', text))
            named |= {*re.findall(r"\{(?:[\w ]* )?(\w+)[:}]", templates), *re.findall(r"\boption\(\W(\w+)", text)}
    unworded = {name for name in named if "“" not in worded(option(name), faces.page)}
    assert unworded == {"force", "name", "retries", "when"}  # only a command, or a call from Python, meets these


def test_no_fix_sends_the_page_to_an_option_that_it_lacks(texts):
    lacking = re.compile(r"\{(?! with )(\w+ )?(force|memory|name|output|query|scheduler)[:}]")
    # The server always has a place for its results, so its callers never meet these.
    unmet = ["Give {output}.", 'Use {output} "{}" {format}.', "{Give output}."]
    assert sorted(text for _, text in texts if lacking.search(text) and text.endswith(".")) == unmet


def test_a_new_message_of_that_kind_would_be_seen():
    code = """def f():
        typed = "pebbleflow add"
        return command(typed, "Use --force") + "Add keep = [" + in_file("partial = true") + "See `pebbleflow runs`"
    """
    found = [text for text in bare_texts(ast.parse(code)) if re.search(f"{FLAG}|{COMMAND}|{KEY}", text)]
    assert sorted(found) == ["Add keep = [", "See `pebbleflow runs`", "Use --force"]
