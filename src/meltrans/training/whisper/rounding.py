"""Rounding a front end to 7 bits, with less harm than the quantiser would do."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from meltrans.audio import Samples
from meltrans.nn import MelTrans
from meltrans.training.whisper.inputs import affine, input_products, set_affine

STEPS = 64  # from zero to each row's largest weight, in the quantiser's 7 bits


@torch.no_grad()
def round_weights(network: MelTrans, speech: Iterable[Samples]) -> None:
    """Afterwards the quantiser finds nothing left to round in the front end."""
    layers = [layer for layer in network.front_end.modules() if isinstance(layer, nn.Linear)]
    for layer, products in input_products(network, layers, speech).items():
        set_affine(layer, _rounded(affine(layer), products))


def _rounded(matrix: Tensor, products: Tensor) -> Tensor:
    """Column by column, as in GPTQ (Frantar and others, 2023): later ones make up for the error."""
    upper = torch.linalg.cholesky(torch.linalg.inv(products), upper=True)
    largest, places = matrix[:, :-1].abs().max(1)
    step, result = largest.clamp(min=1e-20) / STEPS, matrix.clone()
    for n in range(matrix.shape[1] - 1):
        # The largest weight stays as it is, since it sets the quantiser's scale.
        wanted = torch.where(places == n, matrix[:, n], result[:, n])
        column = (wanted / step).round().clamp(-STEPS, STEPS) * step
        result[:, n + 1 :].addr_((column - result[:, n]) / upper[n, n], upper[n, n + 1 :])
        result[:, n] = column
    return result
