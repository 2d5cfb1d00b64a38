"""A file, or a pandas table, as sheets of raw cells."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from riskpath.errors import InputError
from riskpath.files.disk import MEGABYTE, PathLike, decode, read_bytes
from riskpath.files.numbers import Cell

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 20 * MEGABYTE
MAX_CELLS = 2_000_000
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[list[Cell]]
    delimiter: str | None = None


def read_sheets(path: PathLike) -> Iterator[Sheet]:
    """The kind of file is told by its content, as downloads often carry the wrong extension."""
    data = read_bytes(path, MAX_BYTES)
    name = str(Path(path))
    if data.startswith(_WORKBOOK_SIGNATURES):
        yield from _workbook_sheets(data, name)
    elif data.startswith(b"PAR1"):
        yield _parquet_sheet(data, name)
    else:
        yield _text_sheet(decode(data, name), name)


def frame_sheet(frame: "pd.DataFrame", name: str = "the table") -> Sheet:
    _check_size(frame.size, name)
    if any(frame.index.names):
        frame = frame.reset_index()
    values = frame.astype(object).where(frame.notna(), "").to_numpy()
    return Sheet(name, _cells([[str(column) for column in frame.columns], *values], name))


def _text_sheet(text: str, name: str) -> Sheet:
    import clevercsv

    lines = io.StringIO(text).readlines()
    sample = "".join(line[:2000] for line in lines[:100])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    delimiter = (dialect.delimiter if dialect else None) or ","
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        return Sheet(name, _cells(reader, name), delimiter)
    except csv.Error as error:
        raise InputError(f"is not a table ({error}).", f"{name}, row {reader.line_num}") from None


def _workbook_sheets(data: bytes, name: str) -> Iterator[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for about in workbook.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                place = f"{name}, sheet {about.name}"
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                _check_size(sheet.total_height * sheet.total_width, place)
                yield Sheet(place, _cells(sheet.to_python(skip_empty_area=False), place))
    except CalamineError as error:
        raise InputError(f"is not a workbook that can be read ({error}).", name) from None


def _parquet_sheet(data: bytes, name: str) -> Sheet:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(data))
        _check_size(file.metadata.num_rows * file.metadata.num_columns, name)
        return frame_sheet(file.read().to_pandas(), name)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"is not a Parquet file that can be read ({error}).", name) from None


def _cells(rows: Iterable[Iterable[Any]], name: str) -> list[list[Cell]]:
    cells, count = [], 0
    for row in rows:
        cells.append([float(value) if type(value) in (int, float) else str(value).strip() for value in row])
        count += len(cells[-1]) or 1
        _check_size(count, name)
    return cells


def _check_size(cells: int, name: str) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"is over the limit of {MAX_CELLS:,} cells.", name)
