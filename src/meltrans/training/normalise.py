"""What the head learns from the training frames before its first step."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from meltrans.nn import Head
from meltrans.nn.statistics import moments
from meltrans.training.examples import Examples
from meltrans.training.features import Indices

MOST_WINDOWS = 2000
FEWEST_WINDOWS = 10  # for a corpus's mean to be trusted


def fit_normalisation(head: Head, examples: Examples, windows: Indices, blind: bool) -> None:
    some = windows[:: len(windows) // MOST_WINDOWS + 1]

    def sample() -> Iterator[Tensor]:
        for turn, window in enumerate(some):
            yield torch.tensor(examples.views[turn % len(examples.views)][window]).float()

    _standardise(head.mean, head.deviation, sample())
    if blind:
        _blind_to_corpus(head, examples, windows)
    if head.statistics is not None:
        rows = (moments(head.normalise(x)[None], torch.tensor([len(x)])) for x in sample())
        _standardise(head.statistics.mean, head.statistics.deviation, rows)


def _standardise(mean: Tensor, deviation: Tensor, blocks: Iterator[Tensor]) -> None:
    """Fill in each column's mean and deviation over all rows."""
    sums = sum(torch.stack([x.double().pow(power).sum(0) for power in range(3)]) for x in blocks)
    assert isinstance(sums, Tensor)
    _, first, second = sums / sums[0]
    mean.copy_(first)
    deviation.copy_((second - first**2).clamp(min=1e-4).sqrt())


def _blind_to_corpus(head: Head, examples: Examples, windows: Indices) -> None:
    """Hide the directions in which the corpora differ while saying the same thing.

    A corpus that lacks some labels is otherwise a shortcut to the others. The comparison uses the
    label that most corpora have, so that it hides rooms and microphones, not emotions.
    """
    by_label = []
    for target in np.unique(examples.targets[windows]):
        same = windows[examples.targets[windows] == target]
        groups = [
            same[examples.corpora[same] == name] for name in np.unique(examples.corpora[same])
        ]
        by_label.append([group for group in groups if len(group) >= FEWEST_WINDOWS])
    groups = max(by_label, key=len)
    if len(groups) < 2:
        return
    clean = examples.views[0]
    means = [np.mean([clean[w].mean(0, dtype=np.float32) for w in group], 0) for group in groups]
    centres = torch.from_numpy(np.stack(means)) / head.deviation
    count = min(len(groups) - 1, len(head.blind))
    head.blind.zero_()
    head.blind[:count] = torch.linalg.svd(centres - centres.mean(0), full_matrices=False).Vh[:count]
