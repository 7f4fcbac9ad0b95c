"""The whole network: front end, both streams, fusion, classifier and the joint loss."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from meltrans.nn.architecture import Architecture
from meltrans.nn.cue import CueStream, draw_mask
from meltrans.nn.front_ends import build_front_end
from meltrans.nn.logmel import normalise_level
from meltrans.nn.modulations import EXEMPLARS, Likeness
from meltrans.nn.relationship import RelationshipStream, StandardStream
from meltrans.nn.sequences import masked_mean, valid
from meltrans.nn.statistics import Ordinary, Statistics, blank_probe, moments
from meltrans.nn.stem import Stem

BAND_SPAN = 8  # neighbouring bands that are masked together


class Output(NamedTuple):
    logits: Tensor  # (B, classes)
    embedding: Tensor  # what the classifier takes: each stream's pooled output, joined
    mse: Tensor | None  # over the masked frames; None where nothing was masked
    gates: Tensor | None = None  # (B, gates): above 0 for ordinary speech; None in training

    def loss(self, targets: Tensor, weight: float) -> Tensor:
        """Equations 17 to 19, with `weight` for the paper's lambda. Targets may be soft."""
        cross_entropy = F.cross_entropy(self.logits, targets)
        if self.mse is None:
            return cross_entropy
        return (1 - weight) * self.mse + weight * cross_entropy


class Head(nn.Module):
    """Everything after the front end. It stands apart so that it can train on cached frames."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, shape: Architecture, classes: int, inputs: int, period_ms: int) -> None:
        super().__init__()
        sizes = (shape.width, shape.heads, shape.feed_forward)
        self.classes = classes
        self.serial = shape.fusion == "serial"
        self.mask_share, self.mask_bands = shape.mask_share, shape.mask_bands
        self.mask_span = max(round(shape.mask_ms / period_ms), 1)
        # Each channel's statistics over the training set: a few of Whisper's dwarf the rest.
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("deviation", torch.ones(inputs))
        self.dropout = nn.Dropout(shape.dropout)
        self.stem = Stem(inputs, shape.stem) if shape.stem else None
        self.features = self.stem.width if self.stem else inputs
        self.project = nn.Sequential(
            nn.Linear(self.features, shape.width), nn.LayerNorm(shape.width)
        )
        self.stream = (
            RelationshipStream(shape.layers, *sizes, period_ms)
            if shape.has_relationship_stream
            else StandardStream(sum(shape.layers), *sizes)
        )
        self.cue = CueStream(shape.cue_layers, *sizes) if shape.has_cue_stream else None
        self.reconstruct = nn.Linear(shape.width, inputs) if shape.has_cue_stream else None
        self.statistics = (
            Statistics(inputs, shape.statistics, shape.dropout) if shape.statistics else None
        )
        self.classifier = nn.Sequential(
            nn.Linear(shape.width * (1 + shape.has_cue_stream) + shape.statistics, shape.width),
            nn.ReLU(),
            nn.Linear(shape.width, classes),
        )
        self.modulations = Likeness(inputs) if shape.modulations else None
        probed = 2 * inputs + EXEMPLARS * shape.modulations
        self.probe = blank_probe(probed, classes) if shape.statistics else None
        self.ordinary = Ordinary(inputs, shape.ordinary, classes) if shape.ordinary else None

    def normalise(self, frames: Tensor) -> Tensor:
        return (frames - self.mean) / self.deviation

    def opinion(self, summary: Tensor) -> tuple[Tensor | int, Tensor | None]:
        """The solved parts' logits and gates. The rest trains without them, and errs otherwise."""
        if self.training or self.probe is None:
            return 0, None
        if self.ordinary is None:
            return self.probe(summary), None
        lift, gates = self.ordinary(summary)
        return self.probe(summary) + lift, gates

    def encode(
        self, frames: Tensor, lengths: Tensor, mask: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """The part that needs no labels: normalised frames -> their projection, cues and MSE."""
        # Channels drop out for a whole clip; dropped frame by frame, pooling would restore them.
        kept = self.dropout(frames.new_ones(frames.shape[0], 1, self.features))
        if mask is None and self.training and self.cue is not None:
            mask = draw_mask(lengths, frames.shape[1], self.mask_share, self.mask_span)
        hidden = None if mask is None else self._hidden(frames, lengths, mask)
        # The cue stream hides whole frames itself, which is too late for a stem or for bands.
        x = frames * ~hidden if hidden is not None and (self.stem or self.mask_bands) else frames
        x = self.project((self.stem(x, lengths) if self.stem else x) * kept)
        if self.cue is None or self.reconstruct is None:
            return x, None, None
        cues = self.cue(x, lengths, mask)
        if hidden is None:
            return x, cues, None
        errors = (self.reconstruct(cues) - frames.detach()).square() * hidden
        return x, cues, errors.sum() / hidden.sum().clamp(min=1)

    def _hidden(self, frames: Tensor, lengths: Tensor, mask: Tensor) -> Tensor:
        """(B, N, inputs): the masked frames and, in training, runs of bands throughout a clip."""
        _, size, bands = frames.shape
        if not (self.mask_bands and self.training):
            return mask[..., None].expand_as(frames)
        runs = draw_mask(torch.full_like(lengths, bands), bands, self.mask_bands, BAND_SPAN)
        return mask[..., None] | (runs[:, None] & valid(lengths, size)[..., None])

    def forward(self, frames: Tensor, lengths: Tensor, mask: Tensor | None = None) -> Output:
        """Frames (B, N, inputs). In training a mask (B, N) is drawn, unless one is given."""
        raw, frames = frames, self.normalise(frames)
        x, cues, mse = self.encode(frames, lengths, mask)
        pooled = [self.stream(cues if self.serial else x, lengths)]
        if cues is not None:
            pooled.append(masked_mean(cues, valid(lengths, x.shape[1])))
        opinion: Tensor | int = 0
        gates = None
        if self.statistics is not None:
            summary = moments(frames, lengths)
            pooled.append(self.statistics(summary))
            if self.modulations is not None and not self.training:  # only the probe takes them
                summary = torch.cat([summary, self.modulations(raw, lengths)], dim=1)
            opinion, gates = self.opinion(summary)
        embedding = torch.cat(pooled, dim=1)
        return Output(self.classifier(self.dropout(embedding)) + opinion, embedding, mse, gates)


class MelTrans(nn.Module):
    """Samples at 16 kHz -> emotion logits."""

    def __init__(self, architecture: Architecture, classes: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.front_end = build_front_end(
            architecture.front_end,
            architecture.half_rate,
            architecture.highest_hz,
            architecture.pruned,
        )
        self.head = Head(architecture, classes, self.front_end.width, self.front_end.period_ms)

    @property
    def classes(self) -> int:
        return self.head.classes

    def frames(self, samples: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """(B, T), (B,) -> what the head takes."""
        return self.front_end(normalise_level(samples, lengths), lengths)

    def forward(self, samples: Tensor, lengths: Tensor) -> Output:
        """(B, T), (B,)"""
        return self.head(*self.frames(samples, lengths))
