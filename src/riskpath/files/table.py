"""The one table reader: finds the header and the data in a sheet, and names the place of every fault."""

import os
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

from riskpath.arrays import Floats
from riskpath.errors import InputError, warn
from riskpath.files.disk import PathLike
from riskpath.files.numbers import Cell, is_number, parse_numbers, proven_mark
from riskpath.files.sheets import Sheet, frame_sheet, read_sheets

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "PathLike | pd.DataFrame"

_HEADER_WITHIN = 100
_SUMMARY = re.compile(r"\b(totals?|sum|average|mean)\b")


def words(cell: Cell) -> str:
    """A label without its spelling: `Male_qx`, `maleQx` and `MALE QX` are all `male qx`."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", _text(cell)))
    return " ".join(re.findall(r"[^\W_]+|%", text.casefold()))


@dataclass(frozen=True)
class Table:
    """Data rows under their column names. Columns are addressed by position."""

    name: str
    columns: list[str]
    key: int
    rows: list[list[Cell]]
    row_numbers: list[int]
    delimiter: str | None

    def find(self, pattern: str) -> list[int]:
        """The columns, other than the key, whose names in plain words contain the pattern."""
        return [
            column for column, name in enumerate(self.columns) if column != self.key and re.search(pattern, words(name))
        ]

    def named(self, name: str) -> int:
        """The column that the user asked for by name."""
        found = self.find(f"^{re.escape(words(name))}$")
        if len(found) != 1:
            raise InputError(f"needs one column named {name!r}; it has {self.listing()}.", self.name)
        return found[0]

    def listing(self, columns: list[int] | None = None) -> str:
        names = self.columns if columns is None else [self.columns[column] for column in columns]
        return ", ".join(repr(name) for name in names[:30] if name)

    def place(self, row: int, column: int) -> str:
        return f"{self.name}, row {self.row_numbers[row]}, column {self.columns[column]}"

    def texts(self, column: int) -> list[str]:
        return [_text(row[column]) for row in self.rows]

    def numbers(self, column: int) -> Floats:
        cells = [row[column] for row in self.rows]
        return parse_numbers(cells, lambda row: self.place(row, column), self._usual_mark)

    def take(self, rows: list[int]) -> "Table":
        return replace(self, rows=[self.rows[row] for row in rows], row_numbers=[self.row_numbers[row] for row in rows])

    def _usual_mark(self) -> str | None:
        marks = {proven_mark(cell) for row in self.rows for cell in row} - {None}
        if len(marks) == 1:
            return marks.pop()
        return "." if not marks and self.delimiter == "," else None


def read_table(source: TableSource, key: str, key_name: str) -> Table:
    """Read CSV, a workbook, Parquet or a pandas table.

    The header is the row with a name that matches the pattern `key`, over cells that hold digits. Titles
    above it, units under it, empty rows and notes at the foot are passed over.
    """
    sheets = read_sheets(source) if isinstance(source, str | os.PathLike) else [frame_sheet(source)]
    tables = [table for sheet in sheets if (table := _find_table(sheet, re.compile(key)))]
    if not tables:
        name = str(source) if isinstance(source, str | os.PathLike) else "the table"
        raise InputError(f"found no column named {key_name} with rows of data under it.", name)
    if len(tables) > 1:
        # A cover sheet can look like a table of a row or two.
        tables = [table for table in tables if len(table.rows) > 3] or tables
    if len(tables) > 1:
        raise InputError(
            f"holds such a table, and so does {tables[1].name}. Save the one to use as a file of its own.",
            tables[0].name,
        )
    return tables[0]


def _find_table(sheet: Sheet, key: re.Pattern[str]) -> Table | None:
    filled = [(number, row) for number, row in enumerate(sheet.rows, 1) if any(cell != "" for cell in row)]
    header = start = key_column = None
    for index, (_, row) in enumerate(filled[:_HEADER_WITHIN]):
        if header is not None and key_column is not None:
            if start is None and any(map(is_number, row)):
                start = index
            if _has_digit(row, key_column):
                return _cut_table(sheet, filled, header, index if start is None else start, key_column)
        matches = [column for column, cell in enumerate(row) if key.fullmatch(words(cell))]
        if matches and sum(cell != "" for cell in row) > 1:
            header, start, key_column = index, None, matches[0]
    return None


def _cut_table(sheet: Sheet, filled: list[tuple[int, list[Cell]]], header: int, start: int, key: int) -> Table:
    above = filled[header - 1][1] if header else []
    columns = _column_names(above, [row for _, row in filled[header:start]], key)
    body = [(number, row) for number, row in filled[start:] if row != filled[header][1]]
    while body and _is_footnote(body[-1][1], key):
        body.pop()
    rows, row_numbers = [], []
    for number, row in body:
        if not (key < len(row) and is_number(row[key])) and _SUMMARY.search(
            words(label := next(filter(None, row), ""))
        ):
            warn(f"{sheet.name}, row {number}: left out {label!r}, which sums up other rows.")
            continue
        if any(cell != "" for cell in row[len(columns) :]) and sheet.delimiter:
            raise InputError(
                f"has more cells than the header's {len(columns)}. "
                f"Is {sheet.delimiter!r} both the separator and part of a number?",
                f"{sheet.name}, row {number}",
            )
        rows.append(row[: len(columns)] + [""] * (len(columns) - len(row)))
        row_numbers.append(number)
    if not rows:
        raise InputError("has a header but no rows of data.", sheet.name)
    return Table(sheet.name, columns, key, rows, row_numbers, sheet.delimiter)


def _column_names(above: list[Cell], header_rows: list[list[Cell]], key: int) -> list[str]:
    """Join a header of several rows. A group's name, such as Male, runs on over the blanks to its right."""
    width = max(map(len, header_rows))

    def spread(row: list[Cell], run_on: bool) -> list[str]:
        names = [_text(cell) for cell in row[:width]] + [""] * (width - len(row))
        for column in range(1, width):
            if run_on and not names[column] and column - 1 != key:
                names[column] = names[column - 1]
        return names

    layers = [spread(row, row is not header_rows[-1]) for row in header_rows]
    names = [" ".join(part for part in parts if part.strip("-")) for parts in zip(*layers, strict=True)]
    repeats, groups = Counter(names), spread(above, run_on=True)
    return [
        f"{group} {name}".strip() if name and repeats[name] > 1 else name
        for group, name in zip(groups, names, strict=True)
    ]


def _is_footnote(row: list[Cell], key: int) -> bool:
    label = _text(row[key]) if key < len(row) else ""
    return not any(map(is_number, row)) and (label == "" or bool(re.search(r"^\D*[^\W\d]{4}|^[#*]", label)))


def _has_digit(row: list[Cell], column: int) -> bool:
    return column < len(row) and bool(re.search(r"\d", _text(row[column])))


def _text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"
