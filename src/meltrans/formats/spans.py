"""Spans that users bring: RTTM from a diariser, SRT or WebVTT from a transcriber, or CSV."""

import html
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from meltrans.errors import MeltransError
from meltrans.files import read_text
from meltrans.runtime.results import Span
from meltrans.tables import PATH_ALIASES, parse_path, parse_seconds, read_table

LIMIT_MB = 50
VOICE = re.compile(r"<v(?:\.[^\s<>]{0,200})?\s([^<>]{1,200})>")
MARKUP = re.compile(r"</?(?:[biucv]|font|ruby|rt|lang)\b[^<>]{0,200}>|<[\d:.]{1,20}>|\{\\an\d\}")
# WhisperX writes "[SPEAKER_00]: text".
NAMED = re.compile(r"\[([^\[\]]{1,200})\]:\s*")
ALIASES = PATH_ALIASES | {
    "begin": "start",
    "start_time": "start",
    "stop": "end",
    "end_time": "end",
    "transcript": "text",
}

# A span, and the recording that its file says it belongs to.
Entry = tuple[Span, str | None]


def read_spans(path: str | Path, recording: str | Path | None = None) -> list[Span]:
    """Read a file of spans. If it covers several recordings, `recording` names the one wanted."""
    path = Path(path)
    if path.suffix.lower() not in READERS:
        raise MeltransError(f"{path}: spans must be in a file that ends in {', '.join(READERS)}")
    entries = list(READERS[path.suffix.lower()](path))
    owners = {owner for _, owner in entries}
    if len(owners) > 1:
        stem = Path(recording or "").stem
        if stem not in owners:
            raise MeltransError(f"{path}: covers {len(owners)} recordings, but none named {stem!r}")
        return [span for span, owner in entries if owner == stem]
    return [span for span, _ in entries]


def find_spans(place: Path, recording: Path, within: Path) -> list[Span]:
    """`place` is a file, or a folder with a file named as the recording, at `within` or its top."""
    if not place.is_dir():
        return read_spans(place, recording)
    for folder in (place / within, place):
        for stem in (recording.stem, recording.name):
            names = [f"{stem}{cased}" for s in READERS for cased in (s, s.upper())]
            found = {n.lower(): folder / n for n in names if (folder / n).is_file()}
            if len(found) > 1:
                raise MeltransError(f"{recording}: {folder} has {' and '.join(found)}; keep one")
            if found:
                return read_spans(found.popitem()[1], recording)
    raise MeltransError(f"{recording}: {place} has no spans named {recording.stem}")


def _span(
    path: Path, line: str, start: str, end: str, relative: bool = False
) -> tuple[float, float]:
    try:
        first, second = parse_seconds(start), parse_seconds(end)
        if second < first and not relative:
            raise MeltransError(f"the end ({end}) is before the start ({start})")
    except MeltransError as error:
        raise MeltransError(f"{path}: {line}: {error}") from error
    return first, round(first + second, 6) if relative else second


def _rttm(path: Path) -> Iterator[Entry]:
    for number, line in enumerate(read_text(path, LIMIT_MB).splitlines(), 1):
        fields = line.split()
        if not fields or line.lstrip().startswith((";", "#")):
            continue
        if len(fields) < 8:
            raise MeltransError(f"{path}: line {number}: an RTTM line has at least 8 fields")
        if fields[0].upper() == "SPEAKER":
            times = _span(path, f"line {number}", fields[3], fields[4], relative=True)
            channel = _whole(path, f"line {number}", fields[2].replace("<NA>", "1"))
            speaker = None if fields[7] == "<NA>" else fields[7]
            yield Span(*times, speaker, channel=max(channel - 1, 0)), fields[1]


def _subtitles(path: Path) -> Iterator[Entry]:
    lines = [line.strip() for line in read_text(path, LIMIT_MB).splitlines()]
    timings = [n for n, line in enumerate(lines) if "-->" in line and line[0].isdigit()]
    if not timings and any(lines) and not lines[0].startswith("WEBVTT"):
        raise MeltransError(f"{path}: no timings such as 00:00:01,000 --> 00:00:02,500")
    for number, following in zip(timings, [*timings[1:], len(lines) + 1], strict=False):
        start, _, rest = lines[number].partition("-->")
        times = _span(path, f"line {number + 1}", start.strip(), "".join(rest.split()[:1]))
        body = [*lines[number + 1 : following], ""]
        body = body[: body.index("")]
        if number + 1 + len(body) == following and body and body[-1].isdigit():
            body.pop()  # the next subtitle's number, with no empty line before it
        raw = " ".join(body)
        if re.search(r"&#\d{99}", raw):  # html.unescape fails on thousands of digits
            raise MeltransError(f"{path}: line {number + 2}: not a character reference")
        text = html.unescape(MARKUP.sub("", raw)).strip()
        speaker = html.unescape(match[1]).strip() if (match := VOICE.search(raw)) else None
        if speaker is None and (match := NAMED.match(text)):
            speaker, text = match[1], text[match.end() :]
        yield Span(*times, speaker, text or None), None


def _table(path: Path) -> Iterator[Entry]:
    optional = ("speaker", "text", "channel", "path")
    for number, row in read_table(path, ("start", "end"), optional, ALIASES):
        times = _span(path, f"row {number}", row.get("start", ""), row.get("end", ""))
        channel = _whole(path, f"row {number}", row["channel"]) if "channel" in row else None
        owner = Path(parse_path(row["path"])).stem if "path" in row else None
        yield Span(*times, row.get("speaker"), row.get("text"), channel), owner


def _whole(path: Path, line: str, text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,3}(\.0+)?", text):
        raise MeltransError(f"{path}: {line}: the channel {text[:40]!r} is not a number")
    return int(float(text))


READERS: dict[str, Callable[[Path], Iterator[Entry]]] = {
    ".rttm": _rttm,
    ".srt": _subtitles,
    ".vtt": _subtitles,
    ".csv": _table,
}
