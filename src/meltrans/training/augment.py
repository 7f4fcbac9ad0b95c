"""Random changes of voice, room, noise and line that leave the emotion as it was."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from meltrans.audio import Samples, degrade
from meltrans.runtime.windows import LONGEST
from meltrans.training import synthesis


class Augmenter:
    """Uses the recordings in `noise` and `rooms` where given, beside synthesised ones."""

    def __init__(self, noise: Path | None = None, rooms: Path | None = None) -> None:
        self.noises = degrade.load_sounds(noise) if noise else []
        self.rooms = degrade.load_sounds(rooms) if rooms else []

    def __call__(self, speech: Samples, rng: Generator) -> Samples:
        speech = degrade.change_speed(_resize(speech, rng), rng.uniform(0.92, 1.08))
        if rng.random() < 0.35:
            speech = degrade.reverberate(speech, self.room(rng))
        if rng.random() < 0.5:
            speech = degrade.add_noise(speech, self.noise(len(speech), rng), rng.uniform(5, 35))
        return self.channel(speech, rng)

    def noise(self, size: int, rng: Generator) -> Samples:
        if self.noises and rng.random() < 0.7:
            return degrade.excerpt(self.noises[rng.integers(len(self.noises))], size, rng)
        return synthesis.noise(size, rng)

    def room(self, rng: Generator) -> Samples:
        if self.rooms and rng.random() < 0.7:
            return self.rooms[rng.integers(len(self.rooms))]
        return synthesis.room(rng)

    def channel(self, speech: Samples, rng: Generator) -> Samples:
        if rng.random() < 0.6:
            speech = synthesis.colour(speech, rng, 2.5)
        return degrade.telephone(speech) if rng.random() < 0.2 else speech


def _resize(speech: Samples, rng: Generator) -> Samples:
    """Crop or repeat, so that neither length nor the exact start of speech says anything."""
    if len(speech) > LONGEST // 2 and rng.random() < 0.6:
        size = int(rng.integers(LONGEST // 4, LONGEST // 2))
    elif rng.random() < 0.12:
        return np.resize(speech, rng.integers(LONGEST // 2, LONGEST))
    else:
        size = int(len(speech) * rng.uniform(0.85, 1))
    start = rng.integers(len(speech) - size + 1)
    return speech[start : start + size]
