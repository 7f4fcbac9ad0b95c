"""A short way from the frames to the classifier, which the paper does not have."""

import torch
from torch import Tensor, nn

from meltrans.nn.sequences import masked_mean, valid


def moments(frames: Tensor, lengths: Tensor) -> Tensor:
    """(B, N, C) -> (B, 2C): each channel's mean and deviation over time."""
    inside = valid(lengths, frames.shape[1])
    mean = masked_mean(frames, inside)
    variance = masked_mean(frames * frames, inside) - mean * mean
    return torch.cat([mean, variance.clamp(min=1e-4).sqrt()], dim=1)


def blank_probe(inputs: int, classes: int) -> nn.Linear:
    """A linear layer that says nothing, and that gradient descent leaves alone."""
    probe = nn.Linear(inputs, classes).requires_grad_(False)
    probe.weight.zero_()
    probe.bias.zero_()
    return probe


class Ordinary(nn.Module):
    """Gates that raise one label for plainly ordinary speech, such as reading or conversation.

    A bias towards neutral would cost every stranger's emotions. This one is zero until the speech
    is more like one of those kinds than like any that was acted. It is solved, not trained.
    """

    def __init__(self, inputs: int, gates: int, classes: int) -> None:
        super().__init__()
        self.score, self.lift = blank_probe(inputs, gates), blank_probe(1, classes)
        self.lift.register_parameter("bias", None)

    def forward(self, summary: Tensor) -> tuple[Tensor, Tensor]:
        """Moments -> what is added to the logits, and how far each gate (B, gates) is open."""
        scores = self.score(summary[:, : self.score.in_features])
        return self.lift(scores.amax(1, keepdim=True).relu()), scores


class Statistics(nn.Module):
    """The moments of frames (B, 2C) -> (B, D).

    The streams see the frames through a narrow projection. This keeps what that loses.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(2 * inputs))
        self.register_buffer("deviation", torch.ones(2 * inputs))
        self.project = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * inputs, width), nn.ReLU())

    def forward(self, summary: Tensor) -> Tensor:
        return self.project((summary - self.mean) / self.deviation)
