"""Links to other workbooks: their cached values, and the other workbook as an input."""

from zipfile import ZipFile

import pytest
from openpyxl.packaging.relationship import Relationship
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.workbook.external_link import external as xl

import pebbleflow
from tests.helpers.workbooks import build_workbook

CACHED = {"A1": "EUR", "B1": 2, "A2": "GBP", "B2": 3, "D1": 10}


def save_linked(path, formula):
    """The link is written by openpyxl, and not by our own reading of the format."""
    rows = [["Currency", "Value"], *([f"=Sales!A{r}", formula.format(r=r, p=r - 1)] for r in (2, 3))]
    book = build_workbook({"Sales": [["Currency", "Amount"], ["EUR", 1], ["GBP", 5]], "Out": rows})
    cells = [xl.ExternalCell(at, "str" if isinstance(v, str) else "n", v=str(v)) for at, v in CACHED.items()]
    data = xl.ExternalSheetData(1, row=[xl.ExternalRow(r, [c for c in cells if c.r[1] == str(r)]) for r in (1, 2)])
    names = [xl.ExternalDefinedName("Fee", "='FX rates'!$D$1")]
    other = xl.ExternalBook(
        xl.ExternalSheetNames(["Notes", "FX rates"]), names, xl.ExternalSheetDataSet([data]), "rId1"
    )
    link = xl.ExternalLink(other)
    target = "file:///C:\\Private\\Year%20End.xlsx"
    link.file_link = Relationship(type="externalLinkPath", Target=target, TargetMode="External", Id="rId1")
    book._external_links.append(link)
    book.save(path)
    return path


def save_other(path, sheet="FX rates", fee="$D$1", rate=20):
    book = build_workbook({sheet: {"A1": "GBP", "B1": 30, "A2": "EUR", "B2": rate, "B3": 7, "D1": 100}})
    book.defined_names["Fee"] = DefinedName("Fee", attr_text=f"'{sheet}'!{fee}")
    book.save(path)
    return path


LOOKUP = "=Sales!B{r}*VLOOKUP(Sales!A{r},'[1]FX rates'!$A:$B,2,FALSE)+[1]!Fee"


@pytest.fixture
def run(cli, tmp_path):
    def run(formula, *options, status=0):
        cli("init")
        cli("add", save_linked(tmp_path / "P.xlsx", formula))
        (tmp_path / "Sales.csv").write_text("Currency,Amount\nEUR,1\nGBP,2\nEUR,3\n")
        said = cli("run", "P", "-i", "Sales.csv", "-o", "out", "--format", "csv", *options, status=status).output
        assert "Private" not in said
        lines = [] if status else (tmp_path / "out/Out.csv").read_text().split()[1:]
        return " ".join(said.split()), [float(line.split(",")[1]) for line in lines]

    return run


def test_cached_values_stand_when_it_is_left_out(run, tmp_path):
    said, values = run(LOOKUP)
    assert values == [12, 16, 16]
    assert "Stored values used: Year End.xlsx" in said
    calculated = pebbleflow.calculate(tmp_path / "P.xlsx")
    assert (list(calculated), calculated["Out"]["B3"]) == (["Sales", "Out"], 25)


def test_the_other_workbook_replaces_them_and_explain_knows(run, cli, tmp_path):
    said, values = run(LOOKUP, "-i", save_other(tmp_path / "year end.xlsx"))
    assert values == [120, 160, 160]
    assert "Stored values used" not in said
    cli("explain", said.rpartition("(run ")[2].partition(")")[0], "P", "-o", "why.xlsx")
    assert pebbleflow.calculate(tmp_path / "why.xlsx")["Out"]["B4"] == 160
    with ZipFile(tmp_path / "why.xlsx") as file:
        assert not any(b"Private" in file.read(part) for part in file.namelist())


@pytest.mark.parametrize(
    ("other", "cause"),
    [({"sheet": "FX"}, 'no sheet "FX rates"'), ({"fee": "$D$2"}, "the name Fee"), ({"rate": "=1+1"}, "no saved value")],
)
def test_a_workbook_that_does_not_fit_the_link(run, tmp_path, other, cause):
    assert cause in run(LOOKUP, "-i", f"Year End.xlsx={save_other(tmp_path / 'new.xlsx', **other)}", status=1)[0]


def test_rows_past_the_cache_need_the_other_workbook(run, cli, tmp_path):
    assert "Values are stored for 2 of its 3 rows" in run("=Sales!B{r}*'[1]FX rates'!B{p}", status=1)[0]
    cli("run", "P", "-i", "Sales.csv", "-i", save_other(tmp_path / "Year End.xlsx"), "-o", "out", "--format", "csv")
    assert (tmp_path / "out/Out.csv").read_text().split()[1:] == ["EUR,30", "GBP,40", "EUR,21"]


@pytest.mark.parametrize("link", ["'[1]FX rates'!$Z$9", "[1]Notes!$A$1", "[1]!Gone", "[2]Other!$A$1"])
def test_a_link_with_no_cached_value_is_refused(cli, tmp_path, link):
    cli("init")
    said = " ".join(cli("add", save_linked(tmp_path / "P.xlsx", "=Sales!B{r}*" + link), status=1).output.split())
    assert "Out!B2" in said
    assert "no stored value" in said
