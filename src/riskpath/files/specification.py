"""Frozen specifications, read from TOML, whose errors name the key."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from riskpath.errors import InputError, closest
from riskpath.files.disk import MEGABYTE, PathLike, decode, read_bytes
from riskpath.files.typed import is_well_grouped, parse_typed

MAX_AMOUNT = 1e15

_TOML_TEXT_OR_COMMENT = re.compile(
    r"""\"{3}(?:\\.|[^\\])*?\"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*""", re.DOTALL
)
_TOML_GROUPED_NUMBER = re.compile(r"(?<![\w.])\d+(?:_\d+)++(?![ \t]*=|[A-DF-Za-df-z_])")
_TOML_HEADING = re.compile(r"\s*\[+[^,]*\]\s*")


class Specification(BaseModel):
    """Validated, immutable data. Unknown keys are errors, and every error is an `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise _explain(error, type(self)) from None

    # Without this mark pydantic calls __init__ for nested tables too, and their errors lose the outer key.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, values: Any) -> Any:
        return fold_keys(values) if isinstance(values, Mapping) else values

    def replace(self, **changes: Any) -> Self:
        """A copy with some keys changed, validated again."""
        return type(self)(**{key: getattr(self, key) for key in self.model_fields_set} | changes)


def fold_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    """`Risk-Aversion` is `risk_aversion`."""
    folded = {}
    for key, value in values.items():
        name = re.sub(r"[ -]", "_", str(key).strip().lower())
        if name in folded:
            raise InputError("is given twice.", name)
        folded[name] = value
    return folded


def read_toml(path: PathLike) -> dict[str, Any]:
    text = decode(read_bytes(path, MEGABYTE), str(path)).replace("\N{NO-BREAK SPACE}", " ")
    try:
        values = tomllib.loads(text)
    except RecursionError:
        raise InputError("is nested too deeply to be a specification.", str(path)) from None
    except ValueError as error:
        position = re.search(r"line (\d+)", str(error))
        line = text.split("\n")[int(position[1]) - 1].strip()[:80] if position else ""
        hint = f" It reads: {line}" if line else ""
        if "\\" in line:
            hint += " (put a path with backslashes in 'single quotes')"
        elif re.search(r"=\s*[^\s\"'\[{]", line):
            hint += ' (write numbers as 1_000_000 and 0.04, and put text in "quotes")'
        raise InputError(f"is not valid TOML. {error}.{hint}", str(path)) from None
    _refuse_misplaced_underscores(text, str(path))
    return values


def _refuse_misplaced_underscores(text: str, name: str) -> None:
    """TOML reads 600_00 as sixty thousand, but it is the same slip as 600,00."""
    bare = _TOML_TEXT_OR_COMMENT.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
    for line_number, line in enumerate(bare.split("\n"), 1):
        if _TOML_HEADING.fullmatch(line):
            continue
        for digits in _TOML_GROUPED_NUMBER.findall(line):
            if not is_well_grouped(digits):
                raise InputError(
                    f"{digits[:40]} looks like a slip: an underscore has three digits after it, as in 600_000.",
                    f"{name}, line {line_number}",
                )


class Neighbours:
    """Finds the files that a specification names, which are relative to it, and lists all that were used."""

    def __init__(self, path: PathLike) -> None:
        self.files = [Path(path)]

    def __call__(self, name: str) -> Path:
        self.files.append(self.files[0].parent / os.path.expanduser(name))
        return self.files[-1]


@contextmanager
def within(place: str) -> Iterator[None]:
    """Put an outer place, such as the file's name, before that of any input error."""
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, f"{place}, {error.place}" if error.place else place) from None


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"needs a number, not {str(value).lower()}.")
    return parse_typed(value) if isinstance(value, str) else value


def between(low: float, high: float, *, rate: bool = False) -> AfterValidator:
    """Bounds for a number. For a rate, the message allows for 4 typed where 4% was meant."""

    def check(value: float) -> float:
        if low <= value <= high:
            return value
        if value < 0 == low:
            raise ValueError(f"cannot be negative, and is {value:,.12g}.")
        cause = f"{value:,.12g} is outside the range {low:,.16g} to {high:,.16g}."
        if rate and low <= value / 100 <= high:
            cause += f" Rates are fractions: for {value:g}%, write {value / 100:g}."
        raise ValueError(cause)

    return AfterValidator(check)


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Number = Annotated[float, BeforeValidator(_number)]
Whole = Annotated[int, BeforeValidator(_number)]
Amount = Annotated[Number, between(0, MAX_AMOUNT)]
Share = Annotated[Number, between(0, 1, rate=True)]
Year = Annotated[Whole, between(1000, 3000)]
AnyCase = BeforeValidator(_lower)


def _explain(error: ValidationError, model: type[BaseModel]) -> InputError:
    # A misspelt key also leaves the right one missing, and the misspelling is the cause.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    keys = [f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]]
    raised = fault.get("ctx", {}).get("error")
    if isinstance(raised, InputError) and raised.place:
        keys.append(f".{raised.place}")
    causes: dict[str, Callable[[], str]] = {
        "extra_forbidden": lambda: _unknown_key([part for part in fault["loc"] if isinstance(part, str)], model),
        "missing": lambda: "is missing.",
        "value_error": lambda: getattr(raised, "cause", str(raised)),
        "int_from_float": lambda: f"needs a whole number, not {fault['input']}.",
        "model_type": lambda: f"needs a table of keys, not {fault['input']!r:.60}.",
        "tuple_type": lambda: f"needs a list, not {fault['input']!r:.60}.",
    }
    plain = fault["msg"].removeprefix("Input ")
    cause = causes.get(fault["type"], lambda: f"{plain}, not {fault['input']!r:.60}.")()
    return InputError(cause, "".join(keys).lstrip("."))


def _unknown_key(location: list[str], model: type[BaseModel]) -> str:
    *table, key = location
    known = list(_key_paths(model))
    beside = [path[-1] for path in known if list(path[:-1]) == table]
    homes = [path[:-1] for path in known if path[-1] == key]
    if not homes and (meant := closest(key, beside)):
        return f"is not a known key. Did you mean {meant}?"
    if homes:
        home = min(homes, key=len)
        where = f"under [{'.'.join(home)}]" if home else "at the top, above every [table]"
        return f"is not a key here. It belongs {where}; the keys here are {', '.join(beside)}."
    return f"is not a known key. The keys here are {', '.join(beside)}."


def _key_paths(annotation: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield (*above, name)
            yield from _key_paths(field.annotation, (*above, name))
    else:
        for argument in get_args(annotation):
            yield from _key_paths(argument, above)
