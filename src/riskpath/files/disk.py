"""Bytes and text from disk, and files that are written whole or not at all."""

import io
import math
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from riskpath.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

MEGABYTE = 1_000_000

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UNDECODED_BYTES = re.compile("[\udc80-\udcff]+")
_held: ContextVar[dict[Path, Path | None] | None] = ContextVar("held", default=None)
"""Within `holding_files`: each file that is held back, and its draft once it has one."""


@dataclass(frozen=True)
class InMemory(os.PathLike[str]):
    """An upload, which any reader takes in place of a path. Its name is only ever shown."""

    name: str
    data: bytes

    def __fspath__(self) -> str:
        return self.name

    __str__ = __fspath__


@dataclass(frozen=True)
class TableFile(os.PathLike[str]):
    """A file that can be read in two ways, with what settles it. Any reader of tables takes it in place of a path.

    Parameters
    ----------
    path
        The file.
    sheet
        The name of a workbook's sheet, or of a file in an archive.
    table
        The number, from 1, or part of the title of one of several tables in that sheet or file.
    decimal
        The decimal mark: point or comma.
    """

    path: PathLike
    sheet: str | None = None
    table: int | str | None = None
    decimal: str | None = None

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__


def oversized(place: str, limit: int) -> InputError:
    return InputError(f"is over the limit of {limit // MEGABYTE} MB for this kind of file.", place)


def read_bytes(path: PathLike, limit: int) -> bytes:
    try:
        with io.BytesIO(path.data) if isinstance(path, InMemory) else open(path, "rb") as file:
            # A pipe has no size, and is found too long only by reading it.
            over = not isinstance(path, InMemory) and os.fstat(file.fileno()).st_size > limit
            data = b"" if over else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}).", str(path)) from None
    except ValueError:
        raise _unusable_name(path) from None
    if over or len(data) > limit:
        raise oversized(str(path), limit)
    if not data.strip():
        raise InputError("is empty.", str(path))
    return data


def decode(data: bytes, name: str) -> str:
    """Text with every kind of line end made a newline."""
    from charset_normalizer import from_bytes

    # Its own ranking can put Windows-1252, which fits nearly any bytes, above valid UTF-8.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None:
        raise InputError("is not text in UTF-8, UTF-16 or Windows-1252.", name)
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def valid_text(text: str) -> str:
    """The `text` in a form that UTF-8 can hold.

    Where the locale cannot decode a file's name, Python keeps its bytes as stand-ins that no encoding accepts.
    Such a name is nearly always UTF-8, and is read so.
    """
    if text.isascii():
        return text
    decoded = _UNDECODED_BYTES.sub(lambda run: run[0].encode(errors="surrogateescape").decode(errors="replace"), text)
    return decoded.encode(errors="replace").decode()


def check_writable(path: PathLike) -> None:
    """Refuse a destination before the work that would fill it."""
    target = Path(path)
    with _naming_failures(path):
        if target.is_dir():
            raise InputError("is a folder; name a file.", str(path))
        if not target.parent.is_dir():
            raise InputError(f"the folder {target.parent} does not exist.", str(path))
        if target.exists() and not target.is_file():
            raise InputError("is not an ordinary file.", str(path))


def write_bytes(path: PathLike, data: bytes | Iterable[bytes]) -> None:
    """Replace a file in one step, so that a failure or a kill leaves the previous one whole.

    Parameters
    ----------
    path
        The file.
    data
        Its content, whole or in pieces.
    """
    check_writable(path)
    with _naming_failures(path):
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{uuid.uuid4().hex}.part")
        try:
            _write_draft(draft, target, [data] if isinstance(data, bytes) else data)
            held = _held.get() or {}
            if target in held:
                _discard(held[target])
                held[target] = draft
            else:
                draft.replace(target)
        except BaseException:
            _discard(draft)
            raise


@contextmanager
def holding_files() -> Iterator[None]:
    """Around a command, so that it leaves all of its files or none.

    What is written to a path named to `hold` stays a hidden draft until `release_files`. If that
    is never reached, the drafts are deleted.
    """
    held: dict[Path, Path | None] = {}
    outside = _held.set(held)
    try:
        yield
    finally:
        _held.reset(outside)
        for draft in held.values():
            _discard(draft)


def hold(path: PathLike) -> None:
    """Hold back what will be written to `path`. Outside `holding_files` this does nothing."""
    if (held := _held.get()) is not None:
        held.setdefault(Path(os.path.realpath(path)), None)


def release_files() -> None:
    """Put each draft that was held back in its place."""
    held = _held.get() or {}
    for target, draft in held.items():
        if draft is not None:
            with _naming_failures(target):
                draft.replace(target)
    held.clear()


def _write_draft(draft: Path, target: Path, pieces: Iterable[bytes]) -> None:
    with open(draft, "xb") as file:
        if target.exists():
            shutil.copymode(target, draft)
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def _discard(draft: Path | None) -> None:
    if draft is not None:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _naming_failures(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror}).", str(path)) from None
    except UnicodeEncodeError:
        raise _unusable_name(path) from None


def _unusable_name(path: PathLike) -> InputError:
    encoding = sys.getfilesystemencoding()
    return InputError(f"is not a file name in this system's encoding, {encoding}. Try setting PYTHONUTF8=1.", str(path))
