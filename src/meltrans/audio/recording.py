"""One recording, read in pieces from a path, an open file, bytes or an array."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from meltrans.audio.convert import Converter
from meltrans.audio.decode import BLOCK_SECONDS, count_tracks, decode
from meltrans.audio.samples import (
    MAX_HOURS,
    SAMPLE_RATE,
    Samples,
    as_array,
    check_format,
    frames_first,
)
from meltrans.audio.sources import BYTES, Cursor, is_seekable, opened, size_of
from meltrans.audio.tracks import side_by_side
from meltrans.errors import MeltransError, TooLargeError

Source = str | os.PathLike[str] | BinaryIO | bytes | ArrayLike

MOST_WARNINGS = 20


class Recording:
    """Iterates over blocks of 16 kHz mono samples, from `start` to `end` seconds.

    `duration` and `warnings` are complete once the iteration has ended.
    """

    def __init__(
        self,
        source: Source,
        sample_rate: int | None = None,
        start: float = 0.0,
        end: float | None = None,
        name: str | None = None,
        max_hours: float = MAX_HOURS,
    ) -> None:
        self._max_hours = max_hours
        self._source: Any = source
        self._sample_rate = sample_rate
        self.first = round(start * SAMPLE_RATE)  # in samples
        self.last = None if end is None else round(end * SAMPLE_RATE)
        self.file = Path(source) if isinstance(source, str | os.PathLike) else None
        path = name or (source if self.file else getattr(source, "name", None))
        self.path: str | None = os.fspath(path) if isinstance(path, str | os.PathLike) else None
        self.duration = 0.0
        self.share_read = 0.0
        self.warnings: list[str] = []

    def __iter__(self) -> Iterator[Samples]:
        return (block[:, 0] for block in self.blocks(mix=True))

    def read(self) -> Samples:
        """All samples at once."""
        return np.concatenate([np.zeros(0, np.float32), *self])

    def blocks(self, mix: bool) -> Iterator[Samples]:
        """Blocks of (frames, channels), with one channel if `mix` is set.

        Otherwise, where a file has several audio tracks, each of them is a channel.
        """
        self.duration = 0.0
        self.warnings.clear()
        try:
            with closing(self.uncut(mix)) as blocks:
                yield from self._excerpt(blocks)
        except (MeltransError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            kind = type(error) if isinstance(error, MeltransError) else MeltransError
            raise kind(f"{self.path or 'audio'}: {cause}") from error

    def uncut(self, mix: bool) -> Generator[tuple[int, Samples], None, None]:
        """Blocks without regard to `start` and `end`, each with the index of its first sample."""
        if not (self.file or isinstance(self._source, BYTES) or hasattr(self._source, "read")):
            yield from _placed(_converted(self._array_blocks(), mix))
            return
        with opened(self.file or self._source) as file:
            size = size_of(file)
            for placed in _placed(self._file_blocks(file, mix)):
                self.share_read = file.tell() / size if size else 0.0
                yield placed

    def _warn(self, warning: str) -> None:
        if len(self.warnings) < MOST_WARNINGS:
            self.warnings.append(warning)
        else:
            self.warnings[-1] = "damaged in more places than are listed"

    def _excerpt(self, blocks: Iterator[tuple[int, Samples]]) -> Iterator[Samples]:
        reached = kept = 0
        for position, block in blocks:
            stop = None if self.last is None else max(self.last - position, 0)
            piece = block[max(self.first - position, 0) : stop]
            reached = position + len(block)
            if reached > self._max_hours * 3600 * SAMPLE_RATE:
                raise TooLargeError(f"longer than the limit of {self._max_hours:g} hours")
            kept += len(piece)
            self.duration = kept / SAMPLE_RATE
            if len(piece):
                yield piece
            if self.last is not None and reached >= self.last:
                return
        if self.first and reached <= self.first:
            raise MeltransError(
                f"the span starts at {self.first / SAMPLE_RATE:g} s, "
                f"but the audio ends at {reached / SAMPLE_RATE:g} s"
            )

    def _file_blocks(self, file: BinaryIO, mix: bool) -> Iterator[Samples]:
        count = 1 if mix or not is_seekable(file) else count_tracks(file, self.path)
        if count == 1:
            return _converted(decode(file, self.path, self._warn), mix)
        check_format(SAMPLE_RATE, count)
        each = [decode(cast(BinaryIO, Cursor(file)), None, self._warn, n) for n in range(count)]
        return side_by_side([_converted(track, mix=True) for track in each])

    def _array_blocks(self) -> Iterator[tuple[int, Samples]]:
        if self._sample_rate is None:
            raise MeltransError("an array needs its sample rate: pass sample_rate=")
        array = frames_first(as_array(self._source))
        check_format(self._sample_rate, array.shape[1])
        size = int(BLOCK_SECONDS * self._sample_rate)
        for start in range(0, len(array), size):
            yield self._sample_rate, array[start : start + size]


def _converted(decoded: Iterator[tuple[int, NDArray[Any]]], mix: bool) -> Iterator[Samples]:
    # The rate and the channels can change in the middle of a file.
    for (rate, channels), run in groupby(decoded, lambda b: (b[0], b[1].shape[1])):
        converter = Converter(rate, channels, mix)
        yield from (converter.feed(block) for _, block in run)
        yield converter.close()


def _placed(blocks: Iterator[Samples]) -> Iterator[tuple[int, Samples]]:
    position = 0
    for block in blocks:
        yield position, block
        position += len(block)
