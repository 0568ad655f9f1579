import json

import pytest
from openpyxl.comments import Comment
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from tests.helpers.workbooks import build_workbook, filled


def model(rows=20, factor=2, top=0, extra=False, rate_row=2, rate_read=None, data="In"):
    """`top` rows stand above the input's header, and `extra` puts a column before its amounts."""
    amount, rate = "C" if extra else "B", f"Terms!$B${rate_read or rate_row}"
    given = [("ID", "Note", "Amount"), *((f"r{n}", "x", n) for n in range(rows))]
    formulas = [(f"={data}!A{r + top}", f"={data}!{amount}{r + top}*{rate}*{factor}") for r in range(2, rows + 2)]
    return build_workbook(
        {
            data: [*[("Title",)] * top, *(row if extra else row[::2] for row in given)],
            "Terms": [("Floor", 1), *[("Cap", 9)] * (rate_row - 2), ("Rate", 0.5)],
            "Out": [("ID", "Fee"), *formulas],
        }
    )


@pytest.fixture
def diff(workspace, tmp_path):
    def run(new, old=None):
        (old or model()).save(tmp_path / "a.xlsx")
        new.save(tmp_path / "b.xlsx")
        found = workspace.diff(str(tmp_path / "a.xlsx"), str(tmp_path / "b.xlsx")).changes
        return [(c.kind, c.sheet, c.cells, c.label, c.old, c.new) for c in found]

    return run


def test_a_block_is_one_line(cli, workspace, tmp_path):
    for factor in (2, 3):
        model(factor=factor).save(tmp_path / "Fees.xlsx")
        workspace.add(tmp_path / "Fees.xlsx")
    shown = cli("pebble", "diff", "Fees@1", "Fees@2").stdout
    assert shown.splitlines() == [
        "Fees@1 -> Fees@2: 1 change",
        "",
        "Out",
        "  formula   B2:B21 Fee: =In!B2*Terms!$B$2*2  ->  =In!B2*Terms!$B$2*3",
    ]
    assert cli("pebble", "diff", "fees").stdout == shown
    assert json.loads(cli("pebble", "diff", "Fees@2", "Fees.xlsx", "--json").stdout)["changes"] == []
    assert "first version" in cli("pebble", "diff", "Fees@1", status=2).stderr


@pytest.mark.parametrize(
    ("shape", "lines"),
    [
        ({"rows": 300}, [("rows", "In", "22:301"), ("rows", "Out", "22:301")]),
        ({"rows": 5}, [("rows", "In", "7:21"), ("rows", "Out", "7:21")]),
        ({"top": 2}, [("rows", "In", "1:2")]),
        ({"extra": True}, [("columns", "In", "B")]),
        ({"rate_row": 3}, [("rows", "Terms", "2")]),
        ({"data": "Deals"}, [("sheet", "Deals", "")]),
    ],
)
def test_moved_cells_do_not_drown_the_edit(diff, shape, lines):
    assert [line[:3] for line in diff(model(**shape)) if line[0] != "role"] == lines
    edited = [line for line in diff(model(**shape, factor=3)) if line[0] != "role"]
    assert [line[:3] for line in edited[:-1]] == lines
    assert (edited[-1][0], edited[-1][3]) == ("formula", "Fee")


def test_a_reference_that_stayed_behind_shows(diff):
    assert ("formula", "Out", "B2:B21") in [line[:3] for line in diff(model(rate_row=3, rate_read=2))]


def test_a_row_inserted_in_a_running_total(diff):
    def ledger(amounts):
        totals = ["=A2", *(row[0] for row in filled(["=B{p}+A{r}"], 3, len(amounts) + 1))]
        return build_workbook({"Ledger": [("Amount", "Total"), *zip(amounts, totals, strict=True)]})

    assert diff(ledger([1, 2, 9, 3, 4]), ledger([1, 2, 3, 4])) == [("rows", "Ledger", "4", "", None, "9")]


def test_many_changed_values_are_one_line(diff):
    book = model()
    for row in range(2, 22):
        book["In"].cell(row, 2).value += 1
    assert diff(book) == [("value", "In", "B2:B21", "Amount", "0", "1")]


EDITS = [
    (lambda b: b["Terms"].cell(2, 2, 0.25), ("value", "Terms", "B2", "0.5", "0.25")),
    (lambda b: b["Terms"].cell(1, 2, True), ("value", "Terms", "B1", "1", "TRUE")),
    (lambda b: b["Out"].cell(1, 2, "Charge"), ("value", "Out", "B1", '"Fee"', '"Charge"')),
    (lambda b: b["Out"].cell(5, 2, 7), ("formula", "Out", "B5", "=In!B5*Terms!$B$2*2", "7")),
    (lambda b: b["Out"].cell(2, 3, "=B2"), ("formula", "Out", "C2", None, "=B2")),
    (lambda b: setattr(b["Out"]["B2"], "number_format", "0.0"), ("format", "Out", "B2", "General", "0.0")),
    (lambda b: setattr(b["In"]["A1"], "font", Font(b=True)), ("format", "In", "A1", "General", "General, bold")),
    (
        lambda b: setattr(b["In"]["A1"], "comment", Comment("Why\npebblestream:workflow-each", "")),
        ("directive", "In", "A1", None, "pebblestream:workflow-each"),
    ),
    (lambda b: b.defined_names.add(DefinedName("R", attr_text="Terms!$B$2")), ("name", "", "", None, "=Terms!$B$2")),
    (lambda b: b.create_sheet("Notes"), ("sheet", "Notes", "", None, "isolated, empty")),
    (lambda b: b.move_sheet("Out", -1), ("sheet", "", "", "In, Terms, Out", "In, Out, Terms")),
    (lambda b: setattr(b.calculation, "fullPrecision", False), ("setting", "", "", "off", "on")),
    (lambda b: setattr(b["In"].row_dimensions[3], "hidden", True), ("layout", "In", "", None, "3")),
    (lambda b: b["Terms"].merge_cells("D1:E1"), ("layout", "Terms", "", None, "D1:E1")),
    (
        lambda b: b["In"].add_table(Table(displayName="T", ref="A1:B21")),
        ("layout", "In", "", None, "A1:B21, ID, Amount"),
    ),
]  # fmt: skip


@pytest.mark.parametrize(("edit", "line"), EDITS)
def test_whatever_makes_a_version_shows(diff, edit, line):
    edit(book := model())
    assert line in [found[:3] + found[4:] for found in diff(book)]
