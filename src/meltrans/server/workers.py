"""Running inference off the event loop, fairly, and only while its client is there."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from starlette.requests import ClientDisconnect, Request

from meltrans.runtime.graph import gate

R = TypeVar("R")


class Workers:
    """Each job has a thread, but only `cores` of them are in a graph at once.

    Turns last for one window and go round in order, so a long recording delays a short one by no
    more than that.
    """

    def __init__(self, cores: int, jobs: int) -> None:
        self._pool = ThreadPoolExecutor(jobs)
        self._lock = threading.Lock()
        self._free = cores
        self._waiting: deque[threading.Event] = deque()

    async def run(self, job: Callable[[], R], request: Request | None = None) -> R:
        left = threading.Event()

        def work() -> R:
            gate.set(lambda: self._turn(left))
            return job()

        async def watch() -> None:
            while request is not None and not left.is_set():
                if (await request.receive())["type"] == "http.disconnect":
                    left.set()

        watcher = asyncio.create_task(watch())
        try:
            return await asyncio.wrap_future(self._pool.submit(work))
        finally:
            left.set()
            watcher.cancel()

    @contextmanager
    def _turn(self, left: threading.Event) -> Iterator[None]:
        # Not a semaphore, which lets the thread that has just had a turn take the next one too.
        called = threading.Event()
        with self._lock:
            if self._free:
                self._free -= 1
                called.set()
            else:
                self._waiting.append(called)
        called.wait()
        try:
            if left.is_set():
                raise ClientDisconnect
            yield
        finally:
            with self._lock:
                if self._waiting:
                    self._waiting.popleft().set()
                else:
                    self._free += 1
