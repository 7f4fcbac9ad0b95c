"""Commands that give one answer for each file, or listen."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import meltrans
from meltrans.cli import options as o
from meltrans.cli.output import Complaints, emit, protect
from meltrans.errors import UsageError
from meltrans.progress import track


def predict(
    paths: o.Paths,
    format: Annotated[
        Literal["text", "json", "csv"] | None, Option(show_default="text, or by --output's suffix")
    ] = None,
    output: Annotated[Path | None, Option(help="Write to this file.", metavar="FILE")] = None,
    explain: o.Explain = False,
    plot: o.Plot = None,
    priors: o.Priors = None,
    model: o.Model = None,
    threads: o.Threads = None,
) -> None:
    """Give one emotion for each file."""
    from meltrans.bulk.jobs import find_jobs
    from meltrans.formats import exports, picture, records

    recordings = [job.recording for job in find_jobs(paths)]
    protect(output, (recording.path for recording in recordings))
    if plot:
        picture.check_target(plot, len(recordings))
    name = format or (exports.format_of(output) if output and output.suffix != ".txt" else "text")
    if name not in ("text", "json", "csv"):
        raise UsageError(f"{output}: predictions are written as text, JSON Lines or CSV")
    recognizer, complaints = meltrans.Recognizer(model, threads, o.priors(priors)), Complaints()
    results = recognizer.predict_each(recordings, explain=explain)
    results = complaints.watch(track(results, "Predicting", len(recordings)))
    kept = list(results) if plot else []
    lines = records.lines(kept or results, name, meltrans.Prediction, recognizer.labels)
    emit(complaints.guard(lines), output)
    if plot and not complaints.failed:
        picture.plot(str(kept[0].path), kept[0], plot)
    complaints.exit()


def listen(
    rate: Annotated[int, Option(help="The sample rate, in Hz.")] = 16_000,
    device: Annotated[str | None, Option(help="A microphone's name or number.")] = None,
    format: Literal["text", "json"] = "text",
    priors: o.Priors = None,
    model: o.Model = None,
    threads: o.Threads = None,
) -> None:
    """Follow a microphone, or 16-bit mono PCM that is piped to standard input."""
    from meltrans.audio.microphone import microphone, standard_input
    from meltrans.formats import records

    recognizer = meltrans.Recognizer(model, threads, o.priors(priors))
    stream = recognizer.stream(rate)
    live = device is not None or sys.stdin.isatty()
    chunks = microphone(rate, device) if live else standard_input(rate)

    def segments() -> Iterator["meltrans.Segment"]:
        with suppress(KeyboardInterrupt):
            for chunk in chunks:
                yield from stream.feed(chunk)
        yield from stream.close()

    emit(records.lines(segments(), format, meltrans.Segment, recognizer.labels), None)
