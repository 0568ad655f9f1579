"""No request can aim the server at a URL or a folder."""

import select
import socket

from pebbleflow import Workspace
from tests.helpers.pebbles import fee_pebble


def test_a_url_is_refused_wherever_it_is_put(start_server, tmp_path):
    workspace = Workspace.init(tmp_path)
    workspace.add(fee_pebble(tmp_path / "Fee.xlsx"))
    workspace.workflows.create("Flow", ["Fee"])
    client = start_server(tmp_path).client
    with socket.create_server(("127.0.0.1", 0)) as bait:
        url = f"http://127.0.0.1:{bait.getsockname()[1]}/in.parquet"

        for body in ({"inputs": {"Orders": url}}, {"inputs": {"Orders": [url]}}, {"output": url}, {"scenarios": url}):
            assert client.post("/api/runs", json={"target": "Fee", "wait": True} | body).status_code == 422
        answer = client.post("/api/runs", json={"target": "Fee", "wait": True, "scenarios": {"S": {"Bands": url}}})
        assert "was sent with the scenarios" in answer.text
        answer = client.post("/api/runs", data={"target": "Fee", "wait": "true"}, files={"files": (url, b"no data")})
        assert "not a Parquet file" in answer.text

        edit = {"action": "bind", "input": "Orders", "revision": client.get("/api/workflows/Flow").json()["revision"]}
        assert client.post("/api/workflows/Flow/edits", json=edit | {"folder": url}).status_code == 422
        assert client.post("/api/workflows/Flow/edits", json=edit | {"newest": "tag"}).status_code == 200
        assert select.select([bait], [], [], 0)[0] == []
