"""Soft labels from a linear probe on a larger front end than the model can afford."""

import torch
from torch import Tensor

from meltrans.training.examples import Examples
from meltrans.training.probe import fit_probe, summarise
from meltrans.training.ragged import Indices
from meltrans.training.views import View


def teach(frames: View, examples: Examples, train: Indices, prior: float) -> Tensor:
    """(all windows, classes) logits, from the teacher's `frames` of the training windows.

    The probe is too simple to learn them by heart, so it doubts a clip that does not sound like
    its label, and the student need not learn that one by heart either.
    """
    rows = summarise(frames, train)
    logits = torch.zeros(len(examples.targets), examples.classes)
    logits[train] = fit_probe(rows[None], examples, train, prior)(rows)
    return logits
