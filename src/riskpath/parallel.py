"""Chunks of work on threads or a cluster, delivered in order so that results do not depend on the number of workers."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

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
    """How a long job is run: on how many threads (by default one for each core), or on a cluster; who is told of
    progress; and where a projection keeps its finished chunks."""

    threads: int | None = None
    progress: Progress | None = None
    executor: Any = None
    """A Dask `Client`, or a scheduler's address."""
    checkpoint: Any = None
    """A folder. Make new `Workers` for each job that uses one."""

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
        """Only a few chunks are under way at once, which bounds both memory and the wait after Ctrl-C."""
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        cluster, threads = self.executor, self.executor.threads if self.executor else self.threads or cores or 1
        pool = ThreadPoolExecutor(threads)
        submit = cluster.submitter(work) if cluster and chunks else lambda chunk: pool.submit(work, chunk)
        pending: deque[Future[Result]] = deque()
        try:
            for done, chunk in enumerate(chunks):
                pending.extend(map(submit, chunks[done + len(pending) : done + 2 * threads]))
                yield chunk, cluster.result(pending.popleft()) if cluster else pending.popleft().result()
                if self.progress is not None:
                    self.progress(done + 1, len(chunks), {})
        finally:
            pending.clear()
            pool.shutdown(cancel_futures=True)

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
