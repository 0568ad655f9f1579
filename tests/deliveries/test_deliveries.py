import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date
from pathlib import Path
from urllib.parse import quote

import pandas as pd
import pytest

from pebbleflow import Workspace
from pebbleflow.secrecy import scrub
from tests.deliveries.steps import RUN, delivery, entries, statuses

SQL = 'sql = "sqlite:///books.db"\ntable = "ledger"'
ROWS = [("007", "2026-03-01", 2.5, 0), ("=b", "2026-03-02", 2.0, 1)]


def sql(statement="select * from ledger"):
    with closing(sqlite3.connect("books.db")) as connection, connection:
        return connection.execute(statement).fetchall()


def test_every_stage_and_every_kind_of_place(cli, flow, workspace, listener):
    stages = """convert = { Share = "share", Day = "day", account = "id", Large = "large" }
        filter = '[@share] < MAX(Ledger[share])'
        enrich = { run = "{run_id}", on = "{date}", source = "ERP", n = 3 }"""
    files = [f'file = "sent/L {{date}}.{ending}"' for ending in ("csv", "xlsx", "parquet")]
    flow(delivery(*files, 'dataset = "posted"', SQL, f'webhook = "{listener.url}"', stages=stages))
    shown = cli(*RUN, "--as-of", "2026-03-31").stdout
    run = workspace.run_record("last").id
    assert statuses(workspace) == ["delivered"] * 6
    assert "sent/L 2026-03-31.csv" in shown
    row = {"share": 2, "day": "2026-03-02", "id": "=b", "large": True}
    row |= {"run": run, "on": "2026-03-31", "source": "ERP", "n": 3}
    assert listener.calls[0][2]["rows"] == [row]
    assert sql() == [tuple(row.values())]
    assert [column[2] for column in sql("pragma table_info(ledger)")][:4] == ["DOUBLE", "DATE", "TEXT", "BOOLEAN"]
    lines = Path("sent/L 2026-03-31.csv").read_text(encoding="utf-8").splitlines()
    assert lines == [",".join(row), f"2,2026-03-02,'=b,TRUE,{run},2026-03-31,ERP,3"]
    assert pd.read_parquet("sent/L 2026-03-31.parquet")["day"].tolist() == [date(2026, 3, 2)]
    assert pd.read_excel("sent/L 2026-03-31.xlsx", engine="openpyxl")["id"].tolist() == ["=b"]
    assert len(list(Path("sent").iterdir())) == 3
    assert [dataset.rows for dataset in workspace.datasets.list("posted")] == [1]


@pytest.mark.parametrize("header", ['say "hi"', "it's", "%(rate)s 5%", ":name ?", "select", "a.b [c]", "größe"])
def test_headers_stay_names_in_sql(cli, flow, header):
    name = json.dumps(header)
    flow(delivery(SQL, stages=f"convert = {{ Share = {name} }}"))
    cli(*RUN)
    cli(*RUN)
    assert [column[1] for column in sql("pragma table_info(ledger)")] == [header]
    assert sql() == [(2.5,), (2.0,)] * 2


def test_replace_keeps_a_table_that_fits_and_rolls_back(cli, flow):
    flow(delivery(f'{SQL}\nmode = "replace"'))
    sql("create table ledger (account text, day text, share real check (share < 9), large integer)")
    sql("insert into ledger values ('old', '', 0, 0)")
    cli(*RUN)
    assert sql() == ROWS
    entries(*[2] * 6000, 1)
    assert "CHECK constraint failed" in cli(*RUN, status=1).output
    assert sql() == ROWS


def test_a_relative_place_is_the_workspaces(cli, flow, tmp_path, monkeypatch):
    flow(delivery(SQL, 'file = "l.csv"'))
    monkeypatch.chdir(tmp_path / "workflows")
    cli("run", "Books", "-i", "../Entries.csv")
    assert (tmp_path / "books.db").exists() and (tmp_path / "l.csv").exists()


@pytest.mark.parametrize(
    "path, words", [("500", "answered 500"), ("302", "not followed"), ("slow", "no answer"), ("drip", "no answer")]
)
def test_a_failed_place_fails_the_run_and_the_rest_are_tried(cli, flow, workspace, listener, path, words):
    triggers = [f'on = "{on}"\nwebhook = "{listener.url}/{on}"' for on in ("success", "failure")]
    flow(delivery(f'webhook = "{listener.url}/{path}"\ntimeout = "500ms"', SQL, triggers=triggers))
    shown = cli(*RUN, status=1).output
    assert words in shown and "table ledger" in shown
    assert [call[0] for call in listener.calls] == [f"/{path}", "/failure"]
    assert statuses(workspace) == ["failed", "delivered", "skipped", "called"]
    assert workspace.run_record("last").status == "failed"
    assert sql() == ROWS and Path("output/Books.xlsx").exists()


@pytest.mark.parametrize("answer, words", [(401, "answered 401"), (200, "did not take the whole call")])
def test_an_answer_that_comes_before_a_large_body_is_read(cli, flow, workspace, listener, answer, words):
    entries(*[1] * 1000)
    flow(delivery(f'webhook = "{listener.url}/early/{answer}"', stages=f'enrich = {{ note = "{"x" * 30_000}" }}'))
    cli(*RUN, status=1)
    assert words in workspace.run_record("last").deliveries[0].error


def test_a_failure_trigger_needs_no_sheet(cli, flow, listener):
    flow(f'[[deliveries]]\n[[deliveries.trigger]]\non = "failure"\nwebhook = "{listener.url}"')
    cli(*RUN)
    entries(0)
    cli(*RUN, status=1)
    ((_, _, body),) = listener.calls
    assert body["status"] == "failed" and "#DIV/0!" in body["error"]


@pytest.mark.parametrize("rows", ["a,2026-03-01,lots", "a,2026-03-01,1"])
def test_no_absolute_path_reaches_a_webhook(cli, flow, listener, tmp_path, tmp_path_factory, rows):
    data = tmp_path_factory.mktemp("elsewhere") / "Month End" / "Entries.csv"
    data.parent.mkdir()
    data.write_text(f"Account,Day,Amount\n{rows}\n", encoding="utf-8")
    places = [f"file = '{data}'", f"sql = 'sqlite:///{data}'\ntable = 't'", f'webhook = "{listener.url}"']
    flow(delivery(*places, triggers=[f'on = "failure"\nwebhook = "{listener.url}"']))
    cli("run", "Books", "-i", data, status=1)
    assert "Entries.csv" in listener.calls[-1][2]["error"]
    sent = json.dumps([body for _, _, body in listener.calls])
    assert not any(folder in sent for folder in (tmp_path.parent.name, "elsewhere", "End"))


def test_only_changed_counts_from_the_last_success_at_each_place(cli, flow, workspace, listener):
    flow(delivery(SQL, f'webhook = "{listener.url}"', stages='only_changed = true\nenrich = { run = "{run_id}" }'))
    for amounts, answer, expected in [
        ((1, 2), 500, ["delivered", "failed"]),
        ((1, 2), 200, ["skipped", "delivered"]),
        ((1, 2), 200, ["skipped", "skipped"]),
        ((1, 3), 200, ["delivered", "delivered"]),
    ]:
        entries(*amounts)
        listener.status = answer
        cli(*RUN, status=int(answer == 500))
        assert statuses(workspace) == expected
    for state in Path(".pebbleflow/deliveries").iterdir():
        state.write_text('{"format": 99}', encoding="utf-8")
    assert "Upgrade pebbleflow" in cli(*RUN, status=1).output


@pytest.mark.parametrize(
    "arguments, status, key", [((*RUN, "--keep-going"), 3, "partial"), (("run", "Books"), 0, "samples")]
)
def test_partial_and_sample_runs_deliver_only_if_asked(cli, flow, arguments, status, key):
    entries(1, 0, 2)
    flow(delivery(SQL))
    assert f"{key} = true" in cli(*arguments, status=status).stdout
    assert not Path("books.db").exists()
    flow(delivery(SQL, stages=f"{key} = true"))
    cli(*arguments, status=status)
    assert [row[2:] for row in sql()] == [(10, 0), (5, 0)]


def test_what_never_delivers(cli, flow):
    flow(delivery(SQL, 'webhook = "${PEBBLEFLOW_TEST_UNSET}"'))
    cli("workflow", "show", "Books")
    assert "PEBBLEFLOW_TEST_UNSET is not set" in cli(*RUN, status=1).output
    assert not Path("output").exists()
    cli(*RUN, "--no-deliver")
    cli("explain", "last", "Post", "--row", "2", "-o", "one.xlsx")
    cli("compare", "Books", "Books", "-i", "Entries.csv")
    assert not Path("books.db").exists()


def test_a_skipped_sheet_is_a_skipped_delivery(cli, flow, workspace):
    flow('when = "Never"\n[[steps]]\nname = "Never"\ncondition = "1 > 2"\n' + delivery(f'{SQL}\nmode = "replace"'))
    cli(*RUN)
    assert statuses(workspace) == ["skipped"]
    assert not Path("books.db").exists()


def test_a_filter_that_gives_an_error_delivers_nothing(cli, flow):
    flow(delivery(SQL, stages="filter = '1 / ([@Share] - 2) > 0'"))
    assert "#DIV/0!" in cli(*RUN, status=1).output
    assert not Path("books.db").exists()


def test_an_earlier_file_stays(cli, flow, workspace):
    flow(delivery('file = "sent/{date}.csv"', 'file = "sent/fixed.csv"', 'file = "sent/now.csv"\noverwrite = true'))
    cli(*RUN, "--as-of", "2026-03-31")
    entries(1)
    cli(*RUN, "--as-of", "2026-03-31", status=1)
    assert statuses(workspace) == ["delivered", "failed", "delivered"]
    sizes = {path.stem: len(pd.read_csv(path)) for path in Path("sent").iterdir()}
    assert sizes == {"2026-03-31": 2, "2026-03-31 (2)": 1, "fixed": 2, "now": 1}


@pytest.mark.parametrize(
    "file, words",
    [
        ("Entries.csv", "an input"),
        ("library/L.xlsx", "the library"),
        ("datasets/L.csv", "own"),
        ("output/Books.xlsx", "the result"),
    ],
)
def test_files_that_are_never_replaced(cli, flow, file, words):
    before = Path("Entries.csv").read_bytes()
    flow(delivery(f'file = "{file}"\noverwrite = true'))
    assert words in cli(*RUN, status=1).output
    assert Path("Entries.csv").read_bytes() == before


def test_a_started_workflow_is_handed_the_sheet(cli, flow, workspace):
    trigger = 'condition = "SUM(Ledger[Amount]) > 4"\nrun = "Next"\ninput = "Entries"'
    flow(delivery(stages='convert = { Account = "Account", Day = "Day", Share = "Amount" }', triggers=[trigger]))
    flow(delivery(SQL), "Next")
    cli(*RUN)
    first, second = sorted(workspace.runs(), key=lambda record: record.workflow)
    assert first.id in second.started_by and second.id in first.deliveries[0].place
    assert sql() == [("007", "2026-03-01", 4, 0), ("=b", "2026-03-02", 5, 0)]
    entries(10)
    cli(*RUN)
    assert statuses(workspace) == ["skipped"]


@pytest.mark.parametrize("moment, runs", [('on = "success"', 0), ('condition = "TRUE"', 2)])
def test_circles_are_stopped(cli, flow, workspace, moment, runs):
    for name, other in (("Books", "Next"), ("Next", "Books")):
        flow(delivery(stages="samples = true", triggers=[f'{moment}\nrun = "{other}"']), name)
    assert "Books -> Next -> Books" in cli(*RUN, status=1).output
    assert [record.status for record in workspace.runs()] == ["failed"] * runs
    cli("workflow", "show", "Books", status=0 if runs else 1)


def test_a_policy_starts_a_workflow(cli, flow, workspace):
    flow('on_error = { run = "Next" }')
    flow("", "Next")
    entries(0)
    cli(*RUN, status=1)
    started = [record for record in workspace.runs() if record.started_by]
    assert [(record.workflow, record.status) for record in started] == [("Next", "done")]


def test_secrets_arrive_and_are_written_nowhere(cli, start_cli, flow, listener, tmp_path):
    word = "s3cr3t/p@ss w%rd"
    hook = f'webhook = "{listener.url}/500?key=${{WORD}}"\nheaders = {{ Authorization = "Bearer ${{WORD}}" }}'
    places = [hook, 'webhook = "${HOOK}"', 'sql = "${BROKEN}"\ntable = "t"', 'sql = "no://u:${WORD}@/d"\ntable = "t"']
    alarm = f'on = "failure"\nwebhook = "{listener.url}"'
    flow(delivery(*places, SQL, stages="only_changed = true", triggers=[alarm]))
    process = start_cli(*RUN, "--json", WORD=word, HOOK=f"{listener.url}/500/s3cr3t-path", BROKEN=f"u:{word}")
    shown = "".join(process.communicate()) + cli("runs", "show", "last").output
    assert process.returncode == 1 and "4 deliveries" in shown and "Traceback" not in shown
    path, headers, _ = listener.calls[0]
    assert (path, headers["Authorization"]) == (f"/500?key={quote(word, safe='')}", f"Bearer {word}")
    assert "s3cr3t" not in shown + json.dumps(listener.calls[-1][2])
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()] == []


@pytest.mark.parametrize(
    "text, scrubbed",
    [
        ("bad 'p w/\\'d\"!' or p%20w%2F%27d%22%21 or p+w%2f%27d%22%21", "bad '${A_TOKEN}' or ${A_TOKEN} or ${A_TOKEN}"),
        ("at pg://me:typed@db/x", "at pg://me:***@db/x"),
        ("at http://host:80/a@2", "at http://host:80/a@2"),
    ],
)
def test_scrub(monkeypatch, text, scrubbed):
    monkeypatch.setenv("A_TOKEN", "p w/'d\"!")
    assert scrub(text) == scrubbed


@pytest.mark.parametrize(
    "text, key, fix",
    [
        (delivery(SQL).replace("Ledger", "Leger"), "sheet", 'Did you mean "Ledger"'),
        (delivery(), "to", "[[deliveries.to]]"),
        (delivery(SQL, stages='convert = ["Shares"]'), "convert", 'Did you mean "Share"'),
        (delivery(SQL, stages="convert = [1]"), "convert", "like this"),
        (delivery(SQL, stages="filter = '[@Shares] > 1'"), "filter", "Share"),
        (delivery(SQL, stages="enrich = { share = 1 }"), "enrich", "another name"),
        (delivery(SQL, stages='enrich = { a = "{runid}" }'), "enrich", "run_id"),
        (delivery(f'{SQL}\nmode = "replce"'), "mode", "replace"),
        (delivery('sql = "sqlite:///a.db"'), "table", "Add a line"),
        (delivery('sql = "no://me:hunter2@/db"\ntable = "t"'), "sql", "${NAME}"),
        (delivery('sql = "no:///db?password=hunter2"\ntable = "t"'), "sql", "${NAME}"),
        (delivery('webhook = "${U}"\nheaders = { Authorization = "hunter2" }'), "headers", "${NAME}"),
        (delivery('webhook = "hook"'), "webhook", "https://"),
        (delivery('webhook = "${U}"\ntimeout = "soon"'), "timeout", "30s"),
        (delivery('file = "a.txt"'), "file", ".csv"),
        (delivery(triggers=['run = "Other"']), "on", "success"),
        (delivery(triggers=['on = "success"\nrun = "books"']), "run", "another workflow"),
        (delivery(triggers=['on = "success"\nrun = "Othr"']), "run", 'Did you mean "Other"'),
        (delivery(triggers=['on = "success"\nrun = "Other"\ninput = "Entry"']), "input", "Entries"),
    ],
)
def test_mistakes_are_reported_before_anything_runs(cli, flow, workspace, text, key, fix):
    flow(text)
    flow("", "Other")
    shown = cli(*RUN, status=1).output
    assert "workflows/Books.toml" in shown and f'key "{key}"' in shown and fix in shown
    assert "hunter2" not in shown and workspace.runs() == []


@pytest.mark.parametrize("doubt, arguments, status", [("samples", RUN[:2], 0), ("partial", (*RUN, "--keep-going"), 3)])
def test_doubtful_rows_stay_so_in_the_workflows_that_are_handed_them(cli, flow, doubt, arguments, status):
    stages = f'{doubt} = true\nconvert = {{ Account = "Account", Day = "Day", Share = "Amount" }}'
    for name, then in (("Books", "Next"), ("Next", "Last")):
        flow(delivery(stages=stages, triggers=[f'on = "success"\nrun = "{then}"\ninput = "Entries"']), name)
    flow(delivery('file = "real.csv"') + delivery('file = "trial.csv"', stages=f"{doubt} = true"), "Last")
    entries(1, 0)
    cli(*arguments, status=status)
    assert Path("trial.csv").exists() and not Path("real.csv").exists()


def test_runs_at_once_deliver_unchanged_rows_once(cli, flow, tmp_path):
    flow(delivery(SQL, stages="only_changed = true"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Workspace(tmp_path).run("Books", tmp_path / "Entries.csv"), range(4)))
    assert sql() == ROWS


def test_a_deliverys_variable_is_hidden_in_a_run_that_does_not_deliver(cli, flow, tmp_path, monkeypatch):
    monkeypatch.setenv("DESK_ADDRESS", "http://127.0.0.1/in/sesame-1234")
    (tmp_path / "workers").mkdir(exist_ok=True)
    source = "import os, pebbleflow\n@pebbleflow.worker()\ndef tell():\n    raise OSError(os.environ['DESK_ADDRESS'])\n"
    (tmp_path / "workers" / "desk.py").write_text(source, encoding="utf-8")
    flow('[[steps]]\nworker = "tell"\n' + delivery('webhook = "${DESK_ADDRESS}"'))
    shown = cli(*RUN, "--no-deliver", status=1).output
    assert "OSError: ${DESK_ADDRESS}" in shown and "sesame" not in shown
