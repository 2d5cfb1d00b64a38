"""Chunks of work on threads or a cluster, delivered in order so that results do not depend on the number of workers."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

from riskpath.errors import InputError

Figures: TypeAlias = Mapping[str, float | None]
Progress: TypeAlias = Callable[[int, int, Figures], None]
"""Called with the work done, the work in all, and the latest figures. Raising from it cancels."""

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_CHUNKS_A_THREAD = 2
_MOST_RESENDS = 3


def serial_blas() -> AbstractContextManager[object]:
    """On small matrices BLAS's own threads gain nothing, and their spinning halves the speed of a busy machine."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def usable_cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _in_order(
    submit: Callable[[Chunk], Any], wait_for: Callable[[Any], Result], chunks: Sequence[Chunk], threads: int
) -> Iterator[Result]:
    """Only a few chunks are under way at once, which bounds both memory and the wait after Ctrl-C."""
    pending: deque[Any] = deque()
    try:
        for done in range(len(chunks)):
            next_chunks = chunks[done + len(pending) : done + _CHUNKS_A_THREAD * threads]
            pending.extend(map(submit, next_chunks))
            yield wait_for(pending.popleft())
    finally:
        # Dask drops a chunk once nothing refers to it, and a traceback would.
        pending.clear()


@dataclass(frozen=True)
class Workers:
    """How a long job is run. The result is the same however it is.

    Parameters
    ----------
    threads
        The most threads to use. There is never more than one for each core, which is also the default.
    progress
        Called after each chunk.
    executor
        A Dask `Client`, or a scheduler's address, to run on in place of threads.
    checkpoint
        A folder in which a projection keeps its finished chunks. Make new `Workers` for each job that uses one.
    """

    threads: int | None = None
    progress: Progress | None = None
    executor: Any = None
    checkpoint: Any = None

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise InputError(f"must be at least 1, not {self.threads}.", "threads")
        if self.executor is not None:
            from riskpath.cluster import Cluster

            if not isinstance(self.executor, Cluster):
                object.__setattr__(self, "executor", Cluster(self.executor))
        if isinstance(self.checkpoint, str | os.PathLike):
            from riskpath.files.checkpoint import Checkpoint

            object.__setattr__(self, "checkpoint", Checkpoint(self.checkpoint))

    def map(self, work: Callable[[Chunk], Result], chunks: Sequence[Chunk]) -> Iterator[tuple[Chunk, Result]]:
        """Each of the `chunks` with the result of `work` on it, in order."""
        run = self._on_threads if self.executor is None else self._on_cluster
        with closing(run(work, chunks)) as results:
            for index, result in enumerate(results):
                yield chunks[index], result
                if self.progress is not None:
                    self.progress(index + 1, len(chunks), {})

    def _on_threads(self, work: Callable[[Chunk], Result], chunks: Sequence[Chunk]) -> Generator[Result, None, None]:
        # Threads beyond the cores would gain no time, and each would hold a chunk's memory.
        threads = min(self.threads or usable_cores(), usable_cores())
        pool = ThreadPoolExecutor(threads)
        try:
            yield from _in_order(lambda chunk: pool.submit(work, chunk), Future.result, chunks, threads)
        finally:
            pool.shutdown(cancel_futures=True)

    def _on_cluster(self, work: Callable[[Chunk], Result], chunks: Sequence[Chunk]) -> Generator[Result, None, None]:
        """Dask runs a lost chunk again by itself, but not one whose data was lost too. Then the rest is sent anew."""
        from riskpath.cluster import WorkLost

        cluster = self.executor
        done = 0
        losses_in_a_row = 0
        while done < len(chunks):
            try:
                for result in _in_order(cluster.submitter(work), cluster.result, chunks[done:], cluster.threads):
                    yield result
                    done += 1
                    losses_in_a_row = 0
            except WorkLost:
                losses_in_a_row += 1
                if losses_in_a_row > _MOST_RESENDS:
                    raise

    @property
    def local(self) -> "Workers":
        """For work that shares this process's memory."""
        return replace(self, executor=None)

    @property
    def silent(self) -> "Workers":
        return replace(self, progress=None)

    def part(self, index: int, parts: int, span: int = 1) -> "Workers":
        """For a run that makes up `span` of a job's equal parts, from `index` on."""
        if (progress := self.progress) is None:
            return self
        return replace(
            self, progress=lambda done, total, figures: progress(index * total + span * done, parts * total, figures)
        )
