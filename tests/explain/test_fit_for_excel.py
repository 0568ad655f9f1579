"""What `explain` writes keeps to Excel's limits, and keeps the parts of the workbook that we do not calculate."""

from zipfile import ZipFile

import pytest
from openpyxl import load_workbook
from openpyxl.formatting.rule import ColorScaleRule, FormulaRule
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.formula import ArrayFormula
from openpyxl.worksheet.table import Table

from pebbleflow.errors import PebbleflowError
from tests.helpers.workbooks import build_workbook, filled, save_workbook

NINE = {"In": [{"Amount": n} for n in range(9)]}
DOUBLES = {"In": [["Amount"], [1], [2]], "Out": [["Twice"], *filled(["=In!A{r}*2"], 2, 3)]}


def explained(workspace, path, inputs):
    workspace.run(path, inputs)
    return workspace.explain("last", path.stem, path.with_name("explained.xlsx"))


def edited(path, *replacements, added=None):
    with ZipFile(path) as source:
        parts = {name: source.read(name).decode() for name in source.namelist()} | (added or {})
    for part, old, new in replacements:
        assert old in parts[part]
        parts[part] = parts[part].replace(old, new)
    with ZipFile(path, "w") as target:
        for name, content in parts.items():
            target.writestr(name, content)
    return path


def test_a_large_random_spill_becomes_values_that_formulas_still_reach(workspace, tmp_path):
    sums = ["=In!A2*SUM(_xlfn.ANCHORARRAY(Draws!$A$2))+COUNT(_xlfn.ANCHORARRAY(Draws!$A$2))", "=COUNT(All)"]
    draws = [["Draw"], [ArrayFormula("A2:A1001", "=_xlfn.RANDARRAY(1000)")]]
    book = build_workbook({"In": [["Amount"], [1]], "Draws": draws, "Out": [["Sum", "Count"], sums]})
    book.defined_names["All"] = DefinedName("All", attr_text="_xlfn.ANCHORARRAY(Draws!$A$2)")
    book.save(path := tmp_path / "Chance.xlsx")
    metadata = (
        '<metadata xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><metadataTypes>'
        '<metadataType name="XLDAPR"/></metadataTypes><cellMetadata><bk><rc t="1" v="0"/></bk></cellMetadata>'
        "</metadata>"
    )
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/sheetMetadata"
    link = f'<Relationship Id="m" Type="{kind}" Target="metadata.xml"/></Relationships>'
    edited(
        path,
        ("xl/worksheets/sheet2.xml", '<c r="A2"><f', '<c r="A2" cm="1"><f'),
        ("xl/_rels/workbook.xml.rels", "</Relationships>", link),
        added={"xl/metadata.xml": metadata},
    )
    total = workspace.run(path, {"In": [{"Amount": 2}]})["Out"]["Sum"][0]
    written = load_workbook(workspace.explain("last", "Chance", tmp_path / "x.xlsx").path)
    assert 2 * sum(cell.value for cell in written["Draws"]["A"][1:]) + 1000 == pytest.approx(total)
    assert written["Out"]["A2"].value == "=In!A2*SUM(Draws!$A$2:$A$1001)+COUNT(Draws!$A$2:$A$1001)"
    assert written.defined_names["All"].attr_text == "Draws!$A$2:$A$1001"


def test_draws_that_would_make_a_formula_too_long_give_way_to_its_value(workspace, tmp_path):
    sheets = {"In": [["Amount"], [1]], "Out": [["Sum"], ["=In!A2" + "+RAND()" * 600]]}
    path = explained(workspace, save_workbook(tmp_path / "Chance.xlsx", sheets), {"In": [{"Amount": 0}]}).path
    assert 200 < load_workbook(path)["Out"]["A2"].value < 400


@pytest.mark.parametrize(("text", "kept"), [("x" * 40_000, 32_767), ("😀" * 20_000, 16_383)], ids=["plain", "emoji"])
def test_a_text_too_long_for_a_cell(workspace, tmp_path, text, kept):
    def book(formula):
        return save_workbook(tmp_path / "Notes.xlsx", {"In": [["Note"], ["a"]], "Out": [["Result"], [formula]]})

    given = {"In": [{"Note": text}]}
    explanation = explained(workspace, book("=In!A2"), given)
    written = load_workbook(explanation.path, data_only=True)
    assert written["In"]["A2"].value == written["Out"]["A2"].value == text[:kept]
    assert "In!A2 is cut" in explanation.notices[0]
    with pytest.raises(PebbleflowError, match="40,000 characters"):
        workspace.run(book("=In!A2"), given, output=tmp_path / "result.xlsx")
    with pytest.raises(PebbleflowError, match="Shorten the text in In!A2"):
        explained(workspace, book("=LEN(In!A2)"), given)


def test_line_breaks_stay_in_a_tables_header_and_in_a_prompt(workspace, tmp_path):
    book = build_workbook(DOUBLES | {"In": [["Net\namount"], [1], [2]]})
    book["In"].add_table(Table(displayName="Sold", ref="A1:A3"))
    book["In"].add_data_validation(DataValidation(sqref="A2:A3", prompt="One\r\ntwo"))
    book.save(path := tmp_path / "Sales.xlsx")
    written = load_workbook(explained(workspace, path, {"In": [{"Net\namount": 5}]}).path)["In"]
    assert written.tables["Sold"].column_names == ["Net\namount"] == [written["A1"].value]
    assert written.data_validations.dataValidation[0].prompt == "One\r\ntwo"


def test_rules_read_the_rows_that_they_cover(workspace, tmp_path):
    book = build_workbook(DOUBLES)
    formats = book["In"].conditional_formatting
    formats.add("A2:A3", FormulaRule(["A2>AVERAGE($A$2:$A$3)+SUM(A2:A3)"]))
    formats.add("A2:A3", ColorScaleRule("min", None, "FF0000", None, None, None, "formula", "MAX($A$2:$A$3)", "00FF00"))
    book["Out"].add_data_validation(DataValidation("list", "In!$A$2:$A$3", sqref="D1"))
    book.save(path := tmp_path / "Sales.xlsx")
    newer = (
        '<extLst><ext uri="u" xmlns:x14="urn:x14" xmlns:xm="urn:xm"><x14:dataValidations count="1">'
        "<x14:dataValidation><x14:formula1><xm:f>In!$A$2:$A$3</xm:f></x14:formula1><xm:sqref>A2:A3</xm:sqref>"
        "</x14:dataValidation></x14:dataValidations></ext></extLst></worksheet>"
    )
    path = explained(workspace, edited(path, ("xl/worksheets/sheet2.xml", "</worksheet>", newer)), NINE).path
    with ZipFile(path) as written:
        given, made = (written.read(f"xl/worksheets/sheet{n}.xml").decode() for n in (1, 2))
    assert 'sqref="A2:A10"' in given and "AVERAGE($A$2:$A$10)+SUM(A2:A3)<" in given and "MAX($A$2:$A$10)" in given
    assert "<formula1>In!$A$2:$A$10<" in made
    assert "<xm:f>In!$A$2:$A$10</xm:f></x14:formula1><xm:sqref>A2:A10<" in made


def test_the_files_name_is_the_runs(workspace, tmp_path):
    sheets = {"In": [["Key"], ["a"]], "Out": [["File"], ['=In!A2&CELL("filename",A1)']]}
    path = explained(workspace, save_workbook(tmp_path / "Book.xlsx", sheets), {"In": [{"Key": "b"}]}).path
    assert load_workbook(path, data_only=True)["Out"]["A2"].value == "b[Book.xlsx]Out"
