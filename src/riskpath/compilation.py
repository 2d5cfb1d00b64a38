"""Numba kernels whose cache on disk can only save time, and never stops a run or changes its result.

Numba's own cache fails on import when no folder is writable, fails when the disk is full, and runs whatever
machine code its files hold. Here a file is used only if it is whole, fresh and safe from other users. Otherwise the
kernel is compiled again and the file is replaced.
"""

import hashlib
import os
import pickle
import stat
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_ROOT_USER = 0


def cached_njit(**numba_options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a decorator like ``numba.njit(cache=True)`` that works without a usable cache too.

    Parameters
    ----------
    **numba_options
        Passed to ``numba.njit``, such as ``nogil=True``. Leave out ``cache``.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        kernel = numba.njit(**numba_options)(function)
        # Numba raises RuntimeError when it finds no writable folder. Each process then compiles for itself.
        with suppress(RuntimeError, OSError):
            kernel._cache = _OptionalCache(function)
        return kernel

    return decorate


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache of one function, kept in checked files."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(
            cache_path=self.cache_path,
            filename_base=self._impl.filename_base,
            source_stamp=self._impl.locator.get_source_stamp(),
        )

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # The kernel is already in memory, so a full disk costs only the next run's time.
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """An index, and a data file for each signature. Every file is a checksum followed by a pickle."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        # Two processes that compile at once can give one file name to different signatures.
        saved_key, data = super().load(key) or (None, None)
        return data if saved_key == key else None

    def _load_index(self) -> Any:
        return self._load_data(self._index_name) or {}

    def _save_index(self, overloads: Any) -> None:
        self._save_data(self._index_name, overloads)

    def _load_data(self, name: str) -> Any:
        """What the file holds, or None if it cannot be trusted."""
        try:
            with open(self._data_path(name), "rb") as file:
                if _others_can_write(os.fstat(file.fileno())):
                    return None
                checksum = file.read(_CHECKSUM_BYTES)
                content = file.read()
            return pickle.loads(content) if checksum == self._checksum(name, content) else None
        except (OSError, AttributeError, ImportError):  # The last two: it names a class that has since moved.
            return None

    def _save_data(self, name: str, data: Any) -> None:
        content = self._dump(data)
        with self._open_for_write(self._data_path(name)) as file:
            file.write(self._checksum(name, content) + content)

    def _checksum(self, name: str, content: bytes) -> bytes:
        """Covers the source and Numba's version too, so that a stale file fails as a damaged one does."""
        origin = repr((name, self._source_stamp, self._version))
        return hashlib.sha256(origin.encode() + content).digest()


def _others_can_write(status: os.stat_result) -> bool:
    """Whether another user could have put code in a file, as where the home folder is a shared temporary one."""
    if not hasattr(os, "geteuid"):  # Windows reports neither owners nor their rights here.
        return False
    installer = os.stat(__file__).st_uid
    trusted_owners = (os.geteuid(), installer, _ROOT_USER)
    return status.st_uid not in trusted_owners or bool(status.st_mode & stat.S_IWOTH)
