"""Drawing balanced, cropped and padded batches from cached frames."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from meltrans.training.features import Indices
from meltrans.training.ragged import Ragged

SORTED_TOGETHER = 8  # batches; sorting by length saves padding, and more would unmix the classes
CLEAN_SHARE = 1 / 3  # of the draws; the augmented views share the rest
CORPUS_BALANCE = 0.25  # from 0, where clips weigh the same, to 1, where corpora do


class Draw(NamedTuple):
    view: int
    window: int
    start: int
    length: int


@dataclass(frozen=True)
class Examples:
    """Arrays have one entry for each window of the corpus."""

    views: list[Ragged]
    targets: Indices
    corpora: NDArray[np.str_]
    owners: Indices
    sizes: Indices  # in samples

    def epoch(
        self, windows: Indices, batch_size: int, crop: float, rng: np.random.Generator
    ) -> list[list[Draw]]:
        """As many draws as there are windows, with each class drawn equally often."""
        windows = rng.permutation(windows)
        # Evenly spaced points on the cumulative weights: less noisy than independent draws.
        points = (np.arange(len(windows)) + rng.random()) / len(windows)
        chosen = np.searchsorted(self._weights(windows).cumsum(), points).clip(max=len(windows) - 1)
        draws = []
        for window in rng.permutation(windows[chosen]).tolist():
            clean = len(self.views) == 1 or rng.random() < CLEAN_SHARE
            view = 0 if clean else int(rng.integers(1, len(self.views)))
            whole = int(self.views[view].lengths[window])
            length = max(round(whole * (1 - crop * rng.random())), 1)
            draws.append(Draw(view, window, int(rng.integers(whole - length + 1)), length))
        batches = []
        for start in range(0, len(draws), SORTED_TOGETHER * batch_size):
            pool = sorted(draws[start : start + SORTED_TOGETHER * batch_size], key=_length)
            batches += [pool[i : i + batch_size] for i in range(0, len(pool), batch_size)]
        return [batches[i] for i in rng.permutation(len(batches))]

    def batch(self, draws: list[Draw]) -> tuple[Tensor, Tensor, Tensor]:
        """Frames, lengths and targets."""
        frames = [self.views[d.view][d.window][d.start : d.start + d.length] for d in draws]
        return *pad(frames), torch.from_numpy(self.targets[[draw.window for draw in draws]])

    def _weights(self, windows: Indices) -> NDArray[np.float64]:
        """Classes weigh the same. Within one, the clips of small corpora count for more."""
        targets = self.targets[windows]
        cells = list(zip(self.corpora[windows].tolist(), targets.tolist(), strict=True))
        counts = Counter(cells)
        weights = np.array([counts[cell] ** -CORPUS_BALANCE for cell in cells])
        weights /= np.bincount(targets, weights)[targets]
        return weights / weights.sum()


def pad(frames: list[NDArray[np.float16]]) -> tuple[Tensor, Tensor]:
    padded = pad_sequence([torch.tensor(clip) for clip in frames], batch_first=True)
    return padded.float(), torch.tensor([len(clip) for clip in frames])


def _length(draw: Draw) -> int:
    return draw.length
