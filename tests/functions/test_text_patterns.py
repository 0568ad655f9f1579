import pytest

from pebbleflow.limits import LimitError
from pebbleflow.values import CALC, NA, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('=TEXTSPLIT("a,b;c",",",";")', [["a", "b"], ["c", NA]]),
        ('=TEXTSPLIT("a,,b;;c",",",";",TRUE,0,0)', [["a", "b"], ["c", 0]]),
        ('=TEXTSPLIT("1x2X3.4",,{"x","."},,1)', [["1"], ["2"], ["3"], ["4"]]),
        ('=TEXTSPLIT(",",",",,TRUE)', [[CALC]]),
        ('=TEXTSPLIT("a","")', [[VALUE]]),
        ('=TEXTSPLIT("a",NA())', [[NA]]),
        ('=TEXTSPLIT({"a b";"c d"}," ")', [["a"], ["c"]]),
        (r'=REGEXEXTRACT("a1 b22","\d+",1)', [["1", "22"]]),
        (r'=REGEXEXTRACT("a1 b22","(B)(\d+)",2,1)', [["b", "22"]]),
        (r'=REGEXEXTRACT("a1 b22","(?<=b)\d+")', [["22"]]),
        ('=REGEXEXTRACT("a","b")', [[NA]]),
        (r'=REGEXREPLACE("ab cd","(\w)(?<x>\w)","${x}$1$$")', [["ba$ dc$"]]),
        ('=REGEXREPLACE("aaa","a","b",{0,2,-1,4})', [["bbb", "aba", "aab", "aaa"]]),
        ('=REGEXREPLACE("a","a","$2")', [[VALUE]]),
        (r'=REGEXTEST("a.a",{"(a)\.\1","\Qa.\E$","(","^\p{Ll}"})', [[True, False, VALUE, True]]),
        ('=REGEXTEST(REPT("a",5000)&"!","^(a|aa)+$")', [[False]]),
        ('=VALUETOTEXT({"a""b",1.5,TRUE,#N/A},1)', [['"a""b"', "1.5", "TRUE", "#N/A"]]),
        ("=VALUETOTEXT(1/0)", [["#DIV/0!"]]),
        ('=ARRAYTOTEXT({1,"a";TRUE,#N/A},{0,1,2})', [["1, a, TRUE, #N/A", '{1,"a";TRUE,#N/A}', VALUE]]),
        ("=ARRAYTOTEXT(A:A)", [[VALUE]]),
        ('=ENCODEURL("a b/é-_.")', [["a%20b%2F%C3%A9-_."]]),
        ('=ASC("Ｅｘ１ガ漢")', [["Ex1ｶﾞ漢"]]),
        ('=DBCS("Ex1ｶﾞ漢")', [["Ｅｘ１ガ漢"]]),
    ],
)
def test_results(formula, expected):
    assert evaluate(formula, spill=True) == expected


def test_lanes_that_differ():
    rows = [("a-1", "-"), ("é 2\n", " "), ("x", "-"), ("a-1", ""), (NA, "-")]
    assert evaluate_rows(r'=REGEXTEST(A2,"^\w.\d$")', rows) == [True, True, False, True, NA]
    assert evaluate_rows("=ARRAYTOTEXT(TEXTSPLIT(A2,B2))", rows, array=True) == [
        "a, 1",
        "é, 2\n",
        "x",
        "#VALUE!",
        "#N/A",
    ]


@pytest.mark.parametrize("pattern", ["^(a|aa)+$", "((a{999}){999}){999}"])
def test_a_runaway_pattern_is_refused_even_inside_iferror(pattern, monkeypatch):
    monkeypatch.setenv("PEBBLEFLOW_MAX_PATTERN_SECONDS", "1")
    with pytest.raises(LimitError, match="regular expression"):
        evaluate_rows('=IFERROR(REGEXEXTRACT(A2,B2),"")', [("a" * 200 + "!", pattern)])
