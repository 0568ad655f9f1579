"""Numbers, dates and booleans as people and programs spell them in data files.

A spelling may mean one thing under one convention and another under the other, so each parser gives its
value under every convention that can read it.
"""

import re
from datetime import date
from math import isfinite

from pebbleflow.values import CellError
from pebbleflow.values.calendar import MONTH_NAMES, serial_of
from pebbleflow.values.scalars import ERRORS_BY_CODE

Readings = dict[str, float]

MARKS = (".", ",")
ORDERS = ("dmy", "mdy")

# Every currency sign in Unicode's basic plane, but for the cent: 50¢ is not 50.
_CURRENCY_SIGN = "[$£¤¥֏\u060b\u07fe\u07ff৲৳৻૱௹฿៛\u20a0-\u20cf\ua838\ufdfc﹩＄￡￥￦]"
CURRENCY = rf"(?:[A-Z]{{0,2}}{_CURRENCY_SIGN}|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|kr\.?|S?Fr\.|zł|Kč)"
_AMOUNT = re.compile(
    rf"(?P<before>[-+(]?) ?(?:{CURRENCY} ?)?(?P<inside>[-+(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?)(?:[eE](?P<exponent>[-+]?[0-9]{1,3}))?"
    rf" ?(?P<percent>%?)(?:{CURRENCY})?(?P<after>[-)]?)(?: ?{CURRENCY})?"
)
_ACCOUNTING_ZERO = re.compile(rf"{CURRENCY} ?-|- ?{CURRENCY}")
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_PLAIN_CHARACTERS = str.maketrans("−–’０１２３４５６７８９．，－％", "--'0123456789.,-%")
# Thousands come in threes, or in India in twos and then a three.
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other}' ])(?:[0-9]{{3}}\1)*[0-9]{{3}}"
        rf"|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})(?:[{mark}][0-9]*)?"
    )
    for mark, other in (MARKS, MARKS[::-1])
}
_WITHOUT_GROUPING = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_LONGEST_SPELLING = 100

MONTH_WORD = r"[a-zäçéû]{3,10}"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:^|,? |t)(?P<hour>[0-9]{1,4}):(?P<minute>[0-5][0-9])(?::(?P<second>[0-5][0-9](?:[.,][0-9]+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?:[-+][0-9]{2}(?::?[0-9]{2})?)?$"
)
_YEAR_FIRST = re.compile(r"([0-9]{4})([-/.])([0-9]{1,2})\2([0-9]{1,2})|([0-9]{4})()([0-9]{2})([0-9]{2})")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{4}|[0-9]{2})")
_DAY, _MONTH, _YEAR = (
    r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?",
    rf"(?P<month>{MONTH_WORD})",
    r"(?P<year>[0-9]{4}|[0-9]{2})",
)
_NAMED_MONTH = [
    re.compile(pattern)
    for pattern in (
        rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}",
        rf"{_MONTH}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
        rf"(?P<year>[0-9]{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
        rf"{_MONTH}[-/. ]+(?P<year>[0-9]{{4}})(?P<day>)",
    )
]
# The words that a spreadsheet saves into a text file, in the languages of western Europe.
_TRUE = "true t yes y 1 1.0 on wahr vrai verdadero verdadeiro vero waar ja oui sí sì si sim"
_FALSE = "false f no n 0 0.0 off falsch faux falso onwaar nein nee non não"
BOOLEANS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)

_YEARS = [
    " ".join(MONTH_NAMES).lower(),
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
]
MONTHS = {
    name[:length]: month
    for year in _YEARS
    for month, name in enumerate(year.split(), 1)
    for length in (3, 4, len(name))
    if name[:length] != "jui"  # Both juin and juillet.
} | {"jän": 1, "jänner": 1, "mrz": 3, "mrt": 3}

_LOCAL_ERRORS = {
    "#N/A": "#NV #N/D #N/B",
    "#VALUE!": "#WERT! #VALEUR! #¡VALOR! #VALOR! #VALORE! #WAARDE!",
    "#REF!": "#BEZUG! #¡REF! #RIF! #VERW!",
    "#NUM!": "#ZAHL! #NOMBRE! #¡NUM! #NÚM! #GETAL!",
    "#NAME?": "#NOM? #¿NOMBRE? #NOME? #NAAM?",
    "#DIV/0!": "#¡DIV/0! #DEEL/0!",
    "#NULL!": "#NUL! #¡NULO! #NULO! #NULLO! #LEEG!",
}
ERRORS: dict[str, CellError] = ERRORS_BY_CODE | {
    word: ERRORS_BY_CODE[code] for code, words in _LOCAL_ERRORS.items() for word in words.split()
}


def is_too_long(text: str) -> bool:
    """Whether this is a whole number that a float64 would change."""
    digits = re.sub(r"[-+,' ]|\.0*$", "", text.strip())
    if not (digits.isascii() and digits.isdigit()):
        return False
    return len(digits) > _LONGEST_SPELLING or int(digits) != float(digits)


def is_money(text: str) -> bool:
    return bool(re.search(CURRENCY, text))


def read_number(text: str) -> Readings:
    """By decimal mark."""
    text = " ".join(text.translate(_PLAIN_CHARACTERS).split())
    if len(text) > _LONGEST_SPELLING:
        return {}
    if not (found := _AMOUNT.fullmatch(text)):
        return dict.fromkeys(MARKS, 0.0) if _ACCOUNTING_ZERO.fullmatch(text) else {}
    if (sign := _SIGNS.get(found["before"] + found["inside"] + found["after"])) is None:
        return {}
    exponent = int(found["exponent"] or 0) - (2 if found["percent"] else 0)
    readings = {}
    for mark, pattern in _DIGITS.items():
        digits = found["digits"].translate(_WITHOUT_GROUPING[mark])
        if not pattern.fullmatch(found["digits"]) or digits.count(".") > 1:
            continue
        if isfinite(number := float(f"{sign}{digits}e{exponent}")) and not (len(digits) > 15 and is_too_long(digits)):
            readings[mark] = number + 0.0
    return readings


def read_date(text: str) -> Readings:
    """Serial numbers, by the order of day and month. A time zone is left off, as Excel has none."""
    text = _WEEKDAY.sub("", " ".join(text.lower().split())).replace(" de ", " ")
    if not text or len(text) > _LONGEST_SPELLING:
        return {}
    fraction = 0.0
    if clock := _TIME.search(text):
        text, hour = text[: clock.start()], int(clock["hour"])
        if hour > (12 if clock["half"] else 24 if text else 9999):
            return {}
        if clock["half"]:
            hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
        seconds = float((clock["second"] or "0").replace(",", "."))
        fraction = (hour * 3600 + int(clock["minute"]) * 60 + seconds) / 86_400
    days = _read_day(text) if text else dict.fromkeys(ORDERS, 0.0)
    return {order: day + fraction for order, day in days.items() if day >= 0}


def _read_day(text: str) -> dict[str, float]:
    if found := _YEAR_FIRST.fullmatch(text):
        year, _, month, day = (part for part in found.groups() if part is not None)
        return dict.fromkeys(ORDERS, _serial(year, int(month), int(day)))
    if found := _YEAR_LAST.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), found[4]
        return {"dmy": _serial(year, second, first), "mdy": _serial(year, first, second)}
    for pattern in _NAMED_MONTH:
        if (found := pattern.fullmatch(text)) and found["month"] in MONTHS:
            return dict.fromkeys(ORDERS, _serial(found["year"], MONTHS[found["month"]], int(found["day"] or 1)))
    return {}


def _serial(year: str, month: int, day: int) -> float:
    """Negative if Excel has no such day. Two-digit years run from 1930 to 2029, as in Excel."""
    century = 0 if len(year) == 4 else 2000 if int(year) < 30 else 1900
    try:
        return serial_of(date(century + int(year), month, day))
    except ValueError:
        return -1
