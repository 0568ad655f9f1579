"""Supplying a copy of the pebble's own workbook."""

import pytest

from pebbleflow import PebbleflowError
from tests.helpers.saved_values import save_calculated
from tests.helpers.workbooks import filled, save_workbook

BANDS = {"F1": "From", "G1": "Extra", "F2": 0, "G2": 1, "F3": 100, "G3": 2}


def model(path, amounts=(10, 20), beside=BANDS, **edits):
    """The rates run across, so they are no input. The bands stand beside the input's table."""
    fee = "=Orders!B{r}*HLOOKUP(Orders!A{r},Rates!$B$2:$D$3,2,FALSE)+VLOOKUP(Orders!B{r},Orders!$F$2:$G$3,2)"
    orders = {"A1": "Year", "B1": "Amount"} | beside
    for row, amount in enumerate(amounts, 2):
        orders |= {f"A{row}": 2025 + row % 2, f"B{row}": amount}
    rates = {"A1": "Rates by year", "A2": "Year", "B2": 2025, "C2": 2026, "A3": "Rate", "B3": 0.5, "C3": "=1/4"}
    rates |= {"A4": "Twice", "B4": "=B3*2", "C4": "=C3*2"}
    sheets = {
        "Orders": orders,
        "Rates": rates | edits,
        "Fees": [["Fee"], *filled([fee], 2, len(amounts) + 1)],
        "Memo": [[f"{len(amounts)} orders"]],
    }
    return save_workbook(path, sheets)


@pytest.fixture(autouse=True)
def pebble(workspace, tmp_path):
    workspace.add(model(tmp_path / "Fees.xlsx"))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"A1": "Another title", "A9": "Checked"},
        {"beside": {}},
        {"beside": {"F1": "From", "G1": "Extra", "F2": 0, "G2": 1, "F4": 100, "G4": 2}},
    ],
    ids=["only the input", "unread cells", "plain data", "a row put in"],
)
def test_a_copy_with_other_input_simply_works(workspace, tmp_path, changes):
    copy = model(tmp_path / "copy.xlsx", (2, 4, 200), **changes)
    assert list(workspace.run("Fees", [copy])["Fees"]["Fee"]) == [2, 2, 102]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"B3": 0.75}, '"Rates", cell B3: It holds 0.75, where Fees@1 has 0.5'),
        ({"B3": None}, "cell B3: It holds nothing"),
        ({"C3": 0.3, "C2": 2027}, "cell C2: It holds 2027"),
        ({"D2": 2027, "D3": 0.1}, "cell D2: It holds 2027, where Fees@1 has nothing"),
        ({"beside": BANDS | {"G3": 5}}, '"Orders", cell G3: It holds 5'),
        ({"beside": BANDS | {"F4": 150, "G4": 9}}, '"Orders", cell F4: It holds 150'),
    ],
)
def test_an_edit_that_the_pebble_cannot_take_is_refused(workspace, tmp_path, changes, said):
    copy = model(tmp_path / "copy.xlsx", (2, 4, 200), **changes)
    with pytest.raises(PebbleflowError, match=said):
        workspace.run("Fees", [copy])
    assert list(workspace.run("Fees", {"Orders": copy})["Fees"]["Fee"]) == [2, 2, 102]


def test_a_formula_in_a_table_of_rates_may_not_be_typed_over(workspace, tmp_path):
    def indexed(name, amount, later_rate, rate=0.25):
        rates = {"A1": "Year", "B1": 2025, "C1": 2026, "A2": "Rate", "B2": rate, "C2": later_rate}
        fees = {"A1": "Fee", "A2": ("=Orders!A2*Rates!$C$2", amount / 2)}
        sheets = {"Orders": {"A1": "Amount", "A2": amount}, "Rates": rates, "Fees": fees}
        return save_calculated(tmp_path / name, sheets)

    workspace.add(indexed("Indexed.xlsx", 4, ("=B2*2", 0.5)))
    assert workspace.run("Indexed", [indexed("a.xlsx", 6, ("=B2*2", 0.5))]).rows("Fees") == [{"Fee": 3}]
    assert workspace.run("Indexed", [indexed("a.xlsx", 6, ("=B2*2", 2), rate=1)]).rows("Fees") == [{"Fee": 12}]
    with pytest.raises(PebbleflowError, match="cell C2: It holds 0.9"):
        workspace.run("Indexed", [indexed("b.xlsx", 6, 0.9)])
