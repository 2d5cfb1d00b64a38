"""A table that has been found: its columns as numbers, dates or labels, with the place of every fault."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError, warn
from riskpath.files.dates import parse_dates
from riskpath.files.disk import PathLike
from riskpath.files.export import unguarded
from riskpath.files.labels import Cells, cell_text
from riskpath.files.layout import Column, Layout
from riskpath.files.numbers import is_number, parse_numbers, readings

if TYPE_CHECKING:
    import pandas as pd

TableSource: TypeAlias = "PathLike | pd.DataFrame"

ANY_NUMBER = Column("")
_SAMPLE, _ROWS_LISTED = 100, 10
_MARK_NAMES = ((".", "point"), (",", "comma"))


@dataclass(frozen=True, eq=False)
class Table:
    """Cells under their headings. Columns are addressed by position."""

    name: str
    columns: list[str]
    cells: list[Cells]
    row_numbers: Sequence[int]
    key: int
    layout: Layout
    tickers: list[str] = field(default_factory=list)
    delimiter: str | None = None
    decimal_mark: str | None = None
    """As the user gave it."""
    proven_marks: Sequence[str | None] = ()
    """What the first rows of each column of figures show its decimal mark to be."""
    is_workbook: bool = False

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def title(self) -> str:
        """Its name without the folder."""
        return PurePath(self.name).name

    def matches(self, column: Column) -> list[int]:
        """The columns, other than the key, whose headings name this one best."""
        return column.among(["" if each == self.key else self._text(name) for each, name in enumerate(self.columns)])

    def find(self, column: Column, cure: str = "Keep one.") -> int | None:
        """The one such column, if there is any."""
        found = self.matches(column)
        if len(found) > 1:
            raise InputError(
                f"has several columns that could be {column.name}: {self.listing(found)}. {cure}", self.name
            )
        return found[0] if found else None

    def require(self, column: Column | str) -> int:
        """A column that must be there: a declared one, or one that the user named."""
        column = Column(column) if isinstance(column, str) else column
        found = self.matches(column)
        found = [each for each in found if self._text(self.columns[each]) == column.name] or found
        if len(found) != 1:
            raise InputError(f"needs one column named {column.name!r}; it has {self.listing()}.", self.name)
        return found[0]

    def others(self, *positions: int | None) -> list[int]:
        """All columns but the key and these."""
        return [each for each in range(len(self.columns)) if each not in (self.key, *positions)]

    def heading(self, position: int) -> str:
        """In full, with any ticker."""
        ticker = self.tickers[position] if self.tickers else ""
        return f"{self._text(self.columns[position])} {ticker}".strip()

    def listing(self, positions: Sequence[int] | None = None) -> str:
        headings = map(self.heading, range(len(self.columns)) if positions is None else positions)
        return ", ".join([repr(heading) for heading in headings if heading][:30])

    def place(self, row: int, position: int) -> str:
        return f"{self.name}, row {self.row_numbers[row]}, column {self.heading(position) or position + 1}"

    def refuse(self, faulty: Array, position: int | None, cause: str) -> None:
        """Stop if any row is faulty, listing the rows."""
        if np.any(faulty):
            column = "" if position is None else f", column {self.heading(position) or position + 1}"
            raise InputError(cause, f"{self.name}, {self.list_rows(faulty)}{column}")

    def list_rows(self, chosen: Array) -> str:
        numbers = np.asarray(self.row_numbers)[chosen]
        more = f" and {len(numbers) - _ROWS_LISTED:,} more" * (len(numbers) > _ROWS_LISTED)
        return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_ROWS_LISTED]))}{more}"

    def take(self, rows: Sequence[int] | Array) -> "Table":
        cells: list[Cells] = [
            each[rows] if isinstance(each, np.ndarray) else [each[row] for row in rows] for each in self.cells
        ]
        return replace(self, cells=cells, row_numbers=[self.row_numbers[row] for row in rows])

    def with_cells(self, position: int, cells: Cells) -> "Table":
        return replace(self, cells=[*self.cells[:position], cells, *self.cells[position + 1 :]])

    def texts(self, position: int) -> list[str]:
        cells = self.cells[position]
        texts = list(map(cell_text, cells.tolist() if isinstance(cells, np.ndarray) else cells))
        return list(map(unguarded, texts)) if self.delimiter and "'" in "".join(texts) else texts

    def share_of_numbers(self, position: int) -> float:
        """Among a sample of the cells that are not empty."""
        cells = self.cells[position]
        if isinstance(cells, np.ndarray):
            return float(not np.isnan(cells).all())
        filled = list(islice(filter(None, map(cell_text, cells[:: max(len(self) // _SAMPLE, 1)])), _SAMPLE))
        return sum(map(is_number, filled)) / max(len(filled), 1)

    def dates(self, position: int, day_first: bool | None = None, **options: Any) -> Array:
        """NumPy days, with NaT for an empty cell. The options are those of `parse_dates`."""
        return parse_dates(self.texts(position), lambda row: self.place(row, position), day_first, **options)

    def numbers(
        self, position: int, column: Column = ANY_NUMBER, divisor: float = 1, *, blanks: bool = False
    ) -> Floats:
        """The figures, each within the `column`'s range once those with no % sign are divided by `divisor`.

        With `blanks`, an empty cell is NaN and not an error.
        """
        values = parse_numbers(
            self.cells[position],
            lambda row: self.place(row, position),
            lambda row: self._settled_mark(row, position, column, divisor),
            mark=self.decimal_mark,
            divisor=divisor,
            missing=column.missing,
        )
        if not blanks:
            self.refuse(np.isnan(values), position, "is empty, and needs a number.")
        if np.any(outside := (values < column.low) | (values > column.high)):
            value = values[outside][0]
            bound = f"is above {column.high:,.10g}" if value > column.high else f"is below {column.low:,.10g}"
            cause = "cannot be negative." if value < 0 == column.low else f"{value:,.10g} {bound}."
            if column.rate and column.low <= value / 100 <= column.high:
                cause += " Is it in the same units as other rows? For 1%, write 0.01 or 1%."
            self.refuse(outside, position, cause)
        return values

    def _settled_mark(self, row: int, position: int, column: Column, divisor: float) -> str:
        """The decimal mark of a column in which every cell with a mark, such as 1.234 in `row`, reads both ways."""
        proven = set(filter(None, self.proven_marks))
        text = cell_text(self.cells[position][row])
        both = readings(text)
        plausible = {mark for mark, value in both.items() if column.low <= value / divisor <= column.high}
        for marks in (proven, plausible):
            if len(marks) == 1:
                return marks.pop()
        own = "." if "." in text else ","
        if column.rate:
            return own
        if column.has_decimals:
            texts = [cell_text(cell) for each in self.others() for cell in self.cells[each][:_SAMPLE]]
            has_long_whole = any(re.fullmatch(r"\d{5,}", each) for each in texts)
            all_marked = all(own in each for each in self.texts(position) if re.search(r"\d", each))
            is_usual_mark = own == ("," if self.delimiter == ";" else ".")
            signs = (has_long_whole and self.delimiter != ",", all_marked and is_usual_mark)
            if any(signs) and not all(signs) and self.delimiter != ",":
                other = self.layout.option("decimal", "comma" if own == "." else "point")
                warn(f"{self.name}: read {own!r} as the decimal mark. If it marks thousands, give {other}.")
            if any(signs):
                return own
        if self.delimiter == "," and not proven:
            return "."
        one, other = (f"{both[mark]:.10g} with {self.layout.option('decimal', name)}" for mark, name in _MARK_NAMES)
        cause = f"{text!r} could have a decimal mark or a thousands mark. It is {one}, and {other}."
        raise InputError(cause, self.place(row, position))

    def _text(self, text: str) -> str:
        return unguarded(text) if self.delimiter else text
