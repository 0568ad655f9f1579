"""A PivotTable's saved cells reach no result of a run that changes its source. Expected values are arithmetic."""

from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

from tests.helpers.packages import LINKS, MAIN, _listing, zipped
from tests.helpers.workbooks import build_workbook

SALES = [["Region", "Amount", "Fee"]] + [
    [region, amount, f"=B{row}*Rates!$B$1"] for row, region, amount in ((2, "N", 10), (3, "S", 20), (4, "N", 30))
]
PIVOT = [["Kind", "(All)"], [], ["Row Labels", "Sum"], ["N", 40], ["S", 20], ["Grand Total", 60]]
NORTH = 'VLOOKUP("N",Pivot!A4:B5,2,FALSE)'
RANGE = '<cacheSource type="worksheet"><worksheetSource ref="A1:C4" sheet="Sales"/></cacheSource>'
NEW, SAME = ["-i", "Sales=new.csv"], ["-i", "Sales=same.csv"]
AMOUNT, FEE = 1, 2


def named(name):
    return f'<cacheSource type="worksheet"><worksheetSource name="{name}"/></cacheSource>'


def external(number):
    return f'<cacheSource type="external" connectionId="{number}"/>'


@pytest.fixture
def add(cli, tmp_path):
    """Adds the pebble M, whose Report!B1 is the formula times an uplift of 2."""

    def add(formula=NORTH, source=RANGE, summed=AMOUNT, sheets=None, notes=None, options=(), status=0):
        report = [["Figure", f"=({formula})*Rates!B2"], [], ["Fees", "=SUM(Sales!C2:C4)"]]
        rates = [["Rate", 0.1], ["Uplift", 2]]
        book = build_workbook(
            {"Pivot": PIVOT, "Sales": SALES, "Rates": rates, "Report": report} | (sheets or {}), notes
        )
        book.defined_names["Growing"] = DefinedName("Growing", attr_text="OFFSET(Sales!$A$1,0,0,COUNTA(Sales!$A:$A),3)")
        if "Ledger" in source:
            book["Sales"].add_table(Table(displayName="Ledger", ref="A1:C4"))
        book.save(tmp_path / "M.xlsx")
        with ZipFile(tmp_path / "M.xlsx") as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        for owner, kind in (("worksheets/_rels/sheet1", "pivotTable"), ("_rels/workbook", "connections")):
            link = f'<Relationship Id="p" Type="{LINKS}/{kind}" Target="/xl/{kind}.xml"/></Relationships>'
            listing = f"xl/{owner}.xml.rels"
            parts[listing] = parts.get(listing, _listing({})).replace("</Relationships>", link)
        parts["xl/pivotTable.xml"] = f"""<pivotTableDefinition xmlns="{MAIN}">
            <location ref="A3:B6" rowPageCount="1" colPageCount="1"/>
            <pivotFields><pivotField axis="axisRow"/><pivotField/><pivotField/></pivotFields>
            <pageFields><pageField fld="0"/></pageFields><dataFields><dataField fld="{summed}"/></dataFields>
            </pivotTableDefinition>"""
        parts["xl/_rels/pivotTable.xml.rels"] = _listing({"pivotCacheDefinition": "cache.xml"})
        fields = f"<cacheFields>{'<cacheField/>' * 3}<cacheField databaseField='0'/></cacheFields>"
        parts["xl/cache.xml"] = f'<pivotCacheDefinition xmlns="{MAIN}">{source}{fields}</pivotCacheDefinition>'
        parts["xl/connections.xml"] = """<connections><connection id="1"><dbPr connection="DSN=Ledger"/></connection>
            <connection id="2"><dbPr connection="Data Model Connection"/></connection></connections>"""
        (tmp_path / "M.xlsx").write_bytes(zipped(parts))
        (tmp_path / "new.csv").write_text("Region,Amount\nN,1000\nE,5\n")
        (tmp_path / "same.csv").write_text("Region,Amount\nN,10\nS,20\nN,30\n")
        (tmp_path / "pivot.csv").write_text("Row Labels,Sum\nN,1000\nE,5\n")
        (tmp_path / "rates.csv").write_text("Rate,Uplift\n0.1,3\n0.2,3\n")
        (tmp_path / "uplifts.csv").write_text("Rate,Uplift\n0.1,3\n0.1,4\n")
        cli("init")
        return cli("add", "M.xlsx", *options, status=status)

    return add


OUT = ["--out", "Figure=Report!B1", "--out", "Fees=Report!B3"]
CELLS = ["--in", "Rate=Rates!B1", "--in", "Uplift=Rates!B2", *OUT]
AS_RANGE = ["--in", "Sales=Sales!A1:B4", *OUT]
DATED = {"Sales": [*SALES[:1], *([region, amount, "=TODAY()-B2"] for region, amount, _ in SALES[1:])]}
IGNORED = {
    "source": RANGE.replace("Sales", "Copy"),
    "sheets": {"Copy": [[f"=Sales!{column}{row}" for column in "ABC"] for row in range(1, 5)]},
    "notes": {"Copy!A1": "pebblestream:ignore"},
}
STANDING = {"Twice": [["Units", "Units"], [1, 2], [3, 4]], "Sums": [["Sum", "=SUM(Twice!A2:B3)"]]}


@pytest.mark.parametrize(
    ("workbook", "options", "change"),
    [
        ({}, NEW, '"Sales"'),
        ({}, ["--set", "Sales!B3=21"], '"Sales"'),
        ({"formula": "Pivot!B6"}, NEW, '"Sales"'),
        ({"formula": "Pivot!B7"}, NEW, '"Sales"'),
        ({"formula": 'INDIRECT("Pivot!B"&Rates!B2*2)'}, [*NEW, "--sample", "Pivot"], '"Sales"'),
        ({"formula": 'INDIRECT(LEFT("Pivots",5)&"!B4")'}, NEW, '"Sales"'),
        ({"source": named("Ledger")}, NEW, '"Sales"'),
        ({"source": named("Growing")}, NEW, '"Sales"'),
        ({"source": RANGE.replace("C4", "C1048576")}, NEW, '"Sales"'),
        ({"source": external(2)}, NEW, '"Sales"'),
        ({"source": ""}, NEW, '"Sales"'),
        ({"summed": FEE}, ["--set", "Rate=0.2"], "Rates!B1"),
        ({"summed": 3}, ["--set", "Rate=0.2"], "Rates!B1"),
        ({"summed": FEE}, ["--vary", "Rate=0.1,0.2", "--show", "Report!B1"], "varies"),
        ({"summed": FEE, "options": CELLS}, ["-i", "rates.csv"], '"M Inputs"'),
        ({"summed": FEE}, ["--solve", "Rate", "--target", "Report!B1=100"], "varies"),
        (IGNORED, NEW, '"Sales"'),
        ({"summed": FEE, "sheets": DATED}, [], "the date"),
        ({"options": AS_RANGE}, NEW, '"Sales"'),
        ({"sheets": STANDING}, ["--set", "Sales!B3=21"], "Sales!B3"),
        ({"formula": f'IF(Pivot!B1="S",0,{NORTH})'}, ["--set", "Pivot!B1=S"], "Pivot!B1"),
    ],
)
def test_a_result_that_would_be_stale_stops_the_run(cli, add, tmp_path, workbook, options, change):
    add(**workbook)
    said = " ".join(cli("run", "M", *options, "-o", "out.xlsx", status=1).stderr.split())
    assert all(part in said for part in ("Report!B1", "PivotTable in Pivot!A3:B6", change, "SUMIFS", "--sum")), said
    assert not (tmp_path / "out.xlsx").exists()


@pytest.mark.parametrize(
    ("workbook", "options", "figure"),
    [
        ({}, [], 80),
        ({}, SAME, 80),
        ({}, ["--set", "Rate=0.2", "--set", "Uplift=3"], 120),
        ({"summed": FEE}, ["--set", "Rate=0.1"], 80),
        ({"summed": FEE, "options": CELLS}, ["-i", "uplifts.csv"], 160),
        ({"summed": FEE}, ["--vary", "Uplift=3,4", "--show", "Report!B1"], 160),
        ({"source": external(1)}, NEW, 80),
        ({"source": RANGE.replace("Sales", "Deleted")}, NEW, 80),
        ({}, [*NEW, "-i", "Pivot=pivot.csv"], 2000),
        ({"formula": "SUM(Sales!B2:B4)"}, NEW, 2010),
        ({"formula": 'INDIRECT("Rates!B"&Rates!B2)'}, NEW, 4),
        ({"sheets": STANDING}, ["--set", "Uplift=3"], 120),
    ],
)
def test_other_runs_go_on(cli, add, tmp_path, workbook, options, figure):
    add(**workbook)
    cli("run", "M", *options, "-o", "out.xlsx")
    book = openpyxl.load_workbook(tmp_path / "out.xlsx")
    rows = list((book["Report"] if "Report" in book else book.worksheets[0]).values)
    assert figure in (rows[0] if "Report" in book else rows[-1])


@pytest.mark.parametrize(
    ("workbook", "options", "sheet", "cell"),
    [
        ({"sheets": STANDING}, ["--set", "Sales!B3=21"], "Pivot", "B5"),
        ({"sheets": {"Rates": [["Rate", 0.1], ["Uplift", 2], [], ["North", "=Pivot!B4"]]}}, NEW, "Rates", "B4"),
    ],
)
def test_stale_cells_beside_the_results_are_marked(cli, add, tmp_path, workbook, options, sheet, cell):
    add("SUM(Sales!B2:B4)", **workbook)
    assert "is not refreshed" in " ".join(cli("run", "M", *options, "-o", "out.xlsx").output.split())
    assert openpyxl.load_workbook(tmp_path / "out.xlsx")[sheet][cell].value == "#NOT CALCULATED"


def test_adding_says_that_a_formula_reads_it(add):
    assert "The PivotTable in Pivot!A3:B6 is not refreshed" in add().stderr


def test_an_input_that_only_feeds_it_is_refused_with_the_cause(add):
    assert "PivotTable" in add(options=AS_RANGE[:-2], status=1).stderr
