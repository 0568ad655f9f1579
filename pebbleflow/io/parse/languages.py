"""The words that a spreadsheet saves into a text file, in the languages of western Europe."""

from pebbleflow.values import CellError
from pebbleflow.values.calendar import MONTH_NAMES
from pebbleflow.values.scalars import ERRORS_BY_CODE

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
