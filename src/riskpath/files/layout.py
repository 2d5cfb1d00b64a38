"""What a kind of file declares: its columns, and how its table is told from what surrounds it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from riskpath.arrays import Floats
from riskpath.files.labels import Cell, bare_words, words
from riskpath.files.sheets import SMALL, Limits
from riskpath.files.specification import Specification

PERCENT = 100.0
BASIS_POINTS = (r"\b(bps?|basis points)\b", 10_000.0)


def anywhere(pattern: str) -> str:
    """An alias for any heading that has these whole words in it."""
    return rf".*\b(?:{pattern})\b.*"


@dataclass(frozen=True)
class Rate:
    """The unit of a column that is read as fractions, but may be written in percent.

    A size up to `fraction_up_to` shows fractions, and one above `percent_above` shows percent. The size for each is
    one of the `quantiles` of its absolute values.
    """

    fraction_up_to: float
    percent_above: float
    quantiles: tuple[float, float] = (1.0, 1.0)
    needs_heading: bool = False
    """Size alone never makes it percent, so 1.25 under a plain heading is refused as a slip."""
    can_be_tiny: bool = False
    """Figures in percent can be as small as fractions, so only a workbook's are doubted under a % heading."""
    other_unit: tuple[str, float] | None = None
    """A pattern for a heading that names one, and what figures are then out of."""

    def unit_in(self, heading: str) -> float | None:
        """What a heading says that its figures are out of."""
        units = [(r"%|\b(per ?cent(age)?|pct)\b", PERCENT), *filter(None, [self.other_unit])]
        return next((unit for pattern, unit in units if re.search(pattern, words(heading))), None)

    def looks_like_percent(self, values: Floats) -> bool | None:
        """None if their size shows neither. No fraction is a loss of 100% or more."""
        as_fraction, as_percent = np.nanquantile(np.abs(values), self.quantiles)
        if as_percent > self.percent_above or np.nanmin(values) <= -1:
            return True
        return None if self.fraction_up_to < as_fraction <= self.percent_above else False


@dataclass(frozen=True)
class Column:
    """A column that a kind of file may have. `low` and `high` bound its plausible figures, rates as fractions."""

    name: str
    aliases: tuple[str, ...] = ()
    """Patterns for the whole of a heading in plain `words`, the likeliest first."""
    kind: Literal["number", "date", "label", "flag"] = "number"
    low: float = -np.inf
    high: float = np.inf
    rate: Rate | None = None
    unless: str = ""
    """A heading with this pattern anywhere in it is never this column."""
    missing: frozenset[str] = frozenset()
    """What its files write in place of an empty cell, in lower case."""
    has_decimals: bool = False
    """It is seldom quoted in whole thousands, as a price is not."""

    def among(self, headings: Sequence[Cell]) -> list[int]:
        """The positions of the headings that name it best."""
        for spelling in (words, bare_words):
            names = list(map(spelling, headings))
            for pattern in (re.escape(words(self.name)), *self.aliases):
                found = [position for position, name in enumerate(names) if name and re.fullmatch(pattern, name)]
                if found := [each for each in found if not (self.unless and re.search(self.unless, names[each]))]:
                    return found
        return []


@dataclass(frozen=True)
class Layout:
    """A kind of file. Its table is found by the `key` column, which every row of data fills."""

    key: Column
    limits: Limits = SMALL
    unnamed_key: bool = False
    """The key may be known by its cells alone, so there need be no header."""
    is_series: bool = True
    """Each key has one row, so a header that comes again may start a second table, and not just a new page."""
    first_table_leads: bool = False
    """Its publishers put the main table first, and others under it."""
    row_id: Column | None = None
    details: tuple[Column, ...] = ()
    """Columns that a row of data fills, and a row of totals does not."""
    labels: tuple[Column, ...] = ()
    """Further columns whose text must be kept even where it looks like a number."""
    fields: str = ""
    """A pattern for headings that may have a row of tickers above or below them."""
    parameters: str = ""
    """A pattern for the keys of rows that stand between the header and the data."""
    usual_sheet: str = ""
    keyed: bool = False
    """Its options are keys in a plan or a basis, and not options of a command."""

    def option(self, name: str, value: str) -> str:
        """An option as its user types it."""
        return f'{name} = "{value}"' if self.keyed else f'--{name} "{value}"'


class TableChoice(Specification):
    """What settles a file that can be read in two ways. See `riskpath.TableFile`."""

    sheet: str | None = None
    table: int | str | None = None
    decimal: str | None = None
