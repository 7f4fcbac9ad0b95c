"""One recording, read in pieces from a path, an open file or an array."""

import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import ArrayLike

from meltrans.audio.convert import Converter
from meltrans.audio.decode import BLOCK_SECONDS, decode
from meltrans.audio.samples import (
    MAX_HOURS,
    SAMPLE_RATE,
    Samples,
    as_array,
    check_format,
    frames_first,
)
from meltrans.errors import MeltransError, TooLargeError

Source = str | os.PathLike[str] | BinaryIO | ArrayLike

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
        self._start = round(start * SAMPLE_RATE)
        self._end = None if end is None else round(end * SAMPLE_RATE)
        self._is_path = isinstance(source, str | os.PathLike)
        path = name or (source if self._is_path else getattr(source, "name", None))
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
        """Blocks of (frames, channels), with one channel if `mix` is set."""
        self.duration = 0.0
        self.warnings.clear()
        try:
            yield from self._excerpt(self._resampled(mix))
        except (MeltransError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            kind = type(error) if isinstance(error, MeltransError) else MeltransError
            raise kind(f"{self.path or 'audio'}: {cause}") from error

    def _warn(self, warning: str) -> None:
        if len(self.warnings) < MOST_WARNINGS:
            self.warnings.append(warning)
        else:
            self.warnings[-1] = "damaged in more places than are listed"

    def _excerpt(self, blocks: Iterator[Samples]) -> Iterator[Samples]:
        position = kept = 0
        for block in blocks:
            stop = None if self._end is None else self._end - position
            piece = block[max(self._start - position, 0) : stop]
            position += len(block)
            if position > self._max_hours * 3600 * SAMPLE_RATE:
                raise TooLargeError(f"longer than the limit of {self._max_hours:g} hours")
            kept += len(piece)
            self.duration = kept / SAMPLE_RATE
            if len(piece):
                yield piece
            if self._end is not None and position >= self._end:
                return
        if self._start and position <= self._start:
            raise MeltransError(
                f"the span starts at {self._start / SAMPLE_RATE:g} s, "
                f"but the audio ends at {position / SAMPLE_RATE:g} s"
            )

    def _resampled(self, mix: bool) -> Iterator[Samples]:
        # The rate and the channels can change in the middle of a file.
        for (rate, channels), run in groupby(self._decoded(), lambda b: (b[0], b[1].shape[1])):
            converter = Converter(rate, channels, mix)
            yield from (converter.feed(block) for _, block in run)
            yield converter.close()

    def _decoded(self) -> Iterator[tuple[int, Samples]]:
        if self._is_path:
            if Path(self._source).is_dir():
                raise MeltransError("a folder, where an audio or video file was expected")
            with Path(self._source).open("rb") as file:
                if not file.peek(1):
                    raise MeltransError("the file is empty")
                size = os.fstat(file.fileno()).st_size
                for block in decode(file, self._warn):
                    self.share_read = file.tell() / size if size else 0.0
                    yield block
        elif hasattr(self._source, "read"):
            if isinstance(self._source.read(0), str):
                raise MeltransError('the file is open as text; open it with "rb"')
            yield from decode(cast(BinaryIO, self._source), self._warn)
        elif isinstance(self._source, bytes | bytearray):
            raise MeltransError("wrap the bytes of a file in io.BytesIO")
        elif self._sample_rate is None:
            raise MeltransError("an array needs its sample rate: pass sample_rate=")
        else:
            array = frames_first(as_array(self._source))
            check_format(self._sample_rate, array.shape[1])
            size = int(BLOCK_SECONDS * self._sample_rate)
            for start in range(0, len(array), size):
                yield self._sample_rate, array[start : start + size]
