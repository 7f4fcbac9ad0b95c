"""Live audio: the timeline's pipeline, fed by the caller."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from meltrans.audio import SAMPLE_RATE
from meltrans.audio.convert import Converter
from meltrans.audio.samples import as_array
from meltrans.errors import MeltransError
from meltrans.runtime.model import Model
from meltrans.runtime.results import Segment
from meltrans.runtime.timeline import Segmenter
from meltrans.runtime.windows import Window, Windower

PROVISIONAL_EVERY = SAMPLE_RATE
PROVISIONAL_SPAN = 2 * SAMPLE_RATE


class Stream:
    """Final segments equal the file's timeline, however the audio is cut into chunks."""

    def __init__(self, model: Model, sample_rate: int, provisional: bool) -> None:
        self._model = model
        self._converter = Converter(sample_rate, channels=1)
        self._windower = Windower()
        self._segmenter = Segmenter(model)
        self._provisional = provisional
        self._reported = 0  # the sample up to which the caller has had a reading
        self._half_sample = b""
        self._closed = False

    def feed(self, chunk: ArrayLike | bytes) -> list[Segment]:
        """Take mono samples, or bytes of 16-bit little-endian PCM, and give what is new."""
        if self._closed:
            raise MeltransError("the stream is closed")
        if isinstance(chunk, bytes | bytearray | memoryview):
            data = self._half_sample + bytes(chunk)
            self._half_sample = data[len(data) // 2 * 2 :]
            chunk = np.frombuffer(data, "<i2", len(data) // 2)
        samples = as_array(chunk)
        if samples.size != max(samples.shape, default=1) and samples.size:
            raise MeltransError(f"a stream takes one channel, not the shape {samples.shape}")
        samples = self._converter.feed(samples.reshape(-1, 1))[:, 0]
        return self._finals(self._windower.feed(samples)) + self._glimpse()

    def close(self) -> list[Segment]:
        """End the stream, and give its last final segments."""
        if self._closed:
            return []
        self._closed = True
        windows = self._windower.feed(self._converter.close()[:, 0])
        return self._finals(windows + self._windower.close())

    def _finals(self, windows: list[Window]) -> list[Segment]:
        return [s for w in windows for s in self._segmenter.add(w, self._model.read(w.samples))]

    def _glimpse(self) -> list[Segment]:
        """A provisional reading of the latest speech, once a second."""
        span = self._windower.open_span() if self._provisional else None
        if span is None or span[1] - max(self._reported, span[0]) < PROVISIONAL_EVERY:
            return []
        self._reported = span[1]
        window = self._windower.peek()
        samples = window.samples[-PROVISIONAL_SPAN:]
        reading = self._model.read(samples)
        segment = self._segmenter.segment(window.end - len(samples), window.end, reading)
        return [replace(segment, provisional=True)]
