"""Headers that are periods, rows that are no records, and lists sized for the sample."""

from datetime import date

import pytest

from tests.compiler.layout.rows import DATA, HEADER, SAMPLE, lengths, records, with_formula
from tests.helpers.workbooks import filled

PERIODS = {"years": [2024, 2025], "dates": [date(2024, 1, 31), date(2024, 2, 29)]}


@lengths
@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("periods", PERIODS.values(), ids=PERIODS)
def test_periods_head_an_input(run_on, periods, kind, n):
    sample = [[item, amount, 1, f"=B{r}-C{r}"] for r, (item, amount) in enumerate(SAMPLE, 2)]
    data = [["Item", *reversed(periods)], *([item, amount, 10 * amount] for item, amount in records(n))]
    rows = run_on({"Data": [["Item", *periods, "Change"], *sample]}, data, kind=kind)["Data"]
    assert rows[0] == ["Item", *map(str, periods), "Change"]
    assert rows[1:] == [[item, 10 * amount, amount, 9 * amount] for item, amount in records(n)]


@lengths
def test_periods_head_a_result(run_on, n):
    out = [["Item", 2024, 2025], *filled(["=Data!A{r}", "=Data!$B{r}*(B$1-2020)", "=Data!$B{r}*(C$1-2020)"], 2, 4)]
    rows = run_on({"Data": DATA, "Out": out}, [HEADER, *records(n)])["Out"]
    assert rows[1:] == [[item, 4 * amount, 5 * amount] for item, amount in records(n)]


def test_assumptions_by_year_stay_as_stored(run_on):
    years = [["Driver", 2024, 2025], ["Growth", 2, 3], ["Fee", 4, 5]]
    out = [["Total", "=SUM(Data!B2:B4)*SUM(Years!C2:C3)"]]
    assert run_on({"Data": DATA, "Years": years, "Out": out}, [HEADER, *records(4)])["Out"] == [["Total", 80]]


@lengths
def test_an_opening_row_takes_no_supplied_row(run_on, n):
    sheet = [[*HEADER, "Balance"], ["Brought forward", None, 50], *with_formula("=C{p}+B{r}", 3)]
    rows = run_on({"Data": sheet}, [HEADER, *records(n)])["Data"]
    assert rows[1:] == [[item, k, 50 + k * (k + 1) / 2] for item, k in records(n)]


@lengths
def test_totals_straight_under_the_header(run_on, n):
    sheet = [[*HEADER, "Rest"], ["Total", "=SUM(B3:B5)"], *with_formula("=$B$2-B{r}", 3)]
    rows = run_on({"Data": sheet}, [HEADER, *records(n)])["Data"]
    assert rows[1:] == [[item, k, n * (n + 1) / 2 - k] for item, k in records(n)]


@lengths
def test_a_form_with_details_over_its_lines(run_on, n):
    lines = [[f"=Data!A{r}", f"=Data!B{r}", f"=B{r + 3}*2"] for r in (2, 3, 4)]
    form = [["Customer", "Acme"], ["Terms", "30 days"], [], [*HEADER, "Due"], *lines, [None, "Total", "=SUM(C5:C7)"]]
    rows = run_on({"Data": DATA, "Invoice": form}, [HEADER, *records(n)])["Invoice"]
    assert rows == [[*HEADER, "Due"], *([item, k, 2 * k] for item, k in records(n))]


LISTS = {
    "sorted": "=LARGE(Data!$B$2:$B$4,ROW()-1)",
    "numbered": '=IFERROR(INDEX(Data!$A$2:$A$4,MATCH(ROWS(A$2:A{r}),Data!$B$2:$B$4,0)),"")',
    "filtered": '=IFERROR(AGGREGATE(15,6,Data!$B$2:$B$4/(Data!$B$2:$B$4>0),ROW()-1),"")',
    "distinct": '=IFERROR(INDEX(Data!$A$2:$A$4,MATCH(0,INDEX(COUNTIF($A$1:A{p},Data!$A$2:$A$4),0),0)),"")',
}


@pytest.mark.parametrize("formula", LISTS.values(), ids=LISTS)
def test_a_list_sized_for_the_sample_drops_no_rows(run_on, formula):
    message = run_on({"Data": DATA, "Out": [["Found"], *filled([formula], 2, 4)]}, [HEADER, *records(6)], status=1)
    assert "has room for 3 of its 6" in message
    assert 'match-rows("Data")' in message


@pytest.mark.parametrize("top", [2, 5])
def test_a_top_few_keeps_its_rows(run_on, top):
    out = [["Largest"], *filled(["=IFERROR(LARGE(Data!$B$2:$B$4,ROW()-1),0)"], 2, top + 1)]
    assert run_on({"Data": DATA, "Out": out}, [HEADER, *records(6)])["Out"][1:] == [[6], [5], [4], [3], [2]][:top]


def test_rows_taken_by_number_leave_no_rows_over(run_on):
    out = [["Twice"], *filled(["=INDEX(Data!B:B,ROW())*2"], 2, 4)]
    assert "filled down for 3 of its 2" in run_on({"Data": DATA, "Out": out}, [HEADER, *records(2)], status=1)


def test_match_rows_lets_a_sorted_list_grow(run_on):
    out = [['pebblestream:match-rows("Data")'], ["Found"], *filled(["=LARGE(Data!$B$2:$B$4,ROW()-2)"], 3, 5)]
    assert run_on({"Data": DATA, "Out": out}, [HEADER, *records(6)])["Out"][1:] == [[6], [5], [4], [3], [2], [1]]
