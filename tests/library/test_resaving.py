"""Every edit makes a version, and a plain re-save does not."""

import zipfile

import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.comments import Comment
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Font, PatternFill
from openpyxl.worksheet.datavalidation import DataValidation

from tests.helpers.pebbles import edit, scaler
from tests.helpers.saved_values import save_calculated


def add_chart(sheet):
    chart = BarChart()
    chart.add_data(Reference(sheet, 2, 1, 2, 4))
    sheet.add_chart(chart, "E2")


def look_around(sheet):
    sheet.sheet_view.selection[0].activeCell = sheet.sheet_view.selection[0].sqref = "B3"
    sheet.sheet_view.topLeftCell = "A2"
    sheet.parent.active = 1
    sheet.parent.properties.lastModifiedBy = "Ann"


EDITS = {
    "note": lambda sheet: setattr(sheet["B1"], "comment", Comment("In euros", "Ann")),
    "chart": add_chart,
    "validation": lambda sheet: sheet.add_data_validation(DataValidation("decimal", formula1="0", sqref="B2:B4")),
    "colour": lambda sheet: setattr(sheet["B2"], "fill", PatternFill("solid", "FFFF00")),
    "format of an empty cell": lambda sheet: setattr(sheet["B9"], "number_format", "0.0"),
    "rule": lambda sheet: sheet.conditional_formatting.add("B2", CellIsRule(">", ["1"], font=Font(italic=True))),
    "width": lambda sheet: setattr(sheet.column_dimensions["A"], "width", 30),
    "height": lambda sheet: setattr(sheet.row_dimensions[1], "height", 30),
    "link": lambda sheet: setattr(sheet["A2"], "hyperlink", "https://example.com"),
    "protection": lambda sheet: sheet.protection.enable(),
    "print area": lambda sheet: setattr(sheet, "print_area", "A1:B2"),
    "title": lambda sheet: setattr(sheet.parent.properties, "title", "Fees"),
}


@pytest.mark.parametrize("change", EDITS.values(), ids=EDITS)
def test_an_edit_makes_a_version_and_saving_again_does_not(workspace, tmp_path, change):
    path = scaler(tmp_path / "Fees.xlsx")
    workspace.add(path)
    edit(path, look_around)
    assert not workspace.add(path).is_new
    edit(path, change)
    assert workspace.add(path).version == 2
    assert workspace.pebble("Fees").path.read_bytes() == path.read_bytes()
    assert workspace.diff("Fees@1", "Fees@2").changes


def test_macros_count(workspace, tmp_path):
    for version, code in [(1, b"one"), (1, b"one"), (2, b"two")]:
        with zipfile.ZipFile(scaler(tmp_path / "Fees.xlsm"), "a") as archive:
            archive.writestr("xl/vbaProject.bin", code)
        assert workspace.add(tmp_path / "Fees.xlsm").version == version


def test_saved_values_count_when_they_appear_and_not_when_the_day_changes(workspace):
    path = workspace.root / "library" / "Day.xlsx"
    for version, today in [(1, None), (2, 46000), (2, 46001)]:
        save_calculated(path, {"M": {"A1": ("=TODAY()", today)}})
        assert workspace.pebble("Day").version == version


def test_the_order_of_styles_does_not_count(workspace, tmp_path):
    def paint(*cells):
        def change(sheet):
            for cell in cells:
                sheet[cell].font = Font(size=10 + sheet[cell].row)

        edit(scaler(tmp_path / "Fees.xlsx"), change)
        return workspace.add(tmp_path / "Fees.xlsx").version

    assert [paint("A2", "A3"), paint("A3", "A2"), paint("A3", "A4")] == [1, 1, 2]
