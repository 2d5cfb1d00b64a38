"""A file, or a pandas table, as sheets of raw cells."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from riskpath.errors import InputError
from riskpath.files.disk import MEGABYTE, PathLike, decode, read_bytes
from riskpath.files.numbers import Cell, Column

if TYPE_CHECKING:
    import pandas as pd

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PLAIN_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?([A-Za-z][\w .()%-]*(?:,[A-Za-z][\w .()%-]*)+)\r?\n")
_ID_LIKE = re.compile(rb"[\n,](?:0\d|\d{16})")


class Limits(NamedTuple):
    bytes: int
    cells: int

    def check(self, cells: int, name: str) -> None:
        if cells > self.cells:
            raise InputError(f"is over the limit of {self.cells:,} cells.", name)


SMALL = Limits(20 * MEGABYTE, 2_000_000)
LARGE = Limits(1000 * MEGABYTE, 50_000_000)


@dataclass(frozen=True)
class Sheet:
    """Rows, among which a header is still to be found."""

    name: str
    rows: list[list[Cell]]
    delimiter: str | None = None


@dataclass(frozen=True)
class Frame:
    """Columns that came with their names and types."""

    name: str
    columns: list[str]
    cells: list[Column]


def read_sheets(path: PathLike, limits: Limits) -> Iterator[Sheet | Frame]:
    return sheets_in(read_bytes(path, limits.bytes), str(Path(path)), limits)


def sheets_in(data: bytes, name: str, limits: Limits) -> Iterator[Sheet | Frame]:
    """The kind of file is told by its content, as downloads often carry the wrong extension."""
    if data.startswith(_WORKBOOK_SIGNATURES):
        yield from _workbook_sheets(data, name, limits)
    elif data.startswith(b"PAR1"):
        yield _parquet_frame(data, name, limits)
    else:
        yield _plain_frame(data, name, limits) or text_sheet(decode(data, name), name, limits)


def frame_sheet(frame: "pd.DataFrame", limits: Limits, name: str = "the table") -> Frame:
    limits.check(frame.size, name)
    if any(frame.index.names):
        frame = frame.reset_index()
    cells: list[Column] = [
        # Whole numbers stay as they are where a float would round them, as it would a long id.
        column.to_numpy(float, na_value=float("nan"))
        if column.dtype.kind == "f" or (column.dtype.kind in "iu" and column.abs().max() < 2**53)
        else [_cell(value) for value in column.astype(object).where(column.notna(), "")]
        for _, column in frame.items()
    ]
    return Frame(name, [str(column).strip() for column in frame.columns], cells)


def _plain_frame(data: bytes, name: str, limits: Limits) -> Frame | None:
    """A long export of bare numbers under one header, read by Arrow many times faster. None for anything else."""
    header = _PLAIN_HEADER.match(data) if len(data) > MEGABYTE else None
    # An id such as 007, or of 16 digits, would not survive as a number.
    if not header or data[header.end() :].translate(None, b"0123456789.eE+-,\r\n") or _ID_LIKE.search(data):
        return None
    import pyarrow as pa
    from pyarrow import csv as arrow

    limits.check(data.count(b",") + data.count(b"\n"), name)
    names = [column.strip() for column in header[1].decode().split(",")]
    numbers = [str(column) for column in range(len(names))]
    try:
        table = arrow.read_csv(
            pa.py_buffer(data),
            arrow.ReadOptions(column_names=numbers, skip_rows=1),
            arrow.ParseOptions(ignore_empty_lines=False),
            arrow.ConvertOptions(column_types=dict.fromkeys(numbers, pa.float64()), null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    return Frame(
        name, names, [np.concatenate([np.from_dlpack(part) for part in each.chunks]) for each in table.columns]
    )


def text_sheet(text: str, name: str, limits: Limits) -> Sheet:
    import clevercsv

    if "\0" in text:
        raise InputError(
            "holds a NUL character, so it is not a text table.",
            f"{name}, row {text[: text.index(chr(0))].count(chr(10)) + 1}",
        )
    sample = "\n".join(line[:2000] for line in text[:MEGABYTE].split("\n", 100)[:100])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    delimiter = (dialect.delimiter if dialect else None) or ","
    limits.check(text.count(delimiter) + text.count("\n"), name)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows: list[Any] = list(reader)
    except csv.Error as error:
        raise InputError(f"is not a table ({error}).", f"{name}, row {reader.line_num}") from None
    return Sheet(name, rows, delimiter)


def _workbook_sheets(data: bytes, name: str, limits: Limits) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for about in workbook.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                place = f"{name}, sheet {about.name}"
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                limits.check(sheet.total_height * sheet.total_width, place)
                # An error such as #N/A must not pass for a blank, which can mean "no such rider".
                rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                yield Sheet(place, [[_cell(getattr(value, "value", value)) for value in row] for row in rows])
    except CalamineError as error:
        raise InputError(f"is not a workbook that can be read ({error}).", name) from None


def _parquet_frame(data: bytes, name: str, limits: Limits) -> Frame:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(data))
        limits.check(file.metadata.num_rows * file.metadata.num_columns, name)
        return frame_sheet(file.read().to_pandas(), limits, name)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"is not a Parquet file that can be read ({error}).", name) from None


def _cell(value: Any) -> Cell:
    return float(value) if type(value) is float or (type(value) is int and abs(value) < 2**53) else str(value)
