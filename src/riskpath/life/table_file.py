"""The user's own mortality table."""

import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from riskpath.arrays import Floats
from riskpath.errors import InputError
from riskpath.files.numbers import Cell, parse_numbers
from riskpath.files.specification import Specification, within
from riskpath.files.table import Table, TableSource, read_table, words
from riskpath.life.mortality import Mortality, Sex
from riskpath.life.sexes import SEX_SPELLINGS, spell_sex
from riskpath.life.table import LAST_AGE

_AGE = r"(exact |attained )?ages?( x| years?| in years)?|x"
_DEATH_RATE = r"\bq ?[xy]?\b|death (probabilit|rate)|probability of (death|dying)|mortality"
_SEX = {sex: rf"\b({'|'.join(spellings)})\b" for sex, spellings in SEX_SPELLINGS.items()}


def read_mortality(source: TableSource, *, sex: str | None = None, column: str | None = None) -> Mortality:
    """Read ages and yearly death rates. The sexes may have a column each, or rows marked by a `sex` column."""
    sex = Mortality(sex=sex).sex
    table = read_table(source, _AGE, "age")
    table, rows_chosen = _rows_for(table, sex)
    rates = table.named(column) if column else _column_for(table, sex)
    ages, q = _ages(table), table.numbers(rates)
    heading = words(table.columns[rates])
    # Under a heading in percent a workbook may still store fractions. Real percents pass 1 by old age.
    if q.max() > 1 and re.search(r"%|percent", heading) and not any("%" in text for text in table.texts(rates)):
        q /= 100
    elif q.max() > 1 and re.search(r"\b1 ?000\b|per mille", heading):
        q /= 1000

    for row, (age, rate) in enumerate(zip(ages, q, strict=True)):
        if not (age.is_integer() and 0 <= age <= 150):
            raise InputError(f"{age:g} is not a whole age from 0 to 150.", table.place(row, table.key))
        if not 0 <= rate <= 1:
            raise InputError(
                f"{rate:g} is not a chance between 0 and 1. Write 0.012 or 1.2% for 12 deaths in 1,000.",
                table.place(row, rates),
            )
    order = np.argsort(ages, kind="stable")
    for before, row in pairwise(order):
        if ages[row] == ages[before]:
            cause = f"age {ages[row]:g} is also in row {table.row_numbers[before]}. Keep one row for each age."
            raise InputError(cause, table.place(row, table.key))
        if ages[row] != ages[before] + 1:
            raise InputError(f"there is no row for age {ages[before] + 1:g}.", table.place(row, table.key))
    if len(q) > 10 and q[order[0]] > max(0.5, q[order[-2]]):
        cause = (
            f"column {table.columns[rates]} starts high and falls with age, like chances of surviving. Give "
            "death rates."
        )
        raise InputError(cause, table.name)
    if ages.min() > LAST_AGE:
        raise InputError(f"starts past age {LAST_AGE}.", table.name)

    name = f"{PurePath(table.name).name}, column {table.columns[rates]}" + (f", {sex} rows" * rows_chosen)
    return Mortality(q=q[order].tolist(), first_age=ages.min(), name=name)


class _TableFile(Specification):
    file: str
    column: str | None = None
    sex: Sex | None = None


def resolve_mortality(mortality: dict[str, Any], sex: Any, beside: Callable[[str], Path]) -> dict[str, Any]:
    """A specification's `[mortality]` keys, with any `file` replaced by its rates."""
    if "file" not in mortality:
        return mortality
    with within("mortality"):
        for key in {"mode", "dispersion", "makeham", "table", "q", "first_age"} & set(mortality):
            raise InputError(f"give only one of file and {key}.")
        mortality = dict(mortality)
        file, column = mortality.pop("file"), mortality.pop("column", None)
        source = _TableFile(file=file, column=column, sex=mortality.get("sex", sex))
        table = read_mortality(beside(source.file), sex=source.sex, column=source.column)
    return table.model_dump(exclude_unset=True) | mortality


def _ages(table: Table) -> Floats:
    """Official tables write 65 as 65-66, and their last age as 110+ or 100 and over."""
    plain: list[Cell] = []
    for text in table.texts(table.key):
        match = re.fullmatch(
            r"(\d+) ?(?:\+|(?:and|or) (?:over|older|above)|(?:[-\N{EN DASH}]|to) ?(\d+))", text.lower()
        )
        plain.append(match[1] if match and int(match[2] or int(match[1]) + 1) == int(match[1]) + 1 else text)
    return parse_numbers(plain, lambda row: table.place(row, table.key), lambda: ".")


def _rows_for(table: Table, sex: str | None) -> tuple[Table, bool]:
    marked = table.find(r"^(sex|gender)$")
    if not marked:
        return table, False
    sexes = [spell_sex(text) for text in table.texts(marked[0])]
    if sex is None and len(set(sexes)) == 1:
        return table, False
    for row, found in enumerate(sexes):
        if found not in SEX_SPELLINGS:
            raise InputError(f"{found!r} is neither male nor female.", table.place(row, marked[0]))
    if sex is None:
        raise InputError('has rows for both sexes. Give sex = "male" or "female".', table.name)
    if sex not in sexes:
        raise InputError(f"has no {sex} rows.", table.name)
    return table.take([row for row, found in enumerate(sexes) if found == sex]), True


def _column_for(table: Table, sex: str | None) -> int:
    by_sex = {name: table.find(pattern) for name, pattern in _SEX.items()}
    if table.find(r"^q ?y$"):
        # Actuaries write x for a man's age and y for a woman's.
        by_sex = {"male": table.find(r"^q ?x$"), "female": table.find(r"^q ?y$")}
    found = table.find(_DEATH_RATE) or by_sex["male"] + by_sex["female"]
    if sex is not None:
        other = by_sex["female" if sex == "male" else "male"]
        found = [column for column in found if column in by_sex[sex]] or [
            column for column in found if column not in other
        ]
    if not found:
        wanted = f"{sex} death rates" if sex else "death rates"
        raise InputError(
            f'has no column of {wanted} among {table.listing()}. Name it q, or give column = "...".',
            table.name,
        )
    if len(found) > 1:
        by_sex_alone = sex is None and all(by_sex.values())
        cure = 'sex = "male" or "female"' if by_sex_alone else 'column = "..."'
        raise InputError(f"has several columns of death rates: {table.listing(found)}. Give {cure}.", table.name)
    return found[0]
