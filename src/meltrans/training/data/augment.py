"""Random changes of voice, room, noise and line that leave the emotion as it was."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from meltrans.audio import Samples, degrade
from meltrans.runtime.windows import LONGEST
from meltrans.training.data import synthesis
from meltrans.training.data.ragged import Indices

SPEEDS = (0.92, 1.08)


class Line(NamedTuple):
    """What lies between the room and the file."""

    equaliser: bool
    telephone: bool

    @classmethod
    def draw(cls, rng: Generator) -> Self:
        return cls(equaliser=rng.random() < 0.6, telephone=rng.random() < 0.2)

    def carry(self, speech: Samples, rng: Generator) -> Samples:
        if self.equaliser:
            speech = synthesis.colour(speech, rng, 2.5)
        return degrade.telephone(speech) if self.telephone else speech


class Augmentation(NamedTuple):
    """Everything that one view does to one window."""

    whole: int  # the window's samples
    start: int
    size: int  # taken from `start` on, and round again if the window ends
    speed: float
    room: bool
    snr: float | None  # in dB, if noise is added
    line: Line
    seed: int  # picks the room, the noise and the equaliser's curve

    @classmethod
    def draw(cls, whole: int, rng: Generator) -> Self:
        return cls(
            whole,
            *_cut(whole, rng),
            room=rng.random() < 0.35,
            snr=rng.uniform(5, 35) if rng.random() < 0.5 else None,
            line=Line.draw(rng),
            seed=int(rng.integers(2**62)),
        )

    @property
    def length(self) -> int:
        """How many samples will come out."""
        return round(self.size / self.speed)

    def origins(self, places: Indices) -> Indices:
        """Which of the window's samples come out at `places`."""
        return self.start + (places * self.speed).astype(np.int64) % (self.whole - self.start)


class Augmenter:
    """Uses the recordings in `noise` and `rooms` where given, beside synthesised ones."""

    def __init__(self, noise: Path | None = None, rooms: Path | None = None) -> None:
        self.noises = degrade.load_sounds(noise) if noise else []
        self.rooms = degrade.load_sounds(rooms) if rooms else []
        self.key = [folder and degrade.sounds_digest(folder) for folder in (noise, rooms)]

    def __call__(self, speech: Samples, plan: Augmentation) -> Samples:
        rng = np.random.default_rng(plan.seed)
        speech = degrade.change_speed(np.resize(speech[plan.start :], plan.size), plan.speed)
        if plan.room:
            speech = degrade.reverberate(speech, self.room(rng))
        if plan.snr is not None:
            speech = degrade.add_noise(speech, self.noise(len(speech), rng), plan.snr)
        return plan.line.carry(speech, rng)

    def noise(self, size: int, rng: Generator) -> Samples:
        if self.noises and rng.random() < 0.7:
            return degrade.excerpt(self.noises[rng.integers(len(self.noises))], size, rng)
        return synthesis.noise(size, rng)

    def room(self, rng: Generator) -> Samples:
        if self.rooms and rng.random() < 0.7:
            return self.rooms[rng.integers(len(self.rooms))]
        return synthesis.room(rng)


def _cut(whole: int, rng: Generator) -> tuple[int, int, float]:
    """Start, size and speed. Speech is cropped or repeated, so that its length says nothing."""
    if whole > LONGEST // 2 and rng.random() < 0.6:
        size = int(rng.integers(LONGEST // 4, LONGEST // 2))
    elif rng.random() < 0.12:
        return 0, int(rng.integers(LONGEST // 2, LONGEST)), rng.uniform(*SPEEDS)
    else:
        size = int(whole * rng.uniform(0.85, 1))
    return int(rng.integers(whole - size + 1)), size, rng.uniform(*SPEEDS)
