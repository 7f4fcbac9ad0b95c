"""A change to a head's probe, solved so that it is as small as the labels allow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from meltrans.nn import Head
from meltrans.nn.statistics import Statistics
from meltrans.runtime.model import Vector
from meltrans.training.data.examples import MOST_VIEWS, Examples
from meltrans.training.data.ragged import Indices
from meltrans.training.fit.probe import logistic, summaries
from meltrans.training.fit.scoring import window_logits

PENALTIES = (200.0, 80.0, 30.0)  # on the squared change of the weights
BIAS_PENALTY = 3.0
DEVIATIONS = 0.5  # what a channel's deviation counts for, where its mean has 1
ABSENT = 4.0  # logits: the data teaches little about a label that it lacks


@dataclass(frozen=True)
class Update:
    """`known` describes the windows of `rows` and `logits`, which are numbered from 0."""

    known: Examples
    rows: Tensor  # (views, windows, 2C): the moments, standardised as the model's own data was
    logits: Tensor  # (views, windows, classes): the model's, over its temperature

    @classmethod
    def of(cls, head: Head, temperature: float, examples: Examples, windows: Indices) -> "Update":
        views = examples.views[:MOST_VIEWS]
        logits = np.stack([window_logits(head, view, windows) for view in views]) / temperature
        rows = summaries(head, examples, windows)
        if head.statistics is not None:
            rows = (rows - head.statistics.mean.cpu()) / _spread(head.statistics).cpu()
        else:  # without a probe, only the biases can change
            rows = rows[..., :0]
        return cls(examples.only(windows), rows, torch.from_numpy(logits).float())

    @cached_property
    def offsets(self) -> Tensor:
        return self.known.offsets(np.arange(len(self.known.truth)), ABSENT)

    def solve(self, train: Indices, penalty: float) -> nn.Linear:
        truth = self.known.truth[train] * len(train) * self.known.weights(train)[:, None]
        start = self.logits[:, train] + self.known.offsets(train, ABSENT)[train]
        weighted = torch.from_numpy(truth).float()
        return logistic(self.rows[:, train], weighted, start, penalty, BIAS_PENALTY)

    def held_out(self, folds: list[Indices], penalty: float) -> Vector:
        """The logits of the folds' clean windows, each from a change made without its fold."""
        everything, logits = np.arange(len(self.known.truth)), self.logits[0].clone()
        for fold in folds:
            logits[fold] += self.solve(np.setdiff1d(everything, fold), penalty)(self.rows[0, fold])
        return logits.double().numpy()


def _spread(statistics: Statistics) -> Tensor:
    of_means, of_deviations = statistics.deviation.chunk(2)
    return torch.cat([of_means, of_deviations / DEVIATIONS])


@torch.no_grad()
def apply(change: nn.Linear, head: Head, temperature: float) -> None:
    weight, bias = (temperature * part.to(head.mean.device) for part in change.parameters())
    if head.probe is None or head.statistics is None:
        head.classifier.get_parameter("2.bias").add_(bias)
        return
    weight = weight / _spread(head.statistics)
    head.probe.weight[:, : weight.shape[1]].add_(weight)  # the moments, and not the modulations
    head.probe.bias.add_(bias - weight @ head.statistics.mean)
