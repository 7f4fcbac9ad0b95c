"""Drawing balanced, cropped and padded batches of frames or samples."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from meltrans.audio.degrade import as_loud_as
from meltrans.training.data.ragged import Indices
from meltrans.training.data.views import View

# Sorting by length saves padding, but too much of it would unmix the classes.
SORTED_TOGETHER = 8  # batches, at least
MOST_POOLS = 24  # that are sorted in an epoch
CLEAN_SHARE = 1 / 3  # of the draws; the augmented views share the rest
CORPUS_BALANCE = 0.25  # from 0, where clips weigh the same, to 1, where corpora do
MOST_SAMPLED = 1000  # windows
MOST_VIEWS = 4  # for the probe and calibration; degraded speech stands in for an unseen corpus


class Draw(NamedTuple):
    view: int
    window: int
    start: int
    length: int
    other: "Draw | None" = None  # mixed in, for `share` of the input and of the label
    share: float = 0.0


@dataclass(frozen=True)
class Examples:
    """Arrays have one entry for each window of the corpus."""

    views: list[View]
    truth: NDArray[np.float32]  # each label's share of the votes; all 0 for unlabelled speech
    corpora: NDArray[np.str_]
    owners: Indices
    sizes: Indices  # in samples
    balanced: bool = True  # whether each class is drawn equally often

    @property
    def classes(self) -> int:
        return self.truth.shape[1]

    @cached_property
    def targets(self) -> Indices:
        return self.truth.argmax(1)

    def only(self, windows: Indices) -> "Examples":
        """What is known of some windows, numbered anew, without their views."""
        known = self.truth[windows], self.corpora[windows]
        return Examples([], *known, self.owners[windows], self.sizes[windows])

    def labelled(self, windows: Indices) -> Indices:
        return windows[self.truth[windows].any(1)]

    def by_corpus(self, windows: Indices) -> dict[str, Indices]:
        corpora = self.corpora[windows]
        return {name: windows[corpora == name] for name in np.unique(corpora).tolist()}

    def contrasting(self, windows: Indices) -> dict[str, Indices]:
        """The labelled windows of each corpus that has several classes."""
        parts = self.by_corpus(self.labelled(windows)).items()
        return {name: own for name, own in parts if np.ptp(self.targets[own])}

    def epoch(
        self, windows: Indices, batch_size: int, crop: float, rng: np.random.Generator
    ) -> list[list[Draw]]:
        """As many draws as there are windows, each as often as its weight says."""
        windows = rng.permutation(windows)
        count = len(windows)
        # Evenly spaced points on the cumulative weights: less noisy than independent draws.
        points = (np.arange(count) + rng.random()) / count
        chosen = np.searchsorted(self.weights(windows).cumsum(), points).clip(max=len(windows) - 1)
        draws = []
        for window in rng.permutation(windows[chosen]).tolist():
            clean = len(self.views) == 1 or rng.random() < CLEAN_SHARE
            view = 0 if clean else int(rng.integers(1, len(self.views)))
            whole = int(self.views[view].lengths[window])
            length = max(round(whole * (1 - crop * rng.random())), 1)
            draws.append(Draw(view, window, int(rng.integers(whole - length + 1)), length))
        batches = []
        together = batch_size * max(SORTED_TOGETHER, len(draws) // (MOST_POOLS * batch_size))
        for start in range(0, len(draws), together):
            pool = sorted(draws[start : start + together], key=_length)
            batches += [pool[i : i + batch_size] for i in range(0, len(pool), batch_size)]
        return [batches[i] for i in rng.permutation(len(batches))]

    def batch(self, draws: list[Draw]) -> tuple[Tensor, Tensor]:
        """Inputs and lengths."""
        return pad([self._input(draw) for draw in draws])

    def _input(self, draw: Draw) -> NDArray[Any]:
        own = self.views[draw.view][draw.window][draw.start : draw.start + draw.length]
        if draw.other is None:
            return own
        other = np.resize(self._input(draw.other), own.shape)
        if own.ndim == 1:  # samples, whose level is not normalised yet
            other = as_loud_as(other, own)
        return (1 - draw.share) * own.astype(np.float32) + draw.share * other.astype(np.float32)

    def sample(self, windows: Indices) -> Iterator[NDArray[Any]]:
        """Enough inputs to measure them by, from each view in turn."""
        return (view[window] for view, window in zip(cycle(self.views), thinned(windows)))

    def ordinary(self, windows: Indices) -> dict[str, Indices]:
        """The labelled windows of each other corpus, whose one label is taken to be assumed."""
        parts = self.by_corpus(self.labelled(windows)).items()
        return {name: own for name, own in parts if not np.ptp(self.targets[own])}

    def offsets(self, windows: Indices, limit: float) -> Tensor:
        """(all windows, classes): the log of each class's share in the window's corpus.

        Added to the logits in training, it tells the network what the corpus would, so that little
        is gained by learning corpora in place of emotions. A class that a corpus lacks gets
        `-limit`: a corpus with one label then still teaches that label, but only just.
        """
        names, corpora = np.unique(self.corpora, return_inverse=True)
        shares = np.zeros((len(names), self.classes))
        np.add.at(shares, corpora[windows], self.truth[windows] * self.weights(windows)[:, None])
        with np.errstate(divide="ignore"):
            logs = np.log(shares / shares.max(1, keepdims=True).clip(min=1e-12))
        return torch.from_numpy(logs.clip(min=-limit)[corpora]).float()

    def weights(self, windows: Indices) -> NDArray[np.float64]:
        """Classes weigh the same. Within one, the clips of small corpora count for more."""
        targets = self.targets[windows] * self.balanced
        cells = list(zip(self.corpora[windows].tolist(), targets.tolist(), strict=True))
        counts = Counter(cells)
        weights = np.array([counts[cell] ** -CORPUS_BALANCE for cell in cells])
        weights /= np.bincount(targets, weights)[targets]
        return weights / weights.sum()


def thinned(windows: Indices) -> Indices:
    return windows[:: len(windows) // MOST_SAMPLED + 1]


def mix(batch: list[Draw], alpha: float, rng: np.random.Generator) -> list[Draw]:
    """Mixup: each draw takes in up to half of another, by a share from Beta(alpha, alpha)."""
    shares = rng.beta(alpha, alpha, len(batch)).tolist()
    return [
        draw._replace(other=batch[other], share=min(share, 1 - share))
        for draw, other, share in zip(batch, rng.permutation(len(batch)), shares, strict=True)
    ]


def mixed(table: Tensor, draws: list[Draw]) -> Tensor:
    """Each draw's row of a table of windows, blended as its input is."""
    own, other = [d.window for d in draws], [(d.other or d).window for d in draws]
    return table[own].lerp(table[other], torch.tensor([[d.share] for d in draws]))


def pad(frames: list[NDArray[Any]]) -> tuple[Tensor, Tensor]:
    lengths = [len(clip) for clip in frames]
    padded = torch.zeros(len(frames), max(lengths), *frames[0].shape[1:])
    for row, clip in zip(padded, frames, strict=True):
        row[: len(clip)] = torch.tensor(clip)
    return padded, torch.tensor(lengths)


def _length(draw: Draw) -> int:
    return draw.length
