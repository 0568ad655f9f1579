"""Small pebbles for the tests of the library, workflows and commands."""

import zipfile

from openpyxl import load_workbook

from tests.helpers.workbooks import filled, save_workbook


def scaler(path, takes="In", gives="Out", factor=2, needs="Amount", column="Amount", hint=None):
    """A pebble whose sample is 1, 2, 3, and which multiplies each amount by `factor`."""
    sheets = {
        takes: [["ID", needs], ["a", 1], ["b", 2], ["c", 3]],
        gives: [["ID", column], *filled([f"='{takes}'!A{{r}}", f"='{takes}'!B{{r}}*{factor}"], 2, 4)],
    }
    return save_workbook(path, sheets, {f"{takes}!A1": f"pebblestream:workflow-{hint}"} if hint else None)


def enricher(path, sheet, adds, needs="Amount"):
    """A pebble that takes and gives one sheet, with a column added."""
    rows = [[name, number, f"=B{number + 1}+100"] for number, name in enumerate("abc", 1)]
    return save_workbook(path, {sheet: [["ID", needs, adds], *rows]})


def fee_pebble(path, most=10_000):
    """For each order, its amount times a rate of 0.5 and its band's factor, 1 for x and 2 for y."""
    fee = f"=MIN({most},Orders!B{{r}}*Terms!$B$1*VLOOKUP(Orders!C{{r}},Bands!A:B,2,FALSE))"
    sheets = {
        "Orders": [["ID", "Amount", "Band"], ["p", 1, "x"], ["q", 2, "y"]],
        "Bands": [["Band", "Factor"], ["x", 1], ["y", 2]],
        "Terms": [["Rate", 0.5]],
        "Fees": [["ID", "Fee"], *filled(["=Orders!A{r}", fee], 2, 3)],
    }
    return save_workbook(path, sheets, {"Orders!A1": "pebblestream:workflow-each"})


def edit(path, change):
    """Open the workbook, call `change` on its first sheet, and save it."""
    book = load_workbook(path)
    change(book.worksheets[0])
    book.save(path)


def resave(path):
    """Change the file's bytes and nothing else."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment += b"saved again"


def files_of(root):
    """Every file that a team would keep, with its content."""
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file() and ".pebbleflow" not in path.parts}
