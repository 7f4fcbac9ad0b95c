"""Multi-head attention, over everything or over a short list of positions, and its block."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from meltrans.nn.replaceable import replaceable

HIDDEN = -1e9  # finite, so that a row of padding, which may see nothing, gives no NaN
# Not cuDNN's, which makes a new plan for every length.
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int, keys: int | None = None) -> None:
        """`keys` is the size of each head's queries and keys, if not that of its values."""
        super().__init__()
        self.heads = heads
        compared = heads * keys if keys else width
        self.query = nn.Linear(width, compared)
        self.key = nn.Linear(width, compared, bias=False)  # softmax would cancel a bias
        self.value = nn.Linear(width, width)
        self.out = nn.Linear(width, width)

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        """Every position of x (B, N, D) attends to those that are `visible` (B, N)."""
        return self.out(self.mix(x, visible))

    @replaceable
    def mix(self, x: Tensor, visible: Tensor) -> Tensor:
        """The same, without the last linear layer."""
        q, k, v = (
            layer(x).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        bias = torch.where(visible, 0.0, HIDDEN)[:, None, None].to(q.dtype)
        if x.is_cuda or q.dtype == torch.float32:
            with sdpa_kernel(KERNELS):
                mixed = F.scaled_dot_product_attention(q, k, v, bias)
        else:  # the fused kernel's gradient is four times slower in bfloat16 on a CPU
            mixed = (q * q.shape[3] ** -0.5 @ k.transpose(2, 3) + bias).softmax(3) @ v
        return mixed.transpose(1, 2).flatten(2)

    def sparse(self, x: Tensor, memory: Tensor, index: Tensor, visible: Tensor) -> Tensor:
        """Each position of x (B, N, D) attends to its own K rows of `memory` (B, M, D).

        `index` (B, N, K) lists the rows, and `visible` (B, N, K) says which count. Time and memory
        grow with N * K.
        """
        # K leads, so that the products and sums below run over long contiguous stretches.
        first_rows = memory.shape[1] * torch.arange(x.shape[0], device=x.device)[:, None]
        rows = index.permute(2, 0, 1) + first_rows
        k, v = (
            layer(memory).flatten(0, 1).index_select(0, rows.flatten())
            .reshape(*rows.shape, self.heads, -1)
            for layer in (self.key, self.value)
        )  # fmt: skip
        q = self.query(x).unflatten(2, (self.heads, -1))
        bias = torch.where(visible.permute(2, 0, 1), 0.0, HIDDEN)[..., None]
        weights = ((q * k).sum(4) * q.shape[3] ** -0.5 + bias).softmax(0)
        return self.out((weights[..., None] * v).sum(0).flatten(2))


class Block(nn.Module):
    """The standard post-norm transformer block."""

    def __init__(self, width: int, heads: int, feed_forward: int) -> None:
        super().__init__()
        self.attention = Attention(width, heads)
        self.attention_norm = nn.LayerNorm(width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, feed_forward), nn.ReLU(), nn.Linear(feed_forward, width)
        )
        self.feed_forward_norm = nn.LayerNorm(width)

    @torch.no_grad()
    def start_near_identity(self) -> None:
        for last in (self.attention.out, self.feed_forward[-1]):
            assert isinstance(last, nn.Linear)
            last.weight.mul_(0.1)
            last.bias.zero_()

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        """(B, N, D), (B, N) -> (B, N, D)"""
        return self.update(x, self.attention(x, visible))

    def update(self, x: Tensor, attended: Tensor) -> Tensor:
        """Residual, norm, feed-forward, residual, norm."""
        x = self.attention_norm(x + attended)
        return self.feed_forward_norm(x + self.feed_forward(x))


class Encoder(nn.Module):
    """A stack of standard blocks."""

    def __init__(self, layers: int, width: int, heads: int, feed_forward: int) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(Block(width, heads, feed_forward) for _ in range(layers))

    def forward(self, x: Tensor, visible: Tensor) -> Tensor:
        """(B, N, D), (B, N) -> (B, N, D)"""
        for block in self.blocks:
            x = block(x, visible)
        return x
