import pytest

from pebbleflow.errors import PebbleflowError
from pebbleflow.values import NA, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows

# Wednesday 14 March 2012, 13:05:09.25
MOMENT = 40982 + 47109.25 / 86400
FORMATS = [
    (1234.567, "$#,##0.00", "$1,234.57"),
    (-1234.567, "$#,##0.00", "-$1,234.57"),
    (1.005, "0.00", "1.01"),
    (-0.001, "0.00", "0.00"),
    (0.5, "#.##", ".5"),
    (12, "#.##", "12."),
    (12.5, ".00", "12.50"),
    (5.25, "???.???", "  5.25 "),
    (1234, "0000000", "0001234"),
    (12, "0,000", "0,012"),
    (0.285, "0.0%", "28.5%"),
    (12200000, '0.0,,"M"', "12.2M"),
    (1234567, "#,##0,", "1,235"),
    (1.5e20, "#,##0.0", "150,000,000,000,000,000,000.0"),
    (0.1, "0.00000000000000000000", "0.10000000000000000000"),
    (123456789, "000-00-0000", "123-45-6789"),
    (1234567898, "[<=9999999]###-####;(###) ###-####", "(123) 456-7898"),
    (4567898, "[<=9999999]###-####;(###) ###-####", "456-7898"),
    (-5, "[>100]0;0.0", "-5.0"),
    (-5, "0_);[Red](0)", "(5)"),
    (5, "0_);[Red](0)", "5 "),
    (0, '0;-0;"nil"', "nil"),
    (-5, "0;;", ""),
    (5, "[$€-407] 0\\x", "€ 5x"),
    (5, "", ""),
    (12200000, "0.00E+00", "1.22E+07"),
    (12200000, "##0.0E+0", "12.2E+6"),
    (0.00099999, "0.0E-0", "1.0E-3"),
    (0, "0.0E+00", "0.0E+00"),
    (1.5e-300, "0.0E+00", "1.5E-300"),
    (4.34, "# ?/?", "4 1/3"),
    (0.34, "# ?/?", " 1/3"),
    (5.25, "# ???/???", "5   1/4  "),
    (3.14159265, "# ??/??", "3  1/7 "),
    (2, "# ?/?", "2    "),
    (1.75, "?/?", "7/4"),
    (0.3, "# ??/16", "  5/16"),
    (1.3, "# ??/100", "1 30/100"),
    (1 / 3, "General", "0.333333333"),
    (123456789012, "General", "1.23457E+11"),
    (-1500, 'General" kg"', "-1500 kg"),
    (12.5, "@", "12.5"),
    ("abc", "0.00", "abc"),
    ("abc", '0;0;0;"<"@">"', "<abc>"),
    ("12", "0.0", "12.0"),
    (True, "0", "TRUE"),
    (None, "0.0", "0.0"),
    (MOMENT, "MM/DD/YY", "03/14/12"),
    (MOMENT, "dddd, mmmm d, yyyy", "Wednesday, March 14, 2012"),
    (MOMENT, "ddd mmm mmmmm", "Wed Mar M"),
    (MOMENT, "yyyy-mm-ddThh:mm:ss", "2012-03-14T13:05:09"),
    (MOMENT, "h:mm AM/PM", "1:05 PM"),
    (MOMENT, "mm:ss.00", "05:09.25"),
    (0, "h a/p", "12 a"),
    (0.999999, "hh:mm:ss", "00:00:00"),
    (1.5, "[h]:mm", "36:00"),
    (0.5, "[mm]:ss", "720:00"),
    (60, "yyyy-mm-dd", "1900-02-29"),
    (-1, "yyyy", VALUE),
    (1, "mm##", VALUE),
    (1, "0;0;0;0;0", VALUE),
    (1, "[Mauve]0", VALUE),
    (MOMENT, "[$-407]dddd, d. mmmm", "Mittwoch, 14. März"),
    (MOMENT, "[$-de-DE]ddd mmm", "Mi Mrz"),
    (1, "[$-C07]mmmm", "Jänner"),
    (MOMENT, "[$-40C]dddd d mmmm", "mercredi 14 mars"),
    (MOMENT, "[$-C0A]dddd mmmmm", "miércoles m"),
    (MOMENT, "[$-1010409]mmm", "Mar"),
    (MOMENT, "[$-4009]mmm", "Mar"),
    (MOMENT, "[$-x-sysdate]mmmm", "March"),
    (MOMENT, "[$-419]dd.mm.yyyy", "14.03.2012"),
    (-0.01, "0.0;@", "-0.0"),
    (-0.01, "0.0;-0.0", "-0.0"),
    (-0.01, "0 ?/?", "-0    "),
    (NA, "0", NA),
]


def test_formats():
    shown = evaluate_rows("=TEXT(A2,B2)", [[value, code] for value, code, _ in FORMATS])
    assert [(value, code, text) for (value, code, _), text in zip(FORMATS, shown, strict=True)] == FORMATS


@pytest.mark.parametrize("code", ["[$-419]mmmm", "[$-40C]mmm", "[$-411]ggge", "[$-1070409]yyyy", "[$-2000000]0"])
def test_a_locale_that_is_not_known_is_refused_even_inside_iferror(code):
    with pytest.raises(PebbleflowError, match="for the locale"):
        evaluate_rows('=IFERROR(TEXT(A2,B2),"")', [[MOMENT, code]])


def test_one_format_over_unlike_values():
    rows = [[1234567.891], [-0.5], [0], ["n/a"], [1e15]]
    expected = ["1,234,567.89", "(0.50)", "-", "n/a!", "1,000,000,000,000,000.00"]
    assert evaluate_rows('=TEXT(A2,"#,##0.00;(#,##0.00);-;@!")', rows) == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=FIXED(1234.567,1)", "1,234.6"),
        ("=FIXED(-1234.567,-1,TRUE)", "-1230"),
        ("=FIXED(44.332)", "44.33"),
        ("=FIXED(1,128)", VALUE),
        ("=DOLLAR(1234.567)", "$1,234.57"),
        ("=DOLLAR(-1234.567,-2)", "($1,200)"),
        ("=DOLLAR(-0.001,2)", "($0.00)"),
        ("=DOLLAR(-0.123,4)", "($0.1230)"),
    ],
)
def test_fixed_and_dollar(formula, expected):
    assert evaluate(formula) == expected
