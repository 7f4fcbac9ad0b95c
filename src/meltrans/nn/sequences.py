"""Padded batches of sequences: masks, means and positions."""

import math

import torch
from torch import Tensor


def valid(lengths: Tensor, size: int) -> Tensor:
    """(B,) -> (B, size), true inside each clip."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def masked_mean(x: Tensor, keep: Tensor) -> Tensor:
    """(..., N, D), (..., N) -> (..., D); zero where nothing is kept."""
    weights = keep[..., None].to(x.dtype)
    return (x * weights).sum(-2) / weights.sum(-2).clamp(min=1)


def sinusoids(like: Tensor) -> Tensor:
    """(B, N, D) -> (N, D) position encodings, laid out as Whisper's are."""
    half = like.shape[2] // 2
    rates = torch.exp(torch.arange(half, device=like.device) * (-math.log(10_000) / (half - 1)))
    angles = torch.arange(like.shape[1], device=like.device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)
