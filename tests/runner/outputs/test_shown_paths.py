"""A result is passed on, so it shows no absolute path."""

import openpyxl

from pebbleflow.runner.outputs.own_sheets import run_sheet
from tests.helpers.shop import LINE, PEBBLES, write_csv
from tests.helpers.workbooks import save_workbook


def test_files_are_named_by_as_little_as_tells_them_apart(cli, workspace, tmp_path_factory):
    home = tmp_path_factory.mktemp("elsewhere") / "Private v1.2 (old), Q3"
    for month in "May", "June":
        (home / month).mkdir(parents=True)
    files = [
        write_csv(home / "May" / "lines.csv", [["A", "Ann", 0]], LINE),
        write_csv(home / "June" / "lines.csv", [["B", "Bo", 2]], LINE),
        save_workbook(home / "book.xlsx", {"Lines": [LINE, ["C", "Cy", 4]], "Memo": [["Hello"]]}),
    ]
    pebble = save_workbook(home / "Inverse.xlsx", *PEBBLES["Inverse"])
    cli("run", pebble, *(f"-i{file}" for file in files), "--keep-going", "--source-rows", "-o", "out.xlsx", status=3)

    sheets = {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook("out.xlsx")}
    assert not [row for rows in sheets.values() for row in rows if "Q3" in str(row) or "elsewhere" in str(row)]
    assert [row[1] for row in sheets["Run"] if row[0] == "Lines"] == ["May/lines.csv", "June/lines.csv", "book.xlsx"]
    assert any(str(row[0]).startswith('book.xlsx: the sheet "Memo"') for row in sheets["Run"])
    assert [row[-1] for row in sheets["Inverses"][1:]] == ["June/lines.csv", "book.xlsx"]
    assert "May/lines.csv" in sheets["Errors"][1]
    assert [given.path for given in workspace.run_record("last").inputs] == list(map(str, files))


def test_a_path_in_any_note(workspace, tmp_path):
    record = workspace.run(save_workbook(tmp_path / "Inverse.xlsx", *PEBBLES["Inverse"])).record
    record.notices = [f"Permission denied: '{tmp_path / 'kept.json'}'", r"C:\Users\Ann Lee\Models\Rates.xlsx is old."]
    notes = [cell.value for cell in run_sheet(record).cells.values()][-2:]
    assert notes == ["Permission denied: 'kept.json'", "Rates.xlsx is old."]
