"""An explanation has the supplied ranges in the user's own workbook, at their real length."""

import re
from random import Random
from zipfile import ZipFile

import pandas as pd
import pytest
from openpyxl import load_workbook
from openpyxl.chart import LineChart, Reference
from openpyxl.comments import Comment
from openpyxl.formatting.rule import FormulaRule
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from pebbleflow import Workspace
from pebbleflow.errors import PebbleflowError
from tests.helpers.libreoffice import needs_libreoffice, recalculated
from tests.helpers.workbooks import build_workbook, save_workbook
from tests.ir.models import Model
from tests.ir.test_resized import COLUMNS, FIGURES, NAMES, SEEDS, laid_out, pieces, tables_of

STACKED = [
    ["Key", "Count", "Amount", "So far", None, "From", "Rate"],
    ["a", 1, "=B2*VLOOKUP(B2,Rates,2)", "=C2", None, 0, 10],
    ["b", 2, "=B3*VLOOKUP(B3,Rates,2)", "=D2+C3", None, 3, "=G2*10"],
    ["c", 3, "=B4*VLOOKUP(B4,Rates,2)", "=D3+C4"],
    ["Total", None, "=SUM(C2:C4)"],
    [],
    ["Fee", "Charge"],
    ["f", 5],
    ["g", 6],
    ["All", "=SUM(Fees[Charge])+C5"],
]
ACROSS = [
    ["Year", 2020, 2021, 2022, None, "Sum"],
    ["Sales", 1, 2, 3, None, "=SUM(B2:D2)"],
    ["Tax", "=B2*$B$6", "=C2*$B$6", "=D2*$B$6", None, "=SUM(B3:D3)"],
    ["So far", "=B3", "=B4+C3", "=C4+D3"],
    [],
    ["Share", 0.5],
]


def lines(count):
    return pd.DataFrame({"Key": [f"k{n}" for n in range(count)], "Count": range(1, count + 1)})


def stacked(path):
    book = build_workbook({"M": STACKED}, formats={"M!C4": "0.000", "M!B10": "0.0"})
    sheet, chart = book["M"], LineChart()
    book.defined_names["Rates"] = DefinedName("Rates", attr_text="M!$F$2:$G$3")
    sheet.add_table(Table(displayName="Fees", ref="A7:B9"))
    sheet.merge_cells("A5:B5")
    sheet.conditional_formatting.add("C2:C4", FormulaRule(["C2>$C$5/2"]))
    sheet["A10"].comment, sheet.row_dimensions[10].height = Comment("With fees", ""), 40
    chart.add_data(Reference(sheet, 4, 2, 4, 4))
    sheet.add_chart(chart, "A12")
    book.save(path)
    return path


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """`explained(pebble, inputs)` gives the written file."""
    root = tmp_path_factory.mktemp("ranges")
    workspace, file = Workspace.init(root), stacked(root / "M.xlsx")
    cells = {
        "cells_in": {"Lines": "M!A1:B4", "Rates": "M!F1:G3", "Fees": "M!A7:B9"},
        "cells_out": {"All": "M!B10", "Priced": "M!A1:D4"},
    }
    workspace.add(file, name="Down", **cells)
    workspace.add(file, name="Each", each="Lines", **cells)
    workspace.add(file, name="Group", group="Lines", key=["Key"], **cells)
    book = build_workbook({"M": ACROSS}, formats={"M!D3": "0.000"})
    book["M"].column_dimensions["F"].width = 33
    book.save(root / "Across.xlsx")
    cells_in, cells_out = {"Plan": "M!A1:D2", "Share": "M!B6"}, {"Tax": "M!F3", "Years": "M!A1:D4"}
    workspace.add(root / "Across.xlsx", cells_in=cells_in, cells_out=cells_out, across=["Plan", "Years"])

    def explained(pebble, inputs, **choice):
        run = workspace.run(pebble, inputs).record.id
        return workspace.explain(run, pebble, root / f"{run}.xlsx", **choice).path

    return explained


def years(count):
    plan = pd.DataFrame({"Year": range(2030, 2030 + count), "Sales": 10})
    return {"Plan": plan, "Across Inputs": pd.DataFrame({"Share": [0.5, 0.25]})}


@pytest.mark.parametrize(("count", "total"), [(3, 330), (4, 730), (6, 1830)])
def test_all_that_lies_under_a_range_follows_it(models, count, total):
    path, last = models("Down", {"Lines": lines(count), "Fees": [{"Fee": "x", "Charge": 1}] * 3}), count + 1
    sheet = load_workbook(path)["M"]
    assert [sheet.cell(last, column).value for column in (1, 3, 4)] == [
        f"k{count - 1}", f"=B{last}*VLOOKUP(B{last},Rates,2)", f"=D{last - 1}+C{last}",
    ]  # fmt: skip
    assert sheet.cell(last + 1, 3).value == f"=SUM(C2:C{last})"
    assert sheet["G3"].value == "=G2*10"
    assert sheet.cell(last, 3).number_format == "0.000" and sheet.cell(last + 7, 2).number_format == "0.0"
    assert str(sheet.merged_cells) == f"A{last + 1}:B{last + 1}"
    assert sheet.tables["Fees"].ref == f"A{last + 3}:B{last + 6}"
    assert sheet.cell(last + 7, 1).comment.text == "With fees" and sheet.row_dimensions[last + 7].height == 40
    (rules,) = sheet.conditional_formatting
    assert (str(rules.sqref), rules.rules[0].formula) == (f"C2:C{last}", [f"C2>$C${last + 1}/2"])
    with ZipFile(path) as archive:
        assert f"$D$2:$D${last}<".encode() in archive.read("xl/charts/chart1.xml")
        assert re.search(rb"row>(\d+)<", archive.read("xl/drawings/drawing1.xml"))[1] == b"%d" % (last + 8)
    assert load_workbook(path, data_only=True)["M"].cell(last + 7, 2).value == total + 3


@pytest.mark.parametrize("count", [1, 2, 6])
def test_a_range_across_moves_the_columns_after_it(models, count):
    sheet = load_workbook(models("Across", years(count), row=2))["M"]
    last, total = "ABCDEFG"[count], "ABCDEFGHI"[count + 2]
    assert [cell.value for cell in sheet[1]] == ["Year", *range(2030, 2030 + count), None, "Sum"]
    assert sheet[f"{last}3"].value == f"={last}2*$B$6" and sheet[f"{total}3"].value == f"=SUM(B3:{last}3)"
    assert sheet["B6"].value == 0.25 and sheet.column_dimensions[total].width == 33
    assert (sheet[f"{last}3"].number_format == "0.000") == (count > 2)


@needs_libreoffice
def test_libreoffice_calculates_what_the_supplied_rows_come_to(models, tmp_path):
    rates = pd.DataFrame({"From": [0, 2, 4, 5], "Rate": [1, 2, 3, 4]})
    groups = pd.DataFrame({"Key": list("xyyyyx"), "Count": range(1, 7)})
    cases = [
        (models("Down", {"Lines": lines(5), "Rates": rates}), 1 + 4 + 6 + 12 + 20 + 11),
        (models("Down", {"Lines": lines(2), "Rates": rates[:1], "Fees": [{"Fee": "x", "Charge": 1}]}), 1 + 2 + 1),
        (models("Each", {"Lines": lines(5)}, row=4), 400 + 11),
        (models("Group", {"Lines": groups}, key="y"), 20 + 300 + 400 + 500 + 11),
        (models("Group", {"Lines": groups}, row=6), 10 + 600 + 11),
    ]
    *down, across = recalculated([*(path for path, _ in cases), models("Across", years(6), row=2)], tmp_path)
    for path, (_, expected) in zip(down, cases, strict=True):
        assert {row[0]: row[1] for row in load_workbook(path, data_only=True)["M"].values}["All"] == expected
    sheet = load_workbook(across, data_only=True)["M"]
    assert sheet["I3"].value == sheet["G4"].value == 15


def test_rows_that_the_workbook_cannot_take_are_not_passed_off_as_laid_in(workspace, tmp_path):
    book = save_workbook(tmp_path / "Last.xlsx", {"M": [*(row[:2] for row in STACKED[:4]), [], ["Last", "=B4"]]})
    workspace.add(book, cells_in={"Lines": "M!A1:B4"}, cells_out={"Last": "M!B6"})
    with pytest.raises(PebbleflowError):
        workspace.run("Last", {"Lines": lines(5)})
    with pytest.raises(PebbleflowError, match=r"cannot be laid into.*last stored row"):
        workspace.explain("last", "Last", tmp_path / "x.xlsx")


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_any_layout_is_written_with_the_values_of_a_model_built_at_those_lengths(workspace, tmp_path, seed):
    random = Random(seed)
    # openpyxl cannot save a dynamic array.
    columns = [formula for name, formula in COLUMNS.items() if "spill" not in name]
    formulas = random.sample(columns, 4), random.sample(list(FIGURES.values()), 3)
    sheets = laid_out(random, pieces(random, *formulas))
    wanted = {name: random.randint(2, 10) for name in ("Lines", "Rates", "Bands")}
    small = Model(sheets, dict.fromkeys(wanted, 5), NAMES)
    small.workbook().save(file := tmp_path / "Model.xlsx")
    parts = small.pieces
    cells_in = {name: small.area(name, parts[name].typed) for name in wanted}
    cells_out = {f"{name} out": small.area(name, list(piece.columns)) for name, piece in parts.items()}
    across = [name for name in cells_in | cells_out if parts[name.removesuffix(" out")].across]
    workspace.add(file, cells_in=cells_in, cells_out=cells_out, across=across)
    workspace.run(
        "Model", {n: pd.DataFrame(parts[n].rows(count), columns=parts[n].typed) for n, count in wanted.items()}
    )
    book = load_workbook(workspace.explain("last", "Model", tmp_path / "x.xlsx").path, data_only=True)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    label = next(cell for cell in cells if cell.value == "Figure 0")
    for n, (_, expected) in enumerate(tables_of(Model(sheets, wanted, NAMES))["Figures out"]):
        assert label.offset(*((1, n) if parts["Figures"].across else (n, 1))).value == pytest.approx(expected)


def test_a_sheets_own_table_moves_under_a_range_and_takes_its_own_length(workspace, tmp_path):
    rows = [[key, n, f"=B{5 + n}*VLOOKUP(B{5 + n},$A$2:$B$3,2)"] for n, key in enumerate("abc", 1)]
    sheet = [["From", "Rate"], [0, 1], [2, 10], [], ["Key", "Count", "Value"], *rows, ["Total", None, "=SUM(C6:C8)"]]
    book = save_workbook(tmp_path / "Mixed.xlsx", {"M": sheet}, {"M!A5": "pebblestream:workflow-all"})
    workspace.add(book, cells_in={"Rates": "M!A1:B3"}, cells_out={"Priced": "M!A5:C8", "Total": "M!C9"})
    rates = pd.DataFrame({"From": [0, 2, 3, 4], "Rate": [1, 2, 3, 4]})
    assert workspace.run("Mixed", {"Rates": rates, "M": lines(5)})["Mixed Results"]["Total"][0] == 1 + 4 + 9 + 16 + 20
    written = load_workbook(workspace.explain("last", "Mixed", tmp_path / "x.xlsx").path)["M"]
    assert [written[at].value for at in ("C12", "C13")] == ["=B12*VLOOKUP(B12,$A$2:$B$5,2)", "=SUM(C8:C12)"]


def test_a_range_with_no_rows_keeps_an_empty_one(models):
    sheet = load_workbook(models("Down", {"Lines": lines(0)}))["M"]
    assert [sheet[at].value for at in ("A2", "B2", "C5")] == [None, None, "=SUM(C2:C2)"]
