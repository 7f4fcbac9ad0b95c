"""A linear discriminant on each channel's mean over time, made to hold on corpora it has not met.

A new voice or microphone moves the means as far as an emotion does. So whatever differs between
corpora, or between speakers who show no emotion, counts as noise, and the classes are told apart
in the directions that are left.
"""

import math

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn

from meltrans.audio import SAMPLE_RATE
from meltrans.nn.statistics import blank_probe
from meltrans.training.data.examples import Examples
from meltrans.training.data.ragged import Indices

SHRINKAGE = 0.6  # of the covariance, towards its diagonal
BETWEEN = 2.0  # the weight of the spread between corpora, where that within them has 1
ORDINARY = 0.5  # the same for the spread within corpora that have only one label
CORPUS_WEIGHT = 0.25  # a corpus weighs its number of windows to this power
STEADY = 1.5 * SAMPLE_RATE  # a shorter window's mean is mostly its words, and counts for less
DOUBT = 0.02  # the share of labels that are taken to be wrong
ABSENT = -20.0  # the logit of a class without speech

Classes = tuple[dict[int, Tensor], Tensor]  # each class's centre, and the covariance around them


def fit_discriminant(means: Tensor, examples: Examples) -> nn.Linear:
    """From the means (views, windows, C) of all the examples."""
    labelled = examples.labelled(np.arange(means.shape[1]))
    corpora = list(examples.contrasting(labelled).values())
    ordinary = list(examples.ordinary(labelled).values()) if corpora else []
    corpora = corpora or [labelled]
    measured = [_classes(means, examples, own) for own in corpora]
    shares, spread = _shares(corpora, measured), torch.zeros(2 * [means.shape[2]])
    cells: list[tuple[int, int, Tensor]] = []
    for number, (by_label, within) in enumerate(measured):
        cells += [(number, label, centre) for label, centre in by_label.items()]
        spread += shares[number] * within
    for own in ordinary:
        spread += ORDINARY * len(own) / sum(map(len, ordinary)) * _classes(means, examples, own)[1]
    corpus, label = (torch.tensor([cell[n] for cell in cells]) for n in (0, 1))
    found, weights = torch.stack([cell[2] for cell in cells]), shares[corpus]
    present, label = label.unique(return_inverse=True)
    centres = _class_effects(found, label, corpus, shares)[: len(present)]
    misfit = (found - centres[label]) * (weights / weights.sum()).sqrt()[:, None]
    spread += BETWEEN * misfit.T @ misfit

    middle = centres.mean(0)
    directions = torch.linalg.solve(shrunk(spread), (centres - middle).T).T
    # Each class gets the same logit at its own centre. Strangers lie nearer the middle, by an
    # unknown amount, and so neither the distant classes nor the near ones are favoured there.
    directions /= (directions * (centres - middle)).sum(1, keepdim=True).clamp(min=1e-12)
    linear = blank_probe(means.shape[2], examples.classes)
    linear.weight[present] = directions
    linear.bias.fill_(ABSENT)[present] = -directions @ middle
    return _tempered(linear, means, examples, np.concatenate(corpora))


def shrunk(spread: Tensor) -> Tensor:
    return spread.lerp(spread.diag().clamp(min=1e-6).diag(), SHRINKAGE)


def steadiness(sizes: Indices) -> Tensor:
    """What the mean of a window of each size counts for, from 0 to 1."""
    return torch.from_numpy(sizes / STEADY).float().clamp(max=1).square()


def _shares(corpora: list[Indices], measured: list[Classes]) -> Tensor:
    """A corpus counts for less if its classes lie closer together than most corpora's do."""
    apart = torch.stack(
        [
            (torch.stack([*centres.values()]).var(0) / within.diag().clamp(min=1e-6)).mean()
            for centres, within in measured
        ]
    )
    sizes = torch.tensor([float(len(own)) for own in corpora])
    weights = sizes**CORPUS_WEIGHT * apart.clamp(1e-12, apart.quantile(0.5).item() + 1e-12)
    return weights / weights.sum()


def _tempered(linear: nn.Linear, means: Tensor, examples: Examples, windows: Indices) -> nn.Linear:
    """Scaled so that its softmax fits the labels. Shrinkage makes the scale arbitrary."""
    logits, weights = linear(means[:, windows]), torch.from_numpy(examples.weights(windows))
    offsets = examples.offsets(windows, -ABSENT)[windows]
    truth = torch.from_numpy(examples.truth[windows]).lerp(offsets.softmax(1), DOUBT)

    def loss(log_scale: float) -> float:
        scaled = (logits * math.exp(log_scale) + offsets).log_softmax(2)
        return -float(weights @ (truth * scaled).sum(2).mean(0).double())

    scale = math.exp(minimize_scalar(loss, bounds=(-4, 4)).x)
    for parameter in linear.parameters():
        parameter.mul_(scale)
    return linear


def _classes(means: Tensor, examples: Examples, windows: Indices) -> Classes:
    rows, targets = means[:, windows], examples.targets[windows]
    weights = steadiness(examples.sizes[windows])
    centres = {}
    for label in np.unique(targets).tolist():
        own = torch.from_numpy(targets == label)
        centres[label] = (weights[own] / weights[own].sum()) @ rows[:, own].mean(0)
        rows[:, own] -= centres[label]
    rows = (rows * (weights / weights.sum() / len(rows)).sqrt()[:, None]).flatten(0, 1)
    return centres, rows.T @ rows


def _class_effects(cells: Tensor, label: Tensor, corpus: Tensor, shares: Tensor) -> Tensor:
    """Fit each cell as its class plus its corpus, where the corpora's effects average to nothing.

    A plain mean would take on the sound of the corpora that happen to have the class.
    """
    design = torch.cat([nn.functional.one_hot(label), nn.functional.one_hot(corpus)], 1)
    weights = shares[corpus].sqrt()[:, None]
    balance = nn.functional.pad(shares, (design.shape[1] - len(shares), 0))
    system = torch.cat([design * weights, balance[None]]).double()
    return torch.linalg.pinv(system, rtol=1e-6)[:, :-1].float() @ (cells * weights)
