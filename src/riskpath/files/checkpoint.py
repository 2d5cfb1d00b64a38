"""The finished chunks of a long job, in a folder, so that an interrupted one goes on where it stopped."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from riskpath.errors import InputError
from riskpath.files.disk import PathLike
from riskpath.files.models import SavedModel, load_model, save_model

_KIND = "projection checkpoint"


class Checkpoint:
    """For one job, which may make several runs. It must make the same ones, in the same order, to resume."""

    def __init__(self, folder: PathLike) -> None:
        self.folder, self._runs = Path(folder), 0
        try:
            self.folder.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot be made a folder ({error.strerror}).", str(folder)) from None

    def begin(self, inputs: str) -> Callable[[int], Path]:
        """Where each chunk of the next run is kept. `inputs` names everything that its results depend on."""
        self._runs = run = self._runs + 1
        path = self.folder / f"run-{run}.safetensors"
        if not path.exists():
            if next(self.folder.glob(f"run-{run}-*"), None):
                raise InputError(
                    f"has chunks but no {path.name} to say what they are. Name another folder.", str(self.folder)
                )
            save_model(SavedModel(_KIND, {}, {"inputs": inputs}), path)
        elif load_model(path, _KIND).details["inputs"] != inputs:
            raise InputError(
                "is from a run with other inputs or options, or from a release whose results differ. Delete it, or "
                "name another folder.",
                str(self.folder),
            )
        return lambda chunk: self.folder / f"run-{run}-chunk-{chunk}.safetensors"


def identify(*inputs: object) -> str:
    """Name a run by its `inputs`: plain values and arrays, in tuples or lists. Every element of an array counts."""
    digest = hashlib.sha256()

    def add(part: object) -> None:
        if isinstance(part, np.ndarray) and part.dtype.names:
            # The padding between a record's fields holds anything.
            add([(name, part[name]) for name in part.dtype.names])
        elif isinstance(part, np.ndarray):
            add((part.dtype.str, part.shape))
            digest.update(np.ascontiguousarray(part).data)
        elif isinstance(part, tuple | list):
            digest.update(f"{len(part)}:".encode())
            for each in part:
                add(each)
        else:
            digest.update(f"{part!r},".encode())

    add(inputs)
    return digest.hexdigest()


def save_chunk(result: Any, path: Path) -> None:
    """It is made of tuples, slices and arrays."""
    arrays: dict[str, Any] = {}

    def describe(part: Any) -> Any:
        if isinstance(part, tuple):
            return {"named" if hasattr(part, "_fields") else "tuple": [describe(each) for each in part]}
        if isinstance(part, slice):
            return {"slice": [part.start, part.stop]}
        arrays[name := str(len(arrays))] = np.asarray(part)
        return {"array": name}

    save_model(SavedModel(_KIND, arrays, describe(result)), path)


def load_chunk(path: Path, named: Callable[..., Any]) -> Any:
    """`named` makes its named tuples."""
    saved = load_model(path, _KIND)

    def build(part: Any) -> Any:
        ((kind, content),) = part.items()
        if kind in ("array", "slice"):
            return saved.arrays[content] if kind == "array" else slice(*content)
        return named(*map(build, content)) if kind == "named" else tuple(map(build, content))

    return build(saved.details)
