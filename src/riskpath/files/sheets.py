"""A file, or a pandas table, as sheets of raw cells."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from riskpath.errors import InputError
from riskpath.files.disk import MEGABYTE, decode, oversized
from riskpath.files.labels import Cell, Cells, cell_text

_DELIMITERS = ";\t|,"
"""In the order tried. The comma is last, since it may be a decimal mark."""
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_EXACT_WHOLE = 2**53


class Limits(NamedTuple):
    bytes: int
    cells: int

    def check(self, cells: int, place: str) -> None:
        if cells > self.cells:
            raise InputError(f"is over the limit of {self.cells:,} cells.", place)


SMALL = Limits(20 * MEGABYTE, 2_000_000)
LARGE = Limits(1000 * MEGABYTE, 50_000_000)


class Row(NamedTuple):
    number: int
    cells: Sequence[Cell]

    def text(self, position: int) -> str:
        return cell_text(self.cells[position]) if position < len(self.cells) else ""


Bulk: TypeAlias = Callable[[Row, Sequence[bool]], list[Cells] | None]
"""All columns from a row on, many times faster than by rows; or None. It is told which have decimal points."""


class Sheet(NamedTuple):
    """Text is offered once for each separator that it might have, all under one title."""

    place: str
    title: str
    rows: Iterator[Row]
    """Those that are not empty, read as they are asked for."""
    delimiter: str | None = None
    bulk: Bulk | None = None
    header_rows: int | None = None
    """Known for a table that came with its names."""


def sheets_in(data: bytes, place: str, limits: Limits, title: str = "", packed: bool = False) -> Iterator[Sheet]:
    """The kind of file is told by its content, as downloads often carry the wrong extension."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK\x03\x04") else None
        if data.startswith(b"\xd0\xcf\x11\xe0") or (archive and _WORKBOOK_PARTS & set(archive.namelist())):
            yield from _workbook_sheets(data, archive, place, limits)
        elif archive and not packed:
            for member in archive.namelist():
                if not re.search(r"/$|^__MACOSX/", member):
                    content = _unpacked(archive.open(member), place, limits)
                    yield from sheets_in(content, f"{place}, file {member}", limits, member, packed=True)
        elif data.startswith(b"\x1f\x8b") and not packed:
            yield from sheets_in(
                _unpacked(gzip.GzipFile(fileobj=io.BytesIO(data)), place, limits), place, limits, packed=True
            )
        elif data.startswith(b"PAR1"):
            yield _parquet_sheet(data, place, limits)._replace(title=title)
        else:
            yield from _text_sheets(decode(data, place).encode(), place, title, limits)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InputError(f"is not a workbook or an archive that can be read ({error}).", place) from None


def frame_sheet(frame: Any, limits: Limits, place: str = "the table") -> Sheet:
    """From a pandas table or series. An index is a column if it has a name, or holds more than row numbers."""
    frame = frame.to_frame() if frame.ndim == 1 else frame
    limits.check(frame.size, place)
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.rename_axis([name or "" for name in frame.index.names]).reset_index(allow_duplicates=True)
    cells: list[Cells] = [
        # A float would round a long id.
        column.to_numpy(float, na_value=np.nan)
        if column.dtype.kind == "f" or (column.dtype.kind in "iu" and column.abs().max() < _EXACT_WHOLE)
        else list(map(_cell, column.astype(object).where(column.notna(), "")))
        for _, column in frame.items()
    ]
    header = [list(map(str, frame.columns.get_level_values(level))) for level in range(frame.columns.nlevels)]
    rows = _filled(row for part in (header, zip(*cells, strict=True)) for row in part)

    def bulk(first: Row, _: Sequence[bool]) -> list[Cells]:
        return [column[first.number - len(header) - 1 :] for column in cells]

    return Sheet(place, "", rows, None, bulk, len(header))


def _unpacked(file: IO[bytes] | gzip.GzipFile, place: str, limits: Limits) -> bytes:
    if len(data := file.read(limits.bytes + 1)) > limits.bytes:
        raise oversized(place, limits.bytes)
    return data


def _filled(rows: Iterable[Sequence[Cell]]) -> Iterator[Row]:
    return (Row(number, cells) for number, cells in enumerate(rows, 1) if any(map(cell_text, cells)))


def _text_sheets(text: bytes, place: str, title: str, limits: Limits) -> Iterator[Sheet]:
    def rows(delimiter: str) -> Iterator[list[str]]:
        limits.check(text.count(delimiter.encode()) + text.count(b"\n"), place)
        lines = io.TextIOWrapper(io.BytesIO(text), "utf-8")
        reader, cells = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), [""]
        try:
            for cells in reader:
                yield cells
        except csv.Error as error:
            raise InputError(f"is not a table ({error}).", f"{place}, row {reader.line_num}") from None
        if cells and cells[-1].endswith("\n") and not text.rstrip().endswith(b'"'):
            raise InputError(f"has a quotation mark that is never closed, before {cells[-1][:40]!r}.", place)

    if (nul := text.find(b"\0")) >= 0:
        row = text.count(b"\n", 0, nul) + 1
        raise InputError("holds a NUL character, so it is not a text table.", f"{place}, row {row}")
    for delimiter in _DELIMITERS:
        if delimiter.encode() in text[:MEGABYTE]:
            bulk = partial(_text_in_bulk, text, delimiter) if len(text) > MEGABYTE else None
            yield Sheet(place, title, _filled(rows(delimiter)), delimiter, bulk)


def _text_in_bulk(text: bytes, delimiter: str, first: Row, has_point: Sequence[bool]) -> list[Cells] | None:
    import pyarrow as pa
    from pyarrow import csv as arrow

    def converted(column: Any, has_point: bool) -> Cells:
        try:
            numbers = column.cast(pa.float64() if has_point else pa.int64())
            # Ids such as 007 would not survive as numbers.
            if has_point or numbers.cast(pa.string()).equals(column):
                whole = numbers.cast(pa.float64()).combine_chunks()
                values = np.frombuffer(whole.buffers()[1], float, len(whole)).copy()
                if whole.null_count:
                    values[np.from_dlpack(whole.is_null().cast(pa.uint8())) == 1] = np.nan
                if np.count_nonzero(~np.isfinite(values)) == whole.null_count:
                    return values
        except pa.ArrowInvalid:
            pass
        return [cell or "" for cell in column.to_pylist()]

    types = dict.fromkeys(map(str, range(len(first.cells))), pa.string())
    try:
        table = arrow.read_csv(
            pa.py_buffer(text.rstrip(b"\r\n")),
            arrow.ReadOptions(column_names=list(types), skip_rows=first.number - 1),
            arrow.ParseOptions(delimiter=delimiter, ignore_empty_lines=False, newlines_in_values=b'"' in text),
            arrow.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True),
            pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        return None
    if [cell_text(column[0].as_py() or "") for column in table.columns] != list(map(cell_text, first.cells)):
        return None
    return list(map(converted, table.columns, has_point))


def _workbook_sheets(data: bytes, archive: zipfile.ZipFile | None, place: str, limits: Limits) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    def rows(title: str) -> Iterator[list[Cell]]:
        try:
            if archive and _is_sparse(archive):
                from openpyxl import load_workbook

                scattered = load_workbook(io.BytesIO(data), read_only=True, data_only=True)[title]
                scattered.reset_dimensions()
                yield from (list(map(_cell, row)) for row in scattered.values)
                return
            sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
        except CalamineError as error:
            raise InputError(f"cannot be read ({error}).", f"{place}, sheet {title}") from None
        limits.check(sheet.total_height * sheet.total_width, f"{place}, sheet {title}")
        # An error such as #N/A must not pass for a blank, which can mean "no such rider".
        for row in sheet.to_python(skip_empty_area=False, preserve_errors=True):
            yield [_cell(getattr(value, "value", value)) for value in row]

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError as error:
        raise InputError(f"is not a workbook that can be read ({error}).", place) from None
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            yield Sheet(f"{place}, sheet {about.name}", about.name, _filled(rows(about.name)))


def _is_sparse(archive: zipfile.ZipFile) -> bool:
    """Calamine lays out every cell up to the furthest, so one stray space can take gigabytes. Openpyxl does not."""
    for part in archive.infolist():
        if "worksheets/" in part.filename and (extent := _EXTENT.search(archive.open(part).read(4096))):
            columns = sum(26**power * (letter - ord("A") + 1) for power, letter in enumerate(extent[1][::-1]))
            if columns * int(extent[2]) > part.file_size + MEGABYTE:
                return True
    return False


def _parquet_sheet(data: bytes, place: str, limits: Limits) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(data))
        limits.check(file.metadata.num_rows * file.metadata.num_columns, place)
        return frame_sheet(file.read().to_pandas(), limits, place)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"is not a Parquet file that can be read ({error}).", place) from None


def _cell(value: Any) -> Cell:
    if type(value) is float or (type(value) is int and abs(value) < _EXACT_WHOLE):
        return float(value)
    return "" if value is None else str(value)
