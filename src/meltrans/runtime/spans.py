"""Answers for the user's own spans, which may overlap, in one pass over the audio."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from meltrans.audio import SAMPLE_RATE, Recording
from meltrans.errors import MeltransError, TooLargeError
from meltrans.runtime.model import Model, Reading
from meltrans.runtime.parallel import ordered_map
from meltrans.runtime.results import Segment, Span
from meltrans.runtime.windows import Window, Windower

MAX_OVERLAP = 100  # spans at one moment; the work grows with it


@dataclass
class _Track:
    span: Span
    windower: Windower | None = field(default_factory=Windower)
    heard: int = 0
    reading: Reading | None = None
    done: bool = False

    def close(self) -> Iterator[tuple["_Track", Window | None]]:
        assert self.windower is not None
        yield from ((self, window) for window in self.windower.close())
        self.windower = None
        yield self, None


def span_timeline(
    model: Model, recording: Recording, spans: Iterable[Span], split: bool, threads: int
) -> Iterator[Segment]:
    """One segment for each span, in order of their start."""
    tracks = deque(_Track(span) for span in _checked(spans, recording.path or "audio"))

    def read(item: tuple[_Track, Window | None]) -> tuple[_Track, Reading | None]:
        track, window = item
        return track, None if window is None else model.read(window.samples)

    for track, reading in ordered_map(read, _cut(recording, tracks.copy(), split), threads):
        track.done = reading is None
        track.reading = track.reading if reading is None else reading + track.reading
        while tracks and tracks[0].done:
            first = tracks.popleft()
            span = first.span
            yield Segment(
                recording.path,
                span.start,
                span.end,
                span.channel if split else None,
                **model.verdict(first.reading, first.heard),
                speaker=span.speaker,
                text=span.text,
                warnings=("starts after the audio ends",)
                if span.start > recording.duration
                else (),
            )


def _checked(spans: Iterable[Span], name: str) -> list[Span]:
    ordered = sorted(spans, key=lambda span: span.start)
    for span in ordered:
        if not 0 <= span.start <= span.end < 1e12:
            raise MeltransError(f"{name}: a span cannot run from {span.start} s to {span.end} s")
    ends = sorted(span.end for span in ordered)
    if any(span.start < end for span, end in zip(ordered[MAX_OVERLAP:], ends, strict=False)):
        raise TooLargeError(f"{name}: more than {MAX_OVERLAP} spans overlap at one moment")
    return ordered


def _cut(
    recording: Recording, waiting: deque[_Track], split: bool
) -> Iterator[tuple[_Track, Window | None]]:
    """Each track's windows, and then None."""
    active: list[_Track] = []
    position = 0
    for block in recording.blocks(mix=not split):
        while waiting and waiting[0].span.start * SAMPLE_RATE < position + len(block):
            active.append(waiting.popleft())
        for track in active:
            span = track.span
            channel = span.channel if split else 0
            if channel is None or not 0 <= channel < block.shape[1]:
                raise MeltransError(
                    f"{recording.path or 'audio'}: to split channels, the span at {span.start} s "
                    f"needs a channel from 0 to {block.shape[1] - 1}"
                )
            start, end = (max(round(t * SAMPLE_RATE) - position, 0) for t in (span.start, span.end))
            samples = block[start:end, channel]
            track.heard += len(samples)
            assert track.windower is not None
            yield from ((track, window) for window in track.windower.feed(samples))
            if end <= len(block):
                yield from track.close()
        active = [track for track in active if track.windower is not None]
        position += len(block)
    for track in (*active, *waiting):
        yield from track.close()
