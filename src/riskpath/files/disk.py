"""Bytes and text from disk, and files that are written whole or not at all."""

import io
import os
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from riskpath.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class InMemory(os.PathLike[str]):
    """An upload, which any reader takes in place of a path. Its name is only ever shown."""

    name: str
    data: bytes

    def __fspath__(self) -> str:
        return self.name

    __str__ = __fspath__


def read_bytes(path: PathLike, limit: int) -> bytes:
    try:
        with io.BytesIO(path.data) if isinstance(path, InMemory) else open(path, "rb") as file:
            # A pipe has no size, and is found too long only by reading it.
            over = not isinstance(path, InMemory) and os.fstat(file.fileno()).st_size > limit
            data = b"" if over else file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}).", str(path)) from None
    if over or len(data) > limit:
        raise InputError(f"is over the limit of {limit // MEGABYTE} MB for this kind of file.", str(path))
    if not data.strip():
        raise InputError("is empty.", str(path))
    return data


def decode(data: bytes, name: str) -> str:
    """Text with every kind of line end made a newline."""
    from charset_normalizer import from_bytes

    # Left free to choose, the detector takes a Windows pound sign for another alphabet's letter.
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise InputError("is not text in UTF-8, UTF-16 or Windows-1252.", name)
    return io.StringIO(str(match), newline=None).read()


def check_writable(path: PathLike) -> None:
    """Refuse a destination before the work that would fill it."""
    target = Path(path)
    if target.is_dir():
        raise InputError("is a folder; name a file.", str(path))
    if not target.parent.is_dir():
        raise InputError(f"the folder {target.parent} does not exist.", str(path))


def write_bytes(path: PathLike, data: bytes) -> None:
    """Replace the file in one step, so that a failure or a kill leaves the previous one whole."""
    check_writable(path)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError("is not an ordinary file.", str(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror}).", str(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
