"""Solving the gates of a head, which tell each kind of ordinary speech from acted speech."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from meltrans.errors import UsageError
from meltrans.nn import Head
from meltrans.training.data.examples import Examples
from meltrans.training.data.ragged import Indices
from meltrans.training.fit.discriminant import CORPUS_WEIGHT, shrunk, steadiness
from meltrans.training.fit.probe import summaries
from meltrans.training.fit.scoring import by_clip, window_logits

# A gate's score is 0 for acted speech and 1 for its own corpus, before its threshold is taken off.
LIFT = 9.0  # in logits, over that distance
LOWEST_THRESHOLD = 0.6  # under it lies much of the acted speech of other corpora
HANDICAP = 0.6  # in logits: other speech then needs less of that label, which strangers lean to


def add_directions(head: Head, rows: Tensor, examples: Examples) -> None:
    """A discriminant for each corpus of one label, from the moments `rows` of all the examples.

    One for all of them would open for any corpus that the model has not met.
    """
    assert head.ordinary is not None
    means, windows = rows[..., : len(head.mean)], np.arange(rows.shape[1])
    acted, ordinary = (
        list(own.values()) for own in (examples.contrasting(windows), examples.ordinary(windows))
    )
    labels, score = {int(examples.targets[own[0]]) for own in ordinary}, head.ordinary.score
    if len(labels) != 1 or not acted or len(ordinary) != score.out_features:
        raise UsageError(
            f"model.ordinary = {score.out_features} needs corpora of several labels, and that many "
            f"others that all have one label; there are {len(acted)} and {len(ordinary)}"
        )
    start, noise = _centre_and_spread(means, examples, acted)
    for gate, own in enumerate(ordinary):
        end, spread = _centre_and_spread(means, examples, [own])
        direction = torch.linalg.solve(shrunk(noise + spread), end - start)
        direction /= direction @ (end - start)
        score.weight[gate], score.bias[gate] = direction, -direction @ start - LOWEST_THRESHOLD
    head.ordinary.lift.weight[labels.pop()] = LIFT


def set_thresholds(
    head: Head, examples: Examples, train: Indices, validation: Indices, share: float
) -> None:
    """Open each gate only as far as gives its own corpus its label for `share` of the clips."""
    assert head.ordinary is not None and head.probe is not None
    gates, label = head.ordinary, int(head.ordinary.lift.weight.argmax())
    head.probe.bias[label] -= HANDICAP
    held_out, closings = examples.ordinary(validation), []
    for gate, (name, own) in enumerate(examples.ordinary(train).items()):
        own = held_out.get(name, own)
        rows = summaries(head, replace(examples, views=examples.views[:1]), own)[0]
        lifts, scores = (part.cpu().numpy() for part in gates(rows.to(head.mean.device)))
        logits = window_logits(head, examples.views[0], own) - lifts
        both = np.column_stack([logits, scores[:, gate]])
        _, both = by_clip(both, examples.owners[own], examples.sizes[own])
        behind = both[:, :-1].max(1) - both[:, label]
        spare = np.where(behind > 0, both[:, -1] - behind / LIFT, 1.0)
        closings.append(max(np.quantile(spare, 1 - share), 0))
    gates.score.bias.sub_(gates.score.bias.new_tensor(closings))


def _centre_and_spread(
    means: Tensor, examples: Examples, corpora: list[Indices]
) -> tuple[Tensor, Tensor]:
    steady = [steadiness(examples.sizes[own]) for own in corpora]
    weights = torch.cat([own / own.sum() * len(own) ** CORPUS_WEIGHT for own in steady])
    rows, weights = means[:, np.concatenate(corpora)].flatten(0, 1), weights.repeat(len(means))
    return weights / weights.sum() @ rows, rows.T.cov(aweights=weights)
