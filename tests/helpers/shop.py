"""Small pebbles about orders, whose answers are easy to work out by hand."""

import csv

from tests.helpers.workbooks import filled, save_workbook

EACH, GROUP = "pebblestream:workflow-each", "pebblestream:workflow-group"
ORDER = ["Order", "Customer", "Item", "Quantity"]
LINE = ["Order", "Customer", "Amount"]
PRICES = {"Nut": 2, "Bolt": 5}

# name: (sheets, notes)
PEBBLES = {
    "Price": (
        {
            "Orders": [ORDER, ["S1", "Ann", "Nut", 3]],
            "Prices": [["Item", "Price"], *PRICES.items()],
            "Settings": [["Markup", 1], ["Fee", 0]],
            "Working": [["Unit Price"], ["=VLOOKUP(Orders!C2,Prices!A:B,2,FALSE)"]],
            "Lines": [LINE, ["=Orders!A2", "=Orders!B2", "=Working!A2*Orders!D2*Settings!$B$1+Settings!$B$2"]],
        },
        {"Orders!A1": EACH},
    ),
    "Per Customer": (
        {
            "Lines": [["Amount", "Customer"], [1, "Ann"], [2, "Ann"]],
            "Customers": [["Customer", "Orders", "Total"], ["=Lines!B2", "=COUNT(Lines!A:A)", "=SUM(Lines!A:A)"]],
        },
        {"Lines!B1": GROUP},
    ),
    "Grand Total": ({"Lines": [["Amount"], [1], [2]], "Total": [["Total"], ["=SUM(Lines!A:A)"]]}, {}),
    "Inverse": (
        {
            "Lines": [LINE, ["S1", "Ann", 1]],
            "Inverses": [["Order", "Inverse"], ["=Lines!A2", "=1/Lines!C2"]],
        },
        {"Lines!A1": EACH},
    ),
    # Runs once on all rows, and gives a line for each order.
    "Double": (
        {
            "Orders": [ORDER, ["S1", "Ann", "Nut", 3], ["S2", "Bo", "Nut", 4]],
            "Lines": [
                LINE,
                *filled(["=Orders!A{r}", "=Orders!B{r}", "=2*Orders!D{r}*Orders!D{r}/Orders!D{r}-2"], 2, 3),
            ],
        },
        {},
    ),
    "Instalments": (
        {
            "Orders": [ORDER, ["S1", "Ann", "Nut", 2]],
            "Lines": [
                [*LINE, "Last"],
                *filled(["=Orders!$A$2", "=Orders!$B$2", "=ROW()-1", "=C{r}>=Orders!$D$2"], 2, 3),
            ],
        },
        {"Orders!A1": EACH, "Lines!D1": "pebblestream:stop(10)"},
    ),
    "Chance": (
        {
            "Lines": [LINE, ["S1", "Ann", 1]],
            "Draws": [["Order", "Draw", "Today"], ["=Lines!A2", "=RAND()", "=TODAY()+0"]],
        },
        {"Lines!A1": EACH},
    ),
}


def add_pebble(workspace, name):
    sheets, notes = PEBBLES[name]
    workspace.add(save_workbook(workspace.root / f"{name}.xlsx", sheets, notes))


def make_workflow(workspace, *pebbles, **options):
    """A workflow called Shop."""
    for name in pebbles:
        add_pebble(workspace, name)
    workspace.workflows.create("Shop", pebbles, **options)


def write_csv(path, rows, header=ORDER):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def rows_of(frame):
    return frame.astype(object).where(frame.notna(), None).values.tolist()
