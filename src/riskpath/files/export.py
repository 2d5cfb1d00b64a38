"""Tables and JSON out."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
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
_FORMULA_STARTS = tuple("=+-@\t\r")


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
        return value.tolist() if value.dtype.kind in "iubf" else _plain(value.tolist())
    if isinstance(value, Mapping):
        return {valid_text(str(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value


def _rows(columns: Columns) -> Iterator[Sequence[Any]]:
    yield _plain(list(columns))
    yield from zip(*map(_plain, columns.values()), strict=True)


def _csv(columns: Columns) -> bytes:
    numeric = all(hasattr(values, "dtype") and values.dtype.kind in "iuf" for values in columns.values())
    if numeric and len(next(iter(columns.values()))) > _LONG:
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
    """A workbook of these `sheets`, by name. NaN or infinity in them is refused."""
    import xlsxwriter

    for name, columns in sheets.items():
        check_finite_table(columns, f"sheet {name}")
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

    arrays = {}
    for name, values in columns.items():
        is_typed = hasattr(values, "dtype") and values.dtype.kind not in "OU"
        arrays[valid_text(name)] = pa.array(values if is_typed else _plain(values))
    data = io.BytesIO()
    pq.write_table(pa.table(arrays), data)
    return data.getvalue()
