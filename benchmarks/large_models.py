"""Models in which no formula is a copy of its neighbour. Each takes the cell `x`, and gives the cell `total`."""

from collections.abc import Callable
from pathlib import Path
from random import Random

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

WIDTH = 100
RATES = [1 + key / 1000 for key in range(500)]
SAVED_X = 3.0
INTERFACE = ["--in", "x=Inputs!B1", "--out", "total=Inputs!B2"]

# A formula of two cells and a constant, and the same in Python.
Shape = tuple[str, Callable[[float, float, float], float]]
_FIRST: list[Shape] = [
    ("{a}*0.5+{k}", lambda a, b, k: a * 0.5 + k),
    ("({a}+{b})/2-{k}", lambda a, b, k: (a + b) / 2 - k),
    ("MAX({a},{k})-MIN({b},{k})/4", lambda a, b, k: max(a, k) - min(b, k) / 4),
    ("IF({a}>{k},{b}/2,{a}+{k})", lambda a, b, k: b / 2 if a > k else a + k),
    ("ABS({a}-{k})/2+{b}/4", lambda a, b, k: abs(a - k) / 2 + b / 4),
    ("SUM({a},{b},{k})/4", lambda a, b, k: (a + b + k) / 4),
]
_AROUND: list[tuple[str, Callable[[float], float]]] = [
    ("{}", lambda value: value),
    ("MIN({},500)", lambda value: min(value, 500)),
    ("IFERROR({},0)", lambda value: value),
    ("SQRT(ABS({}))", lambda value: abs(value) ** 0.5),
    ("({})*0.75+1", lambda value: value * 0.75 + 1),
    ("MAX({},0)", lambda value: max(value, 0)),
]
_MIXED: list[Shape] = [
    (around.format(text), lambda a, b, k, inner=inner, outer=outer: outer(inner(a, b, k)))  # type: ignore[misc]
    for text, inner in _FIRST
    for around, outer in _AROUND
]
KINDS = ("constants", "offsets", "down", "across", "mixed", "sheets", "ranges", "lookups")


def model(kind: str, formulas: int, x: float) -> tuple[dict[tuple[int, int, int], tuple[str, float]], float]:
    """The formula and value of each sheet, row and column, counted from 0; and the sum of them all."""
    random, cells = Random(1), dict[tuple[int, int, int], tuple[str, float]]()
    sheets = 10 if kind == "sheets" else 1
    rows = max(formulas // WIDTH // sheets, 1)

    def read(own: int, cell: tuple[int, int, int], fixed: bool = False) -> tuple[str, float]:
        if cell not in cells:
            return "Inputs!$B$1", x
        name = xl_rowcol_to_cell(*cell[1:], fixed, fixed)
        return name if cell[0] == own else f"Part{cell[0]}!{name}", cells[cell][1]

    for sheet in range(sheets):
        for row in range(rows):
            for column in range(WIDTH):
                anywhere = sheet, random.randrange(-1, row), random.randrange(WIDTH)
                above, beside = (sheet, row - 1, column), (sheet, row, column - 1)
                first, second = {
                    "constants": ((-1, 0, 0), anywhere),
                    "offsets": (anywhere, (sheet, row - random.randrange(1, 50), random.randrange(WIDTH))),
                    "down": (above, above),
                    "across": (beside, beside),
                    "mixed": (above, anywhere),
                    "sheets": ((sheet - 1, row, column), beside),
                }.get(kind, (above, anywhere))
                shapes = _MIXED if kind in ("mixed", "sheets") else [_FIRST[kind == "offsets"]]
                text, calculate = random.choice(shapes)
                (a, a_value), (b, b_value) = read(sheet, first), read(sheet, second, random.random() < 0.5)
                k = 1 if kind == "offsets" else random.randrange(1, 10**7) / 10**5
                if kind == "ranges" and row:
                    span = [(sheet, up, column) for up in range(max(row - random.randrange(2, 12), 0), row)]
                    a = f"AVERAGE({read(sheet, span[0])[0]}:{read(sheet, span[-1])[0]})"
                    a_value = sum(cells[cell][1] for cell in span) / len(span)
                if kind == "lookups":
                    key = random.randrange(len(RATES))
                    a, a_value = f"{a}*VLOOKUP({key},Rates!$A$1:$B${len(RATES)},2,FALSE)", a_value * RATES[key]
                cells[sheet, row, column] = "=" + text.format(a=a, b=b, k=k), calculate(a_value, b_value, k)
    return cells, sum(value for _, value in cells.values())


def write_model(kind: str, formulas: int, path: Path) -> None:
    cells, total = model(kind, formulas, SAVED_X)
    last, *corner = max(cells)
    with Workbook(path) as book:
        inputs = book.add_worksheet("Inputs")
        parts = [book.add_worksheet(f"Part{sheet}") for sheet in range(last + 1)]
        for (sheet, row, column), (formula, value) in cells.items():
            parts[sheet].write_formula(row, column, formula, None, value)
        rates = book.add_worksheet("Rates")
        for key, rate in enumerate(RATES):
            rates.write_row(key, 0, [key, rate])
        inputs.write_row(0, 0, ["x", SAVED_X])
        inputs.write(1, 0, "total")
        areas = ",".join(f"{part.name}!A1:{xl_rowcol_to_cell(*corner)}" for part in parts)
        inputs.write_formula(1, 1, f"=SUM({areas})", None, total)
