"""Cells as text: labels, and the names of columns."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

from riskpath.arrays import Floats

Cell: TypeAlias = str | float
Cells: TypeAlias = Sequence[Cell] | Floats
"""A column. In an array, NaN is an empty cell."""

_FOOTNOTE_MARK = re.compile(r"[\u00b9\u00b2\u00b3\u2070-\u2079]+|\[\w{1,2}\]|\(\d\)")
_UNIT = re.compile(r"[(\[](in )?([$€£¥%]|usd|eur|gbp|cad|chf|jpy|aud|years?|percent|pct|bps?)[)\]]|%", re.IGNORECASE)


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell.strip()
    return "" if cell != cell else str(int(cell)) if float(cell).is_integer() else f"{cell:.15g}"


def words(cell: Cell) -> str:
    """A name without its spelling or footnote mark: `Male_qx`, `maleQx` and `MALE QX¹` are all `male qx`."""
    text = unicodedata.normalize("NFKC", _FOOTNOTE_MARK.sub("", cell_text(cell)))
    return " ".join(re.findall(r"[^\W_]+|%", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()))


def bare_words(cell: Cell) -> str:
    """The same without a unit: `Fee (%)` is `fee`. Other remarks, as in `Age (at issue)`, can change the meaning."""
    return words(_UNIT.sub("", cell_text(cell)))
