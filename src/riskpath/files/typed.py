"""One number as a person types it in a plan, an option or a field."""

import re
import unicodedata

from riskpath.errors import InputError
from riskpath.files.numbers import parse_numbers, readings

_SCALE_WORD = re.compile(r"(.*\d) ?(k|thousand|m|mn|mm|million|bn|billion)", re.IGNORECASE)
_POWER_BY_INITIAL = {"k": 3, "t": 3, "m": 6, "b": 9}
_MARKS_BETWEEN_GROUPS = "[,_ '\N{RIGHT SINGLE QUOTATION MARK}]"
_MARKED_DIGITS = re.compile(rf"[.,]?\d(?:[\d.,]|{_MARKS_BETWEEN_GROUPS}(?=\d))*")
# 1,200,000, or in lakhs and crores 12,00,000.
_WHOLE_GROUPS = re.compile(r"\d+|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d{2})+,\d{3}")
# No thousands mark follows a lone zero, as in 0,04, or groups with another mark, as in 1.000,50.
_SURE_DECIMAL_COMMA = re.compile(r"0,\d+|[1-9]\d{0,2}([. '\N{RIGHT SINGLE QUOTATION MARK}]\d{3})+,\d\d?")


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
    if not readings(number):
        raise InputError(f"{number[:40]!r} is not a number." if number else "is empty, and needs a number.")
    if not is_clear and len(set(readings(number).values())) > 1:
        cure = "Drop the thousands mark, or write one more decimal place."
        raise InputError(f"{number!r} could have a decimal mark or a thousands mark. {cure}")
    value = float(parse_numbers([number], lambda _: "", lambda _: ".")[0])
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
