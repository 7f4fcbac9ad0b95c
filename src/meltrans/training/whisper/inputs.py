"""What linear layers are given on some speech, which shows how they can change at little cost."""

from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from meltrans.audio import Samples
from meltrans.nn import MelTrans
from meltrans.nn.whisper import Convolution
from meltrans.training.data.views import encode

RIDGE = 1e-4  # of an input's mean power


@torch.no_grad()
def input_products(
    network: MelTrans, layers: Iterable[nn.Linear], speech: Iterable[Samples]
) -> dict[nn.Linear, Tensor]:
    """For layers of the front end, the mean product of each two inputs. The last input is a 1."""
    sums = {layer: layer.weight.new_zeros([layer.in_features + 1] * 2) for layer in layers}
    hooks = [layer.register_forward_pre_hook(partial(_add, own)) for layer, own in sums.items()]
    for samples in speech:
        encode(network, samples)
    for hook in hooks:
        hook.remove()
    means = {layer: own.double() / own[-1, -1] for layer, own in sums.items()}
    for own in means.values():
        own.diagonal()[:-1].add_(RIDGE * own.diag().mean())
    return means


def _add(total: Tensor, layer: nn.Linear, inputs: tuple[Tensor]) -> None:
    x = layer.taps(F.pad(inputs[0], (0, 0, 1, 1))) if isinstance(layer, Convolution) else inputs[0]
    rows = F.pad(x[0], (0, 1), value=1)
    total.addmm_(rows.T, rows)


def affine(layer: nn.Linear) -> Tensor:
    """The layer's weights, with its bias, or zeros, as a last column."""
    bias = torch.zeros_like(layer.weight[:, 0]) if layer.bias is None else layer.bias
    return torch.column_stack([layer.weight, bias]).double()


def set_affine(layer: nn.Linear, matrix: Tensor) -> None:
    """The reverse of `affine`. The layer takes the matrix's size."""
    layer.weight = nn.Parameter(matrix[:, :-1].float().contiguous())
    layer.out_features, layer.in_features = layer.weight.shape
    if layer.bias is not None:
        layer.bias = nn.Parameter(matrix[:, -1].float().contiguous())
