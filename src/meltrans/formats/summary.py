"""Each emotion's share of the talk time, for each recording and voice."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from meltrans.formats.records import clock, json_line, printable, table_lines
from meltrans.runtime.results import Segment


def summary_columns(labels: Sequence[str]) -> list[str]:
    shares = [f"share_{label}" for label in labels]
    return ["path", "channel", "speaker", "status", "talk_time", *shares, "uncertain", "error"]


def summarise(
    path: str | None, segments: Iterable[Segment], labels: Sequence[str]
) -> list[dict[str, Any]]:
    """A row for each channel or speaker of one recording, or one row if nobody speaks.

    The shares are of confident segments only, so that with `uncertain` they add up to 1.
    """
    blank = dict.fromkeys(summary_columns(labels)) | {"path": path}
    times: dict[tuple[int | None, str | None], Counter[str | None]] = {}
    for segment in segments:
        if segment.error:
            return [blank | {"status": "error", "error": segment.error}]
        spent = times.setdefault((segment.channel, segment.speaker), Counter())
        if segment.label:
            milliseconds = round(1000 * (segment.end - segment.start))
            spent[segment.label if segment.status == "ok" else None] += milliseconds
    rows = []
    for (channel, speaker), spent in (times or {(None, None): Counter()}).items():
        total = spent.total()
        row = {"channel": channel, "speaker": speaker, "talk_time": total / 1000}
        shares = {f"share_{label}": spent[label] for label in labels} | {"uncertain": spent[None]}
        row |= {name: round(time / total, 4) for name, time in shares.items() if total}
        rows.append(blank | row | {"status": "ok" if total else "no_speech"})
    return sorted(rows, key=lambda row: (row["channel"] or 0, row["speaker"] or ""))


def lines(rows: Iterable[dict[str, Any]], format: str, labels: Sequence[str]) -> Iterator[str]:
    """Rows as "text", "json" or "csv"."""
    if format == "csv":
        return table_lines(rows, summary_columns(labels))
    return map(json_line, rows) if format == "json" else _text_lines(rows)


def _text_lines(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    for row in rows:
        if row["error"]:
            continue
        channel = None if row["channel"] is None else f"channel {row['channel']}"
        who = ", ".join(filter(None, [row["path"], channel, row["speaker"]]))
        shares = [(v, k) for k, v in row.items() if v and k.startswith(("share_", "uncertain"))]
        mix = ", ".join(f"{k.removeprefix('share_')} {v:.0%}" for v, k in sorted(shares)[::-1])
        said = f"{clock(row['talk_time'])} of talk: {mix}" if mix else "no_speech"
        yield printable(f"{who}: {said}") + "\n"
