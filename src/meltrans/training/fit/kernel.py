"""The probe of ripples: kernel ridge regression, on a limited number of stored windows."""

import numpy as np
import torch
from torch import Tensor

from meltrans.nn.modulations import EXEMPLARS, Likeness
from meltrans.training.data.examples import MOST_VIEWS, Examples, pad
from meltrans.training.data.ragged import Indices

SHARES = (1, 0.5, 0.25)  # in the distance, of the ripples' means, deviations and trends
RIDGE = 0.01
SHARPNESS = 12.0  # from the regression's scores to logits that can be added to the classifier's


@torch.no_grad()
def fit_kernel(likeness: Likeness, examples: Examples, windows: Indices, prior: float) -> Tensor:
    """Choose the exemplars, and give each one's weight for each class: (classes, EXEMPLARS)."""
    views, device = examples.views[:MOST_VIEWS], likeness.mean.device
    batches = ([part.to(device) for part in pad([view[w]])] for view in views for w in windows)
    ripples = torch.cat([likeness.ripples(*batch) for batch in batches])
    deviation, likeness.mean = torch.std_mean(ripples, 0)
    shares = torch.tensor(SHARES, device=device).repeat_interleave(len(deviation) // len(SHARES))
    likeness.scale = shares.sqrt() / deviation.clamp(min=1e-4)
    # Clean windows come first, and a random few of them if there are too many.
    rng = np.random.default_rng(0)
    order = np.arange(len(ripples)).reshape(len(views), -1)
    chosen = rng.permuted(order, axis=1).ravel()[:EXEMPLARS]
    likeness.exemplars.zero_()[:, : len(chosen)] = likeness.directions(ripples[chosen]).T
    kernel = likeness.kernel(ripples)[:, : len(chosen)].double().cpu()

    # As in training, classes weigh the same, and what the corpus alone would tell is taken out.
    told = examples.offsets(windows, prior)[windows].softmax(1)
    weights = torch.from_numpy(len(windows) * examples.weights(windows))[:, None]
    targets = (weights * (torch.from_numpy(examples.truth[windows]) - told)).repeat(len(views), 1)
    penalty = RIDGE * (kernel[chosen] + 1e-4 * torch.eye(len(chosen)))
    solved = torch.linalg.solve(kernel.T @ kernel + penalty, kernel.T @ targets)
    return torch.nn.functional.pad(SHARPNESS * solved.T, (0, EXEMPLARS - len(chosen))).float()
