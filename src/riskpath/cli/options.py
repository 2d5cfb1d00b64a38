"""Groups of options that several commands share, each written once as a dataclass."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from riskpath.errors import InputError
from riskpath.files.disk import TableFile


@dataclass
class TableOptions:
    """What settles a file that can be read in two ways."""

    sheet: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="The sheet to read; may be given once for each file.")
    ] = None
    table: Annotated[str | None, typer.Option(metavar="N|TITLE", help="Which of a file's tables to read.")] = None
    decimal: Annotated[str | None, typer.Option(metavar="point|comma", help="The files' decimal mark.")] = None

    def apply(self, *paths: Path | None) -> list[Any]:
        """Each path as a `TableFile` with these options, and None for None."""
        given = [path for path in paths if path is not None]
        sheets: list[Any] = self.sheet or [None]
        if len(sheets) not in (1, len(given)):
            raise InputError(f"is given {len(sheets)} times. Give it once, or once for each file in order.", "--sheet")
        if (self.sheet or self.table or self.decimal) and not given:
            raise InputError("--sheet, --table and --decimal need a file to apply to.")
        sheet_of = iter(sheets * len(given))
        return [path and TableFile(path, next(sheet_of), self.table, self.decimal) for path in paths]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of each parameter that is a dataclass, and gives the command the dataclass back."""
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(own[name].annotation).parameters
        for name, each in own.items()
        if is_dataclass(each.annotation)
    }

    @wraps(command)
    def call(**values: Any) -> None:
        for name, fields in groups.items():
            values[name] = own[name].annotation(**{field: values.pop(field) for field in fields})
        command(**values)

    flat = [
        field.replace(kind=field.KEYWORD_ONLY)
        for name, each in own.items()
        for field in groups.get(name, {name: each}).values()
    ]
    call.__dict__["__signature__"] = inspect.Signature(flat)
    call.__annotations__ = {field.name: field.annotation for field in flat}
    return call
