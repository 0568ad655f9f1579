"""The same data is never counted twice for one input."""

import shutil

import pandas as pd
import pytest

from pebbleflow import PebbleflowError
from pebbleflow.runner.options import Upload
from tests.helpers.shop import add_pebble, write_csv


@pytest.fixture(autouse=True)
def files(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    add_pebble(workspace, "Grand Total")
    shutil.copy(write_csv(tmp_path / "a.csv", [[1], [2]], ["Amount"]), "a (1).csv")
    write_csv(tmp_path / "b.csv", [[1], [4]], ["Amount"])


def frame(*amounts, **options):
    return pd.DataFrame({"Amount": amounts}, **options)


def total(workspace, *data, target="Grand Total"):
    return workspace.run(target, {"Lines": list(data)} if data else None).rows("Total")[0]["Total"]


def test_a_copy_under_another_name(cli):
    said = cli("run", "Grand Total", "-i", "a.csv", "-i", "b.csv", "-i", "Lines=a (1).csv", status=2).stderr
    assert 'a (1).csv: It has the same bytes as a.csv. That data is given twice for "Lines"' in said


def test_uploads_frames_and_dicts(workspace, tmp_path):
    uploads = Upload(tmp_path / "a.csv", "May.csv"), Upload(tmp_path / "a (1).csv", "June.csv")
    for data in uploads, (frame(1, 2), frame(1, 2, index=[5, 6])), ([{"Amount": 1}], [{"Amount": 1}]):
        with pytest.raises(PebbleflowError, match="given twice"):
            total(workspace, *data)


def test_other_data_of_the_same_size_is_stacked(workspace):
    assert total(workspace, "a.csv", "b.csv", frame(1, 2), frame(1, 3), [{"Amount": 1}], [{"Amount": 2}]) == 18


def test_datasets_of_one_tag(workspace, tmp_path):
    text = 'format = 1\n[[steps]]\npebble = "Grand Total"\nversion = 1\n[inputs]\nLines = { all = "lines" }\n'
    (tmp_path / "workflows" / "All.toml").write_text(text)
    for data in "a.csv", frame(10), frame(10):
        workspace.datasets.add(data, "lines")
    assert total(workspace, target="All") == 23
    copy = workspace.datasets.add("a (1).csv", "lines")
    with pytest.raises(PebbleflowError, match=f"(?s)given twice.*data remove {copy.id}"):
        total(workspace, target="All")
