"""A table with a time on each row, found by its rows and not its header, as many price exports have none."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from riskpath.arrays import Array
from riskpath.errors import warn
from riskpath.files.disk import MEGABYTE, decode, read_bytes
from riskpath.files.numbers import Cell, Column, is_number
from riskpath.files.sheets import LARGE, Frame, Sheet, frame_sheet, sheets_in, text_sheet
from riskpath.files.table import Table, cell_text, cut_table, is_filled, only_table, words
from riskpath.files.times import CLOCK, is_time, parse_times

_NAMED = re.compile(r"\b(date|datetime|datum|fecha|data|day|time|timestamp|unix|month|year|yyyymm|period)\b")
_START_WITHIN, _HEAD_BYTES = 100, 50_000
_Rows = list[tuple[int, list[Cell]]]


def read_dated_table(source: Any, date_column: str | None = None) -> Table:
    """A file, or a pandas table or series. The key is the column of dates. Unnamed columns are named 1, 2, 3 and so
    on."""
    if isinstance(source, str | os.PathLike):
        name, data = str(source), read_bytes(source, LARGE.bytes)
        if len(data) > 2 * MEGABYTE and (table := _in_bulk(data, name, date_column)):
            return table
        sheets: Iterator[Sheet | Frame] = sheets_in(data, name, LARGE)
    else:
        name, frame = "the table", source.to_frame(source.name or "close") if source.ndim == 1 else source
        frame = frame if frame.index.dtype.kind in "iu" or any(frame.index.names) else frame.rename_axis("date")
        sheets = iter([frame_sheet(frame, LARGE)])
    found = (_typed(sheet, date_column) if isinstance(sheet, Frame) else _find(sheet, date_column) for sheet in sheets)
    return only_table(
        found, name, f"found no column of dates{f' named {date_column!r}' * bool(date_column)} with numbers beside it."
    )


def times_of(table: Table, day_first: bool | None) -> Array:
    """With the clock from the next column, if that is where it is."""
    texts, clock = table.texts(table.key), table.key + 1
    parts = [table.find(f"^{name}$") for name in ("month", "day")]
    if words(table.columns[table.key]) == "year" and parts[0]:
        texts = ["-".join(row) for row in zip(texts, *(table.texts(each[0]) for each in parts if each), strict=True)]
    elif table.key and CLOCK.fullmatch(cell_text(table.cells[table.key - 1][0])):
        clock = table.key - 1
    if clock < len(table.columns) and ":" not in texts[0]:
        first = cell_text(table.cells[clock][0])
        if CLOCK.fullmatch(first):
            texts = [f"{day} {time}" for day, time in zip(texts, table.texts(clock), strict=True)]
        elif words(table.columns[clock]) == "time" and re.fullmatch(r"\d{1,6}", first):
            times = table.numbers(clock).astype(int)
            times *= 100 if times.max() <= 2400 else 1
            texts = [
                f"{day} {time // 10_000}:{time // 100 % 100:02}:{time % 100:02}"
                for day, time in zip(texts, times.tolist(), strict=True)
            ]
    return parse_times(texts, lambda row: table.place(row, table.key), day_first)


def _key(names: list[str], row: list[Cell], wanted: str | None) -> int | None:
    """A column that holds a time: the one asked for, else one named like a time, else the first."""
    dated = [column for column, cell in enumerate(row) if is_time(cell_text(cell))]
    if wanted is not None:
        return next((column for column in dated if words(names[column]) == words(wanted)), None)
    named = [column for column in dated if _NAMED.search(words(names[column]))]
    # A volume or a price can look like a time stamp or a year, but not in the first column.
    return next(iter(named or [column for column in dated if not column or not is_number(row[column])]), None)


def _typed(frame: Frame, wanted: str | None) -> Table | None:
    key = (
        _key(frame.columns, [cells[0] for cells in frame.cells], wanted)
        if frame.cells and len(frame.cells[0])
        else None
    )
    return (
        None
        if key is None
        else Table(frame.name, frame.columns, key, frame.cells, range(2, len(frame.cells[0]) + 2), None)
    )


def _find(sheet: Sheet, wanted: str | None) -> Table | None:
    filled = [(number, row) for number, row in enumerate(sheet.rows, 1) if is_filled(row)]
    widest = max((_width(row) for _, row in filled[:_START_WITHIN]), default=0)
    for start, (_, row) in enumerate(filled[:_START_WITHIN]):
        numbers = [cell for cell in row if is_number(cell) or is_time(cell_text(cell))]
        headed = start and not any(map(is_number, filled[start - 1][1])) and 2 * _width(filled[start - 1][1]) > widest
        if not numbers or (len(numbers) < 2 and not (headed and is_time(cell_text(row[0])))):
            continue
        # A row of figures whose date is faulty must be refused as data, and not pass for part of the header.
        first = start
        while first and _is_faulty(filled[first - 1][1], row, first > 1):
            first -= 1
        header = _header(filled[:first], max(len(row), 2))
        names = [
            " ".join(dict.fromkeys(filter(None, map(cell_text, cells))))
            for cells in zip_longest(*header, [""] * len(row), fillvalue="")
        ]
        names = [name or str(column) for column, name in enumerate(names, 1)]
        key = _key(names, row, wanted)
        # A line such as "From, 2020-01-01, 2024-12-31" is a title if a header follows it.
        if key is not None and not any(
            _is_header(later, widest) and later not in header for _, later in filled[start + 1 : start + 4]
        ):
            return cut_table(
                sheet, [(0, list(names)), *_first_table(sheet.name, filled[first:], header, key)], 0, 1, key, False
            )
    return None


def _width(row: list[Cell]) -> int:
    return sum(cell_text(cell) != "" for cell in row)


def _is_faulty(row: list[Cell], data: list[Cell], under_another: bool) -> bool:
    alike = all(is_number(cell) for cell, other in zip_longest(row[1:], data[1:], fillvalue="") if is_number(other))
    label = cell_text(row[0])
    return alike and any(map(is_number, row[1:])) and (bool(re.search(r"\d", label)) or (under_another and not label))


def _is_header(row: list[Cell], width: int) -> bool:
    return _width(row) >= max(width - 1, 2) and not any(is_number(cell) or is_time(cell_text(cell)) for cell in row)


def _header(above: _Rows, width: int) -> list[list[Cell]]:
    """The adjacent rows nearest the data that name most columns. A title names few."""
    layers: _Rows = []
    for number, row in reversed(above):
        names = _width(row[1:]) >= max(width // 2, 1) and (not layers or _width(row) >= _width(layers[0][1]))
        if layers and (not names or number != layers[0][0] - 1):
            break
        layers = [(number, row), *layers] if names else layers
    return [row for _, row in layers]


def _first_table(name: str, body: _Rows, header: list[list[Cell]], key: int) -> _Rows:
    """A repeated header goes on with the same table, unless the dates under it are of another kind."""

    def kind(row: list[Cell]) -> int:
        return len(re.findall(r"\d", "".join(map(cell_text, row[key : key + 1]))))

    for place, (number, row) in enumerate(body[:-1]):
        if header and row == header[-1] and kind(body[place + 1][1]) == 4 != kind(body[0][1]):
            warn(f"{name}: read the first table, and left out the second, from row {number}.")
            return body[:place]
    return [line for line in body if line[1] not in header]


def _in_bulk(data: bytes, name: str, wanted: str | None) -> Table | None:
    """A long text file's layout is found in its head, and Arrow reads the rest many times faster. None if it cannot."""
    import pyarrow as pa
    from pyarrow import csv as arrow

    head = data[: data.rfind(b"\n", 0, _HEAD_BYTES) + 1]
    if not head or b"\0" in head or b'"' in head or not head.removeprefix(b"\xef\xbb\xbf").isascii():
        return None
    table = _find(text_sheet(decode(head, name), name, LARGE), wanted)
    if table is None:
        return None
    LARGE.check(data.count(b"\n") * len(table.columns), name)
    # Only a decimal point that is proven to be one, or none at all, can be left to Arrow.
    plain = [
        column not in (table.key, table.key + 1 if ":" in cell_text(table.cells[column][0]) else -1)
        and all(re.fullmatch(r"-?\d+(\.\d+)?", cell) for cell in table.texts(column))
        and (table.delimiter == "," or any(re.search(r"\.(\d\d?|\d{4,})$", cell) for cell in table.texts(column)))
        for column in range(len(table.columns))
    ]
    types = {str(column): pa.float64() if is_plain else pa.string() for column, is_plain in enumerate(plain)}
    try:
        read = arrow.read_csv(
            pa.py_buffer(data).slice(0, len(data.rstrip())),
            arrow.ReadOptions(column_names=list(types), skip_rows=table.row_numbers[0] - 1),
            arrow.ParseOptions(delimiter=table.delimiter, ignore_empty_lines=False),
            arrow.ConvertOptions(column_types=types, null_values=[]),
            pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        return None
    cells: list[Column] = [
        np.concatenate([np.from_dlpack(part) for part in each.chunks]) if is_plain else each.to_pylist()
        for each, is_plain in zip(read.columns, plain, strict=True)
    ]
    return replace(table, cells=cells, row_numbers=range(table.row_numbers[0], table.row_numbers[0] + len(read)))
