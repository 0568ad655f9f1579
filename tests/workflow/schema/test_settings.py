import subprocess
import sys

import pytest

from pebbleflow import PebbleflowError
from pebbleflow.workflow.schema.policy import Policy, duration_text, parse_duration

FEES = 'format = 1\n[[steps]]\npebble = "Fees"\nversion = 1\n'
WORKER = """import pebbleflow

@pebbleflow.worker(takes={"Mid": {"ID": str, "Amount": float}}, gives={"Mid": {"ID": str, "Amount": float}})
def negate(rows):
    return rows.assign(Amount=-rows["Amount"])
"""
BY_HAND = """format = 1

# First the fees
[[steps]]
pebble = "Fees"
version = 1  # agreed

# Then the tax
[[steps]]
pebble = "Tax"
version = 1

# For the ledger
[[deliveries]]
sheet = "Out"
convert = { Amount = "amount" }

[[deliveries.to]]
file = "sent/{date}.csv"  # by noon
"""


@pytest.fixture
def path(workspace, drop):
    drop("Fees", "In", "Mid")
    drop("Tax", "Mid", "Out")
    (workspace.root / "workers").mkdir(exist_ok=True)
    (workspace.root / "workers" / "signs.py").write_text(WORKER)
    workspace.workflows.create("Rescue", "Tax")
    (path := workspace.root / "workflows" / "Flow.toml").write_text(BY_HAND)
    return path


@pytest.mark.parametrize(
    ("typed", "seconds", "shown"),
    [("500ms", 0.5, "500ms"), (" 30 S", 30, "30s"), ("1.5m", 90, "90s"), ("2h", 7200, "2h"), (120, 120, "2m")],
)
def test_durations(typed, seconds, shown):
    assert (parse_duration(typed), duration_text(seconds)) == (seconds, shown)


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ('timeout = "soon"', 'key "timeout": "soon" is not a length of time.*"30s"'),
        ("timeout = 0", 'key "timeout".*no time'),
        ("wait = -1", 'key "wait".*not a length'),
        ("wait = nan", 'key "wait".*not a length'),
        ('backoff = "999d"', "more than 30 days"),
        ("timeout = true", "wrong kind"),
        ("retries = -1", 'key "retries".*from 0'),
        ("retrys = 1", 'mean "retries"'),
        ('on_error = "contine"', 'key "on_error".*mean "continue"'),
        ('on_error = { start = "Rescue" }', 'key "on_error".*run = '),
        ('on_error = { run = "Rescu" }', 'key "on_error": There is no workflow.*mean "Rescue"'),
        ("remote = true", 'key "remote": Only a worker step'),
        ('when = "A"\nunless = "A"', 'both "when" and "unless"'),
        ('condition = "TRUE"', "both a pebble and a condition"),
        ('[[steps]]\ncondition = "TRUE"', 'step 2, key "name": It is missing'),
        ('[[steps]]\nname = "A"\nconditon = "TRUE"', '1 problem.*mean "condition"'),
        ('[[steps]]\nworker = "negat"', 'key "worker".*mean "negate"'),
        ('[inputs]\nIn = "tag"', 'key "In".*newest = '),
        ('[inputs]\nIn = { newest = "a", all = "a" }', "one dataset or one tag"),
        ('[inputs]\nIn = { newst = "a" }', 'mean "newest"'),
        ('[inputs]\nIn = { newest = "a", column = "ID" }', 'only with "all"'),
        ('[inputs]\nIn = { all = "a", column = "IDs" }', 'key "column".*mean "ID"'),
        ('[inputs]\nInn = { all = "a" }', 'no input "Inn".*mean "In"'),
        ('[inputs]\nIn = { all = "a" }\nin = { all = "b" }', "same input"),
        ('[[steps]]\npebble = "Tax"\nversion = 1\n[inputs]\nMid = { all = "a" }', 'from the step "Fees".*--none'),
        ('[[deliveries]]\nsheet = "Mdi"\n[[deliveries.to]]\ndataset = "a"', 'key "sheet".*mean "Mid"'),
        ('[[deliveries]]\n[[deliveries.trigger]]\non = "success"\nrun = "Rescu"', 'key "run".*mean "Rescue"'),
    ],
)
def test_a_mistake_names_file_key_and_fix(workspace, path, rest, words):
    path.write_text(f"{FEES}{rest}\n")
    with pytest.raises(PebbleflowError, match=f"(?s)Flow.toml.*{words}"):
        workspace.plan("Flow")


def test_commands_change_settings_and_leave_the_rest_of_the_file(workspace, path, cli):
    cli("workflow", "set", "Flow", "fees", "--timeout", "5m", "--retries", "2", "--on-error-run", "Rescue")
    cli("workflow", "bind", "Flow", "in", "--all", "entries", "--column", "ID")
    cli("workflow", "add", "Flow", "--as", "Any", "--condition", 'COUNTIF(In[ID], "a") > 0')
    drawn = cli("workflow", "add", "Flow", "--worker", "negate", "--remote", "--wait", "30s", "--when", "Any").stdout
    for words in [
        "timeout 5m, retries 2, backoff 1s, on error run Rescue",
        "all datasets tagged entries",
        "negate (remote worker)",
        "wait 30s",
        "Delivery of Out",
        "Amount as amount",
        "sent/{date}.csv",
    ]:
        assert words in drawn
    assert workspace.plan("Flow").step("Fees").policy == Policy(None, 300, 2, 1, "run", "Rescue")
    text = path.read_text()
    assert 'agreed\ntimeout = "5m"\nretries = 2\non_error = { run = "Rescue" }\n\n# Then the tax\n[[steps]]' in text
    assert """condition = 'COUNTIF(In[ID], "a") > 0'""" in text
    assert '# For the ledger\n[[deliveries]]\nsheet = "Out"' in text
    cli("workflow", "remove", "Flow", "negate", "Any")
    cli("workflow", "set", "Flow", "Fees", "--unset", "timeout", "--unset", "retries", "--unset", "on-error")
    cli("workflow", "bind", "Flow", "In", "--none")
    assert path.read_text() == BY_HAND


@pytest.mark.parametrize(
    "text",
    [
        'format = 1\nsteps = [{ pebble = "Fees", version = 1 }]\ninputs = { In = { newest = "a" } }',
        'format = 1\ninputs.In.newest = "a"\n[[steps]]\npebble = "Fees"\nversion = 1\non_error.run = "Rescue"',
        f'{FEES}[steps.on_error]\nrun = "Rescue"\n[inputs.In]\nnewest = "a"',
        f"{FEES}[inputs]\n# None yet\n",
        FEES.rstrip(),
    ],
)
def test_other_ways_to_write_a_table_can_be_changed(workspace, path, text):
    path.write_text(text)
    workspace.workflows.set("Flow", "Fees", retries=1, on_error="continue")
    workspace.workflows.bind("Flow", "In", all="b")
    workspace.workflows.add("Flow", "Tax", on_error={"run": "Rescue"}, timeout=2)
    plan = workspace.plan("Flow")
    assert [step.policy for step in plan.steps] == [
        Policy(retries=1, on_error="continue"),
        Policy(timeout=2, on_error="run", fallback="Rescue"),
    ]
    assert (plan.bindings["In"].newest, plan.bindings["In"].all) == (None, "b")
    workspace.workflows.remove("Flow", "Fees")
    assert not workspace.plan("Flow").bindings


def test_a_worker_is_wired_like_a_pebble_and_reads_a_bound_dataset(workspace, path, cli, edges, tmp_path):
    path.write_text(BY_HAND.partition("# For the ledger")[0])
    (tmp_path / "in.csv").write_text("ID,Amount\na,5\n")
    cli("workflow", "bind", "Flow", "In", "--dataset", "nothing", status=1)
    cli("workflow", "bind", "Flow", "In", "--dataset", workspace.datasets.add(tmp_path / "in.csv").id)
    report = workspace.workflows.add("Flow", worker="negate")
    assert edges(report) == {"negate/Mid": ["Fees/Mid"], "Tax/Mid": ["negate/Mid"]}
    assert workspace.run("Flow")["Out"]["Amount"].tolist() == [-20]


def test_all_mistakes_are_reported_at_once(workspace, path):
    rest = 'retries = "2"\nwait = "soon"\n[reading]\ndates = "ymd"\n[[deliveries]]\nsheet = "Mid"\n[[deliveries.to]]\n'
    path.write_text(f'{FEES}{rest}file = "a.txt"\noverwrite = 1\n')
    with pytest.raises(PebbleflowError) as raised:
        workspace.plan("Flow")
    assert {problem.place for problem in raised.value.problems} == {
        'step 1, key "retries"',
        'step 1, key "wait"',
        'reading, key "dates"',
        'delivery 1, place 1, key "file"',
        'delivery 1, place 1, key "overwrite"',
    }


def test_a_pebble_runs_without_pydantic(workspace, path):
    run = "import sys, pebbleflow; pebbleflow.Workspace().run('Fees'); sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", run], cwd=workspace.root).returncode == 0
