"""Expected values are Microsoft's documented examples, definitions, or scipy."""

import cmath
import math

import pytest
from scipy import special

from pebbleflow.values import DIV0, NA, NUM, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows

EXACT = {
    "BITAND(13,25)": 9, "BITOR(23,10)": 31, "BITXOR(5,3)": 6, "BITLSHIFT(4,2)": 16, "BITRSHIFT(13,2)": 3,
    "BITAND(1.5,1)": NUM, "BITOR(2^48,1)": NUM, "BITLSHIFT(1,48)": NUM, "BITRSHIFT(1,54)": NUM,
    "DELTA(5,5)": 1, "DELTA(1)": 0, "GESTEP(-4,-5)": 1, "GESTEP(-1)": 0, "DELTA(TRUE)": VALUE,
    "BIN2DEC(1111111111)": -1, "BIN2HEX(11111011,4)": "00FB", "BIN2OCT(1001,3)": "011", "BIN2DEC(2)": NUM,
    "DEC2BIN(-100)": "1110011100", "DEC2BIN(512)": NUM, "DEC2HEX(64,1)": NUM, "DEC2OCT(58,3)": "072",
    'HEX2DEC("FFFFFFFF5B")': -165, 'HEX2BIN("f",8)': "00001111", 'HEX2OCT("FFFFFFFF00")': "7777777400",
    "OCT2BIN(7777777000)": "1000000000", "OCT2DEC(54)": 44, "OCT2HEX(100,4)": "0040", "HEX2DEC(TRUE)": VALUE,
    'HEX2DEC("1_0")': NUM, "BASE(15,2,10)": "0000001111", "BASE(1,37)": NUM, "BASE(-1,2)": NUM,
    'DECIMAL("zap",36)': 45745, "DECIMAL(111,2)": 7, 'DECIMAL("2",2)': NUM,
    "ROMAN(499)": "CDXCIX", "ROMAN(499,1)": "LDVLIV", "ROMAN(499,2)": "XDIX", "ROMAN(499,3)": "VDIV",
    "ROMAN(499,FALSE)": "ID", "ROMAN(4000)": VALUE, 'ARABIC(" -mcmxii")': -1912, 'ARABIC("Q")': VALUE,
    'CONVERT(68,"F","C")': 20, 'CONVERT(2.5,"ft","sec")': NA, 'CONVERT(1,"kft","m")': NA, 'CONVERT(1,"KM","m")': NA,
    'CONVERT(1,"kibyte","bit")': 8192, 'CONVERT(1,"km2","ha")': 100, 'CONVERT(1,"kim","m")': NA,
    "COMPLEX(3,4)": "3+4i", 'COMPLEX(0,-1,"j")': "-j", 'COMPLEX(1,1,"I")': VALUE, 'IMABS("5+12i")': 13,
    'IMREAL("1e2-i")': 100, 'IMAGINARY("1e+2j")': 100, 'IMREAL("i+1")': NUM, "IMARGUMENT(0)": DIV0,
    'IMCONJUGATE("3+4j")': "3-4j", 'IMSUB("13+4i","5+3i")': "8+i", 'IMDIV("-238+240i","10+24i")': "5+12i",
    'IMDIV("i",0)': NUM, 'IMSUM({"3+4i",1},"5-3i")': "9+i", 'IMSUM("i","j")': VALUE, 'IMSUM({1,#N/A})': NA,
    'IMPRODUCT("3+4i","5-3i")': "27+11i", "IMPRODUCT(A1,7)": "0", 'IMPOWER("2+3i",3)': "-46+9.00000000000001i",
    'IMSQRT("1+i")': "1.09868411346781+0.455089860562227i", "IMLN(0)": NUM, "IMEXP(1000)": NUM,
    "BESSELY(1,1E9)": NUM, "BESSELJ(1,-1)": NUM, "BESSELK(0,1)": NUM,
}  # fmt: skip


@pytest.mark.parametrize(("formula", "expected"), EXACT.items())
def test_exact_results(formula, expected):
    assert evaluate(f"={formula}") == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("ERF(0.745)", math.erf(0.745)),
        ("ERF(1,2)", math.erf(2) - math.erf(1)),
        ("ERFC.PRECISE(-1)", math.erfc(-1)),
        # Excel's values, which are not the true ones.
        ("BESSELI(1.5,1)", 0.981666428),
        ("BESSELJ(1.9,2)", 0.329925829),
        ("BESSELK(1.5,1)", 0.277387804),
        ("BESSELY(2.5,1)", 0.145918138),
        ("BESSELJ(10,1)", 0.0434722497),
    ],
)
def test_special_functions(formula, expected):
    assert evaluate(f"={formula}") == pytest.approx(expected, abs=6e-10)


@pytest.mark.parametrize("kind", "IJKY")
def test_bessel_functions_are_near_the_true_ones(kind):
    rows = [(x, order) for x in (0.5, 3, 12) for order in (0, 1, 2, 9, 40)] + [(600, 1001)]
    true = [getattr(special, f"{kind.lower()}v")(order, x) for x, order in rows]
    assert evaluate_rows(f"=BESSEL{kind}(A2,B2)", rows) == pytest.approx(true, rel=1e-4, abs=0)


def test_units_differ_by_lane():
    rows = [(1, "lbm", "kg"), (100, "C", "F"), (1, "gal", "in^3"), (1000, "mK", "C"), (9, "Rank", "K"), (1, None, "m")]
    *found, blank = evaluate_rows("=CONVERT(A2,B2,C2)", rows)
    assert found == pytest.approx([0.45359237, 212, 231, -272.15, 5], rel=1e-13)
    assert blank == NA


def test_every_form_of_roman_numeral_reads_back():
    rows = [(number, form) for number in range(0, 4000, 7) for form in range(5)]
    assert evaluate_rows("=ARABIC(ROMAN(A2,B2))", rows) == [number for number, _ in rows]


def test_complex_functions_agree_with_their_definitions():
    z, e = 4 + 3j, cmath.exp
    sin, cos, sinh, cosh = (
        (e(1j * z) - e(-1j * z)) / 2j,
        (e(1j * z) + e(-1j * z)) / 2,
        (e(z) - e(-z)) / 2,
        (e(z) + e(-z)) / 2,
    )
    ln = complex(math.log(5), math.atan(0.75))
    expected = {
        "SIN": sin, "COS": cos, "TAN": sin / cos, "COT": cos / sin, "SEC": 1 / cos, "CSC": 1 / sin, "SINH": sinh,
        "COSH": cosh, "SECH": 1 / cosh, "CSCH": 1 / sinh, "LN": ln, "LOG2": ln / math.log(2),
        "LOG10": ln / math.log(10),
    }  # fmt: skip
    found = {name: complex(evaluate(f'=IM{name}("4+3j")')) for name in expected}
    assert found == pytest.approx(expected, rel=1e-13)
