"""Progress, with the time remaining, on standard error."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

T = TypeVar("T")

LOG_EVERY = 30.0  # seconds between lines where standard error is not a terminal


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def remaining(elapsed: float, done: float, total: float) -> str:
    return f"{timedelta(seconds=round(elapsed * (total - done) / done))} left"


def track(
    items: Iterable[T],
    what: str,
    total: int | None = None,
    share: Callable[[], float] | None = None,
) -> Iterator[T]:
    """Yield the items, under a bar on a terminal and with an occasional line in a log.

    Progress is counted in items, unless `share` tells how much of the work is done.
    """
    count = len(items) if isinstance(items, Sized) else total
    with (_bar if sys.stderr.isatty() else _log)(what) as show:
        for done, item in enumerate(items, 1):
            yield item
            show(share() if share else done / (count or math.inf))


@contextmanager
def _bar(what: str) -> Iterator[Callable[[float], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # Results that are piped elsewhere must not be diverted to the bar's console.
    console, shared = Console(stderr=True, soft_wrap=True), sys.stdout.isatty()
    with Progress(console=console, transient=True, redirect_stdout=shared) as bar:
        task = bar.add_task(escape(what), total=1)
        yield lambda share: bar.update(task, completed=share)


@contextmanager
def _log(what: str) -> Iterator[Callable[[float], None]]:
    began = said = time.monotonic()

    def show(share: float) -> None:
        nonlocal said
        if share and (now := time.monotonic()) - said > LOG_EVERY:
            said = now
            say(f"{what}: {share:.0%}, {remaining(now - began, share, 1)}")

    yield show
