"""Saved models and checkpoints: safetensors arrays with versioned JSON metadata. Loading runs no code."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from riskpath import __version__
from riskpath.errors import InputError
from riskpath.files.disk import MEGABYTE, PathLike, read_bytes, write_bytes

FORMAT_VERSION = 2
MAX_BYTES = 200 * MEGABYTE


@dataclass(frozen=True)
class SavedModel:
    kind: str
    arrays: Mapping[str, NDArray[Any]]
    details: Mapping[str, Any]
    format_version: int = FORMAT_VERSION
    """That of the file that it was read from."""


def save_model(model: SavedModel, path: PathLike) -> None:
    arrays = {name: np.array(array, order="C") for name, array in model.arrays.items()}
    header = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "kind": model.kind,
        "details": model.details,
        "checksum": _checksum(arrays, model.details),
    }
    write_bytes(path, safetensors.numpy.save(arrays, {"riskpath": json.dumps(header)}))


def load_model(path: PathLike, *kinds: str) -> SavedModel:
    data = read_bytes(path, MAX_BYTES)
    try:
        arrays = safetensors.numpy.load(data)
        # The library gives metadata only for a path. Its format opens with the length of a JSON header.
        length = int.from_bytes(data[:8], "little")
        header = json.loads(json.loads(data[8 : 8 + length])["__metadata__"]["riskpath"])
        newer = header["format_version"] > FORMAT_VERSION
        found = None if newer else SavedModel(header["kind"], arrays, header["details"], header["format_version"])
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise InputError("is not a riskpath model, or has been cut short.", str(path)) from None
    if found is None:
        raise InputError(
            f"has format version {header['format_version']}, and this riskpath reads up to "
            f"{FORMAT_VERSION}. Upgrade riskpath.",
            str(path),
        )
    if header.get("checksum") != _checksum(arrays, found.details):
        raise InputError("has been damaged or edited since it was saved.", str(path))
    if found.kind not in kinds:
        article = "an" if found.kind[:1] in "aeiou" else "a"
        raise InputError(f"holds {article} {found.kind}, not a {' or '.join(kinds)}.", str(path))
    return found


def _checksum(arrays: Mapping[str, NDArray[Any]], details: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(json.dumps(details).encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].shape}".encode() + arrays[name].tobytes())
    return digest.hexdigest()
