"""Numbers as people and spreadsheets write them. The decimal mark is decided per column, never per cell."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError

Cell: TypeAlias = str | float
Column: TypeAlias = Sequence[Cell] | Floats

_DECORATION = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-"} | dict.fromkeys("$€£¥'\N{RIGHT SINGLE QUOTATION MARK}")
)
_GROUPING_SPACE = re.compile(r"(?<=\d)[ _](?=\d{3}(?!\d))")
_SHAPE = re.compile(r"([+-]?) ?([0-9.,]*[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?) ?(%?)")
_WRITTEN_WITH = {
    ".": re.compile(r"([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?([eE].*)?"),
    ",": re.compile(r"([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE].*)?"),
}
_PLAIN = re.compile(r"[0-9.eE+\n-]*")
_PROVES_POINT = re.compile(r"\.(?!\d{3}$)|^[+-]?(0|\d{4,})?\.", re.MULTILINE)
_OTHER = {".": ",", ",": "."}

_SCALE_WORD = re.compile(r"(.*\d) ?(k|thousand|m|mn|mm|million|bn|billion)", re.IGNORECASE)
_POWER_BY_INITIAL = {"k": 3, "t": 3, "m": 6, "b": 9}
_MARKS_BETWEEN_GROUPS = "[,_ '\N{RIGHT SINGLE QUOTATION MARK}]"
_MARKED_DIGITS = re.compile(rf"[.,]?\d(?:[\d.,]|{_MARKS_BETWEEN_GROUPS}(?=\d))*")
# 1,200,000, or in lakhs and crores 12,00,000.
_WHOLE_GROUPS = re.compile(r"\d+|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d{2})+,\d{3}")
# No thousands mark follows a lone zero, as in 0,04, or groups with another mark, as in 1.000,50.
_SURE_DECIMAL_COMMA = re.compile(r"0,\d+|[1-9]\d{0,2}([. '\N{RIGHT SINGLE QUOTATION MARK}]\d{3})+,\d\d?")


def _split(text: str) -> tuple[str, str, str] | None:
    """Sign, digits with their marks, and percent sign; None for text that is no number."""
    text = _GROUPING_SPACE.sub("", unicodedata.normalize("NFKC", text).translate(_DECORATION).strip())
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    match = _SHAPE.fullmatch(text)
    return (match[1], match[2], match[3]) if match else None


def _marks(digits: str) -> list[str]:
    """The decimal marks under which these digits are a number."""
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(digits)]


def is_number(cell: Cell) -> bool:
    if not isinstance(cell, str):
        return True
    parts = _split(cell)
    return parts is not None and bool(_marks(parts[1]))


def proven_mark(cell: Cell) -> str | None:
    """The decimal mark that this cell can only have been written with, if there is one."""
    parts = _split(cell) if isinstance(cell, str) else None
    marks = _marks(parts[1]) if parts else []
    return marks[0] if len(marks) == 1 else None


def parse_numbers(
    cells: Column, place: Callable[[int], str], usual_mark: Callable[[], str | None], blanks: bool = False
) -> Floats:
    """A column's numbers. `usual_mark` settles a column in which every cell, like 1,234, reads both ways."""
    quick = _read_at_once(cells, usual_mark)
    if quick is not None and (blanks or not np.isnan(quick).any()) and not np.isinf(quick).any():
        return quick
    mark = next(filter(None, map(proven_mark, cells)), None)
    values = np.full(len(cells), np.nan)
    for index, cell in enumerate(cells):
        if cell != cell or (isinstance(cell, str) and not cell.strip()):
            if blanks:
                continue
            raise InputError("is empty, and needs a number.", place(index))
        if not isinstance(cell, str):
            values[index] = cell
        else:
            parts = _split(cell)
            if parts is None or not (marks := _marks(parts[1])):
                raise InputError(f"{cell[:40]!r} is not a number.", place(index))
            sign, digits, percent = parts
            if mark is None and not digits.isdigit() and re.search("[.,]", digits):
                mark = usual_mark()
                if mark is None:
                    raise InputError(
                        f"{cell!r} could have a decimal mark or a thousands mark. "
                        "Drop the thousands mark, or write one more decimal place.",
                        place(index),
                    )
            if mark is not None and mark not in marks:
                raise InputError(f"{cell!r} does not fit the decimal mark {mark!r} of the other rows.", place(index))
            plain = digits.replace(_OTHER[mark or "."], "").replace(",", ".")
            values[index] = float(sign + plain) / (100 if percent else 1)
        if not math.isfinite(values[index]):
            raise InputError(f"{cell} is not a finite number.", place(index))
    return values


def _read_at_once(cells: Column, usual_mark: Callable[[], str | None]) -> Floats | None:
    """Nearly every long column is plain numbers and blanks, which need no look at each cell."""
    if isinstance(cells, np.ndarray):
        return cells.copy()
    text = "\n".join(map(str, cells))
    if not _PLAIN.fullmatch(text) or ("." in text and not _PROVES_POINT.search(text) and usual_mark() != "."):
        return None
    try:
        return np.array([cell or "nan" for cell in text.split("\n")], dtype=float).reshape(len(cells))
    except ValueError:
        return None


def parse_typed(text: str) -> float:
    """Read one number as it is typed in a plan, an option or a field.

    A column has other rows to show what its commas mean, and a typed number has none. So a comma is a decimal
    mark only where it cannot be a thousands mark with a digit missed or doubled.

    Parameters
    ----------
    text
        Such as 1,200,000, $1.2m, 40k, 4% or 2,5%. A percentage becomes a fraction.

    Raises
    ------
    InputError
        If the text is no number, reads in two ways, or is a likely slip such as 600,00.
    """
    text = text.strip()
    scaled = _SCALE_WORD.fullmatch(text)
    number = scaled[1] if scaled else text
    power = _POWER_BY_INITIAL[scaled[2][0].lower()] if scaled else 0
    is_percent = "%" in number
    # Nobody means thousands of percent, or thousands of millions, by 2,5% or 1,25m.
    _refuse_slip(text, has_small_unit=is_percent or power > _POWER_BY_INITIAL["k"])

    # A lone 40,000 is an amount, but 40.000 is forty in one country and forty thousand in the next.
    # It is the other way round for a percentage: 2.125% is clear, and 2,125% is not.
    is_clear = bool(scaled) or ("," in number) != is_percent
    value = float(parse_numbers([number], lambda _: "", lambda: "." if is_clear else None)[0])
    return round(value * 10**power, 6) if scaled else value


def is_well_grouped(digits: str) -> bool:
    """Whether the marks in a whole number, such as the underscores in 1_200_000, stand where thousands marks do."""
    return bool(_WHOLE_GROUPS.fullmatch(re.sub(_MARKS_BETWEEN_GROUPS, ",", digits)))


def _refuse_slip(text: str, has_small_unit: bool) -> None:
    found = _MARKED_DIGITS.findall(unicodedata.normalize("NFKC", text))
    if not found:
        return
    digits = found[0]
    whole, _, decimals = digits.partition(".")
    if "," not in decimals and (not whole or is_well_grouped(whole)):
        return
    if _SURE_DECIMAL_COMMA.fullmatch(digits):
        return
    if has_small_unit and re.fullmatch(r"\d+,\d\d?", digits):
        return
    raise InputError(
        f"{text[:40]!r} looks like a slip: a thousands mark has three digits after it, as in 600,000. "
        "For decimals use a point, as in 600.5."
    )
