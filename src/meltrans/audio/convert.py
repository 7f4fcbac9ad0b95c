"""From a stream's own sample format, channels and rate to floats at 16 kHz."""

from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from meltrans.audio.samples import SAMPLE_RATE, Samples, check_format, to_float

OPPOSED = -0.5  # the correlation below which a channel is taken to be wired in reverse


class Converter:
    """Takes and gives blocks of (frames, channels); with `mix`, it gives one channel."""

    def __init__(self, rate: int, channels: int, mix: bool = True) -> None:
        check_format(rate, channels)
        self._mix = mix and channels > 1
        self._covariance = np.zeros((channels, channels))
        self._nothing = np.zeros((0, 1 if mix else channels), np.float32)
        self._resampler = None
        if rate != SAMPLE_RATE:
            self._resampler = soxr.ResampleStream(rate, SAMPLE_RATE, self._nothing.shape[1])

    def feed(self, block: NDArray[Any]) -> Samples:
        samples = self._mixed(to_float(block)) if self._mix else to_float(block)
        if self._resampler is None:
            return samples
        return self._resampler.resample_chunk(np.ascontiguousarray(samples))

    def close(self) -> Samples:
        if self._resampler is None:
            return self._nothing
        return self._resampler.resample_chunk(self._nothing, last=True)

    def _mixed(self, block: Samples) -> Samples:
        """Average the channels, first turning over any that would cancel the loudest one."""
        rows = np.ascontiguousarray(block.T)
        centred = rows - rows.mean(axis=1, keepdims=True)
        # einsum, because a matrix product would wake BLAS threads that the user did not ask for.
        self._covariance += np.einsum("it,jt->ij", centred, centred)
        power = self._covariance.diagonal()
        loudest = power.argmax()
        opposed = self._covariance[loudest] < OPPOSED * np.sqrt(power * power[loudest])
        weights = np.where(opposed == opposed[0], 1, -1) / len(rows)
        return np.einsum("i,it->t", weights.astype(np.float32), rows)[:, None]
