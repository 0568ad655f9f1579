import json

import pytest

from pebbleflow import PebbleflowError
from pebbleflow.history.records import InputRecord, RunRecord, load_run, record_path, save_run


def test_a_record_is_read_back_whole(tmp_path):
    """A file's name need not be valid Unicode."""
    record = RunRecord("a", "Flow", "2026-01-01", 2**70, "", inputs=[InputRecord("In", "file", "caf\udce9.csv")])
    save_run(tmp_path, record)
    assert load_run(tmp_path, "a") == record


def test_a_damaged_record_names_its_field(tmp_path):
    save_run(tmp_path, RunRecord("a", "Flow", "2026-01-01", 1, ""))
    path = record_path(tmp_path, "a")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"results": [{"sheet": "Out"}]}))
    with pytest.raises(PebbleflowError, match=r"(?s)a\.json.*results\.0\.step.*Delete the file"):
        load_run(tmp_path, "a")
