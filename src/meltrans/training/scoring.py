"""The float head's answers for whole clips, combined over windows as the runtime does."""

from dataclasses import dataclass

import numpy as np
import torch

from meltrans.nn import Head
from meltrans.runtime.model import Vector, softmax
from meltrans.training.examples import Examples, pad
from meltrans.training.features import Indices
from meltrans.training.ragged import Ragged

BATCH = 16


@torch.inference_mode()
def window_logits(head: Head, frames: Ragged, windows: Indices) -> Vector:
    head.eval()
    logits = np.zeros((len(windows), head.classes))
    by_length = frames.lengths[windows].argsort(kind="stable")
    for start in range(0, len(windows), BATCH):
        rows = by_length[start : start + BATCH]
        batch = (part.to(head.mean.device) for part in pad([frames[w] for w in windows[rows]]))
        logits[rows] = head(*batch).logits.cpu().numpy()
    return logits


def by_clip(values: Vector, owners: Indices, sizes: Indices) -> tuple[Indices, Vector]:
    """The clips, and the mean of each one's windows, weighted by their size."""
    clips, rows = np.unique(owners, return_inverse=True)
    sums = np.zeros((len(clips), values.shape[1]))
    np.add.at(sums, rows, values * sizes[:, None])
    return clips, sums / np.bincount(rows, sizes)[:, None]


@dataclass(frozen=True)
class HeldOut:
    """Windows that the head has not trained on, scored by clip with the classes balanced."""

    examples: Examples
    windows: Indices

    @property
    def targets(self) -> Indices:
        _, first = np.unique(self.examples.owners[self.windows], return_index=True)
        return self.examples.targets[self.windows[first]]

    @property
    def weights(self) -> Vector:
        weights = 1 / np.bincount(self.targets)[self.targets]
        return weights / weights.sum()

    def probabilities(self, logits: Vector) -> Vector:
        owners, sizes = self.examples.owners[self.windows], self.examples.sizes[self.windows]
        return by_clip(softmax(logits), owners, sizes)[1]

    def scores(self, logits: Vector) -> dict[str, float]:
        probabilities = self.probabilities(logits)
        errors = probabilities - np.eye(logits.shape[1])[self.targets]
        right = probabilities.argmax(1) == self.targets
        return {
            "validation_ua": float(np.average(right, weights=self.weights)),
            "validation_brier": float(self.weights @ np.square(errors).sum(1)),
        }
