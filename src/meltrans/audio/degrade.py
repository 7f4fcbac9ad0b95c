"""What rooms, lines and microphones do to speech. Augmentation and the noise sweep share these."""

from pathlib import Path

import numpy as np
import soxr

from meltrans.audio.recording import Recording
from meltrans.audio.samples import SAMPLE_RATE, Samples
from meltrans.audio.search import find_audio
from meltrans.errors import MeltransError
from meltrans.files import digest, file_digest

MU = 255
LONGEST_SOUND = 300  # seconds that are kept of each noise or room file


def load_sounds(folder: Path) -> list[Samples]:
    """Every noise recording or room response in a folder."""
    sounds = [Recording(path, end=LONGEST_SOUND).read() for path in find_audio(folder)]
    sounds = [sound for sound in sounds if sound.any()]
    if not sounds:
        raise MeltransError(f"{folder}: not a folder with audio files that hold any sound")
    return sounds


def sounds_digest(folder: Path) -> str:
    """Identifies such a folder by its content."""
    return digest([file_digest(path) for path in find_audio(folder)])


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(np.square(samples)))) if len(samples) else 0.0


def as_loud_as(samples: Samples, other: Samples) -> Samples:
    return samples * (rms(other) / max(rms(samples), 1e-12))


def excerpt(noise: Samples, size: int, rng: np.random.Generator) -> Samples:
    """A looped stretch around a point drawn by loudness, as noise clips can be mostly silence."""
    points = rng.integers(len(noise), size=64)
    weights = np.abs(noise[points].astype(np.float64))
    anchor = rng.choice(points, p=weights / weights.sum()) if weights.any() else noise.argmax()
    start = anchor - rng.integers(max(size, 1))
    return noise[np.arange(start, start + size) % len(noise)]


def add_noise(speech: Samples, noise: Samples, snr: float) -> Samples:
    """Mix in noise of the same length, `snr` dB below the speech's mean power."""
    return speech + as_loud_as(noise, speech) / np.float32(10 ** (snr / 20))


def reverberate(speech: Samples, room: Samples) -> Samples:
    """Convolve with a room response, keeping the speech's timing, length and level."""
    room = room[max(int(np.abs(room).argmax()) - 16, 0) :][: max(len(speech), 1)]
    size = 1 << (len(speech) + len(room)).bit_length()
    wet = np.fft.irfft(np.fft.rfft(speech, size) * np.fft.rfft(room, size))[: len(speech)]
    return as_loud_as(wet.astype(np.float32), speech)


def equalise(speech: Samples, hertz: Samples, decibels: Samples) -> Samples:
    """Apply a gain curve that is given at a few frequencies."""
    size = 1 << len(speech).bit_length()
    gain = 10 ** (np.interp(np.fft.rfftfreq(size, 1 / SAMPLE_RATE), hertz, decibels) / 20)
    shaped = np.fft.irfft(np.fft.rfft(speech, size) * gain.astype(np.float32), size)
    return shaped[: len(speech)].astype(np.float32)


def telephone(speech: Samples) -> Samples:
    """Pass through an 8 kHz, 8-bit mu-law line, with the peak at half its full scale."""
    scale = max(2 * float(np.abs(speech).max(initial=0)), 1e-12)
    narrow = soxr.resample(speech / scale, SAMPLE_RATE, 8000)
    codes = np.round(127 * np.log1p(MU * np.abs(narrow)) / np.log1p(MU))
    narrow = np.sign(narrow) * np.expm1(codes / 127 * np.log1p(MU)) / MU
    wide = soxr.resample(np.append(narrow, 0).astype(np.float32), 8000, SAMPLE_RATE)
    return wide[: len(speech)] * scale


def change_speed(speech: Samples, factor: float) -> Samples:
    """Play faster or slower, which also moves pitch and formants, as another speaker would."""
    return soxr.resample(speech, SAMPLE_RATE * factor, SAMPLE_RATE, "MQ")
