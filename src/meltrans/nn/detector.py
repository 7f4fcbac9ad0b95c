"""A tiny network that tells speech from silence, noise and music."""

import torch
from torch import Tensor, nn

from meltrans.nn.logmel import WINDOW, MelPower, mel_filters
from meltrans.runtime.speech import CONTEXT, FRAME

BANDS = 48
WIDTH = 64
DILATIONS = (1, 2, 4, 8, 12)


class SpeechNet(nn.Module):
    """Samples (B, CONTEXT + N * FRAME) -> logits (B, N).

    It hears 100 Hz to 4 kHz, so telephone speech is nothing new, and it sees only each frame's
    spectral shape and change of level, so gain does not matter. No convolution is padded: a frame's
    answer is the same however the audio is cut.
    """

    def __init__(self) -> None:
        super().__init__()
        assert (1 + 2 + 2 * sum(DILATIONS)) * FRAME + WINDOW - FRAME == CONTEXT
        self.power = MelPower(mel_filters(BANDS, 100, 4000), FRAME)
        self.first = self._layer(BANDS + 1, 1)
        self.layers = nn.ModuleList(self._layer(WIDTH, dilation) for dilation in DILATIONS)
        self.last = nn.Conv1d(WIDTH, 1, 1)

    @staticmethod
    def _layer(inputs: int, dilation: int) -> nn.Module:
        convolution = nn.Conv1d(inputs, WIDTH, 3, dilation=dilation, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm1d(WIDTH), nn.ReLU())

    def features(self, samples: Tensor) -> Tensor:
        """(B, T) -> (B, BANDS + 1, frames)"""
        power = self.power(samples).transpose(1, 2)
        # The floor lies under 16-bit dither, and over the rounding error of a constant offset.
        # It is a clamp because the ONNX optimiser takes so small an addend for zero.
        level = power.mean(1, keepdim=True).clamp(min=1e-12)
        shape = (power / level + 1e-4).log() / 4
        change = (level[..., 1:] / level[..., :-1]).log().clamp(-4, 4)
        return torch.cat([shape[..., 1:], change], dim=1)

    def classify(self, features: Tensor) -> Tensor:
        x = self.first(features)
        for layer, dilation in zip(self.layers, DILATIONS, strict=True):
            x = x[..., 2 * dilation :] + layer(x)
        return self.last(x)[:, 0]

    def forward(self, samples: Tensor) -> Tensor:
        return self.classify(self.features(samples))
