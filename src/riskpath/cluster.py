"""Chunks of work on Dask distributed. The chunk code is the same as on threads."""

import asyncio
import hashlib
import pickle
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any

from riskpath import __version__
from riskpath.errors import InputError, needing

with needing("cluster", "A cluster"):
    import cloudpickle
    import distributed

TIMEOUT, _LARGE, _MOST_KEPT = 5, 16_384, 64
_loaded: dict[str, Callable[[Any], Any]] = {}


class Cluster:
    """From a scheduler's address, or a `distributed.Client` that stays its owner's to close."""

    def __init__(self, scheduler: Any) -> None:
        self._owned, self._sent = isinstance(scheduler, str), dict[str, Any]()
        self.name = f"the cluster at {scheduler if self._owned else scheduler.scheduler.address}"
        try:
            if self._owned:
                with ThreadPoolExecutor(1) as apart:
                    apart.submit(asyncio.run, _greet(scheduler)).result()
            self.client: Any = (
                distributed.Client(scheduler, timeout=TIMEOUT, set_as_default=False) if self._owned else scheduler
            )
        except (OSError, ValueError):
            raise InputError(
                f"no scheduler answered within {TIMEOUT} seconds. Give an address such as tcp://10.0.0.5:8786.",
                self.name,
            ) from None
        try:
            self._check_workers()
        except BaseException:
            self.close()
            raise

    @property
    def threads(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def submitter(self, work: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Large arrays, such as a block's, are named by their content and so go to each worker once for all runs."""
        arrays: list[pickle.PickleBuffer] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            arrays.extend([buffer] * (large := buffer.raw().nbytes >= _LARGE))
            return not large

        code = cloudpickle.dumps(work, 5, stays_inside)
        names, parts = zip(
            *(self._send(bytes(each)) for each in (code, *(array.raw() for array in arrays))), strict=True
        )
        name = hashlib.sha256("".join(names).encode()).hexdigest()
        return lambda chunk: self.client.submit(_run, __version__, name, chunk, *parts, pure=False)

    def result(self, future: Any) -> Any:
        try:
            return future.result()
        except (CancelledError, OSError, distributed.KilledWorker) as error:
            raise InputError(
                f"was lost part-way ({type(error).__name__}). Run again; with --checkpoint, finished chunks are kept.",
                self.name,
            ) from None

    def close(self) -> None:
        self._sent.clear()
        if self._owned:
            self.client.close()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, data: bytes) -> tuple[str, Any]:
        name = hashlib.sha256(data).hexdigest()
        future = self._sent.pop(name, None) or self.client.scatter([data], broadcast=True, hash=False)[0]
        self._sent = dict([*self._sent.items(), (name, future)][-_MOST_KEPT:])
        return name, future

    def _check_workers(self) -> None:
        def version() -> str:
            # Sent as code, since a worker may have no riskpath to import it from.
            try:
                return __import__("riskpath").__version__
            except ImportError:
                return "none"

        try:
            self.client.wait_for_workers(1, timeout=TIMEOUT)
        except TimeoutError:
            raise InputError("has no workers.", self.name) from None
        for worker, theirs in self.client.run(version).items():
            _check_version(theirs, __version__, f"{self.name}, worker {worker}")


async def _greet(address: str) -> None:
    """A client would wait for ever on a port that accepts its call and then says nothing."""
    security = distributed.Security().get_connection_args("client")
    (await asyncio.wait_for(distributed.comm.connect(address, TIMEOUT, **security), TIMEOUT)).abort()


def _check_version(theirs: str, ours: str, place: str) -> None:
    if theirs != ours:
        raise InputError(f"has riskpath {theirs}, and this is {ours}. Install the same version everywhere.", place)


def _run(version: str, name: str, chunk: Any, code: bytes, *arrays: bytes) -> Any:
    _check_version(__version__, version, "a worker that joined later")
    if (work := _loaded.get(name)) is None:
        work = pickle.loads(code, buffers=map(bytearray, arrays))
        _loaded.clear()
        _loaded[name] = work
    return work(chunk)
