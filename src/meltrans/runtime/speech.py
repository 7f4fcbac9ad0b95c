"""The probability of speech in each 20 ms frame of a stream."""

from functools import cache
from pathlib import Path

import numpy as np

from meltrans.audio import Samples
from meltrans.runtime.graph import Graph

DETECTOR = Path(__file__).parent.parent / "models" / "speech.onnx"

FRAME = 320
CONTEXT = 57 * FRAME + 80  # the samples around a frame that the detector hears
LOOKAHEAD = 8 * FRAME + 40  # those of them that come after it


@cache
def _detector() -> Graph:
    return Graph(DETECTOR)


class SpeechDetector:
    """Feed it samples in chunks of any size; it answers for each frame whose context has come."""

    def __init__(self) -> None:
        self._pending: Samples | None = None
        self._offset = np.float32(0)

    def feed(self, samples: Samples) -> Samples:
        if not len(samples):
            return samples
        if self._pending is None:
            self._pending = np.zeros(CONTEXT - LOOKAHEAD, np.float32)
            self._offset = samples[0]  # or the step up from silence would sound like a click
        return self._hear(np.concatenate([self._pending, samples - self._offset]))

    def close(self) -> Samples:
        """Answer for the last frames."""
        if self._pending is None:
            return np.zeros(0, np.float32)
        return self._hear(np.pad(self._pending, (0, LOOKAHEAD + FRAME - 1), "edge"))

    def _hear(self, heard: Samples) -> Samples:
        frames = max((len(heard) - CONTEXT) // FRAME, 0)
        self._pending = heard[frames * FRAME :]
        return _detector()(heard[: CONTEXT + frames * FRAME])[0] if frames else heard[:0]
