"""What the head learns from the training frames before its first step."""

from collections.abc import Iterator

import torch
from torch import Tensor

from meltrans.nn import Head, MelTrans
from meltrans.nn.statistics import moments
from meltrans.training.examples import Examples
from meltrans.training.ragged import Indices
from meltrans.training.views import encode

MOST_WINDOWS = 1000


def fit_normalisation(model: Head | MelTrans, examples: Examples, windows: Indices) -> None:
    head, frames = model if isinstance(model, Head) else model.head, []
    for turn, window in enumerate(windows[:: len(windows) // MOST_WINDOWS + 1]):
        inputs = examples.views[turn % len(examples.views)][window]
        frames.append(inputs if isinstance(model, Head) else encode(model, inputs))

    def sample() -> Iterator[Tensor]:
        return (torch.tensor(x, device=head.mean.device).float() for x in frames)

    _standardise(head.mean, head.deviation, sample())
    if head.statistics is not None:
        rows = (moments(head.normalise(x)[None], x.new_tensor([len(x)])) for x in sample())
        _standardise(head.statistics.mean, head.statistics.deviation, rows)


def _standardise(mean: Tensor, deviation: Tensor, blocks: Iterator[Tensor]) -> None:
    """Fill in each column's mean and deviation over all rows."""
    sums = sum(torch.stack([x.double().pow(power).sum(0) for power in range(3)]) for x in blocks)
    assert isinstance(sums, Tensor)
    _, first, second = sums / sums[0]
    mean.copy_(first)
    deviation.copy_((second - first**2).clamp(min=1e-4).sqrt())
