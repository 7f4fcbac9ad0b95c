"""One file's timeline within a larger run, where a failure must not stop the rest."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from meltrans.audio import Recording, find_audio
from meltrans.errors import MeltransError
from meltrans.formats.spans import find_spans
from meltrans.runtime.recognizer import Recognizer
from meltrans.runtime.results import Segment


@dataclass(frozen=True)
class Job:
    recording: Recording
    relative: Path  # below the folder in which it was found


def find_jobs(paths: Iterable[Path]) -> list[Job]:
    """Files as given, and those in folders. A folder without any stays, to become an error."""
    jobs = []
    for path in paths:
        found = find_audio(path) if path.is_dir() else []
        jobs += [Job(Recording(file), file.relative_to(path)) for file in found]
        if not found:
            jobs.append(Job(Recording(path), Path(path.name)))
    return jobs


def timeline_or_error(
    recognizer: Recognizer, job: Job, channels: Literal["mix", "split"], segments: Path | None
) -> Iterator[Segment]:
    recording = job.recording
    try:
        path = Path(str(recording.path))
        spans = find_spans(segments, path, job.relative.parent) if segments else None
        yield from recognizer.timeline(recording, channels=channels, segments=spans)
    except MeltransError as error:
        yield Segment(recording.path, 0.0, 0.0, None, "error", error=str(error))
