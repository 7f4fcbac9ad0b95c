"""The one class that users of a model need."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import Literal

from meltrans.audio import SAMPLE_RATE, Recording, Source
from meltrans.errors import MeltransError, UsageError
from meltrans.runtime.cues import CueFinder
from meltrans.runtime.folder import model_folder
from meltrans.runtime.model import Model, Reading, Vector
from meltrans.runtime.parallel import ordered_map, usable_cores
from meltrans.runtime.results import Prediction, Segment, Span
from meltrans.runtime.spans import span_timeline
from meltrans.runtime.stream import Stream
from meltrans.runtime.timeline import timeline, with_warnings
from meltrans.runtime.windows import windows_of


class Recognizer:
    """Recognises emotion in speech. One instance can be shared between threads.

    `model` is a model folder, by default the bundled one. `threads` defaults to every core.
    `priors` gives the share that you expect of some labels, such as `{"neutral": 0.7}`; the others
    share the rest.

    A source is a path, a binary file object, a `Recording`, or an array with its `sample_rate`.
    """

    def __init__(
        self,
        model: str | Path | None = None,
        threads: int | None = None,
        priors: Mapping[str, float] | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise UsageError(f"threads must be at least 1, not {threads}")
        self.threads = threads or usable_cores()
        self._model = Model(model_folder(model), priors)
        self.info = self._model.info
        self.labels = self.info.labels

    def predict(
        self, source: Source | Recording, sample_rate: int | None = None, *, explain: bool = False
    ) -> Prediction:
        """One answer for a whole recording. With `explain`, also the cues that it rests on."""
        return self._predict(_recording(source, sample_rate), explain, self.threads)

    def predict_many(
        self,
        sources: Iterable[Source | Recording],
        sample_rate: int | None = None,
        *,
        explain: bool = False,
    ) -> list[Prediction]:
        """Answers in the order given. A source that cannot be read gets the status `error`."""
        return list(self.predict_each(sources, sample_rate, explain=explain))

    def predict_each(
        self,
        sources: Iterable[Source | Recording],
        sample_rate: int | None = None,
        *,
        explain: bool = False,
    ) -> Iterator[Prediction]:
        """`predict_many`, lazily."""
        if isinstance(sources, str | os.PathLike):
            raise UsageError("give a list of sources, or call predict for one")
        # With few files, the spare threads share each file's windows.
        files = (
            min(max(len(sources), 1), self.threads) if isinstance(sources, Sized) else self.threads
        )

        def attempt(source: Source | Recording) -> Prediction:
            recording = _recording(source, sample_rate)
            try:
                return self._predict(recording, explain, self.threads // files)
            except MeltransError as error:
                return Prediction(recording.path, None, "error", error=str(error))

        return ordered_map(attempt, sources, files)

    def timeline(
        self,
        source: Source | Recording,
        sample_rate: int | None = None,
        *,
        channels: Literal["mix", "split"] = "mix",
        segments: Iterable[Span] | None = None,
    ) -> Iterator[Segment]:
        """Segments in order of their start, lazily. `segments` takes the place of our own cuts."""
        if channels not in ("mix", "split"):
            raise UsageError(f"channels must be mix or split, not {channels!r}")
        recording, split = _recording(source, sample_rate), channels == "split"
        if segments is None:
            found = timeline(self._model, recording, split, self.threads)
        else:
            found = span_timeline(self._model, recording, segments, split, self.threads)
        return with_warnings(found, recording)

    def embed(self, source: Source | Recording, sample_rate: int | None = None) -> Vector:
        """The vector before the classifier, averaged over the speech."""
        recording = _recording(source, sample_rate)
        reading = self._read(recording, self.threads)
        if reading is None:
            raise MeltransError(f"{recording.path or 'audio'}: no speech to embed")
        return reading.embedding

    def stream(self, sample_rate: int = SAMPLE_RATE, *, provisional: bool = True) -> Stream:
        """Start a live stream, to be given audio with `feed` and ended with `close`."""
        return Stream(self._model, sample_rate, provisional)

    def _predict(self, recording: Recording, explain: bool, threads: int) -> Prediction:
        finder = CueFinder(self._model) if explain else None
        reading = self._read(recording, threads, finder)
        return Prediction(
            recording.path,
            round(recording.duration, 3),
            **self._model.verdict(reading, round(recording.duration * SAMPLE_RATE)),
            cues=finder.cues(int(reading.probabilities.argmax()), threads)
            if finder and reading
            else (),
            warnings=tuple(recording.warnings),
        )

    def _read(
        self, recording: Recording, threads: int, finder: CueFinder | None = None
    ) -> Reading | None:
        total = None
        windows = windows_of(recording)
        for window, reading in ordered_map(
            lambda window: (window, self._model.read(window.samples)), windows, threads
        ):
            total = reading + total
            if finder:
                finder.add(window, reading)
        return total


def _recording(source: Source | Recording, sample_rate: int | None) -> Recording:
    return source if isinstance(source, Recording) else Recording(source, sample_rate)
