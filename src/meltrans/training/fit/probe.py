"""Linear classifiers on each channel's mean and deviation, solved rather than trained."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from meltrans.nn import Head
from meltrans.nn.modulations import EXEMPLARS
from meltrans.nn.statistics import blank_probe, moments
from meltrans.training.data.examples import MOST_VIEWS, Examples, pad
from meltrans.training.data.ragged import Indices
from meltrans.training.data.views import View
from meltrans.training.fit.discriminant import fit_discriminant
from meltrans.training.fit.kernel import fit_kernel

PENALTY = 50.0  # on the squared weights, against a loss that is summed over the windows
MOST_WINDOWS = 20_000


def summarise(
    view: View, windows: Indices, prepare: Callable[[Tensor], Tensor] = lambda frames: frames
) -> Tensor:
    """(windows, 2C) moments of a view's frames, after `prepare`."""
    batches = (pad([view[window]]) for window in windows)
    return torch.cat([moments(prepare(frames), lengths) for frames, lengths in batches])


def summaries(head: Head, examples: Examples, windows: Indices) -> Tensor:
    """(views, windows, 2C) moments, as the head's probe takes them."""

    def prepare(frames: Tensor) -> Tensor:
        return head.normalise(frames.to(head.mean.device)).cpu()

    return torch.stack([summarise(view, windows, prepare) for view in examples.views[:MOST_VIEWS]])


def limited(examples: Examples, windows: Indices) -> Indices:
    """Labelled windows, thinned class by class so that no rare one is lost."""
    windows = examples.labelled(windows)
    step, targets = len(windows) // MOST_WINDOWS + 1, examples.targets[windows]
    return np.sort(np.concatenate([windows[targets == k][::step] for k in np.unique(targets)]))


def logistic(
    rows: Tensor, truth: Tensor, offsets: Tensor, penalty: float, bias_penalty: float = 0.0
) -> nn.Linear:
    """What best adds to the logits `offsets`, from rows (views, n, D) and weighted `truth`."""
    linear = blank_probe(rows.shape[2], truth.shape[1]).requires_grad_()
    solver = torch.optim.LBFGS(linear.parameters(), max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        solver.zero_grad()
        misfit = -(truth * (linear(rows) + offsets).log_softmax(2)).sum() / len(rows)
        size = penalty * linear.weight.square().sum() + bias_penalty * linear.bias.square().sum()
        total = (misfit + size / 2) / len(truth)
        total.backward()
        return total

    solver.step(loss)
    return linear.requires_grad_(False)


def fit_probe(rows: Tensor, examples: Examples, windows: Indices, prior: float) -> nn.Linear:
    """Logistic regression on rows (views, windows, 2C), with training's weights and offsets."""
    deviation, mean = torch.std_mean(rows, (0, 1))
    deviation = deviation.clamp(min=1e-4)
    truth = examples.truth[windows] * len(windows) * examples.weights(windows)[:, None]
    offsets = examples.offsets(windows, prior)[windows]
    probe = logistic((rows - mean) / deviation, torch.from_numpy(truth).float(), offsets, PENALTY)
    probe.weight.div_(deviation)
    probe.bias.sub_(probe.weight @ mean)
    return probe


def add_probe(head: Head, rows: Tensor, examples: Examples, windows: Indices, prior: float) -> None:
    """Give a head a second opinion, which is the steadier one on few clips and on strangers.

    Several corpora show what a new one may change, and then the probe is made to ignore that.
    """
    if head.modulations is not None:
        probe = blank_probe(rows.shape[2] + EXEMPLARS, head.classes)
        probe.weight[:, rows.shape[2] :] = fit_kernel(head.modulations, examples, windows, prior)
    elif len(examples.contrasting(windows)) < 2:
        probe = fit_probe(rows, examples, windows, prior)
    else:
        width = len(head.mean)
        probe = fit_discriminant(rows[..., :width], examples.only(windows))
        probe.weight = nn.Parameter(nn.functional.pad(probe.weight, (0, width)), False)
    head.probe = probe.to(head.mean.device)
