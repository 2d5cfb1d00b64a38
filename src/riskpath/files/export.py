"""Tables and JSON out."""

import csv
import io
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from riskpath.errors import InputError
from riskpath.files.disk import PathLike, write_bytes

Columns: TypeAlias = Mapping[str, Any]
"""Lists or arrays of equal length, by name."""

TABLE_EXTENSIONS = (".csv", ".xlsx", ".parquet")
_WORKBOOK_ROWS = 2**20
_LONG = 50_000
"""Rows from which Arrow writes bare numbers sooner, its import included."""
_FORMULA_STARTS = tuple("=+-@\t\r")


def is_table_path(path: PathLike) -> bool:
    return Path(path).suffix.lower() in TABLE_EXTENSIONS


def check_table_path(path: PathLike) -> None:
    if not is_table_path(path):
        raise InputError(f"a table's name must end in one of {', '.join(TABLE_EXTENSIONS)}.", str(path))


def write_table(columns: Columns, path: PathLike, notes: Mapping[str, Columns] | None = None) -> None:
    """Write CSV, a workbook or Parquet, by extension. Text never becomes a formula.

    `notes` are further sheets, which only a workbook has room for.
    """
    check_table_path(path)
    extension = Path(path).suffix.lower()
    if extension == ".xlsx":
        if len(next(iter(columns.values()))) >= _WORKBOOK_ROWS:
            raise InputError("has more rows than a workbook holds. Write .csv or .parquet.", str(path))
        write_bytes(path, workbook_bytes({"Table": columns, **(notes or {})}))
    else:
        write_bytes(path, _csv(columns) if extension == ".csv" else _parquet(columns))


def to_json(value: Any, indent: int | None = 2) -> str:
    return json.dumps(_plain(value), indent=indent, allow_nan=False)


def _plain(value: Any) -> Any:
    """Python's own types for NumPy's, and None for a number that is not finite."""
    if hasattr(value, "tolist"):
        if value.dtype.kind in "iubU" or (value.dtype.kind == "f" and math.isfinite(value.sum())):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _rows(columns: Columns) -> Iterator[Sequence[Any]]:
    yield list(columns)
    yield from zip(*map(_plain, columns.values()), strict=True)


def _csv(columns: Columns) -> bytes:
    numeric = all(hasattr(values, "dtype") and values.dtype.kind in "iuf" for values in columns.values())
    if (
        numeric
        and len(next(iter(columns.values()))) > _LONG
        and all(math.isfinite(each.sum()) for each in columns.values())
    ):
        import pyarrow as pa
        from pyarrow import csv as arrow

        data = io.BytesIO()
        arrow.write_csv(pa.table(dict(columns)), data, arrow.WriteOptions(include_header=False))
        return _csv({name: [] for name in columns}) + data.getvalue()
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in _rows(columns)
    )
    return text.getvalue().encode()


def workbook_bytes(sheets: Mapping[str, Columns]) -> bytes:
    import xlsxwriter

    data = io.BytesIO()
    with xlsxwriter.Workbook(data, {"in_memory": True}) as workbook:
        for name, columns in sheets.items():
            sheet = workbook.add_worksheet(name)
            for number, row in enumerate(_rows(columns)):
                for column, cell in enumerate(row):
                    # The general `write` would take some text for a formula or a link.
                    (sheet.write_string if isinstance(cell, str) else sheet.write)(number, column, cell)
            sheet.set_row(0, None, workbook.add_format({"bold": True}))
            sheet.freeze_panes(1, 0)
            sheet.autofit()
    return data.getvalue()


def _parquet(columns: Columns) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    data = io.BytesIO()
    pq.write_table(pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()}), data)
    return data.getvalue()
