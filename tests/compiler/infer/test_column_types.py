"""What a supplied column is taken as, where its sample misleads."""

import pytest
from openpyxl.workbook.defined_name import DefinedName

import pebbleflow
from pebbleflow.values import ColumnType
from tests.helpers.compiling import DATA, compiled, records, run
from tests.helpers.workbooks import filled, save_workbook

SAMPLE = [["ID", "Amount", "Override"], ["00001", 10, "n/a"], ["00002", 20, "n/a"], ["00003", 30, "n/a"]]
CSV = "ID,Amount,Override\n00123,100,5\n456,200,n/a\n00789,300,70\n"
BANDS = [["From", "Band"], [0, "low"], [50, "high"]]


def results(folder, sheets, notes=None, more=None, **options):
    (folder / "Data.csv").write_text(CSV)
    pebble = save_workbook(folder / "Pebble.xlsx", {"Data": SAMPLE, **sheets}, notes)
    workspace = pebbleflow.Workspace(folder, notify=lambda _: None)
    return workspace.run(str(pebble), {"Data": folder / "Data.csv", **(more or {})}, **options)["Out"].to_dict("list")


def by_row(formula):
    return [["ID", "Result"], *filled(["=Data!A{r}", formula], 2, 4)]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=IF(ISNUMBER(Data!C{r}),1,0)", [1, 0, 1]),
        ("=IF(ISTEXT(Data!C{r}),1,0)", [0, 1, 0]),
        ("=N(Data!C{r})", [5, 0, 70]),
        ("=SUM(Data!{r}:{r})", [105, 200, 370]),
        ("=COUNT(Data!C:C)+Data!B{r}", [102, 202, 302]),
        ("=IF(Data!C{r}<10,1,0)", [1, 0, 0]),
        ("=IF(Data!C{r}<Data!B{r},1,0)", [1, 0, 1]),
        ('=IF(Data!C{r}="n/a",Data!B{r},Data!C{r})', [5, 200, 70]),
        ("=SUMIF(Data!B:B,Data!B{r},Data!C:C)", [5, 0, 70]),
        ('=COUNTIF(Data!C:C,">"&Data!B{r}/4)', [1, 1, 0]),
        ("=N(VLOOKUP(Data!A{r},Data!A:C,3,FALSE))", [5, 0, 70]),
        ("=MAX(0,INDEX(Data!C:C,ROW()))", [5, 0, 70]),
        ('=IFERROR(VLOOKUP(Data!C{r},Bands!$A$2:$B$3,2),"none")', ["low", "none", "high"]),
        ("=_xlfn.LET(_xlpm.x,Data!C{r},IF(ISNUMBER(_xlpm.x),1,0))", [1, 0, 1]),
        ('=COUNTIF(Data!C:C,">=6")+Data!B{r}', [101, 201, 301]),
        ("=N(Work!B{r})", [5, 0, 70]),
    ],
)
def test_numbers_stay_numbers_and_codes_stay_text(tmp_path, formula, expected):
    others = {"Bands": BANDS, "Work": by_row("=Data!C{r}")}
    sheets = {name: rows for name, rows in others.items() if name in formula} | {"Out": by_row(formula)}
    assert results(tmp_path, sheets) == {"ID": ["00123", "456", "00789"], "Result": expected}


def test_numbers_stay_numbers_through_a_transform(tmp_path):
    work = [["ID", "Override"], *([row[0], row[2]] for row in SAMPLE[1:])]
    sheets = {"Work": work, "Out": [["Total", "Count"], ["=SUM(Work!B:B)", "=COUNT(Work!B:B)"]]}
    assert results(tmp_path, sheets, {"Work!A1": 'pebblestream:from("Data")'}) == {"Total": [75], "Count": [2]}


def test_a_key_that_is_used_as_a_number_still_finds_its_match(tmp_path):
    formula = "=N(Data!C{r})+IFERROR(VLOOKUP(Work!B{r},Fees!$A$2:$B$3,2,FALSE),0)"
    sheets = {"Fees": [["Code", "Fee"], ["n/a", 1], ["tbd", 2]], "Work": by_row("=Data!C{r}"), "Out": by_row(formula)}
    (tmp_path / "Fees.csv").write_text("Code,Fee\n5,1000\nn/a,1\n")
    assert results(tmp_path, sheets, {}, {"Fees": tmp_path / "Fees.csv"})["Result"] == [1005, 1, 70]


def test_a_parameter_that_is_stored_as_text_takes_a_number(tmp_path):
    sheets = {"Settings": [["Cap", "none"], ["Floor", 0]], "Out": by_row("=MIN(Data!B{r},Settings!$B$1)+Settings!$B$2")}
    assert results(tmp_path, sheets, set={"Cap": "150"})["Result"] == [100, 150, 150]


@pytest.mark.parametrize(
    "formula",
    [
        "=Data!C{r}",
        '=IF(Data!C{r}="x",Data!B{r},0)',
        '=COUNTIF(Data!C:C,">m")+Data!B{r}',
        "=LEN(Data!C{r})*2",
        "=SUMIF(Data!C:C,Data!C{r},Data!B:B)",
        "=COUNTA(Data!C:C)+SUBTOTAL(103,Data!C:C)",
        "=VLOOKUP(Data!A{r},Data!A:C,2,FALSE)*2",
        "=ISNUMBER(MATCH(Data!C{r},Data!A:A,0))",
    ],
)
def test_a_column_that_is_not_used_as_numbers_stays_text(formula):
    assert compiled({"Data": SAMPLE, "Out": by_row(formula)}).inputs[0].sample.fields[2].type is ColumnType.TEXT


def test_an_input_cell_that_is_stored_as_text_takes_a_number(tmp_path):
    path = save_workbook(tmp_path / "Model.xlsx", {"Model": [["Cap", "none"], ["Paid", "=MIN(B1,100)"]]})
    workspace = pebbleflow.Workspace.init(tmp_path)
    workspace.add(path, cells_in={"Cap": "Model!B1"}, cells_out={"Paid": "Model!B2"})
    assert list(workspace.run("Model", [{"Cap": 40}, {"Cap": "none"}])["Model Results"]["Paid"]) == [40, 100]


def test_check_shows_the_types(cli, tmp_path):
    path = save_workbook(tmp_path / "Pebble.xlsx", {"Data": SAMPLE, "Out": by_row("=N(Data!C{r})")})
    assert "ID (text), Amount (number), Override (any)" in " ".join(cli("check", path).output.split())


def test_a_type_directive_decides():
    program = compiled({"Data": SAMPLE, "Out": by_row("=N(Data!C{r})")}, {"Data!C1": "pebblestream:text"})
    assert program.inputs[0].sample.fields[2].type is ColumnType.TEXT


def with_rate(formula, *more):
    header, *rows = DATA
    lines = ([*row, *filled([formula, *more], r, r)[0]] for r, row in enumerate(rows, 2))
    return [[*header, "Rate", *("Local" for _ in more)], *lines]


TOTAL = [["Total", "Count"], ["=SUMPRODUCT(Data!B2:B4,Data!C2:C4)", "=COUNT(Data!B2:B4)"]]


@pytest.mark.parametrize(
    ("formula", "value"),
    [("=1/1.25", 0.8), ("=-2^2+50%", 4.5), ("=ROUND(SUM(1,2)/7,2)-1", -0.57), ("=DATE(2025,1,31)", 45688)],
)
def test_a_formula_with_no_reference_is_a_typed_value(formula, value):
    program = compiled({"Data": with_rate(formula), "Out": TOTAL})
    assert run(program)["Out"] == [[pytest.approx(600 * value), 3]]
    assert run(program, Data=[["a", 10, 0.5], ["b", 20, 2]])["Out"] == [[45, 2]]


def test_it_is_supplied_beside_calculated_columns_too():
    program = compiled({"Data": with_rate("=1/1.25", "=B{r}*C{r}")})
    assert run(program, Data=[["a", 10, 0.5]])["Data"] == [["a", 10, 0.5, 5]]


@pytest.mark.parametrize("formula", ["=ROW()-1", "=TODAY()", "=RAND()", "=Tax"])
def test_a_formula_that_is_more_than_a_constant_is_calculated(formula):
    def name_tax(book):
        book.defined_names["Tax"] = DefinedName("Tax", attr_text="0.2")

    program = compiled({"Data": with_rate(formula), "Out": TOTAL}, edit=name_tax)
    assert program.inputs[0].sample.names == ["Key", "Amount"]


@pytest.mark.parametrize("label", ["=Data!A{r}", "USD"])
def test_a_constant_formula_fills_a_result_column(label):
    out = [["Label", "Rate", "Local"], *filled([label, "=1/1.25", "=Data!B{r}*B{r}"], 2, 4)]
    found = run(compiled({"Data": DATA, "Out": out}), Data=records(5))["Out"]
    assert [row[1:] for row in found] == [[0.8, 0.8 * amount] for amount in range(1, 6)]
