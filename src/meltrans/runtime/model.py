"""One window in, calibrated probabilities out; and what several windows add up to."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meltrans.audio import Samples
from meltrans.errors import MeltransError, UsageError
from meltrans.runtime.folder import GRAPH, INFO, ModelInfo
from meltrans.runtime.graph import Graph
from meltrans.runtime.scales import Scales
from meltrans.runtime.windows import SHORTEST, padded

Vector = NDArray[np.floating[Any]]


def softmax(logits: Vector) -> Vector:
    scaled = np.exp(logits - logits.max(-1, keepdims=True))
    return scaled / scaled.sum(-1, keepdims=True)


@dataclass(frozen=True)
class Reading:
    """What the model made of `size` samples of speech. A sum is the mean, weighted by size."""

    size: int
    probabilities: Vector
    embedding: Vector
    logits: Vector  # divided by the model's temperature; before any baseline or priors
    scales: Vector  # arousal and valence, if the model has them
    gates: Vector  # for each kind of ordinary speech that the model knows: above 0 if it is that

    def __add__(self, other: "Reading | None") -> "Reading":
        if other is None:
            return self
        share = other.size / (self.size + other.size)
        pairs = zip(self._vectors, other._vectors, strict=True)
        return Reading(self.size + other.size, *(a + share * (b - a) for a, b in pairs))

    @property
    def _vectors(self) -> tuple[Vector, ...]:
        return self.probabilities, self.embedding, self.logits, self.scales, self.gates

    __radd__ = __add__


class Model:
    def __init__(self, folder: Path, priors: Mapping[str, float] | None = None) -> None:
        self.folder = folder
        self.info = ModelInfo.read(folder)
        self._graph = Graph(folder / GRAPH)
        if self._graph.output_sizes[0] != len(self.info.labels):
            raise MeltransError(f"{folder}: {INFO} and {GRAPH} differ in their number of labels")
        gates = sum(self._graph.output_sizes[2:])
        if self.info.talk_gate not in (None, *range(gates)):
            raise MeltransError(f"{folder}: {INFO} names a talk_gate that {GRAPH} lacks")
        self._log_priors = _log_priors(priors or {}, self.info.labels)
        self._scales = Scales(self.info)

    def read(self, samples: Samples) -> Reading:
        logits, embedding, *gates = self._graph(padded(samples))
        logits = logits.astype(np.float64) / self.info.temperature_at(len(samples))
        probabilities, scales = self._answers(logits)
        return Reading(len(samples), probabilities, embedding, logits, scales, np.ravel(gates))

    def shifted(self, window: Reading, shift: Vector) -> Reading:
        """One window's reading again, with `shift` added to its logits before the priors."""
        probabilities, scales = self._answers(window.logits + shift)
        return replace(window, probabilities=probabilities, scales=scales)

    def talk_score(self, window: Reading) -> float:
        """Above about 0 for everyday conversation. It is -1 if the model cannot tell."""
        return -1.0 if self.info.talk_gate is None else float(window.gates[self.info.talk_gate])

    def _answers(self, logits: Vector) -> tuple[Vector, Vector]:
        return softmax(logits + self._log_priors), self._scales(logits)

    def verdict(self, reading: Reading | None, heard: int) -> dict[str, Any]:
        """The status, label, confidence, probabilities and scales for `heard` samples of audio."""
        said = verdict(self.info, None if reading is None else reading.probabilities, heard)
        if reading is not None and "label" in said:
            said |= zip(self._scales.names, reading.scales.round(4).tolist(), strict=True)
        return said


def verdict(info: ModelInfo, probabilities: Vector | None, heard: int) -> dict[str, Any]:
    if heard < SHORTEST:
        return {"status": "too_short"}
    if probabilities is None:
        return {"status": "no_speech"}
    rounded = [round(p, 6) for p in probabilities.tolist()]
    best = int(probabilities.argmax())
    return {
        "status": "ok" if rounded[best] >= info.thresholds["uncertain"] else "uncertain",
        "label": info.labels[best],
        "confidence": rounded[best],
        "probabilities": dict(zip(info.labels, rounded, strict=True)),
    }


def _log_priors(priors: Mapping[str, float], labels: list[str]) -> Vector:
    """Models train on balanced classes, so by Bayes' rule a prior adds its log to the logit."""
    if unknown := [label for label in priors if label not in labels]:
        raise UsageError(f"priors: the model has no label {unknown[0]}, only {', '.join(labels)}")
    total, unnamed = sum(priors.values()), len(labels) - len(priors)
    if not all(0 <= share < math.inf for share in priors.values()) or not total + unnamed:
        raise UsageError("priors must be shares from 0 to 1, and not all 0")
    if unnamed and total > 1 + 1e-6:
        raise UsageError(f"priors add up to {total:g}, which is more than 1")
    rest = max(1 - total, 0) / max(unnamed, 1)
    with np.errstate(divide="ignore"):
        return np.log([priors.get(label, rest) for label in labels])
