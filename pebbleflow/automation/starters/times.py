"""When a schedule is due. Times are seconds since 1970, which no change of the clocks repeats."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim
from tzlocal import get_localzone

from pebbleflow.workflow.schema.schedules import Timetable


def times_after(schedule: Timetable, moment: float) -> Iterator[float]:
    zone = ZoneInfo(schedule.time_zone) if schedule.time_zone else get_localzone()
    for time in CronSim(schedule.cron, datetime.fromtimestamp(moment, zone)):
        # In the hour that comes twice, cronsim gives a time of day at its first coming, which may be over.
        if time.timestamp() > moment:
            yield time.timestamp()


def times_passed(schedule: Timetable, due: float, now: float) -> tuple[int, float, float]:
    """How many times lie from `due` to `now`, the last of them, and the next one."""
    count, last, times = 1, due, times_after(schedule, due)
    while (following := next(times)) <= now:
        count, last = count + 1, following
    return count, last, following
