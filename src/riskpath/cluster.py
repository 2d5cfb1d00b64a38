"""Chunks of work on Dask distributed. The chunk code is the same as on threads."""

import asyncio
import hashlib
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from riskpath import __version__
from riskpath.errors import InputError, needing

with needing("cluster", "A cluster"):
    import cloudpickle
    import distributed

TIMEOUT = 5
"""Seconds to wait for a scheduler, and for its first worker."""
REPLACEMENT_TIMEOUT = 60
"""Seconds to wait for a new worker, once all have been lost."""
_LARGE_ARRAY_BYTES = 16_384
_MOST_KEPT = 64
_POLL_SECONDS = 0.1
_RUN_AGAIN = "Run again; with --checkpoint, finished chunks are kept."
_loaded: dict[str, Callable[[Any], Any]] = {}


class WorkLost(InputError):
    """Chunks or their data went with a worker. Sending them again may succeed."""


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
        """Of all the workers together."""
        with self._noticing_losses():
            return max(sum(self.client.nthreads().values()), 1)

    def submitter(self, work: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Send `work` to the workers, and give a function that starts it on a chunk and returns the future.

        Large arrays, such as a block's, are named by their content and so go to each worker once for all runs.
        """
        arrays: list[pickle.PickleBuffer] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _LARGE_ARRAY_BYTES:
                return True
            arrays.append(buffer)
            return False

        code = cloudpickle.dumps(work, 5, stays_inside)
        self._wait_for_a_worker()
        sent = [self._send(bytes(data)) for data in (code, *(array.raw() for array in arrays))]
        names, parts = zip(*sent, strict=True)
        name = hashlib.sha256("".join(names).encode()).hexdigest()

        def submit(chunk: Any) -> Any:
            with self._noticing_losses():
                return self.client.submit(_run, __version__, name, chunk, *parts, pure=False)

        return submit

    def result(self, future: Any) -> Any:
        """Wait for a chunk's `future`, for as long as there is a worker to run it."""
        patience = TIMEOUT
        with self._noticing_losses():
            while True:
                try:
                    return future.result(timeout=patience)
                except TimeoutError:
                    if future.status == "error":
                        raise
                self._wait_for_a_worker()
                patience *= 2  # A large result may need longer just to arrive.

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
        future = self._sent.pop(name, None)
        # Dask trims spare copies, so the data may have gone with a single worker.
        if future is None or future.status != "finished":
            # A worker that dies while it receives data makes Dask raise any of several errors.
            with self._noticing_losses(AssertionError, KeyError, RuntimeError, ValueError):
                [future] = self.client.scatter([data], broadcast=True, hash=False, timeout=TIMEOUT)
        self._sent[name] = future
        if len(self._sent) > _MOST_KEPT:
            del self._sent[next(iter(self._sent))]  # The one that has been unused for longest.
        return name, future

    @contextmanager
    def _noticing_losses(self, *other_signs: type[Exception]) -> Iterator[None]:
        try:
            yield
        except (CancelledError, OSError, distributed.KilledWorker, *other_signs) as error:
            # News of what was lost can lag behind, so nothing that was sent is relied on.
            self._sent.clear()
            raise WorkLost(f"was lost part-way ({type(error).__name__}). {_RUN_AGAIN}", self.name) from error

    def _wait_for_a_worker(self) -> None:
        if self.client.status != "running":
            raise InputError(f"is no longer connected. {_RUN_AGAIN}", self.name)
        with self._noticing_losses():
            if not self._has_worker_within(REPLACEMENT_TIMEOUT):
                raise InputError(f"has had no workers for {REPLACEMENT_TIMEOUT} seconds. {_RUN_AGAIN}", self.name)

    def _has_worker_within(self, seconds: float) -> bool:
        # Dask's `wait_for_workers` overwrites a local cluster's list of workers, which then fails to close.
        deadline = time.monotonic() + seconds
        while not self.client.nthreads():
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def _check_workers(self) -> None:
        def version() -> str:
            # Sent as code, since a worker may have no riskpath to import it from.
            try:
                return __import__("riskpath").__version__
            except ImportError:
                return "none"

        if not self._has_worker_within(TIMEOUT):
            raise InputError("has no workers.", self.name)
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
