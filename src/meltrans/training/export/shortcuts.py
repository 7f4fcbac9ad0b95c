"""The network's steps as they are exported: for one window, which has no padding to mask.

On so little data an operation costs about as much to call as to compute, so each step here is
written in as few as will do. All of them are standard ONNX.
"""

import math
from inspect import unwrap

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from meltrans.nn import sequences
from meltrans.nn.attention import HIDDEN, Attention, Block
from meltrans.nn.cue import CueStream
from meltrans.nn.logmel import HOP, WINDOW, MelPower
from meltrans.nn.relationship import Stage
from meltrans.nn.replaceable import Replacements
from meltrans.nn.whisper import Convolution
from meltrans.runtime.windows import LONGEST

TABLED = LONGEST // HOP  # positions whose encodings ONNX Runtime computes once, as it loads
DENSE_UP_TO = 25  # frames a second; with more, gathering each window is the quicker way


def _runs(rows: Tensor, starts: Tensor, offsets: Tensor) -> Tensor:
    """(N, D) -> (1, starts, offsets * D): for each start, the rows at those offsets from it."""
    gathered = F.embedding(starts[:, None] + offsets, rows)
    return gathered.reshape(1, -1, len(offsets) * rows.shape[1])


def _taps(self: Convolution, padded: Tensor) -> Tensor:
    starts = torch.arange(0, padded.shape[1] - 2, self.stride)
    return _runs(padded.squeeze(0), starts, torch.arange(3))


def _mean(x: Tensor, keep: Tensor) -> Tensor:
    """As a product, which is several times quicker than a reduction over this axis."""
    return torch.ones(1, x.shape[1]) @ x.squeeze(0) / x.shape[1]


def _pool(x: Tensor, lengths: Tensor, size: int) -> tuple[Tensor, Tensor]:
    count = x.shape[1]
    if size == 2:  # a last frame that has no partner is paired with itself
        first = torch.arange(0, count, 2)
        a, b = (x.index_select(1, rows) for rows in (first, (first + 1).clamp(max=count - 1)))
        return (a + b) * 0.5, (lengths + 1) // 2
    starts = torch.arange(0, count, size)[:, None]
    # Whatever lies past the end reads the one row of zeros.
    rows = (starts + torch.arange(size)).clamp(max=count)
    sums = F.embedding(rows, F.pad(x.squeeze(0), (0, 0, 0, 1))).sum(1)
    return (sums / (count - starts).clamp(max=size))[None], (lengths + size - 1) // size


def _sinusoids(like: Tensor) -> Tensor:
    """Rows of a table, and then those that a window longer than any of ours would need."""
    _, count, width = like.shape
    table = sequences.encode_positions(torch.arange(TABLED), width)
    tabled = torch.sym_min(count, TABLED)
    rest = sequences.encode_positions(torch.arange(tabled, count), width)
    return torch.cat([F.embedding(torch.arange(tabled), table), rest])


def _mel_power(self: MelPower, samples: Tensor) -> Tensor:
    """With each frame folded twice, which leaves a quarter of the products.

    Even bins need only the sum of a frame's two halves, and odd bins their difference. Of that,
    cosines need only the part that is symmetric about its centre, and sines the rest.
    """
    size = WINDOW // 4
    piece = math.gcd(size, self.hop)
    count, run = samples.shape[1] // piece, torch.arange(size // piece)
    whole = samples[:, : count * piece]
    onward, backward = (x.reshape(-1, piece) for x in (whole, whole.flip(1)))
    starts = torch.arange(0, count - WINDOW // piece + 1, self.hop // piece)
    hann = np.hanning(WINDOW + 1)[:-1].reshape(4, size)
    first, third = (_runs(onward, starts, run + n * len(run)) * _constant(hann[n]) for n in (0, 2))
    second, fourth = (
        _runs(backward, count - starts, run - (n + 1) * len(run)) * _constant(hann[n, ::-1])
        for n in (1, 3)
    )
    powers = []
    for row in (0, 1):
        bins = self.bins[row::2]
        fold = torch.sub if bins[0] % 2 else torch.add
        early, late = fold(first, third), fold(second, fourth)
        angles = np.outer(np.arange(size) - (size - 0.5), bins) * (2 * np.pi / WINDOW)
        real = (early + late) @ _constant(np.cos(angles))
        imaginary = (early - late) @ _constant(np.sin(angles))
        powers.append((real * real + imaginary * imaginary) @ self.filters[row::2])
    return powers[0] + powers[1]


def _constant(array: NDArray[np.float64]) -> Tensor:
    return torch.tensor(array.astype(np.float32))


def _mix(self: Attention, x: Tensor, memory: Tensor, bias: Tensor | None = None) -> Tensor:
    """x (1, N, D) attends to `memory` (1, M, D), with `bias` (N, M) added to the scores."""
    # Without a batch axis, ONNX Runtime takes the scale and the transposes into the products.
    q, k, v = (
        projected.view(-1, self.heads, projected.shape[2] // self.heads)
        for projected in (self.query(x), self.key(memory), self.value(memory))
    )
    scores = q.transpose(0, 1) @ k.permute(1, 2, 0) * q.shape[2] ** -0.5
    mixed = (scores if bias is None else scores + bias).softmax(2) @ v.transpose(0, 1)
    return mixed.transpose(0, 1).reshape(1, -1, x.shape[2])


def _attend(self: Attention, x: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
    return self.out(_mix(self, x, memory, bias))


def _stage(
    self: Stage, x: Tensor, lengths: Tensor, words: Tensor, counts: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Attention over everything, with a bias that hides what lies outside a window or a word."""
    word_encoder, object_encoder = self.word_encoder, self.object_encoder
    if word_encoder.longest_segment > DENSE_UP_TO:
        return unwrap(Stage.forward)(self, x, lengths, words, counts)
    n, nx = x.shape[1], words.shape[1]
    j = torch.arange(n)
    # Equation 10 without its division: z * N < (j + 1) * Nx <= (z + 1) * N.
    past = (j[:, None] + 1) * nx - torch.arange(nx) * n
    own_word = (past > 0) & (past <= n)
    near = (j.float()[:, None] - j.float()).abs() <= object_encoder.reach
    to_words, to_frames = (torch.where(seen, 0.0, HIDDEN) for seen in (own_word, near))
    words = word_encoder.norm(words + _attend(word_encoder.attention, words, x, to_words.T))
    bias = torch.cat([to_frames, to_words], 1)
    for block in object_encoder.blocks:
        assert isinstance(block, Block)
        x = block.update(x, _attend(block.attention, x, torch.cat([x, words], 1), bias))
    return self.jointing(x, lengths, words)


SHORTCUTS: Replacements = {
    sequences.zero_padding: lambda x, lengths: x,
    sequences.masked_mean: _mean,
    sequences.pool: _pool,
    sequences.sinusoids: _sinusoids,
    MelPower.forward: _mel_power,
    Convolution.taps: _taps,
    Attention.mix: lambda self, x, visible: _mix(self, x, x),
    Stage.forward: _stage,
    CueStream.hide: lambda self, c, mask: c + self.mask_embedding.bias,
}
