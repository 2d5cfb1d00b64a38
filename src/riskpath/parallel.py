"""Chunks of work on threads, delivered in order so that results do not depend on the number of threads."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

from riskpath.errors import InputError

Figures: TypeAlias = Mapping[str, float | None]
Progress: TypeAlias = Callable[[int, int, Figures], None]
"""Called with the work done, the work in all, and the latest figures. Raising from it cancels."""

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")


def serial_blas() -> AbstractContextManager[object]:
    """On small matrices BLAS's own threads gain nothing, and their spinning halves the speed of a busy machine."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


@dataclass(frozen=True)
class Workers:
    """How a long job is run: on how many threads (by default one for each core), and who is told of progress."""

    threads: int | None = None
    progress: Progress | None = None

    def map(self, work: Callable[[Chunk], Result], chunks: Sequence[Chunk]) -> Iterator[tuple[Chunk, Result]]:
        """Only a few chunks are under way at once, which bounds both memory and the wait after Ctrl-C."""
        if self.threads is not None and self.threads < 1:
            raise InputError(f"must be at least 1, not {self.threads}.", "threads")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        threads = self.threads or cores or 1
        pool = ThreadPoolExecutor(threads)
        pending: deque[Future[Result]] = deque()
        try:
            for done, chunk in enumerate(chunks):
                pending.extend(pool.submit(work, ahead) for ahead in chunks[done + len(pending) : done + 2 * threads])
                yield chunk, pending.popleft().result()
                if self.progress is not None:
                    self.progress(done + 1, len(chunks), {})
        finally:
            pool.shutdown(cancel_futures=True)

    def part(self, index: int, parts: int, span: int = 1) -> "Workers":
        """For a run that makes up `span` of a job's equal parts, from `index` on."""
        if (progress := self.progress) is None:
            return self
        return Workers(
            self.threads, lambda done, total, figures: progress(index * total + span * done, parts * total, figures)
        )
