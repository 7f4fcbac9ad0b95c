"""Convolutions over time and frequency before the streams, which the paper does not have."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from meltrans.nn.sequences import valid

LAYERS = 3  # each halves the bands
KERNEL = (3, 5)  # frames, bands


class Stem(nn.Module):
    """Log-mel (B, N, bands) -> (B, N, width): each frame, and what moves around it.

    A linear projection must learn a rising harmonic anew at every pitch. These learn it once.
    """

    def __init__(self, bands: int, channels: int) -> None:
        super().__init__()
        self.width = bands + channels * -(-bands // 2**LAYERS)
        self.layers = nn.ModuleList()
        for inputs in [1] + [channels] * (LAYERS - 1):
            layer = nn.Conv2d(inputs, channels, KERNEL, (1, 2), (KERNEL[0] // 2, KERNEL[1] // 2))
            nn.init.kaiming_normal_(layer.weight)
            self.layers.append(layer)

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        inside = valid(lengths, frames.shape[1])[..., None, None]
        x = frames[..., None]  # channels lie last in memory, which trains a third faster
        for layer in self.layers:
            x = F.relu(layer((x * inside).permute(0, 3, 1, 2))).permute(0, 2, 3, 1)
        return torch.cat([frames, x.transpose(2, 3).flatten(2)], dim=2)
