"""Times of bars as exports write them: dates, dates with a clock, months, years, and counts since 1970."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from riskpath.arrays import Array
from riskpath.errors import InputError
from riskpath.files.dates import is_date, month_names, parse_dates

CLOCK = re.compile(
    r"(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)? ?"
    r"(?:z|utc|gmt|[a-z]{1,3}t|[a-z]+/[a-z_]+)? ?(?:([+-])(\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
_SPLIT = re.compile(r"(.*?\S),?[ T]+(\d\d?:\d\d.*)")
_PACKED = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)[ T]?([0-2]\d)([0-5]\d)([0-5]\d)?")
_EPOCH, _SERIAL = re.compile(r"\d{9,19}(\.\d*)?"), re.compile(r"(\d{5})(\.\d+)")
_PERIODS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<year>[12]\d{3})",
        r"(?P<year>[12]\d{3})[-/ ]?m?(?P<month>0[1-9]|1[0-2])",
        r"(?P<year>[12]\d{3})[-/m](?P<month>[1-9])",
        r"(?P<year>[12]\d{3})[- ]?q(?P<quarter>[1-4])",
        r"(?P<month>0?[1-9]|1[0-2])[-/.](?P<year>[12]\d{3})",
        r"(?P<month>[^\W\d]{3,})[-/., ]+(?P<year>[12]\d{3})",
    )
]


def is_time(text: str) -> bool:
    day = _SPLIT.fullmatch(text)
    return bool(_EPOCH.fullmatch(text) or _PACKED.fullmatch(text) or _period(text) or is_date(day[1] if day else text))


def parse_times(
    texts: Sequence[str], place: Callable[[int], str], day_first: bool | None = None, *, starts: bool = False
) -> Array:
    """NumPy days if no day has two different times, and otherwise seconds or finer, in UTC where offsets are given.

    A month, quarter or year stands for its last day, which is when its close is known. With `starts` it stands for its
    first, and a clock is always kept.
    """
    if _EPOCH.fullmatch(texts[0]) and not _PACKED.fullmatch(texts[0]):
        local, offsets = _since_1970(texts, place), 0
    elif _period(texts[0]):
        periods = [_period(text) for text in texts]
        for row, period in enumerate(periods):
            if period is None or period[1] != periods[0][1]:  # type: ignore[index]
                raise InputError(f"{texts[row][:40]!r} is not written like the first row's {texts[0]!r}.", place(row))
        first, months = np.array(periods).T
        return (
            first.astype("datetime64[M]").astype("datetime64[D]")
            if starts
            else (first + months).astype("datetime64[M]") - np.timedelta64(1, "D")
        )
    else:
        local, offsets = _calendar(texts, place, day_first)
    days = local.astype("datetime64[D]")
    if not starts and len(np.unique(days)) == len(np.unique(local)):
        return days
    exact = local - np.asarray(offsets, "timedelta64[m]")
    return exact if np.any(exact != exact.astype("datetime64[s]")) else exact.astype("datetime64[s]")


def _since_1970(texts: Sequence[str], place: Callable[[int], str]) -> Array:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by size."""
    for row, text in enumerate(texts):
        if not _EPOCH.fullmatch(text):
            raise InputError(f"{text[:40]!r} is not a time stamp like the first row's.", place(row))
    counts = np.fromiter(map(float, texts), float, len(texts))
    return (
        np.round(counts * 1000.0 ** (1 - np.searchsorted([1e11, 1e14, 1e17], counts)))
        .astype("int64")
        .astype("datetime64[ms]")
    )


def _calendar(texts: Sequence[str], place: Callable[[int], str], day_first: bool | None) -> tuple[Array, Array]:
    """Local times, and their offsets in minutes. Each distinct day and clock is read once."""
    days: dict[str, int] = {}
    clocks: dict[str, int] = {}
    day_of, clock_of = np.empty((2, len(texts)), np.int32)
    for row, text in enumerate(texts):
        day, clock = text or "(empty)", "0:00"
        if found := _SPLIT.fullmatch(text):
            day, clock = found.groups()
        elif found := _PACKED.fullmatch(text):
            day, clock = found[1], f"{found[2]}:{found[3]}:{found[4] or '00'}"
        elif found := _SERIAL.fullmatch(text):
            minutes, second = divmod(round(float(found[2]) * 86_400), 60)
            day, clock = found[1], f"{minutes // 60}:{minutes % 60:02}:{second:02}"
        day_of[row], clock_of[row] = days.setdefault(day, len(days)), clocks.setdefault(clock, len(clocks))
    dates = parse_dates(list(days), lambda index: place(int(np.argmax(day_of == index))), day_first)
    readings = np.zeros((len(clocks), 2), np.int64)
    for clock, index in clocks.items():
        found = CLOCK.fullmatch(clock)
        if not found or int(found[1]) > (12 if found[4] else 24) or int(found[2]) > 59:
            raise InputError(f"{clock[:40]!r} is not a time of day.", place(int(np.argmax(clock_of == index))))
        hour = int(found[1]) % 12 + 12 * (found[4].lower() == "p") if found[4] else int(found[1])
        seconds = 3600 * hour + 60 * int(found[2]) + float((found[3] or "0").replace(",", "."))
        readings[index] = (
            round(1000 * seconds),
            (-1 if found[5] == "-" else 1) * (60 * int(found[6] or 0) + int(found[7] or 0)),
        )
    return dates[day_of] + readings[clock_of, 0].astype("timedelta64[ms]"), readings[clock_of, 1]


def _period(text: str) -> tuple[int, int] | None:
    """Its first month, counted from 1970, and its length in months."""
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _PERIODS)), None)
    if found is None:
        return None
    parts, january = found.groupdict(), 12 * (int(found["year"]) - 1970)
    if "month" not in parts:
        return (january + 3 * int(parts["quarter"]) - 3, 3) if "quarter" in parts else (january, 12)
    month = int(parts["month"]) if parts["month"].isdecimal() else month_names().get(parts["month"].lower())
    return None if month is None else (january + month - 1, 1)
