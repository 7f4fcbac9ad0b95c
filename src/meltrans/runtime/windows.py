"""Cutting a stream into windows of speech that the model can take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from meltrans.audio import SAMPLE_RATE, Samples
from meltrans.runtime.music import MusicGate
from meltrans.runtime.speech import FRAME, SpeechDetector

SHORTEST = 3 * SAMPLE_RATE // 10
LONGEST = 6 * SAMPLE_RATE
NOTHING = np.zeros(0, np.float32)

# A stretch runs while the detector says LIKELY, and counts once it has said SURE often enough.
LIKELY = 0.5
SURE = 0.8
FADED = 10**-3.5  # of the stretch's peak power: speech has ended, however the detector lingers
# In frames:
EVIDENCE = 6
PAUSE = 18  # this much without speech ends a stretch
MARGIN = 5  # kept on both sides, for soft onsets and endings
CUT_BETWEEN = (150, 250)  # where a stretch that outgrows the longest window is cut


@dataclass(frozen=True)
class Window:
    start: int  # in samples
    samples: Samples
    ends_stretch: bool  # whether a pause follows, rather than the next window

    @property
    def end(self) -> int:
        return self.start + len(self.samples)


def windows_of(blocks: Iterable[Samples]) -> Iterator[Window]:
    """A file is a stream that has already ended."""
    windower = Windower()
    # Each call of the detector hears a second of context again, so a clip gets only one.
    waiting = NOTHING
    for block in blocks:
        waiting = np.concatenate([waiting, block]) if len(waiting) else block
        if len(waiting) > LONGEST:
            yield from windower.feed(waiting)
            waiting = NOTHING
    yield from windower.close(waiting)


def padded(samples: Samples) -> Samples:
    """A window's samples, at least as many as a model takes."""
    missing = SHORTEST - len(samples)
    return np.pad(samples, (0, missing), "mean") if missing > 0 else samples


class Windower:
    """Feed it samples in chunks of any size; the windows do not depend on the chunks."""

    def __init__(self) -> None:
        self._detector = SpeechDetector()
        self._gate: MusicGate[Window] = MusicGate()
        self._audio = NOTHING
        self._offset = 0  # the frame at which `_audio` starts
        self._frame = 0  # the next frame to be judged
        self._start: int | None = None  # of the open window, margin included
        self._last = 0  # the frame after the latest speech
        self._evidence = 0
        self._peak = 0.0
        self._continues = False  # whether the open stretch has given a window already

    def feed(self, samples: Samples) -> list[Window]:
        self._audio = np.concatenate([self._audio, samples])
        windows = self._advance(self._detector.feed(samples))
        needed = max(self._frame - MARGIN, 0) if self._start is None else self._start
        self._audio = self._audio[(needed - self._offset) * FRAME :]
        self._offset = needed
        return windows

    def close(self, samples: Samples = NOTHING) -> list[Window]:
        """End the stream, after these last samples."""
        self._audio = np.concatenate([self._audio, samples])
        if self._offset * FRAME + len(self._audio) < SHORTEST:
            return []
        windows = self._advance(self._detector.close(samples))
        return windows + self._end_stretch() + self._gate.settle()

    def open_span(self) -> tuple[int, int] | None:
        """The first and last sample of the window that is still growing, if it is speech."""
        if self._start is None or not (self._is_speech and self._gate.trusting):
            return None
        return self._start * FRAME, self._last * FRAME

    def peek(self) -> Window:
        """That window, as far as it has come."""
        assert self._start is not None
        return self._window(self._start, self._last, ends_stretch=False)

    @property
    def _is_speech(self) -> bool:
        return self._evidence >= EVIDENCE or self._continues

    def _advance(self, probabilities: Samples) -> list[Window]:
        windows = []
        heard = self._slice(self._frame, self._frame + len(probabilities))
        # The stream's last frame may be cut short.
        powers = heard[: len(heard) // FRAME * FRAME].reshape(-1, FRAME).var(1)
        for probability, power in zip_longest(probabilities.tolist(), powers.tolist(), fillvalue=0):
            self._frame += 1
            windows += self._gate.hear(probability, power, self._start is not None)
            if probability >= LIKELY and power >= FADED * self._peak:
                self._peak = max(self._peak, power)
                if self._start is None:
                    self._start = max(self._frame - 1 - MARGIN, 0)
                self._last = self._frame
                self._evidence += probability >= SURE
                if (self._last + MARGIN - self._start) * FRAME > LONGEST:
                    windows += self._cut(self._start)
            elif self._start is not None and self._frame - self._last >= PAUSE:
                windows += self._end_stretch()
        return windows

    def _cut(self, start: int) -> list[Window]:
        """End the open window at its quietest frame, and start the next one there."""
        first, last = (start + frames for frames in CUT_BETWEEN)
        self._start = first + int(self._slice(first, last).reshape(-1, FRAME).var(1).argmin())
        if not self._is_speech:
            return []
        self._continues = True
        return self._offer(self._window(start, self._start, ends_stretch=False))

    def _end_stretch(self) -> list[Window]:
        start, is_speech = self._start, self._is_speech
        self._start, self._evidence, self._peak, self._continues = None, 0, 0.0, False
        if start is None or not is_speech:
            return []
        return self._offer(self._window(start, self._last + MARGIN, ends_stretch=True))

    def _offer(self, window: Window) -> list[Window]:
        return self._gate.offer(window, float(window.samples.var()), window.ends_stretch)

    def _slice(self, first: int, last: int) -> Samples:
        return self._audio[(first - self._offset) * FRAME : (last - self._offset) * FRAME]

    def _window(self, first: int, last: int, ends_stretch: bool) -> Window:
        samples = self._slice(first, last)
        tolerance = 1e-5 * float(np.ptp(samples))
        lead, stop = _padding(samples, tolerance), len(samples) - _padding(samples[::-1], tolerance)
        return Window(
            first * FRAME + lead, samples[lead : max(stop, lead + 1)].copy(), ends_stretch
        )


def _padding(samples: Samples, tolerance: float) -> int:
    """How many samples of digital silence, at any offset, come first. They must change nothing."""
    if len(samples) < 2 or abs(samples[1] - samples[0]) > tolerance:
        return 0
    return int((np.abs(samples - samples[0]) > tolerance).argmax())
