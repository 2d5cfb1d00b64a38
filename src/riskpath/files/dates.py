"""Dates as people and systems write them. The order of day and month is decided per column, never per cell."""

import datetime
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from riskpath.arrays import Array
from riskpath.errors import InputError

_TIME = re.compile(r"[ T]\d{1,2}:\d{2}.*")
_ISO = re.compile(r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}")
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
_LANGUAGES = ("en", "de", "fr", "es", "it", "nl", "pt")
_LAST_TWO_DIGIT_YEAR = 2060


def parse_dates(texts: Sequence[str], place: Callable[[int], str], day_first: bool | None = None) -> Array:
    """NumPy days, with NaT for an empty cell. A time of day is dropped, and two-digit years run to 2060."""
    if len(texts) > 100 and all(map(_ISO.fullmatch, texts)):
        with suppress(ValueError):
            return np.array(texts, "datetime64[D]")
    readings = {text: _readings(text) for text in dict.fromkeys(texts) if text}
    orders = {True, False} if day_first is None else {day_first}
    for text, found in readings.items():
        if not orders & found.keys():
            cause = "does not fit the order of day and month in other rows" if found else "is not a date"
            raise InputError(f"{text[:40]!r} {cause}. Write it as 2024-12-31.", place(texts.index(text)))
        orders &= found.keys()
    for text, found in readings.items():
        if len({found[order] for order in orders}) > 1:
            cause = f"{text!r} could have the day or the month first. Write dates as 2024-12-31, or set day_first."
            raise InputError(cause, place(texts.index(text)))
    order = orders.pop()
    days = {text: np.datetime64(found[order]) for text, found in readings.items()} | {"": np.datetime64("NaT", "D")}
    return np.array([days[text] for text in texts], dtype="datetime64[D]")


def is_date(text: str) -> bool:
    return bool(_readings(text))


def _readings(text: str) -> dict[bool, datetime.date]:
    """The date that this text means if the day comes first (True), and if the month does (False)."""
    parts = re.findall(r"[0-9]+|[^\W\d]{3,}", _TIME.sub("", text).lower())
    if len(parts) == 1 and len(parts[0]) == 5 and parts[0].isdecimal():
        return dict.fromkeys((True, False), _SPREADSHEET_EPOCH + datetime.timedelta(int(parts[0])))
    if len(parts) == 1 and len(parts[0]) == 8:
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    if len(parts) != 3:
        return {}
    if len(parts[0]) == 4 and parts[0].isdecimal():
        orders = dict.fromkeys((True, False), parts)
    else:
        orders = {True: parts[::-1], False: [parts[2], parts[0], parts[1]]}
        if not (parts[0] + parts[1]).isdecimal():
            orders = dict.fromkeys(orders, orders[parts[0].isdecimal()])
    return {order: date for order, (year, month, day) in orders.items() if (date := _date(year, month, day))}


def _date(year: str, month: str, day: str) -> datetime.date | None:
    try:
        full = int(year) if len(year) == 4 else _LAST_TWO_DIGIT_YEAR - (_LAST_TWO_DIGIT_YEAR - int(year)) % 100
        return (
            datetime.date(full, int(month) if month.isdecimal() else month_names()[month], int(day))
            if len(year) in (2, 4)
            else None
        )
    except (KeyError, OverflowError, ValueError):
        return None


@cache
def month_names() -> dict[str, int]:
    from babel.dates import get_month_names

    return {
        name.lower().rstrip("."): number
        for language in _LANGUAGES
        for width in ("abbreviated", "wide")
        for number, name in get_month_names(width, locale=language).items()
    }
