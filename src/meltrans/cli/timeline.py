"""The command that follows emotion over time."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

import meltrans
from meltrans.cli import options as o
from meltrans.cli.output import Complaints, emit, protect
from meltrans.errors import UsageError
from meltrans.progress import say, track

if TYPE_CHECKING:
    from meltrans.bulk.jobs import Job


def timeline(
    paths: o.Paths,
    format: Annotated[
        Literal["text", "json", "csv", "textgrid", "audacity", "vtt"] | None,
        Option(show_default="text, or by --output's suffix"),
    ] = None,
    output: Annotated[
        Path | None, Option(help="A file to write, or a folder for a file per recording.")
    ] = None,
    channels: o.Channels = "mix",
    segments: o.Segments = None,
    summary: Annotated[
        bool, Option("--summary", help="Give a row for each call and channel or speaker.")
    ] = False,
    plot: o.Plot = None,
    priors: o.Priors = None,
    model: o.Model = None,
    threads: o.Threads = None,
) -> None:
    """Follow the emotion through each recording."""
    from meltrans.bulk.jobs import find_jobs, timeline_or_error
    from meltrans.formats import exports, picture
    from meltrans.formats import summary as summaries
    from meltrans.runtime.parallel import ordered_map, usable_cores

    jobs = find_jobs(paths)
    folder = output if output and (output.is_dir() or not output.suffix) else None
    name = format or (exports.format_of(output) if output and not folder else "text")
    export = exports.EXPORTS[name]
    protect(output, [segments, *(job.recording.path for job in jobs)])
    if summary and (export.one_recording or folder):
        raise UsageError("a summary is one table: write it as text, JSON Lines or CSV")
    if export.one_recording and len(jobs) > 1 and not folder:
        raise UsageError(f"a {name} file holds one recording; give a folder with --output")
    targets = _targets(jobs, folder, export.suffix) if folder else [output] * len(jobs)
    if plot:
        picture.check_target(plot, len(jobs))

    cores, complaints = threads or usable_cores(), Complaints()
    files = min(len(jobs), cores)
    recognizer = meltrans.Recognizer(model, cores // files, o.priors(priors))
    labels = recognizer.labels
    rows: list[dict[str, Any]] = []

    def segments_of(job: "Job") -> Iterator["meltrans.Segment"]:
        return timeline_or_error(recognizer, job, channels, segments)

    def noted(job: "Job", found: Iterator["meltrans.Segment"]) -> Iterator["meltrans.Segment"]:
        kept = []
        for segment in complaints.watch(found):
            kept.append(segment)
            yield segment
        rows.extend(summaries.summarise(job.recording.path, kept, labels))
        if plot and not rows[-1]["error"]:
            picture.plot(str(job.recording.path), kept, plot)

    if len(jobs) == 1:
        found = [
            track(segments_of(jobs[0]), "Listening", share=lambda: jobs[0].recording.share_read)
        ]
        each = map(noted, jobs, found)
    else:
        lists = ordered_map(lambda job: iter(list(segments_of(job))), jobs, files)
        each = map(noted, jobs, track(lists, "Listening", len(jobs)))

    if summary:
        for _ in chain.from_iterable(each):
            pass
        emit(complaints.guard(summaries.lines(rows, name, labels)), output)
    elif folder or export.one_recording:
        for job, target, own in zip(jobs, targets, map(list, each), strict=True):
            if not any(segment.error for segment in own):
                emit(export.lines(own, labels, job.recording.duration), target)
    else:
        emit(complaints.guard(export.lines(chain.from_iterable(each), labels, 0)), output)
    if not summary:
        say("".join(summaries.lines(rows, "text", labels)).rstrip())
    complaints.exit()


def _targets(jobs: list["Job"], folder: Path, suffix: str) -> list[Path | None]:
    """The infix keeps a transcript or annotation that lies beside a recording from being lost."""
    targets: dict[Path | None, Job] = {}
    for job in jobs:
        target = folder / job.relative.parent / f"{job.relative.stem}.emotions{suffix}"
        if (other := targets.setdefault(target, job)) is not job:
            raise UsageError(
                f"{other.recording.path} and {job.recording.path} would both be written to {target}"
            )
    return list(targets)
