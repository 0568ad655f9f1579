import csv
import io
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest

from pebbleflow import Workspace
from pebbleflow.automation.database import Database
from pebbleflow.automation.jobs import Host, RunOrder
from pebbleflow.automation.queue import RunQueue
from tests.helpers.workbooks import save_workbook

# Notes each call, and then waits until the test lets it go on.
HOLD = """
import time
from pathlib import Path

import pebbleflow

ROOT = Path(__file__).parents[1]


@pebbleflow.worker(takes={"Tickets": {"Name": str}}, gives={"Passed": {"Name": str}}, each=True)
def hold(ticket):
    with open(ROOT / "calls.txt", "a") as calls:
        calls.write(ticket["Name"] + "\\n")
    while ticket["Name"].startswith("held") and not (ROOT / "go").exists():
        time.sleep(0.02)
    return ticket
"""
CSV = b"Code,Total,Count,Due\n007,10,4,2026-01-31\n008,9,3,2026-02-01\n"
SHARES = [{"Code": "007", "Each": 2.5, "Next": "2026-02-01"}, {"Code": "008", "Each": 3, "Next": "2026-02-02"}]


def make_workspace(folder):
    workspace = Workspace.init(folder)
    sheets = {
        "Bills": [["Code", "Total", "Count", "Due"], ["A1", 6, 2, 46000]],
        "Shares": [["Code", "Each", "Next"], ["=Bills!A2", "=Bills!B2/Bills!C2", "=Bills!D2+1"]],
    }
    dates = {"Bills!D2": "yyyy-mm-dd", "Shares!C2": "yyyy-mm-dd"}
    book = save_workbook(folder / "Split.xlsx", sheets, {"Bills!A1": "pebblestream:workflow-each"}, dates)
    workspace.add(book)
    workspace.workflows.create("Sent", "Split")
    with open(folder / "workflows" / "Sent.toml", "a", encoding="utf-8") as file:
        file.write('\n[[deliveries]]\nsheet = "Shares"\n[[deliveries.to]]\nfile = "sent/{run_id}.csv"\n')
    (folder / "workers").mkdir(exist_ok=True)
    (folder / "workers" / "holding.py").write_text(HOLD, encoding="utf-8")
    workspace.workflows.create("Held", [])
    workspace.workflows.add("Held", worker="hold")
    return folder


@pytest.fixture(scope="module")
def shared(start_module_server, tmp_path_factory):
    return start_module_server(make_workspace(tmp_path_factory.mktemp("runs")))


@pytest.fixture
def narrow(start_server, tmp_path):
    """One run at a time in a lane, and two waiting."""
    root = make_workspace(tmp_path / "narrow")
    return start_server(root, PEBBLEFLOW_MAX_RUNS_AT_ONCE="1", PEBBLEFLOW_MAX_QUEUED_RUNS="2")


def bill(code="007", total=10, count=4, due="2026-01-31"):
    return {"Code": code, "Total": total, "Count": count, "Due": due}


def split(server, rows, key=None, **options):
    body = {"target": "Split", "inputs": {"Bills": rows}, "wait": True} | options
    return server.client.post("/api/runs", json=body, headers={"Idempotency-Key": key} if key else {})


def ticket(server, name, key=None):
    body, headers = {"inputs": {"Tickets": [{"Name": name}]}}, {"Idempotency-Key": key} if key else {}
    return server.client.post("/api/workflows/Held/runs", json=body, headers=headers)


def upload(server, name, content=CSV, part="files", **fields):
    data = {"target": "Split", "wait": "true"} | fields
    return server.client.post("/api/runs", data=data, files=[(part, (name, content))])


def state(server, run_id, wait=0):
    return server.client.get(f"/api/runs/{run_id}", params={"wait": wait}).json()


def calls(server):
    path = server.root / "calls.txt"
    return path.read_text().split() if path.exists() else []


def until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_rows_in_and_out(shared):
    answer = split(shared, [bill(), bill("=1+1", None, 5)])
    assert answer.status_code == 200, answer.text
    run = answer.json()
    assert run["rows"] == {"Shares": [SHARES[0], {"Code": "=1+1", "Each": 0, "Next": "2026-02-01"}]}
    assert [(step["name"], step["status"], step["executions"]) for step in run["steps"]] == [("Split", "done", 2)]
    assert not (shared.root / "output").exists()

    address = f"{answer.headers['Location']}/result"
    text = shared.client.get(address, params={"format": "csv"}).text
    assert list(csv.reader(io.StringIO(text)))[1:] == [["007", "2.5", "2026-02-01"], ["'=1+1", "0", "2026-02-01"]]
    book = openpyxl.load_workbook(io.BytesIO(shared.client.get(address, params={"format": "xlsx"}).content))
    assert book.sheetnames == ["Shares", "Run"]
    assert (book["Shares"]["A3"].data_type, book["Shares"]["B2"].value, book["Shares"]["C2"].value.day) == ("s", 2.5, 1)
    until(lambda: not any((shared.root / ".pebbleflow" / "served" / "downloads").iterdir()))


def test_totals_are_asked_for_in_json_and_in_a_form(shared):
    answer = split(shared, [bill(), bill()], sum=["Shares"], by=["Code"], also=["count"])
    assert answer.json()["rows"] == {"Shares Totals": [{"Code": "007", "Count": 2, "Each": 5}]}
    answer = upload(shared, "Bills.csv", sum="Shares", also=["min", "max"])
    (totals,) = answer.json()["rows"]["Shares Totals"]
    assert (totals["Each"], totals["Each Min"], totals["Each Max"]) == (5.5, 2.5, 3)


def test_pages_cross_the_parts_of_a_large_result(shared):
    content = "Code,Total,Count,Due\n" + "".join(f"c{n},{2 * n},2,2026-01-31\n" for n in range(70_000))
    run_id = upload(shared, "Bills.csv", content.encode(), wait="false").json()["id"]
    assert state(shared, run_id, 60)["status"] == "done"
    found, offset = [], 0
    while offset is not None:
        page = shared.client.get(f"/api/runs/{run_id}/result", params={"limit": 30_000, "offset": offset}).json()
        found += [row["Each"] for row in page["rows"]]
        offset = page["next_offset"]
    assert found == list(range(70_000))


@pytest.mark.parametrize(
    ("name", "part"),
    [("Bills.csv", "files"), ("../../../../Bills.CSV", "files"), ("C:\\x\\con.csv", "files"), ("a.csv", "input:Bills")],
)
def test_an_upload_is_matched_and_kept_under_no_name_of_its_own(shared, name, part):
    assert upload(shared, name, part=part).json()["rows"] == {"Shares": SHARES}
    left = [path for path in shared.root.rglob("*.[cC][sS][vV]") if path.parent.name != "sent"]
    assert {(path.parents[1], path.stem) for path in left} == {(shared.root / ".pebbleflow/kept/uploads", "0")}


def test_a_request_says_how_to_read_an_upload(shared):
    content = CSV + "Average,1,1,\nЖук Москва,1,1,2026-01-31\n".encode("cp1251")
    assert '"encoding": "windows-1251"' in upload(shared, "Bills.csv", content).json()["error"]["fix"]
    assert '"totals": "skip"' in upload(shared, "Bills.csv", content, encoding="cp1251").json()["error"]["fix"]
    rows = upload(shared, "Bills.csv", content, encoding="cp1251", totals="skip").json()["rows"]["Shares"]
    assert [row["Code"] for row in rows] == ["007", "008", "Жук Москва"]


def test_bad_values_are_named(shared):
    for answer, words in [
        (split(shared, [bill(), bill(total="ten")]), ["Bills", "row 2", "Total", "ten"]),
        (split(shared, [bill(), bill(total={"a": 1})]), ["Bills", "row 2", "Total"]),
        (split(shared, [bill(), 7]), ["Bills", "row 2"]),
        (upload(shared, "March bills.csv", CSV.replace(b",9,", b",nine,")), ["March bills.csv", "Total", "nine"]),
    ]:
        assert answer.status_code == 422
        assert all(word in str(answer.json()["error"]) for word in words), answer.json()["error"]
        assert "uploads" not in answer.text


@pytest.mark.parametrize("number", ["NaN", "Infinity", "1e999"])
def test_what_is_no_number_does_not_pass_for_an_empty_cell(shared, number):
    body = json.dumps({"target": "Split", "wait": True, "inputs": {"Bills": [bill(total=12345)]}})
    assert shared.client.post("/api/runs", content=body.replace("12345", number)).status_code == 422


def test_no_request_names_a_place(shared):
    book, before = str(shared.root / "Split.xlsx"), shared.client.get("/api/runs").json()
    places = [{"target": target} for target in (book, "Split.xlsx", "../Split", "a\\Split", "", "a\0")]
    places += [{option: "x"} for option in ("output", "save_to", "scheduler", "run_id", "started_by")]
    for change in [*places, {"inputs": {"Bills": book}}, {"inputs": {"Bills": [book]}}]:
        assert split(shared, [bill()], **change).status_code == 422, change
    assert shared.client.get("/api/runs").json() == before
    assert split(shared, [bill()], target="Splat").status_code == 404
    assert shared.client.get("/api/runs/last").status_code == 404


@pytest.mark.parametrize("keep_going", [False, True])
def test_failed_rows_have_their_workbooks(shared, keep_going):
    answer = split(shared, [bill(), *(bill(f"bad{n}", n, 0) for n in range(8))], keep_going=keep_going)
    run = answer.json()
    assert (answer.status_code, run["status"]) == ((200, "partial") if keep_going else (422, "failed"))
    page = shared.client.get(f"/api/runs/{run['id']}/failures").json()
    assert page["failed"] == 8
    assert [failure["row"] for failure in page["failures"]] == list(range(2, 10 if keep_going else 7))
    book = openpyxl.load_workbook(io.BytesIO(shared.client.get(page["failures"][3]["explain"]).content))
    assert [cell.value for cell in book["Bills"][2]][:3] == ["bad3", 3, 0]
    assert shared.client.get(f"/api/runs/{run['id']}/result").status_code == (200 if keep_going else 409)


def test_history_has_the_runs_of_python_too(shared):
    served = split(shared, [bill()]).json()["id"]
    own = Workspace(shared.root).run("Split").record.id
    listed = [run["id"] for run in shared.client.get("/api/runs", params={"workflow": "split"}).json()]
    assert listed.count(served) == listed.count(own) == 1
    assert (state(shared, own)["status"], state(shared, own)["has_result"]) == ("done", False)


def test_fifty_at_once_each_get_their_own_answer(shared):
    with ThreadPoolExecutor(50) as pool:
        answers = list(pool.map(lambda n: split(shared, [bill(f"c{n}", 4 * n)]).json(), range(50)))
    assert [answer["rows"]["Shares"][0]["Each"] for answer in answers] == list(range(50))
    assert len({answer["id"] for answer in answers}) == 50


def test_one_key_delivers_once(shared):
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda _: split(shared, [bill()], "k1", target="Sent").json(), range(12)))
    assert all(answer["rows"] == {"Shares": SHARES[:1]} for answer in answers)
    assert {path.stem for path in (shared.root / "sent").glob("*.csv")} == {answer["id"] for answer in answers}
    assert len({answer["id"] for answer in answers}) == 1
    assert split(shared, [bill(total=11)], "k1", target="Sent").status_code == 409


def test_a_full_queue_refuses_and_cancelling_makes_room(narrow):
    going = ticket(narrow, "held").json()["id"]
    until(lambda: calls(narrow) == ["held"])
    first, second = (ticket(narrow, name).json()["id"] for name in ("first", "second"))
    refused = ticket(narrow, "third", "k")
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
    assert split(narrow, [bill()]).json()["rows"] == {"Shares": SHARES[:1]}
    assert [state(narrow, run_id)["status"] for run_id in (going, first)] == ["running", "queued"]
    assert [state(narrow, run_id)["steps"][0]["status"] for run_id in (going, first)] == ["running", "waiting"]

    assert narrow.client.post(f"/api/runs/{first}/cancel").json()["status"] == "cancelled"
    third = ticket(narrow, "third", "k").json()["id"]
    narrow.client.post(f"/api/runs/{going}/cancel")
    assert [state(narrow, run_id, 30)["status"] for run_id in (going, second, third)] == ["cancelled", "done", "done"]
    assert calls(narrow) == ["held", "second", "third"]


def test_a_kill_interrupts_the_run_and_keeps_the_queue(narrow):
    done = split(narrow, [bill()]).json()["id"]
    going = ticket(narrow, "held", "k").json()["id"]
    until(lambda: calls(narrow) == ["held"])
    queued = [ticket(narrow, "next").json()["id"], upload(narrow, "Bills.csv", wait="false").json()["id"]]
    narrow.restart()
    assert [state(narrow, run_id, 30)["status"] for run_id in (going, *queued)] == ["interrupted", "done", "done"]
    assert ticket(narrow, "held", "k").json()["id"] == going
    assert calls(narrow) == ["held", "next"]
    for run_id, rows in ((done, SHARES[:1]), (queued[1], SHARES)):
        assert narrow.client.get(f"/api/runs/{run_id}/result").json()["rows"] == rows


def test_only_the_holders_runs_begin(tmp_path):
    workspace = Workspace(make_workspace(tmp_path))
    host = Host(workspace.root, workspace.workflows, workspace.plan, workspace._run, workspace.compare)
    runs = RunQueue(host, database := Database(tmp_path / "state.sqlite"))
    runs.start()
    try:
        with runs.exclusive(), ThreadPoolExecutor(1) as pool:
            other = pool.submit(runs.submit_order, RunOrder("Split"), "other", "a schedule").result()
            runs.submit_order(RunOrder("Split"), "own", "the holder").ended.result(30)
            assert [runs.store.get("own").status, runs.store.get("other").status] == ["done", "queued"]
        other.ended.result(30)
        assert runs.store.get("other").status == "done"
    finally:
        runs.stop()
        database.close()


def test_old_runs_make_room(start_server, tmp_path):
    root = make_workspace(tmp_path / "small")
    server = start_server(root, PEBBLEFLOW_MAX_KEPT_RUNS="3", PEBBLEFLOW_MAX_KEPT_BYTES="1")
    ids = [split(server, [bill(total=n)], f"k{n}").json()["id"] for n in range(5)]
    until(lambda: [server.client.get(f"/api/runs/{n}/result").status_code for n in ids] == [404, 404, 410, 410, 200])
    assert split(server, [bill(total=0)], "k0").status_code == 410
    assert [path.name for path in (root / ".pebbleflow" / "served" / "results").iterdir()] == ids[-1:]
    assert {record.id for record in Workspace(root).runs()} == set(ids[2:])


@pytest.mark.parametrize("is_page", [False, True])
@pytest.mark.parametrize(
    "rows, options, field, control",
    [
        ([bill(), bill(count=0)], {}, '"keep_going": true', "choose “Keep going”"),
        ([bill(), bill(count="x")], {}, '"keep_going": true', "choose “Keep going”"),
        ([bill(due="3/4/2026")], {}, '"dates": "dmy" or "dates": "mdy"', "Choose the date order “Day first”"),
        ([bill(total="$1.234")], {}, '"decimal": "." or "decimal": ","', "Choose the decimal mark"),
        ([bill()], {"as_of": "soon"}, '"as_of"', "“As of”"),
        ([bill()], {"seed": -1}, '"seed"', "“Seed”"),
        ([bill()], {"sample": ["Bills"]}, 'named by "sample"', "named by “Use the sample rows”."),
        ([], {"inputs": {}}, '"sample": ["Bills"]', "Choose a file for Bills"),
    ],
)
def test_errors_name_the_requests_fields_or_the_pages_controls(shared, rows, options, field, control, is_page):
    headers = {"Origin": shared.url, "Pebbleflow-Page": "1"} if is_page else {}
    body = {"target": "Split", "inputs": {"Bills": rows}, "wait": True} | options
    run = shared.client.post("/api/runs", json=body, headers=headers).json()
    assert (control if is_page else field) in " ".join(run["error"][part] for part in ("cause", "place", "fix"))
    for part in ("", "/failures", "/explain?step=Split", "/explain?step=Split&row=2&nth=9"):
        answer = shared.client.get(f"/api/runs/{run['id']}{part}", headers=headers)
        if answer.headers["content-type"] == "application/json":
            assert not re.search(r'[ "]--?[a-z]', answer.text), answer.text


def test_a_stored_runs_notices_are_worded_for_each_caller(shared):
    run = upload(shared, "Bills.csv", CSV.replace(b"007", "Café".encode("windows-1252"))).json()
    for headers, words in (({}, 'pass "encoding": "NAME"'), ({"Pebbleflow-Page": "1"}, "choose the encoding NAME")):
        (notice,) = shared.client.get(f"/api/runs/{run['id']}", headers=headers).json()["summary"]["notices"]
        assert words in notice
    assert "pass --encoding NAME" in Workspace(shared.root).run_record(run["id"]).notices[0]


def test_the_page_is_told_whom_to_ask_for_what_takes_a_terminal(start_server, tmp_path):
    workspace = Workspace.init(tmp_path / "own")
    sheets = {"In": [["n"], [1]], "Out": [["Sum"], ["=SUM(SEQUENCE(In!A2,1000))"]]}
    workspace.add(save_workbook(tmp_path / "Big.xlsx", sheets))
    server = start_server(workspace.root, "--memory", "20MB", PEBBLEFLOW_MAX_ARRAY_CELLS="10000000")
    for count, words in ((9000, "raise the memory budget to"), (11_000, "PEBBLEFLOW_MAX_ARRAY_CELLS")):
        body = {"target": "Big", "inputs": {"In": [{"n": count}]}, "wait": True}
        said = server.client.post("/api/runs", json=body, headers={"Origin": server.url, "Pebbleflow-Page": "1"}).text
        assert words in said and "Ask whoever runs this server" in said and "command line" not in said, said
