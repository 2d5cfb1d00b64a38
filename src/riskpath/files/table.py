"""The one table reader: finds the header and the data in a sheet, and names the place of every fault."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.dates import parse_dates
from riskpath.files.disk import PathLike
from riskpath.files.numbers import Cell, Column, is_number, parse_numbers, proven_mark
from riskpath.files.sheets import SMALL, Frame, Limits, Sheet, frame_sheet, read_sheets

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "PathLike | pd.DataFrame"

_HEADER_WITHIN = 100
_MARK_WITHIN, _ROWS_LISTED = 1000, 10
_SUMMARY = re.compile(r"\s*(grand |sub-?|arithmetic |geometric )?(totals?|sum|average|mean)(\s|:|$)", re.IGNORECASE)


def words(cell: Cell) -> str:
    """A label without its spelling: `Male_qx`, `maleQx` and `MALE QX` are all `male qx`."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", cell_text(cell)))
    return " ".join(re.findall(r"[^\W_]+|%", text.casefold()))


@dataclass(frozen=True, eq=False)
class Table:
    """Data under its column names. Columns are addressed by position."""

    name: str
    columns: list[str]
    key: int
    cells: list[Column]
    row_numbers: Sequence[int]
    delimiter: str | None
    footnotes: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.row_numbers)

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

    def refuse(self, faulty: Array, column: int | None, cause: str) -> None:
        """Stop if any row is faulty, listing the rows."""
        if np.any(faulty):
            where = "" if column is None else f", column {self.columns[column]}"
            raise InputError(cause, f"{self.name}, {list_rows(np.array(self.row_numbers)[faulty])}{where}")

    def texts(self, column: int) -> list[str]:
        return [cell_text(cell) for cell in self.cells[column]]

    def numbers(self, column: int, *, blanks: bool = False) -> Floats:
        """With `blanks`, an empty cell is NaN and not an error."""
        return parse_numbers(self.cells[column], lambda row: self.place(row, column), lambda: self._usual_mark, blanks)

    def dates(self, column: int, day_first: bool | None = None) -> Array:
        """NumPy days, with NaT for an empty cell."""
        return parse_dates(self.texts(column), lambda row: self.place(row, column), day_first)

    def take(self, rows: list[int]) -> "Table":
        cells: list[Column] = [[column[row] for row in rows] for column in self.cells]
        return replace(self, cells=cells, row_numbers=[self.row_numbers[row] for row in rows])

    @cached_property
    def _usual_mark(self) -> str | None:
        marks = {proven_mark(cell) for column in self.cells for cell in column[:_MARK_WITHIN]} - {None}
        if len(marks) == 1:
            return marks.pop()
        return "." if not marks and self.delimiter == "," else None


def list_rows(numbers: Array) -> str:
    shown = ", ".join(map(str, numbers[:_ROWS_LISTED]))
    more = f" and {len(numbers) - _ROWS_LISTED:,} more" * (len(numbers) > _ROWS_LISTED)
    return f"row{'s' * (len(numbers) > 1)} {shown}{more}"


def read_table(source: TableSource, key: str, key_name: str, limits: Limits = SMALL, *, labels: bool = False) -> Table:
    """Read CSV, a workbook, Parquet or a pandas table.

    The header is the row with a name that matches the pattern `key`, over cells that hold digits. Titles
    above it, units under it, empty rows and notes at the foot are passed over. With `labels`, cells may hold any
    words, such as "total disability", so every row that fills the header's columns is data.
    """
    sheets = read_sheets(source, limits) if isinstance(source, str | os.PathLike) else [frame_sheet(source, limits)]
    pattern = re.compile(key)
    found = (
        _typed_table(sheet, pattern) if isinstance(sheet, Frame) else _find_table(sheet, pattern, labels)
        for sheet in sheets
    )
    name = str(source) if isinstance(source, str | os.PathLike) else "the table"
    return only_table(found, name, f"found no column named {key_name} with rows of data under it.")


def only_table(found: Iterable[Table | None], name: str, if_none: str) -> Table:
    """From what each sheet holds."""
    tables = [table for table in found if table is not None]
    if not tables:
        raise InputError(if_none, name)
    if len(tables) > 1:
        # A cover sheet can look like a table of a row or two.
        tables = [table for table in tables if len(table) > 3] or tables
    if len(tables) > 1:
        raise InputError(
            f"holds such a table, and so does {tables[1].name}. Save the one to use as a file of its own.",
            tables[0].name,
        )
    return tables[0]


def read_grid(path: PathLike, limits: Limits) -> Floats:
    """A file of numbers with no header, by row and column."""
    sheet = next(read_sheets(path, limits))
    filled = [] if isinstance(sheet, Frame) else [pair for pair in enumerate(sheet.rows, 1) if is_filled(pair[1])]
    if isinstance(sheet, Frame) or not filled:
        raise InputError("must be text or a workbook with rows of numbers.", str(path))
    numbers, rows = zip(*filled, strict=True)
    cells: list[Column] = list(zip_longest(*rows, fillvalue=""))
    while not is_filled(list(cells[-1])):
        cells.pop()
    table = Table(sheet.name, [str(column + 1) for column in range(len(cells))], 0, cells, numbers, sheet.delimiter)
    return np.transpose([table.numbers(column) for column in range(len(cells))])


def _typed_table(frame: Frame, key: re.Pattern[str]) -> Table | None:
    matches = [column for column, name in enumerate(frame.columns) if key.fullmatch(words(name))]
    if not matches or not len(frame.cells[0]):
        return None
    return Table(frame.name, frame.columns, matches[0], frame.cells, range(2, len(frame.cells[0]) + 2), None)


def _find_table(sheet: Sheet, key: re.Pattern[str], labels: bool) -> Table | None:
    filled = [(number, row) for number, row in enumerate(sheet.rows, 1) if is_filled(row)]
    header = start = key_column = None
    for index, (_, row) in enumerate(filled[:_HEADER_WITHIN]):
        if header is not None and key_column is not None:
            if start is None and any(map(is_number, row)):
                start = index
            if _has_digit(row, key_column) or (labels and _fills(row, filled[header][1])):
                return cut_table(sheet, filled, header, index if start is None else start, key_column, labels)
        matches = [column for column, cell in enumerate(row) if key.fullmatch(words(cell))]
        if matches and sum(cell_text(cell) != "" for cell in row) > 1:
            header, start, key_column = index, None, matches[0]
    return None


def cut_table(
    sheet: Sheet, filled: list[tuple[int, list[Cell]]], header: int, start: int, key: int, labels: bool
) -> Table:
    above = filled[header - 1][1] if header else []
    columns = _column_names(above, [row for _, row in filled[header:start]], key)
    body = [(number, row) for number, row in filled[start:] if row != filled[header][1]]
    footnotes: list[int] = []

    def is_data(row: list[Cell]) -> bool:
        return labels and _fills(row, filled[header][1])

    while body and _is_footnote(body[-1][1], key) and not is_data(body[-1][1]):
        footnotes.insert(0, body.pop()[0])
    if (
        len(body) > 1
        and len(body[-1][1]) < len(columns) <= min(len(row) for _, row in body[:-1])
        and not _SUMMARY.match(cell_text(body[-1][1][0]))
    ):
        raise InputError(
            "has fewer cells than every other row. Was the file cut short?", f"{sheet.name}, row {body[-1][0]}"
        )
    rows, row_numbers, width = [], [], len(columns)
    for number, row in body:
        if len(row) != width:
            if is_filled(row[width:]) and sheet.delimiter:
                raise InputError(
                    f"has more cells than the header's {width}. "
                    f"Is {sheet.delimiter!r} both the separator and part of a number?",
                    f"{sheet.name}, row {number}",
                )
            row = row[:width] + [""] * (width - len(row))
        if (
            isinstance(label := row[0] or next(filter(None, row), ""), str)
            and _SUMMARY.match(label)
            and not is_data(row)
        ):
            warn(f"{sheet.name}, row {number}: left out {label!r}, which sums up other rows.")
            continue
        rows.append(row)
        row_numbers.append(number)
    if not rows:
        raise InputError("has a header but no rows of data.", sheet.name)
    return Table(sheet.name, columns, key, list(zip(*rows, strict=True)), row_numbers, sheet.delimiter, footnotes)


def _column_names(above: list[Cell], header_rows: list[list[Cell]], key: int) -> list[str]:
    """Join a header of several rows. A group's name, such as Male, runs on over the blanks to its right."""
    width = max(map(len, header_rows))

    def spread(row: list[Cell], run_on: bool) -> list[str]:
        names = [cell_text(cell) for cell in row[:width]] + [""] * (width - len(row))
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
    label = cell_text(row[key]) if key < len(row) else ""
    in_words = any(re.search(r"\S[ :]|^[#*]", cell_text(cell)) for cell in row)
    return (
        in_words and not any(map(is_number, row)) and (label == "" or bool(re.search(r"^\D*[^\W\d]{4}|^[#*]", label)))
    )


def _fills(row: list[Cell], header: list[Cell]) -> bool:
    return all(cell_text(cell) for cell, name in zip_longest(row, header, fillvalue="") if cell_text(name))


def _has_digit(row: list[Cell], column: int) -> bool:
    return column < len(row) and bool(re.search(r"\d", cell_text(row[column])))


def is_filled(row: list[Cell]) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in row)


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell.strip()
    return "" if cell != cell else str(int(cell)) if cell % 1 == 0 else f"{cell:.15g}"
