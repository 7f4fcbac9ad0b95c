"""Narrowing Whisper's inner sizes, so that its output on some speech changes least."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from meltrans.audio import Samples
from meltrans.nn import MelTrans
from meltrans.nn.attention import Attention
from meltrans.nn.whisper import WhisperEncoder, WhisperLayer
from meltrans.training.whisper.inputs import affine, input_products, set_affine

ROUNDS = 8  # in which units go; of two that do the same job, either looks needless alone


@torch.no_grad()
def prune(network: MelTrans, speech: Iterable[Samples], **sizes: int) -> None:
    """Lower some of the sizes of `Inner`, in place."""
    encoder = network.front_end
    assert isinstance(encoder, WhisperEncoder)
    layers = [layer for layer in encoder.layers if isinstance(layer, WhisperLayer)]
    pairs: list[tuple[nn.Linear, nn.Linear, int]] = []
    if "channels" in sizes:
        pairs.append((encoder.conv1, encoder.conv2, sizes["channels"]))
    if "neurons" in sizes:
        pairs += [(layer.up, layer.down, sizes["neurons"]) for layer in layers]
    attentions = [layer.attention for layer in layers if "keys" in sizes]
    watched = [pair[1] for pair in pairs] + [attention.query for attention in attentions]
    products = input_products(network, watched, speech)
    for first, second, count in pairs:
        _keep_units(first, second, products[second], count)
    for attention in attentions:
        _keep_keys(attention, products[attention.query], sizes["keys"])
    changed = {f"front_end_{name}": count for name, count in sizes.items()}
    network.architecture = network.architecture.model_copy(update=changed)


def _keep_units(first: nn.Linear, second: nn.Linear, products: Tensor, count: int) -> None:
    """Drop the outputs of `first` that the rest can best stand in for, by least squares."""
    units, targets = first.out_features, affine(second) @ products
    inputs = torch.arange(len(products), device=products.device)
    taps = inputs[:-1].view(-1, units)  # a convolution takes each unit from several frames

    def refit(kept: Tensor) -> tuple[Tensor, Tensor]:
        """New weights, and the error that the loss of each unit would add."""
        own = torch.cat([taps[:, kept].flatten(), inputs[-1:]])
        inverse = torch.linalg.inv(products[own][:, own])
        weights = targets[:, own] @ inverse
        return weights, (weights.square().sum(0) / inverse.diag())[:-1].view(len(taps), -1).sum(0)

    kept = inputs[:units]
    for size in torch.linspace(units, count, ROUNDS + 1)[1:].round().int().tolist():
        kept = kept[refit(kept)[1].topk(size).indices]
    set_affine(second, refit(kept)[0])
    set_affine(first, affine(first)[kept])


def _keep_keys(attention: Attention, products: Tensor, count: int) -> None:
    """In each head, keep the `count` directions that make up most of the scores."""
    layers = attention.query, attention.key
    q, k = (affine(own).unflatten(0, (attention.heads, -1)) for own in layers)
    # The keys' mean does not count, as softmax cancels it.
    spreads = q @ products @ q.mT, k @ (products - products[-1].outer(products[-1])) @ k.mT
    roots = [torch.linalg.cholesky(spread) for spread in spreads]
    left, sizes, right = torch.linalg.svd(roots[0].mT @ roots[1])
    # Attention divides its scores by the root of the keys' size.
    gains = (sizes[:, :count, None] * (count / q.shape[1]) ** 0.5).sqrt()
    for own, old, root, axes in zip(layers, (q, k), roots, (left.mT, right), strict=True):
        set_affine(own, (gains * axes[:, :count] @ torch.linalg.solve(root, old)).flatten(0, 1))
