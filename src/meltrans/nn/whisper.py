"""The first layers of Whisper's encoder, run at a clip's own length."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from meltrans.nn.attention import Attention
from meltrans.nn.logmel import LogMel
from meltrans.nn.replaceable import replaceable
from meltrans.nn.sequences import pool, sinusoids, valid, zero_padding

HEAD_WIDTH = 64


class Inner(NamedTuple):
    """The sizes that pruning may lower, as none of them shows outside the encoder."""

    neurons: int  # in each feed-forward layer
    channels: int  # between the two convolutions
    keys: int  # in each head of attention


class Convolution(nn.Linear):
    """A convolution over three frames as a matrix product, which int8 runs quickly."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__(3 * inputs, outputs)
        self.stride = stride

    @replaceable
    def taps(self, padded: Tensor) -> Tensor:
        count = padded.shape[1] - 2
        return torch.cat([padded[:, i : i + count : self.stride] for i in range(3)], dim=2)

    def forward(self, x: Tensor) -> Tensor:
        """(B, N, inputs) -> (B, ceil(N / stride), outputs)"""
        return super().forward(self.taps(F.pad(x, (0, 0, 1, 1))))


class WhisperLayer(nn.Module):
    def __init__(self, width: int, inner: Inner) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention = Attention(width, width // HEAD_WIDTH, inner.keys)
        self.feed_forward_norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, inner.neurons)
        self.down = nn.Linear(inner.neurons, width)

    def forward(self, x: Tensor, lengths: Tensor, halve: bool) -> tuple[Tensor, Tensor]:
        mixed = self.attention.mix(self.attention_norm(x), valid(lengths, x.shape[1]))
        if halve:  # before the linear layer, which gives the same for half the work
            (mixed, _), (x, lengths) = pool(mixed, lengths, 2), pool(x, lengths, 2)
        x = x + self.attention.out(mixed)
        return x + self.down(F.gelu(self.up(self.feed_forward_norm(x)))), lengths


class WhisperEncoder(nn.Module):
    """(B, T) samples -> (B, N, width) hidden states after `depth` layers, one per 20 ms.

    `half_rate` makes that 40 ms, for 60% of the work. Frames are paired after the first attention,
    as pairing them sooner loses more of what Whisper learnt.
    """

    def __init__(
        self, log_mel: LogMel, width: int, inner: Inner, depth: int, half_rate: bool
    ) -> None:
        super().__init__()
        self.width, self.half_rate = width, half_rate
        self.period_ms = (4 if half_rate else 2) * LogMel.period_ms
        self.log_mel = log_mel
        self.conv1 = Convolution(log_mel.width, inner.channels, stride=1)
        self.conv2 = Convolution(inner.channels, width, stride=2)
        self.layers = nn.ModuleList(WhisperLayer(width, inner) for _ in range(depth))
        self.taps = [depth]  # the layers whose states it gives, side by side; a teacher has several

    def forward(self, samples: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        x, lengths = self.log_mel(samples, lengths)
        x = zero_padding(F.gelu(self.conv1(x)), lengths)
        x = F.gelu(self.conv2(x))
        x = x + sinusoids(x)
        lengths = (lengths + 1) // 2
        states = []
        for number, layer in enumerate(self.layers, 1):
            x, lengths = layer(x, lengths, halve=self.half_rate and number == 1)
            if number in self.taps:
                states.append(x)
        return torch.cat(states, dim=2), lengths
