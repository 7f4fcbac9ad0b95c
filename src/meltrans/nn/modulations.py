"""How the log-mel ripples in time and frequency, which the paper does not measure.

A band's level says much about the voice and the microphone. How fast it moves, and whether the
harmonics rise or fall, says more about the emotion. The filters are fixed, so none can overfit.
"""

import math

import torch
from torch import Tensor, nn

from meltrans.nn.sequences import masked_mean, valid

# Gabor filters: cycles per frame or band, and the deviation of the envelope in frames or bands.
RATES = ((0, 1.5), (0.02, 20), (0.04, 10), (0.08, 5), (0.16, 2.5), (0.28, 1.4))
SCALES = ((0, 4), (0.04, 8), (0.08, 6), (0.16, 4), (0.24, 4), (0.32, 4), (0.42, 4))
FRAME_STEP, BAND_STEP = 2, 4  # between the filters' centres
EXEMPLARS = 512


def gabor(filters: Tensor, centres: Tensor, inside: Tensor) -> Tensor:
    """(F, 2), (M,), (B, N) -> (B, 2, F, M, N): cosines and sines, cut to what is `inside`."""
    cycles, deviation = filters[:, :1, None], filters[:, 1:, None]
    distance = (torch.arange(inside.shape[1], device=inside.device) - centres[:, None]).float()
    # The floor spares the processor subnormal numbers, which are very slow.
    envelope = (-0.5 * (distance / deviation) ** 2).clamp(min=-30).exp() * inside[:, None, None]
    envelope = (envelope / envelope.sum(3, keepdim=True))[:, None]
    angles = 2 * math.pi * cycles * distance
    waves = envelope * torch.stack([angles.cos(), angles.sin()])
    return waves - envelope * (waves.sum(4, keepdim=True) * (cycles > 0))  # deaf to a constant


class Modulations(nn.Module):
    """Log-mel (B, N, bands) -> (B, width): the mean, deviation and trend of each ripple's size."""

    rates: Tensor
    across: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        centres = torch.arange(BAND_STEP // 2, bands, BAND_STEP)
        across = gabor(torch.tensor(SCALES), centres, torch.ones(1, bands))
        self.register_buffer("across", across.reshape(-1, bands).T.contiguous(), persistent=False)
        self.register_buffer("rates", torch.tensor(RATES), persistent=False)
        # Three figures, of two spectrograms, in two directions, for each pair of centres.
        self.width = 3 * 2 * 2 * len(RATES) * len(SCALES) * len(centres) // 2

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        inside = valid(lengths, frames.shape[1])
        centres = torch.arange(0, frames.shape[1], FRAME_STEP, device=frames.device)
        along = gabor(self.rates, centres, inside)
        # The fourth root of the power stresses loud speech, where its logarithm stresses quiet.
        root = torch.exp(frames * inside[..., None] * math.log(10))
        root = root / masked_mean(root, inside).mean(1)[:, None, None]
        sizes = torch.cat([self._sizes(x, along) for x in (frames, root)], dim=2)
        kept = centres < lengths[:, None]
        mean = masked_mean(sizes, kept)
        centred = sizes - mean[:, None]
        deviation = masked_mean(centred * centred, kept).sqrt()
        place = (2 * centres / lengths[:, None] - 1)[..., None]
        trend = masked_mean(centred * place, kept) / (mean + 1e-4)
        return torch.cat([(mean + 1e-4).log(), (deviation + 1e-4).log(), trend], dim=1)

    def _sizes(self, x: Tensor, along: Tensor) -> Tensor:
        """(B, N, bands) -> (B, M, C): the size of each rising and each falling ripple."""
        filtered = (along.flatten(1, 3) @ (x @ self.across)).unflatten(1, (2, len(RATES), -1))
        (cc, cs), (sc, ss) = (part.chunk(2, dim=3) for part in filtered.unbind(1))
        power = torch.cat([(cc - ss) ** 2 + (cs + sc) ** 2, (cc + ss) ** 2 + (cs - sc) ** 2], 1)
        return (power[..., ::2] + power[..., 1::2]).sqrt().transpose(1, 2).flatten(2)


class Likeness(nn.Module):
    """Log-mel (B, N, bands) -> (B, EXEMPLARS): how like each stored window its ripples are.

    A linear layer on these is a kernel machine, which can read each kind of voice in its own way.
    """

    mean: Tensor
    scale: Tensor
    exemplars: Tensor

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.ripples = Modulations(bands)
        self.register_buffer("mean", torch.zeros(self.ripples.width))
        self.register_buffer("scale", torch.ones(self.ripples.width))
        self.register_buffer("exemplars", torch.zeros(self.ripples.width, EXEMPLARS))

    def directions(self, ripples: Tensor) -> Tensor:
        return nn.functional.normalize((ripples - self.mean) * self.scale, dim=1)

    def kernel(self, ripples: Tensor) -> Tensor:
        return (self.directions(ripples) @ self.exemplars - 1).exp()

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        return self.kernel(self.ripples(frames, lengths))
