"""Dates and times as people and systems write them. Each doubt is settled for a whole column, never for a cell."""

import datetime
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TypeAlias
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from riskpath.arrays import Array
from riskpath.errors import InputError, warn

Place: TypeAlias = Callable[[int], str]

CLOCK = re.compile(
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(:(?P<second>\d\d([.,]\d+)?))? ?((?P<half>[ap])\.?m\.?(?![a-z]))? ?"
    r"(?P<zone>[a-z]{1,4}|[a-z]+(/[a-z_]+([+-]\d+|[a-z_-]*[a-z])?)+)? ?"
    r"((?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?",
    re.IGNORECASE,
)
_WITH_CLOCK = re.compile(r"(.*?\S),?[ T]+(\d\d?:\d\d.*)")
_PACKED = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)[ T]?([0-2]\d)([0-5]\d)([0-5]\d)?")
_SERIAL, _STAMP = re.compile(r"(\d{5})(\.\d+)"), re.compile(r"-?\d{9,19}(\.\d*)?")
_ISO = re.compile(r"(?:[12]\d{3}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?\n)*+", re.ASCII)
_PERIODS = (
    r"(?P<year>[12]\d{3})",
    r"(?P<year>[12]\d{3})[-/ ]?m?(?P<month>0[1-9]|1[0-2])",
    r"(?P<year>[12]\d{3})\.(?P<month>0[1-9]|1[0-2])",
    r"(?P<year>[12]\d{3})[-/m](?P<month>[1-9])",
    r"(?P<year>[12]\d{3})[- ]?q(?P<quarter>[1-4])",
    r"(?P<month>0?[1-9]|1[0-2])[-/.](?P<year>[12]\d{3})",
    r"(?P<month>[^\W\d]{3,})[-/., ]+(?P<year>[12]\d{3}|\d\d)",
)
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt")
_ZONES = {"ET": "America/New_York", "CT": "America/Chicago", "PT": "America/Los_Angeles"}
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "HKT": 8, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_USUAL_LAST_YEAR = 2060
_LARGEST_STAMP = 4.2e9
"""The seconds from 1970 to about 2100. A larger count is of a finer unit."""
_MILLISECONDS_A_DAY = 86_400_000
_EVEN, _UNEVEN = 6, 20
"""A series's longest gap over its usual one."""


def is_time(text: str) -> bool:
    return bool(_STAMP.fullmatch(text) or _period(text) or _readings(_day_and_clock(text)[0]))


def parse_dates(
    texts: Sequence[str],
    place: Place,
    day_first: bool | None = None,
    *,
    last_year: int | None = None,
    is_series: bool = False,
    is_daily: bool = False,
) -> Array:
    """NumPy days, with NaT for an empty cell. A time of day is dropped.

    Parameters
    ----------
    texts, place
        The column, and what an error calls each row.
    day_first
        The order of day and month, if it is known.
    last_year
        The latest year that two digits can mean; by default 2060, or for a series next year.
    is_series
        The rows are in order of time and about evenly spaced, which can settle the century and the order.
    is_daily
        Its publisher gives a row a day, month first. The order that spans fewer days is then taken.
    """
    if (plain := _iso(texts)) is not None:
        return plain.astype("datetime64[D]")
    found = {text: _readings(_day_and_clock(text)[0]) for text in dict.fromkeys(texts) if text}
    orders = [False, True] if day_first is None else [day_first]
    for text, own in found.items():
        if not (orders := [order for order in orders if order in own]):
            cause = "does not fit the order of day and month in other rows" if own else "is not a date"
            raise InputError(f"{text[:40]!r} {cause}. Write it as 2024-12-31.", place(texts.index(text)))
    filled = list(filter(None, texts))
    days = [_days([found[text][order] for text in filled], last_year, is_series) for order in orders]
    if is_series and len(found) > 2 and len(days) > 1:
        by_evenness = sorted(days, key=_unevenness)
        days = by_evenness[:1] if _unevenness(by_evenness[0]) <= _EVEN < _UNEVEN < _unevenness(by_evenness[1]) else days
    if is_daily and found:
        days = [min(days, key=np.ptp)]
    for position in np.flatnonzero(days[0] != days[-1]).tolist():
        text = filled[position]
        cause = f"{text!r} could have the day or the month first: {days[1][position]} or {days[0][position]}."
        cure = "Set day_first, which for prices is --day-first or --month-first, or write dates as 2024-12-31."
        raise InputError(f"{cause} {cure}", place(texts.index(text)))
    dates = np.full(len(texts), np.datetime64("NaT", "D"))
    dates[list(map(bool, texts))] = days[0]
    return dates


def parse_times(texts: Sequence[str], place: Place, day_first: bool | None = None, *, starts: bool = False) -> Array:
    """A series's times: NumPy days if no day has two, and otherwise seconds or finer, in UTC where a zone is given.

    A month, quarter or year stands for its last day, which is when its close is known. With `starts` it stands for its
    first, and a clock is always kept.
    """
    if _period(texts[0]):
        return _periods(texts, place, starts)
    ends = (texts[0], texts[-1])
    is_stamp = any(_STAMP.fullmatch(text) and not _PACKED.fullmatch(text) for text in ends)
    local, clocks = (_stamps(texts, place) if is_stamp else _iso(texts)), None
    if local is None:
        local, clocks, clock_of = _local_times(texts, place, day_first)
    days, ordered = local.astype("datetime64[D]"), np.sort(local)
    if not starts and np.count_nonzero(np.diff(ordered.astype(days.dtype))) == np.count_nonzero(np.diff(ordered)):
        return days
    exact = local if clocks is None else local - _offsets(local, clocks, clock_of, place)
    return exact if np.any(exact != exact.astype("datetime64[s]")) else exact.astype("datetime64[s]")


def parse_years(texts: Sequence[str], place: Place) -> Array:
    """The year that each names. A label such as FY2020 or 1990-91 will do, and day and month may be in any order."""
    found = [re.search(r"(?<!\d)([12]\d{3})(?:[01]\d(?:[0-3]\d)?)?(?!\d)", text) for text in texts]
    if found[0] is None and is_time(texts[0]):
        times = (
            _periods(texts, place, True)
            if _period(texts[0])
            else parse_dates(texts, place, is_series=True, is_daily=True)
        )
        return times.astype("datetime64[Y]").astype(int) + 1970
    if None in found:
        raise InputError(f"{texts[found.index(None)][:40]!r} holds no four-digit year.", place(found.index(None)))
    return np.array([int(each[1]) for each in found if each])


def _iso(texts: Sequence[str]) -> Array | None:
    """Most long columns are in the one form that NumPy reads at once."""
    with suppress(ValueError):
        return np.array(texts, "datetime64[ms]") if _ISO.fullmatch("\n".join(texts) + "\n") else None
    return None


def _day_and_clock(text: str) -> tuple[str, str]:
    if found := _WITH_CLOCK.fullmatch(text):
        return found[1], found[2]
    if found := _PACKED.fullmatch(text):
        return found[1], f"{found[2]}:{found[3]}:{found[4] or '00'}"
    if found := _SERIAL.fullmatch(text):
        minutes, second = divmod(round(float(found[2]) * 86_400), 60)
        return found[1], f"{minutes // 60}:{minutes % 60:02}:{second:02}"
    return text, "0:00"


def _readings(text: str) -> dict[bool, tuple[int, int, int]]:
    """The year, month and day if the day comes first (True), and if the month does (False). A year may be below 100."""
    parts = re.findall(r"[0-9]+|[^\W\d]{3,}", text.lower())
    if re.fullmatch("[0-9]{5}|[3-9][0-9]{3}", text):
        parts = (_SPREADSHEET_EPOCH + datetime.timedelta(int(text))).isoformat().split("-")
    elif re.fullmatch("[0-9]{8}", text):
        parts = [text[:4], text[4:6], text[6:]]
    if len(parts) != 3:
        return {}
    orders = {True: parts[::-1], False: [parts[2], parts[0], parts[1]]}
    if len(parts[0]) == 4 and parts[0].isdecimal():
        orders = dict.fromkeys(orders, parts)
    elif not (parts[0] + parts[1]).isdecimal():
        orders = dict.fromkeys(orders, orders[parts[0].isdecimal()])
    found = {}
    for order, (year, month, day) in orders.items():
        with suppress(KeyError, OverflowError, ValueError):
            date = datetime.date(int({2: "20", 4: ""}[len(year)] + year), _month(month), int(day))
            found[order] = int(year), date.month, date.day
    return found


def _days(dates: Sequence[tuple[int, int, int]], last_year: int | None, is_series: bool) -> Array:
    """From years, months and days. A year of two digits is given its century."""
    years, months, days = np.array(dates, int).reshape(-1, 3).T

    def in_years(years: Array) -> Array:
        return (12 * (years - 1970) + months - 1).astype("datetime64[M]") + (days - 1).astype("timedelta64[D]")

    last_year = last_year or (datetime.date.today().year + 1 if is_series else _USUAL_LAST_YEAR)
    latest = np.where(years < 100, last_year - (last_year - years) % 100, years)
    if not (is_series and np.any(years < 100)):
        return in_years(latest)
    # From one row to the next, 99 to 00 is a step of a year.
    running = np.rint(np.unwrap(latest, period=100)).astype(int)
    if not (np.all(np.diff(running) >= 0) or np.all(np.diff(running) <= 0)):
        return in_years(latest)
    running -= 100 * -((last_year - running.max()) // 100)
    # Dates of trading days may run into the future if they are made up, and then they avoid weekends there.
    past, future = in_years(running), in_years(running + 100)
    return future if len(days) > _UNEVEN and np.is_busday(future).all() > np.is_busday(past).all() else past


def _unevenness(days: Array) -> float:
    gaps = np.abs(np.diff(days).astype(float))
    return float(gaps.max() / max(np.median(gaps), 1))


def _periods(texts: Sequence[str], place: Place, starts: bool) -> Array:
    periods = [_period(text) or (0, 0, 0) for text in texts]
    for row, (_, _, months) in enumerate(periods):
        if months != periods[0][2]:
            raise InputError(f"{texts[row][:40]!r} is not written like the first row's {texts[0]!r}.", place(row))
    first = _days([(year, month, 1) for year, month, _ in periods], None, is_series=True)
    following = first.astype("datetime64[M]") + np.timedelta64(periods[0][2], "M")
    return first if starts else following - np.timedelta64(1, "D")


def _period(text: str) -> tuple[int, int, int] | None:
    """Its year, its first month, and its length in months."""
    for pattern in _PERIODS:
        # Where dates are numbers, as Shiller's are, October is 1871.1.
        if found := re.fullmatch(pattern, re.sub(r"\.1$", ".10", text), re.IGNORECASE):
            parts = found.groupdict()
            if "month" not in parts:
                return int(found["year"]), 3 * int(parts.get("quarter", 1)) - 2, 3 if "quarter" in parts else 12
            with suppress(KeyError):
                return int(found["year"]), _month(found["month"]), 1
    return None


def _stamps(texts: Sequence[str], place: Place) -> Array:
    """Counts since 1970. Their size tells the unit, and a small count takes that of the others."""
    for row, text in enumerate(texts):
        if not _STAMP.fullmatch(text) and not (text == "0" or re.fullmatch(r"-?\d{3,5}00000", text)):
            raise InputError(f"{text[:40]!r} is not a time stamp like those of other rows.", place(row))
    counts = np.array(texts, float)
    powers = np.searchsorted(_LARGEST_STAMP * 1000.0 ** np.arange(3), np.abs(counts))
    least = powers[powers > 0].min() if powers.any() else int(not np.any(counts % _MILLISECONDS_A_DAY))
    powers = np.maximum(powers, least)
    return np.round(counts * 1000.0 ** (1 - powers)).astype("int64").astype("datetime64[ms]")


def _local_times(
    texts: Sequence[str], place: Place, day_first: bool | None
) -> tuple[Array, list[re.Match[str]], Array]:
    """With the times come the distinct clocks, each read once, and each row's place among them."""
    days: list[str] = []
    clocks: dict[str, int] = {}
    day_of, clock_of = np.empty((2, len(texts)), np.int32)
    for row, (day, clock) in enumerate(map(_day_and_clock, texts)):
        if not days or day != days[-1]:
            days.append(day or "(empty)")
        day_of[row], clock_of[row] = len(days) - 1, clocks.setdefault(clock, len(clocks))
    dates = parse_dates(days, lambda index: place(int(np.argmax(day_of == index))), day_first, is_series=True)
    matches, milliseconds = [], []
    for index, clock in enumerate(clocks):
        found = CLOCK.fullmatch(clock)
        if not found or int(found["hour"]) > (12 if found["half"] else 24):
            raise InputError(f"{clock[:40]!r} is not a time of day.", place(int(np.argmax(clock_of == index))))
        hour = int(found["hour"]) % 12 + 12 * (found["half"] in "pP") if found["half"] else int(found["hour"])
        seconds = 3600 * hour + 60 * int(found["minute"]) + float((found["second"] or "0").replace(",", "."))
        matches.append(found)
        milliseconds.append(round(1000 * seconds))
    return dates[day_of] + np.array(milliseconds, "timedelta64[ms]")[clock_of], matches, clock_of


def _offsets(local: Array, clocks: list[re.Match[str]], clock_of: Array, place: Place) -> Array:
    """From UTC, by row."""
    signed = [
        int(f"{each['sign'] or '+'}1") * (60 * int(each["hours"] or 0) + int(each["minutes"] or 0)) for each in clocks
    ]
    offsets = np.array(signed, "timedelta64[m]")[clock_of]
    zones = np.array([each["zone"] if each["zone"] and not each["sign"] else "UTC" for each in clocks])
    for zone in set(zones.tolist()):
        rows = (zones == zone)[clock_of]
        if zone.upper() in _ZONE_HOURS:
            offsets[rows] += np.timedelta64(_ZONE_HOURS[zone.upper()], "h")
            continue
        try:
            rules = ZoneInfo(_ZONES.get(zone.upper()) or _zone_names()[zone.lower()])
        except KeyError:
            warn(f"{place(int(np.argmax(rows)))}: {zone} is not a known time zone, so times are kept as written.")
            continue
        hours, hour_of = np.unique(local[rows].astype("datetime64[h]"), return_inverse=True)
        offsets[rows] = np.array([rules.utcoffset(hour) for hour in hours.tolist()], "timedelta64[m]")[hour_of]
    return offsets


def _month(text: str) -> int:
    return int(text) if text.isdecimal() else _month_names()[text.lower()]


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones()}


@cache
def _month_names() -> dict[str, int]:
    from babel.dates import get_month_names

    return {
        name.lower().rstrip("."): number
        for language in _LANGUAGES
        for width in ("abbreviated", "wide")
        for number, name in get_month_names(width, locale=language).items()
    }
