"""What a locale code, such as the 407 of `[$-407]mmmm`, does to a date."""

import re
from functools import lru_cache
from locale import windows_locale
from typing import NamedTuple

from pebbleflow.errors import PebbleflowError
from pebbleflow.values import calendar


class Language(NamedTuple):
    """Names with spaces between them. Short ones are left out where they differ between versions of Windows."""

    months: str = ""
    days: str = ""
    short_months: str = ""
    short_days: str = ""


_LANGUAGES = {
    "en": Language(
        " ".join(calendar.MONTH_NAMES),
        "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
        " ".join(name[:3] for name in calendar.MONTH_NAMES),
        "Mon Tue Wed Thu Fri Sat Sun",
    ),
    "da": Language(
        "januar februar marts april maj juni juli august september oktober november december",
        "mandag tirsdag onsdag torsdag fredag lørdag søndag",
    ),
    "de": Language(
        "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag",
        "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez",
        "Mo Di Mi Do Fr Sa So",
    ),
    "de-at": Language(
        "Jänner Februar März April Mai Juni Juli August September Oktober November Dezember",
        "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag",
    ),
    "es": Language(
        "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        "lunes martes miércoles jueves viernes sábado domingo",
    ),
    # These write "setiembre" in some versions of Windows.
    "es-pe": Language(),
    "es-uy": Language(),
    "fr": Language(
        "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
        "lundi mardi mercredi jeudi vendredi samedi dimanche",
    ),
    "it": Language(
        "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
        "lunedì martedì mercoledì giovedì venerdì sabato domenica",
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "lun mar mer gio ven sab dom",
    ),
    "nb": Language(
        "januar februar mars april mai juni juli august september oktober november desember",
        "mandag tirsdag onsdag torsdag fredag lørdag søndag",
    ),
    "nl": Language(
        "januari februari maart april mei juni juli augustus september oktober november december",
        "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
        "jan feb mrt apr mei jun jul aug sep okt nov dec",
        "ma di wo do vr za zo",
    ),
    "pt": Language(
        "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
        "segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado domingo",
        "jan fev mar abr mai jun jul ago set out nov dez",
        "seg ter qua qui sex sáb dom",
    ),
    "sv": Language(
        "januari februari mars april maj juni juli augusti september oktober november december",
        "måndag tisdag onsdag torsdag fredag lördag söndag",
    ),
}
_TAGS_BY_PRIMARY_ID = {number & 0x3FF: name.partition("_")[0] for number, name in windows_locale.items()}
# No locale, and the system's own, which is taken to be English.
_SYSTEM = (0, 0xF400, 0xF800)


class Locale(NamedTuple):
    code: str = ""
    tag: str = "en"
    # 0 to 2 are the Gregorian calendar, and 0 and 1 the digits 0 to 9.
    calendar: int = 0
    digits: int = 0

    @property
    def language(self) -> Language:
        return _LANGUAGES.get(self.tag, _LANGUAGES.get(self.tag.partition("-")[0], Language()))

    def names(self, part: str) -> list[str]:
        """What a date part such as `mmmm` or `ddd` shows, from January or from Monday."""
        months, days, short_months, short_days = self.language
        full, short = (months, short_months) if part[0] == "m" else (days, short_days)
        if not (names := (short if len(part) == 3 else full).split()):
            raise self.refusal(f'"{part}"')
        return [name[0] for name in names] if part == "mmmmm" else names

    def refusal(self, what: str) -> PebbleflowError:
        return PebbleflowError(
            f"TEXT cannot write {what} for the locale [$-{self.code}].",
            fix='Take the locale out of the format, or spell the names yourself: CHOOSE(MONTH(A2),"janv.",...).',
        )


@lru_cache(maxsize=256)
def locale_of(code: str) -> Locale:
    """A code is a tag such as `de-DE`, or hexadecimal: the digits, the calendar, and then Windows' locale number."""
    name, _, options = code.lower().partition(",")
    if re.fullmatch("[0-9a-f]{0,8}", name) and name not in _LANGUAGES:
        high, number = divmod(int(name or "0", 16), 0x10000)
        tag = "en" if number in _SYSTEM else windows_locale.get(number, _TAGS_BY_PRIMARY_ID.get(number & 0x3FF, ""))
    else:
        high = int(options, 16) if re.fullmatch("[0-9a-f]{1,4}", options) else 0
        tag = "en" if name.startswith("x-sys") else name
    return Locale(code, tag.lower().replace("_", "-"), high & 0x7F, high >> 8)
