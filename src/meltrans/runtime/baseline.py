"""Hearing each voice against its own ordinary sound.

A voice and its microphone move all of a model's logits, by as much as an emotion does. So a window
counts by how far it lies from the voice's ordinary logits. Only speech that has passed is used, so
a stream still equals its file.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from meltrans.audio import SAMPLE_RATE
from meltrans.runtime.emotions import emotion
from meltrans.runtime.model import Model, Reading, Vector, softmax


@dataclass(frozen=True)
class Tuning:
    """recipes/baseline.py chooses these. The first three are in logits, and favour neutral."""

    calm: float = 0.6  # for a voice that has mostly been neutral
    talk: float = 2.5  # for one that sounds like everyday conversation
    short: float = 2.0  # for a window that is too short to tell
    gain: float = 2.0  # on the distance from the voice's ordinary logits, once they are known
    doubt: float = 5.0  # the seconds of ordinary speech after which half of its offset is believed


TUNING = Tuning()
BOUND = 1.5  # the largest offset of any logit
LEAD = 2.5  # of neutral's logit in ordinary speech, for a model that does not record its own
BRIEF = 1.0  # the seconds at which a window gets half of `Tuning.short`
FULL = 4.0  # seconds; longer windows weigh no more
# An emotion that a voice has kept up from the start is not its ordinary sound. So the baseline
# fades out as the neutral share, over the commonest emotion's, falls under this.
FADES, STEEPNESS = 0.7, 5
# Conversation is mostly neutral, whatever label but anger the model leans to. These are the scores
# of its gate at which a voice, and one window, are as likely to be conversation as not.
VOICE_TALKS, WINDOW_TALKS, TALK_WIDTH = -0.15, -0.4, 0.05
ANGER = 0.75  # its share of `Tuning.talk`: conversation is seldom mistaken for it


class Baseline:
    """One voice's running estimate. It does nothing for a model that has no neutral label."""

    def __init__(self, model: Model, on: bool = True, tuning: Tuning = TUNING) -> None:
        self._model, self._tuning = model, tuning
        self._neutral = np.array([emotion(label) == "neutral" for label in model.info.labels])
        self._on = on and self._neutral.sum() == 1
        self._ordinary = np.array(model.info.ordinary or LEAD * self._neutral)
        self._angry = np.array([emotion(label) == "angry" for label in model.info.labels])
        self._in_talk = tuning.talk * (self._neutral + ANGER * self._angry)
        # Sums over the speech so far, weighted by seconds.
        self._seconds = np.zeros(len(self._neutral))  # of each label, as the model alone hears them
        self._gate = 0.0
        self._gaps, self._plain = np.zeros(len(self._neutral)), 0.0  # of ordinary speech alone

    def apply(self, window: Reading) -> Reading:
        """A window's reading against the speech so far."""
        if not self._seconds.any():
            return window
        tuning, (clarity, seconds, gap) = self._tuning, self._measure(window)
        calm = self._calm(~self._neutral)
        talk = self._talk(window, seconds) * self._calm(self._angry)
        trust = max(calm, talk)
        offset = trust * (self._gaps / (self._plain + tuning.doubt)).clip(-BOUND, BOUND)
        # Conversation is livelier than its neutral label says, so its distances are not stretched.
        known = calm * (1 - talk) * self._plain / (self._plain + tuning.doubt)
        lean = calm * tuning.calm + trust * tuning.short / (
            1 + (window.size / SAMPLE_RATE / BRIEF) ** 4
        )
        shift = clarity * (known * (tuning.gain - 1) * (gap - offset) - offset)
        reading = self._model.shifted(window, shift + lean * self._neutral + talk * self._in_talk)
        # Arousal and valence take only the offset, so that they still vary within neutral speech.
        return replace(reading, scales=self._model.shifted(window, -clarity * offset).scales)

    def hear(self, window: Reading) -> Reading:
        """`apply`, and then learn from the window."""
        reading = self.apply(window)
        if self._on:
            _, seconds, gap = self._measure(window)
            lean = self._talk(window, seconds) * self._in_talk
            plain = seconds * softmax(window.logits + lean)[self._neutral].item()
            self._seconds += seconds * softmax(window.logits)
            self._gate += seconds * self._model.talk_score(window)
            self._gaps += plain * gap
            self._plain += plain
        return reading

    def _measure(self, window: Reading) -> tuple[float, float, Vector]:
        """How much the model shrank a short window's logits, its weight, and their gap before."""
        info = self._model.info
        clarity = info.temperature / info.temperature_at(window.size)
        gap = window.logits / clarity - self._ordinary
        return clarity, clarity * min(window.size / SAMPLE_RATE, FULL), gap - gap.mean()

    def _calm(self, moods: NDArray[np.bool_]) -> float:
        """From 0, for a voice that has kept up one of these emotions, to 1."""
        ratio = self._seconds[self._neutral].item() / self._seconds[moods].max(initial=1e-9)
        return 1 - 1 / (1 + (ratio / FADES) ** STEEPNESS)

    def _talk(self, window: Reading, seconds: float) -> float:
        """From 0 to 1: whether the voice, and this window of it too, sound like conversation."""
        own = self._model.talk_score(window)
        voice = (self._gate + seconds * own) / (self._seconds.sum() + seconds)
        return (1 + math.tanh(min(voice - VOICE_TALKS, own - WINDOW_TALKS) / TALK_WIDTH / 2)) / 2
