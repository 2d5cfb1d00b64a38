"""Whether rates are written as fractions or in percent. Every reader asks here."""

import re
from collections.abc import Mapping

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError, warn
from riskpath.files.layout import PERCENT, Column
from riskpath.files.table import Table


def has_signs(table: Table, position: int) -> bool:
    cells = table.cells[position]
    return not isinstance(cells, np.ndarray) and "%" in "".join(map(str, cells))


def divisors(table: Table, columns: Mapping[int, Column], percent: bool | None = None) -> dict[int, float]:
    """What makes fractions of each of these columns, by position. Their rates are judged together.

    A cell's own % sign comes first, then the user's `percent`, then the heading, and last the size of the figures.
    """
    found = dict.fromkeys(columns, 1.0)
    headed: dict[int, bool | None] = {}
    plain: dict[int, bool | None] = {}
    for position, column in columns.items():
        if (rate := column.rate) is None:
            continue
        unit = rate.unit_in(table.columns[position])
        if has_signs(table, position):
            bare = [bool(re.search("[1-9]", text)) and "%" not in text for text in table.texts(position)]
            table.refuse(np.array(bare) & (not rate.needs_heading), position, "has no % sign, though other rows do.")
        elif percent is not None:
            found[position] = PERCENT if percent else 1.0
        elif unit or not rate.needs_heading:
            values = table.numbers(position, Column("", rate=rate, missing=column.missing), blanks=True)
            found[position] = unit or 1.0
            if np.nan_to_num(values).any():
                is_trusted = unit and rate.can_be_tiny and not table.is_workbook
                (headed if unit else plain)[position] = True if is_trusted else rate.looks_like_percent(values)

    # A workbook shows 7% under such a heading, and stores 0.07.
    if False in headed.values() and True not in headed.values():
        warn(f"{table.name}: read {table.listing(list(headed))} as fractions, as they are too small for that unit.")
        found |= dict.fromkeys(headed, 1.0)
    sizes = set(plain.values()) - {None}
    if plain and len(sizes) != 1:
        cause = "some look like percent and some like fractions" if sizes else "could be in percent or in fractions"
        options = "percent = true or false" if table.layout.keyed else "--percent or --no-percent"
        raise InputError(f"{table.listing(list(plain))}: {cause}. Put % in a heading, or give {options}.", table.name)
    return found | dict.fromkeys(plain, PERCENT if True in sizes else 1.0)


def fractions(table: Table, position: int, column: Column) -> Floats:
    """One column of rates that stands alone."""
    return table.numbers(position, column, divisors(table, {position: column})[position])
