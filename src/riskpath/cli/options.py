"""Groups of options that several commands share, each written once as a dataclass."""

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any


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
