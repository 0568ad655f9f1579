"""Windows passes a * on as it was typed."""

import os
import sys
from types import SimpleNamespace

import click.core

from pebbleflow.cli import main
from tests.helpers.shop import PEBBLES, write_csv
from tests.helpers.workbooks import save_workbook


def test_files_are_found_by_a_pattern(cli, workspace, tmp_path):
    (folder := tmp_path / "Models [new]").mkdir()
    for name in "Grand Total", "Inverse":
        save_workbook(folder / f"{name}.xlsx", *PEBBLES[name])
    cli("add", folder / "*.xlsx")
    assert [pebble.name for pebble in workspace.pebbles()] == ["Grand Total", "Inverse"]
    for name, amount in ("may", 1), ("june", 2), ("~$june", 4):
        write_csv(tmp_path / f"{name}.csv", [[amount]], ["Amount"])
    cli("run", "Grand Total", "-i", "Lines=*.csv", "--format", "csv", "-o", "out")
    assert (tmp_path / "out" / "Total.csv").read_text().split() == ["Total", "3"]
    assert "*.xlsm" in cli("check", "*.xlsm", status=1).output


def test_a_message_is_no_pattern_on_windows(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_workbook(tmp_path / "Inverse.xlsx", *PEBBLES["Inverse"])
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["pebbleflow", "add", "Inverse.xlsx", "-m", "I*"])
    main(standalone_mode=False)
    assert workspace.pebbles()[0].message == "I*"
