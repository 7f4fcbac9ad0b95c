"""Segments for Praat, Audacity, video players and training."""

import html
from collections.abc import Iterable, Iterator

from meltrans.formats.records import clock, mark, printable, voice
from meltrans.runtime.results import Segment
from meltrans.tables import csv_line


def audacity(segments: Iterable[Segment]) -> Iterator[str]:
    for segment in segments:
        name = ": ".join(filter(None, [voice(segment), mark(segment)]))
        yield f"{segment.start:.6f}\t{segment.end:.6f}\t{printable(name)}\n"


def webvtt(segments: Iterable[Segment]) -> Iterator[str]:
    yield "WEBVTT\n"
    for segment in segments:
        who = voice(segment)
        said = f"[{mark(segment)}] {segment.text}" if segment.text else mark(segment)
        yield f"\n{clock(segment.start, 3)} --> {clock(segment.end, 3)}\n"
        yield f"{f'<v {_escaped(who)}>' if who else ''}{_escaped(said)}\n"


def manifest(segments: Iterable[Segment]) -> Iterator[str]:
    """Labelled segments as training data."""
    yield csv_line(["path", "start", "end", "label"])
    yield from (csv_line([s.path, s.start, s.end, s.label]) for s in segments if s.label)


def textgrid(segments: Iterable[Segment], duration: float) -> Iterator[str]:
    """A tier for each voice. Intervals cannot overlap, so a voice may need more than one."""
    tiers: dict[str, list[Segment]] = {}
    for segment in segments:
        if segment.end <= segment.start:
            continue
        name = first = voice(segment) or "emotion"
        number = 1
        while name in tiers and tiers[name][-1].end > segment.start:
            number += 1
            name = f"{first} ({number})"
        tiers.setdefault(name, []).append(segment)
        duration = max(duration, segment.end)
    tiers, duration = tiers or {"emotion": []}, max(duration, 0.001)
    yield 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
    yield f"xmin = 0\nxmax = {duration:.3f}\ntiers? <exists>\nsize = {len(tiers)}\nitem []:\n"
    for number, (name, tier) in enumerate(tiers.items(), 1):
        intervals = list(_filled(tier, round(duration, 3)))
        yield (
            f'    item [{number}]:\n        class = "IntervalTier"\n'
            f"        name = {_quoted(name)}\n        xmin = 0\n        xmax = {duration:.3f}\n"
            f"        intervals: size = {len(intervals)}\n"
        )
        for index, (start, end, text) in enumerate(intervals, 1):
            yield (
                f"        intervals [{index}]:\n            xmin = {start:.3f}\n"
                f"            xmax = {end:.3f}\n            text = {_quoted(text)}\n"
            )


def _filled(tier: list[Segment], duration: float) -> Iterator[tuple[float, float, str]]:
    """A tier's intervals must cover all of its time."""
    now = 0.0
    for segment in tier:
        start, end = round(segment.start, 3), round(segment.end, 3)
        if start > now:
            yield now, start, ""
        yield start, end, mark(segment)
        now = end
    if now < duration:
        yield now, duration, ""


def _quoted(text: str) -> str:
    return '"' + printable(text).replace('"', '""') + '"'


def _escaped(text: str) -> str:
    return html.escape(printable(text), quote=False)
