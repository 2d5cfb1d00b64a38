"""Work on threads, a few jobs at a time, whose results stream to a client that may leave at any moment."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import CancelledError
from threading import Event as Flag

from riskpath.errors import InputError, NotFinite
from riskpath.files.export import to_json
from riskpath.parallel import Figures, Progress
from riskpath.web.answers import Event

MAX_QUICK, MAX_LEARNING, MAX_WAITING = 1, 2, 64
"""Quick jobs hold Python's lock, so running them together would only delay each."""


class Busy(InputError):
    """Too many jobs are waiting."""


def error_event(error: InputError) -> Event:
    return {"error": {"place": error.place, "cause": error.cause}}


class Jobs:
    def __init__(self) -> None:
        self._slots = {False: asyncio.Semaphore(MAX_QUICK), True: asyncio.Semaphore(MAX_LEARNING)}
        self._waiting = 0

    def check_room(self) -> None:
        if self._waiting >= MAX_WAITING:
            raise Busy(f"The planner already has {MAX_WAITING} jobs waiting. Try again in a moment.")

    async def run(self, job: Callable[[], object], slow: bool = False) -> object:
        """A job whose client has left keeps its slot until it has really stopped."""
        self._waiting += 1
        try:
            await self._slots[slow].acquire()
        finally:
            self._waiting -= 1
        running = asyncio.get_running_loop().run_in_executor(None, job)
        running.add_done_callback(lambda _: self._slots[slow].release())
        # An error that nobody is left to hear is not one to log.
        running.add_done_callback(lambda done: done.exception())
        return await asyncio.shield(running)

    async def stream(self, job: Callable[[Progress], Iterator[Event]], slow: bool) -> AsyncIterator[str]:
        """A line of JSON for each event. Each takes a turn of its own, so one client's scores wait for another's
        answer."""
        loop, left = asyncio.get_running_loop(), Flag()
        queue: asyncio.Queue[Event | None] = asyncio.Queue()

        def progress(done: int, total: int, figures: Figures) -> None:
            if left.is_set():
                raise CancelledError
            loop.call_soon_threadsafe(queue.put_nowait, {"progress": {"done": done, "total": total, **figures}})

        async def pump() -> None:
            events = job(progress)
            try:
                while event := await self.run(lambda: next(events, None), slow):
                    queue.put_nowait(event)  # type: ignore[arg-type]
            except InputError as error:
                queue.put_nowait(error_event(error))
            except Exception:
                logging.getLogger(__name__).exception("A plan could not be worked out.")
                queue.put_nowait(
                    error_event(InputError("This plan could not be worked out. The terminal has the details."))
                )
            finally:
                queue.put_nowait(None)

        task = asyncio.create_task(pump())
        try:
            if slow:
                yield to_json({"progress": {"done": 0, "total": 1}}, None) + "\n"
            while event := await queue.get():
                yield to_json(event, None) + "\n"
        except NotFinite as error:
            yield to_json(error_event(error), None) + "\n"
        finally:
            left.set()
            task.cancel()
