"""`set` on any constant cell. Expected values are arithmetic."""

from datetime import date

import openpyxl
import pytest
from openpyxl.workbook.defined_name import DefinedName

from pebbleflow.errors import PebbleflowError
from tests.helpers.workbooks import build_workbook, save_workbook

MODEL = [
    ["Amount", 100],
    ["Loading:", 0.5],
    ["Start", date(2026, 1, 1)],
    ["Code", "007"],
    ["Extra"],
    ["Unused", 1],
    ["Price", '=B1*(1+B2)+B5+MONTH(B3)+IF(B4="012",1000,0)+SUM(E2:E3)+B9'],
    [],
    ["Fee", 0],
]
ORDERS = [
    ["Item", "Qty", "Cost"],
    ["a", 1, "=B2*VLOOKUP(A2,Rates!$A$2:$B$3,2,FALSE)*$B$6"],
    ["b", 2, "=B3*VLOOKUP(A3,Rates!$A$2:$B$3,2,FALSE)*$B$6"],
    [],
    [],
    ["Factor", 1],
]
RATES = [["Item", "Rate"], ["a", 10], ["b", 20]]
THREE = {"Orders": [{"Item": item, "Qty": 1} for item in "abb"]}


@pytest.fixture
def model(workspace, tmp_path):
    book = build_workbook({"M": MODEL})
    sheet = book["M"]
    sheet["D1"], sheet["E1"], sheet["D2"], sheet["E2"], sheet["D3"], sheet["E3"] = "K", "V", "x", 1, "y", 2
    book.defined_names["Margin"] = DefinedName("Margin", attr_text="M!$B$2")
    book.save(tmp_path / "Model.xlsx")
    workspace.add(tmp_path / "Model.xlsx", cells_in={"Amount": "M!B1", "Parts": "M!D1:E3"}, cells_out={"Price": "M!B7"})
    return workspace


@pytest.fixture
def orders(workspace, tmp_path):
    save_workbook(tmp_path / "Costs.xlsx", {"Orders": ORDERS, "Rates": RATES})
    workspace.add(tmp_path / "Costs.xlsx")
    return workspace


def test_cells_by_every_kind_of_name(model):
    for name, value, price in [
        ("M!B2", "80%", 184),
        ("'m'!$b$2", 0.8, 184),
        ("margin", 1, 204),
        ("Loading", 1, 204),
        ("Model/M!B2", 1, 204),
        ("M!B3", "2026-05-01", 158),
        ("M!B4", "012", 1154),
        ("M!B5", "7", 161),
        ("M!E3", 12, 164),
        ("Amount", 10, 19),
    ]:
        assert model.run("Model", set={name: value}).rows("Model Results")[0]["Price"] == price, name


def test_a_cell_beside_a_longer_range_and_an_input_cell_for_all_rows(model):
    inputs = {"Model Inputs": [{"ID": "p"}, {"ID": "q"}], "Parts": [{"K": "k", "V": 1}] * 5}
    result = model.run("Model", inputs, set={"Fee": 1000, "Amount": 2}, carry=["ID"])
    assert [(row["ID"], row["Price"]) for row in result.rows("Model Results")] == [("p", 1009), ("q", 1009)]


def test_what_cannot_be_set(model):
    inputs = {"Model Inputs": [{"Amount": 1}], "Parts": [{"K": "k", "V": 1}]}
    for values, words in [
        ({"M!B7": 1}, "M!B7.*formula"),
        ({"Price": 1}, "M!B7.*formula"),
        ({"M!B1:B2": 1}, "range"),
        ({"Parts": 1}, "range"),
        ({"M!B6": 1}, "M!B6.*No output depends"),
        ({"M!Z99": 1}, "No output depends"),
        ({"M!E2": 1}, 'M!E2.*rows for "Parts"'),
        ({"Amount": 1}, "M!B1.*replace it"),
        ({"M!B2": "high"}, "not a number"),
        ({"N!B2": 1}, 'no sheet "N"'),
        ({"Lodaing": 1}, 'Did you mean "Loading"'),
        ({"Margin": 1, "M!B2": 2}, "set twice"),
    ]:
        with pytest.raises(PebbleflowError, match=words):
            model.run("Model", inputs, set=values)


def test_under_a_growing_table_and_in_a_lookup_table_and_explained(orders, tmp_path):
    result = orders.run("Costs", THREE, set={"Orders!B6": 2, "Rates!B3": 7})
    assert [row["Cost"] for row in result.rows("Orders")] == [20, 14, 14]
    orders.explain(result.record.id, "Costs", tmp_path / "why.xlsx")
    book = openpyxl.load_workbook(tmp_path / "why.xlsx")
    assert (book["Orders"]["B7"].value, book["Rates"]["B3"].value) == (2, 7)
    with pytest.raises(PebbleflowError, match="replace it"):
        orders.run("Costs", THREE, set={"Orders!B2": 2})


def test_explain_repeats_cells_of_a_model(model, tmp_path):
    result = model.run("Model", set={"M!B5": 7, "M!E3": 12, "Amount": 10})
    model.explain(result.record.id, "Model", tmp_path / "why.xlsx", row=2)
    sheet = openpyxl.load_workbook(tmp_path / "why.xlsx", data_only=True)["M"]
    assert [sheet[cell].value for cell in ("B1", "B5", "E3", "B7")] == [10, 7, 12, 36]


def test_a_sheet_of_two_steps_needs_its_step(model):
    steps = "".join(f'[[steps]]\npebble = "Model"\nversion = 1\nname = "{name}"\n' for name in ("Low", "High"))
    (model.root / "workflows" / "Both.toml").write_text(f"format = 1\n{steps}")
    with pytest.raises(PebbleflowError, match='"Low/M!B2" or "High/M!B2"'):
        model.run("Both", set={"M!B2": 1})
    result = model.run("Both", set={"High/M!B2": 1})
    assert [result.rows(sheet)[0]["Price"] for sheet in result] == [154, 204]
    assert list(result.record.parameters) == ["High/M!B2"]
