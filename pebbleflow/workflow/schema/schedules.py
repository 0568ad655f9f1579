"""The times of a schedule, as a workflow file gives them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo, available_timezones

from pebbleflow.names import find_name, name_key, suggest
from pebbleflow.workflow.schema.delivery_places import Section
from pebbleflow.workflow.schema.keys import Key, listed

SCHEDULE_KEYS = {
    "every": Key(str, 'every = "day"'),
    "at": Key((str, time), 'at = "06:30"'),
    "on": Key((str, int, list), 'on = "Monday" for a week, or on = 1 or on = "last" for a month'),
    "cron": Key(str, 'cron = "30 6 * * MON-FRI"'),
    "time_zone": Key(str, 'time_zone = "Europe/London"'),
}
_PERIODS = ("15 minutes", "hour", "day", "week", "month")
_INTERVAL = re.compile(r"(\d{0,4}) ?(s|seconds?|m|mins?|minutes?|h|hours?)")
# Each unit's name, how many make up the next, and its cron line. One of six fields begins with the seconds.
_UNITS = {
    "s": ("second", 60, "*/{} * * * * *"),
    "m": ("minute", 60, "*/{} * * * *"),
    "h": ("hour", 24, "0 */{} * * *"),
}
_CLOCK = re.compile(r"(\d\d?)(?:[:.]([0-5]\d)(?::00)?)? ?(am|pm)?")
# In cron's order.
_WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")


@dataclass(frozen=True)
class Timetable:
    cron: str
    # Empty for the server's own.
    time_zone: str
    words: str

    def __str__(self) -> str:
        return f"{self.words} ({self.time_zone})" if self.time_zone else self.words


def parse_schedule(section: Section) -> Timetable:
    cron, words = _cron(section) if "cron" in section.raw else _every(section)
    return Timetable(cron, _time_zone(section), words)


def _cron(section: Section) -> tuple[str, str]:
    _refuse_keys(section, ("every", "at", "on"), '"cron"')
    line = " ".join(section.raw["cron"].split())
    fix = f"Give the minute, hour, day, month and weekday: {SCHEDULE_KEYS['cron'].example}"
    if fault := "It must have five fields." if len(line.split()) != 5 else _cron_fault(line):
        section.refuse("cron", fault, fix)
    return line, f'At the times of the cron line "{line}"'


def _cron_fault(line: str) -> str:
    try:
        from cronsim import CronSim, CronSimError
    except ImportError:
        return ""  # without the server nothing keeps a schedule, and the workflow still runs by hand
    try:
        return "" if next(CronSim(line, datetime.now(UTC)), None) else "That time never comes."
    except CronSimError as error:
        return f"{error}."


def _every(section: Section) -> tuple[str, str]:
    every = name_key(section.raw.get("every", _PERIODS[0]))
    if every not in ("day", "week", "month"):
        return _interval(section, every)
    hour, minute = _clock(section)
    day, weekday, words = "*", "*", "Every day"
    if every == "week":
        numbers = _weekdays(section)
        weekday, words = ",".join(map(str, numbers)), f"Every {', '.join(_WEEKDAYS[number] for number in numbers)}"
    elif every == "month":
        day = _day_of_month(section)
        words = f"On {'the last day' if day == 'L' else f'day {day}'} of every month"
    else:
        _refuse_keys(section, ("on",), 'every = "day"')
    return f"{minute} {hour} {day} * {weekday}", f"{words} at {hour:02}:{minute:02}"


def _interval(section: Section, every: str) -> tuple[str, str]:
    if not (match := _INTERVAL.fullmatch(every)):
        near = {"hourly": "hour", "daily": "day"}.get(every, every)
        section.refuse("every", f'"{every}" is not one of its values.', suggest(near, _PERIODS))
        return "", ""
    _refuse_keys(section, ("at", "on"), f'every = "{every}"')
    count, (unit, in_next, line) = int(match[1] or 1), _UNITS[match[2][0]]
    if not count or in_next % count:
        fix = f'Give a number that divides {in_next}, or use kind = "loop" with a pause.'
        section.refuse("every", f"Steps of {count} {unit}s do not fit the clock.", fix)
    return line.format(count), f"Every {unit}" if count == 1 else f"Every {count} {unit}s"


def _clock(section: Section) -> tuple[int, int]:
    given = section.raw.get("at", "00:00")
    if match := _CLOCK.fullmatch(str(given).strip().lower()):
        hour, minute, half = int(match[1]), int(match[2] or 0), match[3]
        if half and 1 <= hour <= 12:
            return hour % 12 + 12 * (half == "pm"), minute
        if not half and hour < 24:
            return hour, minute
    section.refuse(
        "at", f'"{given}" is not an hour and a minute.', f"Write it like this: {SCHEDULE_KEYS['at'].example}"
    )
    return 0, 0


def _weekdays(section: Section) -> list[int]:
    numbers = set()
    for day in listed(section.raw.get("on", "Monday")) or [""]:
        typed = str(day).strip().title()
        found = {number for number, name in enumerate(_WEEKDAYS) if len(typed) > 2 and name.startswith(typed)}
        if not found:
            section.refuse("on", f'"{day}" is not a day of the week.', suggest(typed, _WEEKDAYS))
        numbers |= found
    return sorted(numbers)


def _day_of_month(section: Section) -> str:
    day = str(section.raw.get("on", 1)).strip().lower()
    if day != "last" and day not in map(str, range(1, 29)):
        fix = 'Give a number from 1 to 28, or on = "last". For other days, use a cron line.'
        section.refuse("on", f'"{day}" is not a day that every month has.', fix)
    return "L" if day == "last" else day


def _time_zone(section: Section) -> str:
    if not (typed := section.raw.get("time_zone", "").strip()):
        return ""
    try:
        return ZoneInfo(typed).key
    except (KeyError, ValueError, OSError):
        known = sorted(available_timezones())
    if found := find_name(typed, known):
        return found
    cities = [name for name in known if name_key(name.rpartition("/")[2]) == name_key(typed)]
    section.refuse("time_zone", f'There is no time zone "{typed}".', suggest(typed, cities or known))
    return ""


def _refuse_keys(section: Section, keys: tuple[str, ...], beside: str) -> None:
    for key in keys:
        if key in section.raw:
            section.refuse(key, f"It does not go with {beside}.", 'Remove it, or say the times with "cron" alone.')
