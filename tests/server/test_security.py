import os
import shutil
import socket
import stat
import subprocess
import sys

import httpx
import pytest

from pebbleflow import Workspace
from pebbleflow.secrecy import public_text
from pebbleflow.server.library import attachment
from tests.helpers.clusters import listening_on
from tests.helpers.pebbles import scaler

SECRET = "correct-horse-battery"
posix_only = pytest.mark.skipif(os.name != "posix", reason="it needs signals or file modes")


@pytest.fixture(scope="module")
def served(start_module_server, tmp_path_factory):
    """Beside its workspace are a workbook, a workflow and a module, which no request may reach."""
    home = tmp_path_factory.mktemp("home")
    workspace = Workspace.init(home / "workspace")
    workspace.add(scaler(home / "Outside.xlsx"), name="Fees")
    workspace.workflows.create("Close", "Fees")
    shutil.copy(workspace.root / "workflows/Close.toml", home / "Outside.toml")
    (home / "outside.py").write_text(f"open({str(home / 'imported')!r}, 'w').close()\n")
    limits = {"PEBBLEFLOW_MAX_REQUEST_BYTES": "2000", "PEBBLEFLOW_MAX_UPLOAD_BYTES": "20000"}
    environment = limits | {"PYTHONPATH": str(home), "BOOKS_PASSWORD": SECRET}
    return start_module_server(workspace.root, "--allow-host", "Models.test", **environment)


def refusal(answer, status):
    assert answer.status_code == status, answer.text
    assert "Traceback" not in answer.text
    return answer.json()["error"]


def edit(server, **body):
    revision = server.client.get("/api/workflows/Close").json()["revision"]
    return server.client.post("/api/workflows/Close/edits", json={"revision": revision, **body})


def test_every_route_needs_the_token(served):
    paths = served.client.get("/api/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path]]
    assert {("get", "/api/workflows"), ("post", "/api/runs"), ("get", "/api/starters")} <= set(routes)
    wrong = ["", "Bearer", f"Bearer {served.token[:-1]}", f"Basic {served.token}", "Bearer é".encode()]
    for method, path in [*routes, ("get", "/api/openapi.json"), ("get", "/docs"), ("post", "/")]:
        for header in wrong:
            answer = served.client.request(
                method, path, params={"token": served.token}, headers={"Authorization": header}
            )
            assert "token" in refusal(answer, 401)["cause"]
            assert answer.headers["www-authenticate"] == "Bearer"


def test_only_the_page_is_open_and_nothing_comes_from_elsewhere(served):
    for path, status in {"/": 200, "/static/api.js": 200, "/static/%2e%2e/app.py": 404, "/api/pebbles": 401}.items():
        answer = httpx.get(served.url + path, trust_env=False)
        assert answer.status_code == status
        assert answer.headers["x-content-type-options"] == "nosniff"
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert served.token not in answer.text
    assert [served.client.get(path).status_code for path in ("/docs", "/redoc")] == [404, 404]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.test"}, 403),
        ({"Host": "localhost.other.test:80"}, 403),
        ({"Host": "other.test", "Origin": "http://other.test"}, 403),
        ({"Origin": "http://other.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9001"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:9000"}, 200),
        ({"Host": "models.test", "Origin": "https://models.test"}, 200),
    ],
)
def test_other_origins_and_host_names_are_refused(served, headers, status):
    for path in ("/", "/api/workflows"):
        answer = served.client.get(path, headers=headers)
        assert answer.status_code == status
        assert "access-control-allow-origin" not in answer.headers


def test_it_listens_on_loopback_only(served):
    assert listening_on(served.process) == {"127.0.0.1"}


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "body", "setting"),
    [
        ("/api/workflows", {"json": {"name": "Big", "description": "x" * 3000}}, "MAX_REQUEST_BYTES"),
        ("/api/runs", {"json": {"target": "Close", "inputs": {"In": [{"ID": "x" * 3000}]}}}, "MAX_REQUEST_BYTES"),
        ("/api/pebbles", {"files": {"file": ("Big.xlsx", b"x" * 30000)}}, "MAX_UPLOAD_BYTES"),
        ("/api/runs", {"files": {"files": ("In.csv", b"x" * 30000)}, "data": {"target": "Close"}}, "MAX_UPLOAD_BYTES"),
    ],
)
def test_bodies_are_limited(served, path, body, setting, is_chunked):
    whole = served.client.build_request("POST", path, **body)
    content = iter([whole.read()[:1000], whole.read()[1000:]]) if is_chunked else whole.read()
    answer = served.client.post(path, content=content, headers={"Content-Type": whole.headers["content-type"]})
    assert setting in refusal(answer, 413)["fix"]
    assert not (served.root / "workflows/Big.toml").exists()
    assert "Traceback" not in served.log


def test_a_chunked_body_is_refused_before_it_ends(served):
    url = httpx.URL(served.url)
    head = f"POST /api/workflows HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {served.token}\r\n"
    with socket.create_connection((url.host, url.port), timeout=30) as connection:
        connection.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n1000\r\n{'x' * 4096}\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_no_name_leads_out_of_the_workspace(served):
    home, client = served.root.parent, served.client
    workbook = (home / "Outside.xlsx").read_bytes()
    for stem in ["../Outside", "../../Outside", "..\\..\\Outside", str(home / "Outside"), ".."]:
        for name in (stem, f"{stem}.xlsx"):
            escaped = "".join(f"%{byte:02X}" for byte in name.encode())
            for route in ("pebbles/{}", "pebbles/{}/download", "workflows/{}"):
                refusal(client.get(f"/api/{route.format(escaped)}"), 404)
            refusal(client.delete(f"/api/workflows/{escaped}?revision=0"), 404)
            refusal(client.post("/api/workflows", json={"name": name}), 422)
            refusal(edit(served, action="add_pebble", pebble=name), 422)
            assert client.post("/api/runs", json={"target": name}).status_code in (400, 404, 422)
            refusal(client.post("/api/pebbles", files={"file": (name, workbook)}), 422)
        data = {"files": {"files": (f"{stem}.csv", b"ID,Amount\na,1\n")}, "data": {"target": "Close", "wait": "true"}}
        assert client.post("/api/runs", **data).status_code in (200, 422)
    assert not list(home.glob("**/Outside.csv"))
    assert [pebble["name"] for pebble in client.get("/api/pebbles").json()["pebbles"]] == ["Fees"]
    assert sorted(path.name for path in home.glob("Outside*")) == ["Outside.toml", "Outside.xlsx"]


@pytest.mark.parametrize(
    "body",
    [
        {"action": "add_worker", "worker": "outside:anything"},
        {"action": "add_worker", "worker": "../outside.py:anything"},
        {"action": "policy", "step": "Fees", "worker": "outside:anything"},
        {"action": "delivery", "to": "sent.csv"},
        {"action": "description", "description": "", "deliveries": [{"to": [{"file": "sent.csv"}]}]},
    ],
)
def test_no_edit_adds_code_or_a_delivery(served, body):
    before = (served.root / "workflows/Close.toml").read_bytes()
    refusal(edit(served, **body), 422)
    assert (served.root / "workflows/Close.toml").read_bytes() == before
    assert not (served.root.parent / "imported").exists()


def test_text_in_an_edit_stays_text_and_code_is_no_upload(served):
    text = '"""\n[[deliveries]]\nsheet = "Out"\n[[deliveries.to]]\nfile = \'sent.csv\'\n'
    workflow = edit(served, action="description", description=text).json()
    assert (workflow["description"], workflow["deliveries"]) == (text, [])
    refusal(served.client.post("/api/pebbles", files={"file": ("code.py", b"print(1)")}), 422)
    assert not list(served.root.rglob("code.py"))


def test_answers_hold_no_secret_or_absolute_path(served):
    root = served.root
    (root / "workers").mkdir()
    (root / "workers/broken.py").write_text(
        "import os\nraise OSError(os.environ['BOOKS_PASSWORD'], __file__, os.__file__)\n# @worker\n"
    )
    places = f"[[deliveries.to]]\nfile = '{root.parent / 'sent.csv'}'\n"
    places += f"[[deliveries.to]]\nsql = 'sqlite:///{root.parent / 'books.db'}'\ntable = 'fees'\n"
    start = 'format = 1\n[[steps]]\npebble = "Fees"\nversion = 1\n'
    (root / "workflows/Sent.toml").write_text(f'{start}[[deliveries]]\nsheet = "Out"\n{places}')
    (root / "workflows/Broken.toml").write_text(f'{start}[[steps]]\nworker = "broken:f"\n')
    texts = [served.client.get(f"/api/{path}").text for path in ("workers", "workflows/Broken", "workflows/Sent")]
    texts.append(served.client.post("/api/pebbles", files={"file": ("Bad one.xlsx", b"text")}).text)
    for text, expected in zip(texts, ["broken.py", "broken.py", "file sent.csv", '"Bad one.xlsx'], strict=True):
        assert expected in text
        assert not any(part in text for part in (SECRET, root.parent.name, os.path.dirname(os.__file__)))
    run = served.client.post(
        "/api/runs", files={"files": ("In.csv", b"ID,Amount\na,1\n")}, data={"target": "Sent", "wait": "true"}
    )
    assert run.json()["status"] == "done" and (root.parent / "sent.csv").exists()
    for answer in (run, served.client.get("/api/runs"), served.client.get(f"/api/runs/{run.json()['id']}")):
        assert root.parent.name not in answer.text


def test_messages_lose_their_folders_but_not_their_slashes(tmp_path):
    root = tmp_path / "My models"
    kept = 'Connect "UK/Fees", see /api/runs/7, or write =(A1)/B1/C1.'
    assert public_text(kept, root) == kept
    assert public_text("webhook https://hooks.test/T1/key", root) == "webhook https://hooks.test/..."
    assert public_text(f"{root / 'a.py'} reads '{tmp_path / 'in' / 'b.csv'}'", root) == "a.py reads 'b.csv'"


@pytest.mark.parametrize(
    "text, public",
    [
        ("/nowhere/Jo O'Neill/My Files/a.csv: bad. See UK/Fees.", "a.csv: bad. See UK/Fees."),
        ("file=/nowhere/in/a.csv and UK/Fees", "file=a.csv and UK/Fees"),
        (r"C:\Users\Jo Smith\OneDrive - Acme, Inc\a b.csv, row 2", "a b.csv, row 2"),
        (r"No such file: 'C:\\Users\\jo\\a.csv'", "No such file: 'a.csv'"),
        (r"[\\files\finance\in\a.csv]", "[a.csv]"),
    ],
)
def test_every_spelling_of_an_absolute_path_is_cut(tmp_path, text, public):
    assert public_text(text, tmp_path) == public


def test_a_download_name_cannot_break_out_of_its_header():
    header = attachment('é";\r\n/.csv')["Content-Disposition"]
    assert header == "attachment; filename=\"______.csv\"; filename*=UTF-8''%C3%A9_%3B___.csv"


@posix_only
def test_the_token_is_private_and_lasts_and_ctrl_c_stops(server, start_server):
    first = server.token
    assert len(first) >= 40 and stat.S_IMODE((server.root / ".pebbleflow/token").stat().st_mode) == 0o600
    server.restart()
    assert server.token == first and server.client.get("/api/pebbles").status_code == 200
    url = httpx.URL(server.url)
    head = f"POST /api/workflows HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {first}\r\n"
    with socket.create_connection((url.host, url.port), timeout=30) as unfinished:
        unfinished.sendall(f"{head}Content-Length: 9\r\nExpect: 100-continue\r\n\r\n".encode())
        assert unfinished.recv(100).startswith(b"HTTP/1.1 100")
        assert server.interrupt() == 0
        assert unfinished.recv(100).startswith(b"HTTP/1.1 503")
    assert "Traceback" not in server.log and first not in server.log
    given = start_server(server.root, PEBBLEFLOW_TOKEN="a+b&c#d")
    assert given.token == "a+b&c#d" and given.client.get("/api/pebbles").status_code == 200
    refusal(given.client.get("/api/pebbles", headers={"Authorization": f"Bearer {first}"}), 401)


def test_a_second_server_or_a_taken_port_is_a_clear_error(served, cli, workspace):
    assert "Another server is running" in cli("-C", served.root, "serve", "--port", 0, status=1).stderr
    port = httpx.URL(served.url).port
    assert f"Port {port} is in use" in cli("serve", "--port", port, status=1).stderr


def test_without_the_extra_it_says_how_to_install_it(workspace):
    code = "import sys; sys.modules['fastapi'] = None; from pebbleflow.cli import main; main(['serve'])"
    ended = subprocess.run([sys.executable, "-c", code], cwd=workspace.root, capture_output=True, text=True)
    assert ended.returncode == 1 and 'pip install "pebbleflow[server]"' in ended.stderr
