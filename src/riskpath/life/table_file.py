"""The user's own mortality table."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.labels import words
from riskpath.files.layout import Column, Layout, Rate, TableChoice
from riskpath.files.reader import read_table
from riskpath.files.specification import within
from riskpath.files.table import Table, TableSource
from riskpath.files.units import fractions
from riskpath.life.mortality import Mortality, Sex
from riskpath.life.sexes import SEX_SPELLINGS, spell_sex
from riskpath.life.table import LAST_AGE

AGE = Column("age", (r"(exact |attained )?ages?( x| years?| in years)?", "x"), low=0, high=150)
CHANCE = Column("q", low=0, high=1, rate=Rate(1, 1, needs_heading=True, other_unit=(r"\b1 ?000\b|per mille", 1000)))
_SEX_COLUMN = Column("sex", ("gender",), "label")
_DEATH_RATE = r"\bq ?[xy]?\b|death (probabilit|rate)|probability of (death|dying)|mortality"
_SEX = {sex: rf"\b({'|'.join(spellings)})\b" for sex, spellings in SEX_SPELLINGS.items()}


class _TableFile(TableChoice):
    column: str | None = None
    sex: Sex | None = None


def read_mortality(source: TableSource, **options: Any) -> Mortality:
    """Read ages and yearly death rates. The sexes may have a column each, or rows marked by a `sex` column.

    The options are `sex`, `column`, and those of `riskpath.TableFile`.
    """
    chosen = _TableFile(**options)
    table, rows_chosen = _rows_for(read_table(source, Layout(AGE, keyed=True), chosen), chosen.sex)
    position = table.require(chosen.column) if chosen.column else _column_for(table, chosen.sex)
    ages, q = _ages(table), fractions(table, position, CHANCE)
    order = np.argsort(ages, kind="stable")
    for gap in np.flatnonzero(np.diff(ages[order]) != 1):
        before, row = order[gap : gap + 2]
        cause = f"age {ages[row]:g} is also in row {table.row_numbers[before]}. Keep one row for each age."
        cause = cause if ages[row] == ages[before] else f"there is no row for age {ages[before] + 1:g}."
        raise InputError(cause, table.place(row, table.key))
    if len(q) > 10 and q[order[0]] > max(0.5, q[order[-2]]):
        cause = f"column {table.heading(position)} starts high and falls with age, like chances of surviving."
        raise InputError(f"{cause} Give death rates.", table.name)
    if ages.min() > LAST_AGE:
        raise InputError(f"starts past age {LAST_AGE}.", table.name)
    name = f"{table.title}, column {table.heading(position)}" + f", {chosen.sex} rows" * rows_chosen
    return Mortality(q=q[order].tolist(), first_age=ages.min(), name=name)


def resolve_mortality(mortality: dict[str, Any], sex: Any, beside: Callable[[str], Path]) -> dict[str, Any]:
    """A specification's `[mortality]` keys, with any `file` replaced by its rates."""
    if "file" not in mortality:
        return mortality
    with within("mortality"):
        # Beside a file, `table` chooses among its tables, and is no published table's id.
        for key in {"mode", "dispersion", "makeham", "q", "first_age"} & set(mortality):
            raise InputError(f"give only one of file and {key}.")
        if not isinstance(mortality["file"], str):
            raise InputError('needs a file\'s name in "quotes".', "file")
        options = {"sex": sex} | {key: value for key, value in mortality.items() if key in _TableFile.model_fields}
        table = read_mortality(beside(mortality["file"]), **options)
    kept = {key: value for key, value in mortality.items() if key == "sex" or key not in {"file", *options}}
    return table.model_dump(exclude_unset=True) | kept


def _ages(table: Table) -> Floats:
    """Official tables write 65 as 65-66, and their last age as 110+ or 100 and over."""

    def plain(text: str) -> str:
        match = re.fullmatch(
            r"(\d+) ?(?:\+|(?:and|or) (?:over|older|above)|(?:[-\N{EN DASH}]|to) ?(\d+))", text.lower()
        )
        return match[1] if match and int(match[2] or int(match[1]) + 1) == int(match[1]) + 1 else text

    ages = table.with_cells(table.key, list(map(plain, table.texts(table.key)))).numbers(table.key, AGE)
    table.refuse(ages % 1 != 0, table.key, "is not a whole age.")
    return ages


def _rows_for(table: Table, sex: str | None) -> tuple[Table, bool]:
    if (position := table.find(_SEX_COLUMN)) is None:
        return table, False
    sexes = np.array([spell_sex(text) for text in table.texts(position)])
    if sex is None and len(set(sexes)) == 1:
        return table, False
    table.refuse(~np.isin(sexes, list(SEX_SPELLINGS)), position, "is neither male nor female.")
    if sex is None:
        raise InputError('has rows for both sexes. Give sex = "male" or "female".', table.name)
    if sex not in sexes:
        raise InputError(f"has no {sex} rows.", table.name)
    return table.take(np.flatnonzero(sexes == sex)), True


def _column_for(table: Table, sex: str | None) -> int:
    def having(pattern: str) -> list[int]:
        return [each for each in table.others() if re.search(pattern, words(table.columns[each]))]

    # Actuaries write x for a man's age and y for a woman's.
    patterns = {"male": "^q ?x$", "female": "^q ?y$"} if having("^q ?y$") else _SEX
    by_sex = {name: having(pattern) for name, pattern in patterns.items()}
    found = having(_DEATH_RATE) or by_sex["male"] + by_sex["female"]
    if sex is not None:
        marked = by_sex["male"] + by_sex["female"]
        found = [each for each in found if each in by_sex[sex]] or [each for each in found if each not in marked]
    if not found:
        cause = f"has no column of {f'{sex} ' if sex else ''}death rates among {table.listing()}."
        raise InputError(f'{cause} Name it q, or give column = "...".', table.name)
    if len(found) > 1:
        cure = 'sex = "male" or "female"' if sex is None and all(by_sex.values()) else 'column = "..."'
        raise InputError(f"has several columns of death rates: {table.listing(found)}. Give {cure}.", table.name)
    return found[0]
