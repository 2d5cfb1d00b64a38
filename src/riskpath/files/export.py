"""Tables and JSON out."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from riskpath.errors import InputError
from riskpath.files.disk import PathLike, valid_text, write_bytes
from riskpath.files.finite import check_finite, check_finite_table

Columns: TypeAlias = Mapping[str, Any]
"""Lists or arrays of equal length, by name. A blank cell is None, or a masked entry of an array."""

TABLE_EXTENSIONS = (".csv", ".xlsx", ".parquet")
_WORKBOOK_ROWS = 2**20
_LONG = 50_000
"""Rows from which Arrow writes bare numbers sooner, its import included."""
_ROWS_AT_ONCE = 100_000
_LIKE_A_FORMULA = re.compile(r"(?!-[0-9]+(\.[0-9]+)?\Z)'*[=+\-@\t\r]")
"""Text that a spreadsheet would run, or that starts as guarded text does. A negative number is harmless."""


def is_table_path(path: PathLike) -> bool:
    return Path(path).suffix.lower() in TABLE_EXTENSIONS


def check_table_path(path: PathLike) -> None:
    if not is_table_path(path):
        raise InputError(f"a table's name must end in one of {', '.join(TABLE_EXTENSIONS)}.", str(path))


def write_table(columns: Columns, path: PathLike, notes: Mapping[str, Columns] | None = None) -> None:
    """Write CSV, a workbook or Parquet, by extension. Text never becomes a formula.

    Parameters
    ----------
    columns
        The table. NaN or infinity in it is refused.
    path
        Ends in one of `TABLE_EXTENSIONS`.
    notes
        Further sheets by name, which only a workbook has room for.
    """
    check_table_path(path)
    check_finite_table(columns, str(path))
    extension = Path(path).suffix.lower()
    if extension == ".xlsx":
        if len(next(iter(columns.values()))) >= _WORKBOOK_ROWS:
            raise InputError("has more rows than a workbook holds. Write .csv or .parquet.", str(path))
        write_bytes(path, workbook_bytes({"Table": columns, **(notes or {})}))
    else:
        write_bytes(path, _csv(columns) if extension == ".csv" else _parquet(columns))


def to_json(value: Any, indent: int | None = 2) -> str:
    """JSON in ASCII, which every encoding can carry.

    Parameters
    ----------
    value
        Nested mappings, lists and arrays. NaN or infinity in it is refused.
    indent
        Spaces for each level, or None for one line.
    """
    check_finite(value)
    return json.dumps(_plain(value), indent=indent, allow_nan=False)


def _plain(value: Any) -> Any:
    """Python's own types for NumPy's, and text that any file can hold."""
    if isinstance(value, str):
        return valid_text(str(value))
    if hasattr(value, "tolist"):
        return value.tolist() if _holds_numbers(value) else _plain(value.tolist())
    if isinstance(value, Mapping):
        return {valid_text(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value


def _pieces(columns: Columns) -> Iterator[list[Any]]:
    """The columns, some rows at a time. As Python's own objects or as text, a long table could fill memory."""
    length = max(map(len, columns.values()), default=0)
    for first in range(0, length, _ROWS_AT_ONCE):
        yield [values[first : first + _ROWS_AT_ONCE] for values in columns.values()]


def _rows(piece: list[Any]) -> Iterator[Sequence[Any]]:
    return zip(*map(_plain, piece), strict=True)


def _csv(columns: Columns) -> Iterator[bytes]:
    yield _csv_lines([_plain(list(columns))])
    numeric = all(hasattr(values, "dtype") and values.dtype.kind in "iuf" for values in columns.values())
    long = any(len(values) > _LONG for values in columns.values())
    for piece in _pieces(columns):
        yield _csv_numbers(piece) if numeric and long else _csv_lines(_rows(piece))


def _csv_lines(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _LIKE_A_FORMULA.match(cell) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode()


def unguarded(text: str) -> str:
    """A cell of a CSV file without the apostrophe that keeps it from being run as a formula."""
    return text[1:] if text.startswith("'") and _LIKE_A_FORMULA.match(text) else text


def _csv_numbers(piece: list[Any]) -> bytes:
    import pyarrow as pa
    from pyarrow import csv as arrow

    data = io.BytesIO()
    table = pa.table({str(position): values for position, values in enumerate(piece)})
    arrow.write_csv(table, data, arrow.WriteOptions(include_header=False))
    return data.getvalue()


class _Exact(float):
    """XlsxWriter formats a number to 16 digits, and it takes 17 for every number to read back the same."""

    def __format__(self, _: str) -> str:
        return repr(float(self)).upper()


def workbook_bytes(sheets: Mapping[str, Columns]) -> bytes:
    """A workbook of these `sheets`, by name. NaN or infinity in them is refused."""
    import xlsxwriter

    for name, columns in sheets.items():
        check_finite_table(columns, f"sheet {name}")
    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as workbook:
        for name, columns in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate([_plain(list(columns)), *_rows(list(columns.values()))]):
                for column, cell in enumerate(row):
                    # The general `write` would take some text for a formula or a link.
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(
                        number, column, _Exact(cell) if type(cell) is float else cell
                    )
            sheet.set_row(0, None, workbook.add_format({"bold": True}))
            sheet.freeze_panes(1, 0)
            sheet.autofit()
    return data.getvalue()


def _parquet(columns: Columns) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def kind(values: Any) -> Any:
        """From the whole column, as one piece of it may hold only blanks or only whole numbers."""
        return pa.from_numpy_dtype(values.dtype) if _holds_numbers(values) else pa.infer_type(list(values))

    schema = pa.schema(
        [(valid_text(name), kind(values) if len(values) else pa.null()) for name, values in columns.items()]
    )
    data = io.BytesIO()
    with pq.ParquetWriter(data, schema) as writer:
        for piece in _pieces(columns):
            cells = [values if _holds_numbers(values) else _plain(values) for values in piece]
            writer.write_table(pa.table(cells, schema=schema))
    return data.getvalue()


def _holds_numbers(values: Any) -> bool:
    return hasattr(values, "dtype") and values.dtype.kind in "iubf"
