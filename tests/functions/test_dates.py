import random
from datetime import date, timedelta

import numpy as np
import pytest

from pebbleflow.values import NA, NUM, VALUE
from tests.helpers.evaluate import evaluate, evaluate_rows

EPOCH = date(1899, 12, 30)


def serial(*ymd):
    return (date(*ymd) - EPOCH).days


CASES = {
    "DATE(2008,14,2)": serial(2009, 2, 2),
    "DATE(2008,-3,2)": serial(2007, 9, 2),
    "DATE(108,1,-15)": serial(2007, 12, 16),
    "DATE(1900,2,29)": 60,
    "DATE(10000,1,1)": NUM,
    "DATE(9999,12,32)": NUM,
    "DATE(2000,1E+300,1)": NUM,
    "TIME(27,0,0)": 0.125,
    "TIME(12,-360,0)": 0.25,
    "TIME(0,0,-1)": NUM,
    'YEAR("2023-07-05")': 2023,
    "YEAR(-1)": NUM,
    "MONTH(1E+300)": NUM,
    "DAY(0)": 0,
    "DAY(45000.999999)": 16,
    'HOUR("3:30:30 PM")': 15,
    "MINUTE(0.78125)": 45,
    "SECOND(1.6/86400)": 2,
    "WEEKDAY(DATE(2008,2,14))": 5,
    "WEEKDAY(DATE(2008,2,14),3)": 3,
    "WEEKDAY(DATE(2008,2,14),14)": 1,
    "WEEKDAY(1,4)": NUM,
    "WEEKNUM(DATE(2012,3,9))": 10,
    "WEEKNUM(DATE(2012,3,9),2)": 11,
    "WEEKNUM(DATE(2021,1,1),21)": 53,
    "WEEKNUM(1,3)": NUM,
    "EDATE(DATE(2024,1,31),1.9)": serial(2024, 2, 29),
    "EDATE(DATE(2024,3,31),-13)": serial(2023, 2, 28),
    "EDATE(61,-7)": NUM,
    "EDATE(DATE(9999,12,1),1)": NUM,
    "EDATE(TRUE,1)": VALUE,
    "EOMONTH(DATE(2011,1,1),-3)": serial(2010, 10, 31),
    "EOMONTH(1,-1)": NUM,
    'DAYS("15-Mar-2021","1-Feb-2021")': 42,
    "DAYS360(DATE(2011,1,1),DATE(2011,12,31))": 360,
    "DAYS360(DATE(2011,1,1),DATE(2011,12,31),TRUE)": 359,
    "DAYS360(DATE(2024,2,29),DATE(2025,2,28))": 358,
    "YEARFRAC(DATE(2024,2,29),DATE(2025,2,28))": 1,
    "YEARFRAC(DATE(2012,1,1),DATE(2012,7,30))": 209 / 360,
    "YEARFRAC(DATE(2012,7,30),DATE(2012,1,1),1)": 211 / 366,
    "YEARFRAC(DATE(2023,6,1),DATE(2024,2,28),1)": 272 / 365,
    "YEARFRAC(DATE(2023,6,1),DATE(2024,2,29),1)": 273 / 366,
    "YEARFRAC(DATE(2023,1,1),DATE(2024,7,1),1)": 547 / 365.5,
    "YEARFRAC(1,2,5)": NUM,
    'DATEDIF(DATE(2000,2,29),DATE(2021,2,28),"y")': 20,
    'DATEDIF(DATE(2001,6,1),DATE(2002,8,15),"M")': 14,
    'DATEDIF(DATE(2001,6,1),DATE(2002,8,15),"D")': 440,
    'DATEDIF(DATE(2001,6,1),DATE(2002,8,15),"YD")': 75,
    'DATEDIF(DATE(2001,6,20),DATE(2002,8,15),"YM")': 1,
    'DATEDIF(DATE(2001,6,20),DATE(2002,8,15),"MD")': 26,
    'DATEDIF(2,1,"D")': NUM,
    'DATEDIF(1,2,"W")': NUM,
    'DATEVALUE("22-MAY-2011 6:00")': serial(2011, 5, 22),
    'DATEVALUE("40000")': VALUE,
    'TIMEVALUE("22-Aug-2011 6:00 AM")': 0.25,
    "TODAY()=INT(NOW())": True,
    "NETWORKDAYS(DATE(2012,10,1),DATE(2013,3,1))": 110,
    'NETWORKDAYS(DATE(2012,10,1),DATE(2013,3,1),{"11/22/2012","12/4/2012","1/21/2013"})': 107,
    'NETWORKDAYS(1,9,{"soon"})': VALUE,
    "NETWORKDAYS(1,9,{2,#N/A})": NA,
    "NETWORKDAYS.INTL(DATE(2006,2,28),DATE(2006,1,31))": -21,
    'NETWORKDAYS.INTL(DATE(2006,1,1),DATE(2006,2,1),7,{"2006/1/2","2006/1/16"})': 22,
    'NETWORKDAYS.INTL(1,99,"1111111")': 0,
    'NETWORKDAYS.INTL(1,99,"11")': VALUE,
    "WORKDAY(DATE(2008,10,1),151)": serial(2009, 4, 30),
    "WORKDAY(5,-20)": NUM,
    "WORKDAY(DATE(2025,1,10),-1.5)": serial(2025, 1, 8),
    "WORKDAY(5,1E+300)": NUM,
    "WORKDAY.INTL(DATE(2012,1,1),90,11)": serial(2012, 4, 14),
    "WORKDAY.INTL(DATE(2012,1,1),30,17)": serial(2012, 2, 5),
    "WORKDAY.INTL(DATE(2012,1,1),30,0)": NUM,
    'WORKDAY.INTL(1,1,"1111111")': VALUE,
}


@pytest.mark.parametrize(("formula", "expected"), CASES.items())
def test_dates(formula, expected):
    assert evaluate(f"={formula}") == expected


def test_iso_weeks_agree_with_datetime():
    days = [serial(year, 1, 1) + offset for year in range(2015, 2022) for offset in (-3, -1, 0, 2, 3)]
    expected = [(EPOCH + timedelta(day)).isocalendar().week for day in days]
    assert evaluate_rows("=ISOWEEKNUM(A2)", [[day] for day in days]) == expected


def test_working_days_agree_with_numpy():
    chance = random.Random(2)
    rows, counts, ends = [], [], []
    for _ in range(40):
        start, steps = 45000 + chance.randrange(7), chance.choice([-1, 1]) * chance.randrange(1, 15)
        weekend = f"{chance.randrange(127):07b}"
        holidays = [start + chance.randrange(-8, 9) for _ in range(4)]
        rows.append([start, steps, weekend, *holidays])
        zero, day = np.datetime64(EPOCH), np.timedelta64(1, "D")
        first = zero + start * day
        days = np.busdaycalendar([mark == "0" for mark in weekend], zero + np.array(holidays) * day)
        counts.append(np.busday_count(first, first + (abs(steps) + 1) * day, busdaycal=days))
        end = np.busday_offset(first, steps, "backward" if steps > 0 else "forward", busdaycal=days)
        ends.append((end - zero).astype(int))
    assert evaluate_rows("=NETWORKDAYS.INTL(A2,A2+ABS(B2),C2,D2:G2)", rows) == counts
    assert evaluate_rows("=WORKDAY.INTL(A2,B2,C2,D2:G2)", rows) == ends


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=YEAR(0)", 1904),
        ("=WEEKDAY(0)", 6),
        ("=DATE(2000,1,1)", (date(2000, 1, 1) - date(1904, 1, 1)).days),
        ("=DATE(1903,12,31)", NUM),
        ("=EDATE(30,1)", 59),
        ("=WORKDAY(0,1)", 3),
        ('=TEXT(-0.25,"h:mm")', "-6:00"),
    ],
)
def test_the_1904_system(formula, expected):
    assert evaluate(formula, date1904=True) == expected
