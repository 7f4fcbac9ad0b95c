"""Running inference off the event loop, fairly, and only while its client is there."""

import asyncio
import ctypes
import gc
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.websockets import WebSocket

from meltrans.runtime.graph import caller

R = TypeVar("R")

NICENESS = 5
IDLE = 1.0  # seconds


class Workers:
    """Each job has a thread, which queues its windows for a thread per core, a few at a time.

    So a lone recording has every core, and delays a short one by no more than a window.
    """

    def __init__(self, cores: int, jobs: int) -> None:
        self._jobs = ThreadPoolExecutor(jobs, initializer=_give_way)
        self._cores = ThreadPoolExecutor(cores)
        self._tidying: asyncio.TimerHandle | None = None

    async def run(self, job: Callable[[], R], client: Request | WebSocket | None = None) -> R:
        """The job stops at its next window if `client`, which has nothing more to send, leaves."""
        left = threading.Event()

        def in_turn(function: Callable[..., Any], *arguments: Any) -> Any:
            if left.is_set():
                raise ClientDisconnect
            return self._cores.submit(function, *arguments).result()

        def work() -> R:
            caller.set(in_turn)
            return job()

        async def watch() -> None:
            while client is not None and not left.is_set():
                if (await client.receive())["type"].endswith(".disconnect"):
                    left.set()

        watcher = asyncio.create_task(watch())
        try:
            return await asyncio.wrap_future(self._jobs.submit(work))
        finally:
            left.set()
            watcher.cancel()
            if self._tidying:
                self._tidying.cancel()
            self._tidying = asyncio.get_running_loop().call_later(IDLE, _return_memory)


def _return_memory() -> None:
    """After a burst, glibc would keep what each thread has freed."""
    gc.collect(1)
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _give_way() -> None:
    """Let the event loop go first under overload.

    Only on Linux is niceness a thread's own. The threads that a job starts inherit it, and so do
    those of the cores.
    """
    if sys.platform == "linux":
        os.nice(NICENESS)
