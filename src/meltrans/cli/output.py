"""Where results and complaints go."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from typer import Exit

from meltrans.errors import UsageError
from meltrans.files import write_text
from meltrans.progress import say

if TYPE_CHECKING:
    from meltrans import Prediction, Segment

R = TypeVar("R", "Prediction", "Segment")


class Complaints:
    """Prints each result's warnings and error as it passes, and sets the exit status."""

    def __init__(self) -> None:
        self.failed = self._succeeded = False

    def watch(self, results: Iterable[R]) -> Iterator[R]:
        from meltrans.formats.records import printable

        for result in results:
            for warning in result.warnings:
                say(printable(f"warning: {result.path}: {warning}"))
            self._succeeded |= not result.error
            if result.error:
                self.failed = True
                say(printable(f"error: {result.error}"))
            yield result

    def guard(self, lines: Iterable[str]) -> Iterator[str]:
        """A run in which everything failed must not replace an earlier output."""
        yield from lines
        if self.failed and not self._succeeded:
            self.exit()

    def exit(self) -> None:
        raise Exit(int(self.failed))


def emit(lines: Iterable[str], output: Path | None) -> None:
    if output is not None:
        write_text(output, lines)
        return
    for line in lines:
        sys.stdout.write(line)  # looked up each time, as a progress bar stands in for it


def protect(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    if output and output.exists() and output.resolve() in {Path(i).resolve() for i in inputs if i}:
        raise UsageError(f"{output}: is also an input, and would be overwritten")
