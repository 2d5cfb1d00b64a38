"""Tables and JSON out."""

import csv
import io
import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from riskpath.errors import InputError
from riskpath.files.disk import PathLike, write_bytes

Columns: TypeAlias = Mapping[str, Sequence[Any]]

TABLE_EXTENSIONS = (".csv", ".xlsx", ".parquet")


def is_table_path(path: PathLike) -> bool:
    return Path(path).suffix.lower() in TABLE_EXTENSIONS


def check_table_path(path: PathLike) -> None:
    if not is_table_path(path):
        raise InputError(f"a table's name must end in one of {', '.join(TABLE_EXTENSIONS)}.", str(path))


def write_table(columns: Columns, path: PathLike) -> None:
    """Write CSV, a workbook or Parquet, by extension. Text never becomes a formula."""
    check_table_path(path)
    writer = {".csv": _csv, ".xlsx": _workbook, ".parquet": _parquet}[Path(path).suffix.lower()]
    write_bytes(path, writer({name: _plain(list(values)) for name, values in columns.items()}))


def to_json(value: Any) -> str:
    return json.dumps(_plain(value), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    """Python's own types for NumPy's, and None for a number that is not finite."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _rows(columns: Columns) -> list[Sequence[Any]]:
    return [list(columns), *zip(*columns.values(), strict=True)]


def _csv(columns: Columns) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell for cell in row]
        for row in _rows(columns)
    )
    return text.getvalue().encode()


def _workbook(columns: Columns) -> bytes:
    import xlsxwriter

    data = io.BytesIO()
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(data, options) as workbook:
        sheet = workbook.add_worksheet()
        for number, row in enumerate(_rows(columns)):
            for column, cell in enumerate(row):
                # The general `write` takes {=...} for an array formula, whatever the options say.
                (sheet.write_string if isinstance(cell, str) else sheet.write)(number, column, cell)
        sheet.freeze_panes(1, 0)
        sheet.autofit()
    return data.getvalue()


def _parquet(columns: Columns) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    data = io.BytesIO()
    pq.write_table(pa.table(columns), data)
    return data.getvalue()
