"""Emotion over time: windows joined into segments, on each channel."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, count, tee

from meltrans.audio import SAMPLE_RATE, Recording, Samples
from meltrans.runtime.model import Model, Reading
from meltrans.runtime.parallel import ordered_map
from meltrans.runtime.results import Segment
from meltrans.runtime.windows import SHORTEST, Window, Windower

SWITCH_MARGIN = 0.3  # the lead in probability that a new label needs within unbroken speech
LONGEST_SEGMENT = 30 * SAMPLE_RATE


def seconds(samples: int) -> float:
    return round(samples / SAMPLE_RATE, 3)


class Segmenter:
    """Joins the windows of one stretch of speech, until another label clearly takes over."""

    def __init__(self, model: Model, path: str | None = None, channel: int | None = None) -> None:
        self._model, self._path, self._channel = model, path, channel
        self._open: Reading | None = None
        self._start = self._end = 0

    def add(self, window: Window, reading: Reading) -> list[Segment]:
        done = []
        if self._open is not None:
            current = reading.probabilities[self._open.probabilities.argmax()]
            too_long = window.end - self._start > LONGEST_SEGMENT
            if too_long or reading.probabilities.max() - current > SWITCH_MARGIN:
                done.append(self.segment(self._start, self._end, self._open))
                self._open = None
        if self._open is None:
            self._start = window.start
        self._open, self._end = reading + self._open, window.end
        if window.ends_stretch:
            done.append(self.segment(self._start, self._end, self._open))
            self._open = None
        return done

    def segment(self, start: int, end: int, reading: Reading) -> Segment:
        verdict = self._model.verdict(reading, SHORTEST)
        return Segment(self._path, seconds(start), seconds(end), self._channel, **verdict)


def timeline(model: Model, recording: Recording, split: bool, threads: int) -> Iterator[Segment]:
    """Segments in order of their start."""
    blocks = recording.blocks(mix=not split)
    first = next(blocks, None)
    if first is None:
        return
    channels = first.shape[1]
    segmenters = [Segmenter(model, recording.path, c if split else None) for c in range(channels)]
    windows = _channel_windows(chain([first], blocks), channels)
    readings = ordered_map(lambda w: (*w, model.read(w[1].samples)), windows, threads)
    segments = (s for c, window, reading in readings for s in segmenters[c].add(window, reading))
    if channels == 1:
        yield from segments
        return
    # Only segments wait here for the other channels, never audio.
    each = map(_on_channel, tee(segments, channels), count())
    yield from heapq.merge(*each, key=lambda segment: segment.start)


def _on_channel(segments: Iterator[Segment], channel: int) -> Iterator[Segment]:
    return (segment for segment in segments if segment.channel == channel)


def _channel_windows(blocks: Iterator[Samples], channels: int) -> Iterator[tuple[int, Window]]:
    windowers = [Windower() for _ in range(channels)]
    for block in blocks:
        for channel, windower in enumerate(windowers):
            # Where a file turns mono in the middle, each channel hears that part.
            samples = block[:, min(channel, block.shape[1] - 1)]
            yield from ((channel, window) for window in windower.feed(samples))
    for channel, windower in enumerate(windowers):
        yield from ((channel, window) for window in windower.close())


def with_warnings(segments: Iterator[Segment], recording: Recording) -> Iterator[Segment]:
    """Put the recording's warnings on its last segment, by when all of them are known."""
    last = next(segments, None)
    if last is None:
        return
    for segment in segments:
        yield last
        last = segment
    yield replace(last, warnings=last.warnings + tuple(recording.warnings))
