"""What `check` says of formulas whose time grows with the square of the rows."""

import pytest

from pebbleflow.ir.description import describe
from tests.helpers.compiling import DATA, EACH, compiled
from tests.helpers.workbooks import filled

ARRAY, GROWING, PATTERN = "builds an array as long as", "goes over a range of", "tries a wildcard pattern"


def notices(formula, notes=None):
    rates = {"A1": 1, "A2": 2, "A3": 3, "A1500": 4}
    sheets = {"Data": DATA, "Out": [["Key", "Result"], *filled(["=Data!A{r}", formula], 2, 4)], "Rates": rates}
    return describe(compiled(sheets, notes)).notices


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("=SUMPRODUCT(--(Data!$B$2:$B$4>Data!B{r}))", ARRAY),
        ("=SUMPRODUCT(((Data!A:A=A{r})+(Data!B:B=1))*Data!B:B)", ARRAY),
        ("=SUMPRODUCT(--(Rates!A:A>Data!B{r}))", ARRAY),
        ("=SUMPRODUCT((Data!A$2:A{r}=A{r})*Data!B$2:B{r})", GROWING),
        ("=AVEDEV(Data!B$2:B{r})", GROWING),
        ('=COUNTIF(Data!A:A,"*"&A{r}&"*")', PATTERN),
        ("=SUMPRODUCT((Data!$A$2:$A$4=A{r})*(Data!$B$2:$B$4>Data!B{r}))", None),
        ("=SUMPRODUCT(IF(Data!B{r}>1,Data!B:B,Rates!A:A))", None),
        ("=LOOKUP(2,1/(Data!A:A=A{r}),Data!B:B)", None),
        ("=SUMPRODUCT(--(Rates!$A$1:$A$3>Data!B{r}))", None),
        ("=SUMPRODUCT(--(Data!B:B>Rates!$A$1))+Data!B{r}", None),
        ('=COUNTIF(Data!A:A,A{r}&"*")+COUNTIF(Data!A:A,"*x*")', None),
        ("=STDEVP(Data!B$2:B{r})+MEDIAN(Data!B$2:B{r})", None),
    ],
)
def test_only_what_is_quadratic_is_named(formula, cause):
    found = notices(formula)
    assert [notice.startswith(f"Out!B2:B4 {cause}") for notice in found] == [True] * bool(cause), found


def test_an_execution_for_each_row_is_slow_only_with_a_long_table():
    assert not notices("=SUMPRODUCT(--(Data!B:B>Data!B{r}))", {"Data!A1": EACH})
    assert '"Rates"' in notices("=SUMPRODUCT(--(Rates!A:A>Data!B{r}))", {"Data!A1": EACH})[0]
