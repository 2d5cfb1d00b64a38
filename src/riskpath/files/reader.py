"""The one table reader. It finds the tables in a file, tells data from totals and notes, and picks one table."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice, zip_longest
from typing import NamedTuple

import numpy as np

from riskpath.errors import InputError, warn
from riskpath.files.disk import TableFile, read_bytes
from riskpath.files.header import Header, find_header, holds_figures, is_key
from riskpath.files.labels import Cells, cell_text, words
from riskpath.files.layout import Layout, TableChoice
from riskpath.files.numbers import is_number, proven_mark, readings
from riskpath.files.sheets import Row, Sheet, frame_sheet, sheets_in
from riskpath.files.table import Table, TableSource

_HEADER_WITHIN, _COVER_ROWS = 100, 3
_ROUNDING = 1e-5
_SUMMARY = r" *(grand |sub-?|arithmetic |geometric )?(totals?|sum|average|mean)([ :]|$)"
_MARKS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}


class _Found(NamedTuple):
    sheet: str
    title: str
    table: Table
    remarks: list[str]


def read_table(source: TableSource, layout: Layout, choice: TableChoice | None = None) -> Table:
    """Read the table of this `layout` from text, a workbook, Parquet, an archive of one of those, or pandas.

    A `choice`, or a `TableFile` as the source, settles which sheet, table and decimal mark are meant.
    """
    wanted = choice or TableChoice()
    if isinstance(source, TableFile):
        given = {name: value for name in TableChoice.model_fields if (value := getattr(source, name)) is not None}
        source, wanted = source.path, wanted.replace(**given)
    if isinstance(source, str | os.PathLike):
        place = str(source)
        sheets = list(sheets_in(read_bytes(source, layout.limits.bytes), place, layout.limits))
    elif hasattr(source, "iloc"):
        place, sheets = "the table", [frame_sheet(source, layout.limits)]
    else:
        raise InputError(f"needs a file or a pandas table, not {type(source).__name__}.")
    if wanted.decimal is not None and wanted.decimal.lower() not in _MARKS:
        raise InputError(f"is point or comma, not {wanted.decimal!r}.", "decimal")

    by_sheet: dict[str, list[_Found]] = {}
    for sheet in _chosen_sheets(sheets, wanted.sheet, layout, place):
        if not by_sheet.get(sheet.title):
            by_sheet[sheet.title] = list(_tables_in(sheet, layout, _MARKS.get(str(wanted.decimal).lower())))
    found = _one_table(_one_sheet([each for each in by_sheet.values() if each], layout, place), wanted.table, layout)
    for remark in found.remarks:
        warn(remark)
    return found.table


def _chosen_sheets(sheets: list[Sheet], wanted: str | None, layout: Layout, place: str) -> list[Sheet]:
    titles = list(dict.fromkeys(sheet.title for sheet in sheets))
    name = layout.usual_sheet if wanted is None else wanted
    chosen = [each for each in sheets if each.title == name] or [
        each for each in sheets if words(each.title) == words(name)
    ]
    if wanted is not None and not chosen and any(titles):
        raise InputError(f"has no sheet {wanted!r}; it has {', '.join(map(repr, titles))}.", place)
    return chosen if name and chosen else sheets


def _one_sheet(sheets: list[list[_Found]], layout: Layout, place: str) -> list[_Found]:
    if not sheets:
        what = f"of {layout.key.name}s with numbers beside it" if layout.unnamed_key else f"named {layout.key.name}"
        raise InputError(f"found no column {what}{' with rows of data under it' * (not layout.unnamed_key)}.", place)
    # A cover sheet can look like a table of a row or two.
    full = [tables for tables in sheets if len(tables[0].table) > _COVER_ROWS] or sheets
    if len(sheets) > 1:
        names = " and ".join(repr(tables[0].sheet) for tables in sheets)
        cause = f"has such a table in {names}. Choose one, as with {layout.option('sheet', sheets[-1][0].sheet)}."
        if len(full) > 1:
            raise InputError(cause, place)
        warn(f"{place}: read {full[0][0].sheet!r}, the only sheet of over {_COVER_ROWS} rows. It {cause}")
    return full[0]


def _one_table(tables: list[_Found], wanted: int | str | None, layout: Layout) -> _Found:
    if len(tables) == 1 and wanted is None:
        return tables[0]
    place, text = tables[0].table.name, words(str(wanted))
    listed = "; ".join(
        f"{number}, {f'{each.title!r} ' * bool(each.title)}from row {each.table.row_numbers[0]}"
        for number, each in enumerate(tables[:10], 1)
    )
    cause = f"has {len(tables)} such table{'s' * (len(tables) > 1)}: {listed}."
    cure = f"Choose by number or title, as with {layout.option('table', str(len(tables)))}."
    if wanted is None and layout.first_table_leads:
        warn(f"{place}: read the first table. It {cause} {cure}")
        return tables[0]
    by_title = [each for each in tables if f" {text} " in f" {words(each.title)} "]
    chosen = tables[int(text) - 1 : int(text)] if text.isdecimal() and int(text) <= len(tables) else by_title
    if wanted is None or len(chosen) != 1:
        raise InputError(f"{cause} {cure}", place)
    return chosen[0]


class _Rows:
    """Tells the kinds of row under one header apart."""

    def __init__(self, header: Header, layout: Layout) -> None:
        self.key, self._layout = header.key, layout
        self.id = next(iter(layout.row_id.among(header.names) if layout.row_id else ()), None)
        self._details = [position for column in layout.details for position in column.among(header.names)]
        no_key = rf"{re.escape(header.names[self.key])}$|\s*$" if layout.key.kind == "label" else r"[^\d\n]*$"
        # A row that fits none of these is data at a glance.
        patterns = {self.key: f"{no_key}|{_SUMMARY}"} | (
            {} if self.id is None else {self.id: rf"\s*$|(?!.*\d){_SUMMARY}"}
        )
        self._doubts = {each: re.compile(f"^(?:{doubt})", re.I | re.M) for each, doubt in patterns.items()}

    def is_doubtful(self, row: Row) -> bool:
        return any(doubt.match(row.text(position)) for position, doubt in self._doubts.items())

    def all_data(self, cells: list[Cells]) -> bool:
        """Whether no row of these columns needs a closer look."""
        for position, doubt in self._doubts.items():
            column = cells[position]
            if np.isnan(column).any() if isinstance(column, np.ndarray) else doubt.search("\n".join(map(str, column))):
                return False
        return not self.is_note(Row(0, [column[-1] for column in cells]))

    def total_label(self, row: Row, above: list[Row]) -> str | None:
        """A row with its own id, or with every detail that a total lacks, is data whatever its text says."""
        has_own_id = self.id is not None and not self._doubts[self.id].match(row.text(self.id))
        labels = (text for text in map(cell_text, row.cells) if re.match(_SUMMARY, text, re.IGNORECASE))
        return None if has_own_id or (self._is_complete(row) and not self._sums(row, above)) else next(labels, None)

    def _sums(self, row: Row, above: list[Row]) -> bool:
        """Whether its id says no more than total, and its key is the sum of the last few."""
        if self.id is None or not re.fullmatch("(grand |sub ?)?totals?", words(row.text(self.id))):
            return False
        for mark, whole in readings(row.text(self.key)).items():
            sums = accumulate(readings(each.text(self.key)).get(mark, 0) for each in reversed(above))
            passed = next((each for each in islice(sums, 1, None) if each > whole * (1 - _ROUNDING)), math.inf)
            if passed < whole * (1 + _ROUNDING):
                return True
        return False

    def is_note(self, row: Row) -> bool:
        """It has no figures. A lone word where ids are words, such as P17, may be a row that was cut short."""
        texts = list(filter(None, map(cell_text, row.cells)))
        is_data = self._is_complete(row) or any(map(is_number, texts))
        return not is_data and (self._layout.is_series or not re.fullmatch(r"\w[\w.-]*", " ".join(texts)))

    def _is_complete(self, row: Row) -> bool:
        if self._details:
            return all(map(row.text, self._details))
        is_lone_label = self._layout.key.kind == "label" and sum(map(bool, map(cell_text, row.cells))) < 2
        return self.id is None and is_key(row.text(self.key), self._layout) and not is_lone_label


def _tables_in(sheet: Sheet, layout: Layout, mark: str | None) -> Iterator[_Found]:
    rows = list(islice(sheet.rows, _HEADER_WITHIN))
    offset = 0
    while header := find_header(rows[offset : offset + _HEADER_WITHIN], layout, None if offset else sheet.header_rows):
        kinds, top, start = _Rows(header, layout), offset + header.top, offset + header.start
        title = rows[top - 1].text(0) if top > offset else ""
        marks = _proven_marks(rows[start : start + _HEADER_WITHIN], header, layout, mark)
        about = (header.tickers, sheet.delimiter, mark, marks, sheet.delimiter is None and sheet.header_rows is None)
        empty = Table(sheet.place, header.names, [], [], header.key, layout, *about)
        if sheet.bulk and not offset and len(rows[start].cells) == len(header.names):
            cells = sheet.bulk(rows[start], [each == "." for each in marks])
            if cells and kinds.all_data(cells):
                numbers = range(rows[start].number, rows[start].number + len(cells[0]))
                yield _Found(sheet.title, title, replace(empty, cells=cells, row_numbers=numbers), [])
                return
        rows += sheet.rows
        data, remarks, offset = _data_rows(rows, top, start, title, kinds, layout)
        if data:
            table = replace(empty, cells=_columns(data, empty), row_numbers=[row.number for row in data])
            yield _Found(sheet.title, title, table, [f"{sheet.place}, {remark}" for remark in remarks])


def _proven_marks(rows: list[Row], header: Header, layout: Layout, mark: str | None) -> list[str | None]:
    """For each column. An id such as 10.1, or a date such as 2024.12, says nothing of decimal marks."""
    declared = [column for column in (layout.row_id, *layout.details, *layout.labels) if column]
    texts = {position for column in declared if column.kind != "number" for position in column.among(header.names)}
    texts |= set() if layout.key.kind == "number" else {header.key}
    columns = ([row.cells[each] for row in rows if each < len(row.cells)] for each in range(len(header.names)))
    return [None if position in texts else mark or proven_mark(cells) for position, cells in enumerate(columns)]


def _data_rows(
    rows: list[Row], top: int, start: int, title: str, kinds: _Rows, layout: Layout
) -> tuple[list[Row], list[str], int]:
    """One table's data, remarks on the rows left out, and the position at which to look for another table."""
    header = [_spelling(row) for row in rows[top:start]]
    data: list[Row] = []
    remarks: list[str] = []

    def take_notes() -> list[Row]:
        notes: list[Row] = []
        while data and kinds.is_note(data[-1]):
            notes.insert(0, data.pop())
        if notes and layout.row_id:
            # Where ids are words, only the user can be sure that such a row is not data.
            remarks.extend(f"row {note.number}: taken for notes, not for data." for note in notes)
        return notes

    for position in range(start, len(rows)):
        row = rows[position]
        if not kinds.is_doubtful(row):
            data.append(row)
        elif _spelling(row) in header:
            notes = take_notes()
            if layout.is_series and data and _starts_again(rows, position, data, notes, title, kinds.key):
                return data, remarks, position - len(notes)
        elif layout.key.kind != "label" and data and layout.key.among(row.cells) and not holds_figures(row):
            if find_header(rows[position : position + _HEADER_WITHIN], layout):
                return data, remarks, position - len(take_notes())
            data.append(row)
        elif holds_figures(row) and (label := kinds.total_label(row, data)):
            remarks.append(f"row {row.number}: left out {label!r}, which sums up other rows.")
        else:
            data.append(row)
    take_notes()
    return data, remarks, len(rows)


def _starts_again(rows: list[Row], position: int, data: list[Row], notes: list[Row], title: str, key: int) -> bool:
    """Whether a header that comes again starts a second table: it has another title, or keys that do not go on."""
    first = next((row for row in rows[position : position + _HEADER_WITHIN] if re.search(r"\d", row.text(key))), None)
    if first is None:
        return False
    titles = [words(note.text(0)) for note in notes if not re.search(r"\b(page|continued)\b", words(note.text(0)))]
    is_retitled = bool(title and titles) and titles[-1] != words(title)
    are_years = {bool(re.fullmatch(r"\d{4}", row.text(key))) for row in (first, data[0])}
    conflicts = (row.text(key) == first.text(key) and row.cells != first.cells for row in (data[0], data[-1]))
    return is_retitled or len(are_years) > 1 or any(conflicts)


def _columns(data: Sequence[Row], table: Table) -> list[Cells]:
    width, last = len(table.columns), data[-1]
    table.layout.limits.check(len(data) * width, table.name)
    if table.delimiter:
        for row in data:
            if len(row.cells) > width and any(map(cell_text, row.cells[width:])):
                cause = f"Is {table.delimiter!r} both the separator and part of a number?"
                raise InputError(
                    f"has more cells than the header's {width}. {cause}", f"{table.name}, row {row.number}"
                )
        if len(data) > 1 and len(last.cells) < width <= min(len(row.cells) for row in data[:-1]):
            cause = "has fewer cells than every other row. Was the file cut short?"
            raise InputError(cause, f"{table.name}, row {last.number}")
    columns: list[Cells] = list(islice(zip_longest(*(row.cells for row in data), fillvalue=""), width))
    return columns + [[""] * len(data)] * (width - len(columns))


def _spelling(row: Row) -> str:
    return "\n".join(map(cell_text, row.cells)).strip("\n").casefold()
