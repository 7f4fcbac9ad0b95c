"""Every format in which a timeline can be written."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from meltrans.errors import UsageError
from meltrans.files import write_text
from meltrans.formats import annotations, records
from meltrans.runtime.results import Segment


class Export(NamedTuple):
    suffix: str
    # From segments, the model's labels and the recording's duration.
    lines: Callable[[Iterable[Segment], Sequence[str], float], Iterator[str]]
    one_recording: bool = False


EXPORTS = {
    "text": Export(".log", lambda s, labels, _: records.lines(s, "text", Segment, labels)),
    "json": Export(".jsonl", lambda s, labels, _: records.lines(s, "json", Segment, labels)),
    "csv": Export(".csv", lambda s, labels, _: records.lines(s, "csv", Segment, labels)),
    "textgrid": Export(".TextGrid", lambda s, _, end: annotations.textgrid(s, end), True),
    "audacity": Export(".txt", lambda s, *_: annotations.audacity(s), True),
    "vtt": Export(".vtt", lambda s, *_: annotations.webvtt(s), True),
    "manifest": Export(".csv", lambda s, *_: annotations.manifest(s)),
}


def format_of(path: Path) -> str:
    """The format that a file's suffix stands for."""
    by_suffix = {e.suffix.lower(): n for n, e in reversed(EXPORTS.items())} | {".json": "json"}
    if path.suffix.lower() not in by_suffix:
        raise UsageError(f"{path}: name a format, or end the name in {', '.join(by_suffix)}")
    return by_suffix[path.suffix.lower()]


def render(segments: Iterable[Segment], format: str, duration: float = 0.0) -> str:
    """Segments as the text of a file. A TextGrid lasts for `duration`, or to its last segment."""
    if format not in EXPORTS:
        raise UsageError(f"unknown format {format!r}; choose {', '.join(EXPORTS)}")
    segments = list(segments)
    return "".join(EXPORTS[format].lines(segments, _labels(segments), duration))


def save(segments: Iterable[Segment], path: str | Path, duration: float = 0.0) -> None:
    """Write segments, whole or not at all, in the format that the suffix stands for."""
    write_text(Path(path), render(segments, format_of(Path(path)), duration))


def rows(results: Iterable[records.Result]) -> list[dict[str, Any]]:
    """Flat records with a column for each probability, as `pandas.DataFrame` takes them."""
    results = list(results)
    labels = _labels(results)
    return [records.flat(result, records.columns(type(result), labels)) for result in results]


def _labels(results: Iterable[records.Result]) -> list[str]:
    return next((list(result.probabilities) for result in results if result.probabilities), [])
