"""Arousal and valence: where a reading lies among the places of the model's labels."""

import numpy as np
from numpy.typing import NDArray

from meltrans.runtime.emotions import emotion, usual_places
from meltrans.runtime.folder import ModelInfo

SOFTNESS = 2.0  # a further temperature, so that the runners-up still count beside a sure label
# Strangers' other emotions, happiness above all, are often taken for these, so they count for less.
DOUBTED = {"disgusted": 0.3, "fearful": 0.3}


class Scales:
    def __init__(self, info: ModelInfo) -> None:
        places = info.scales or usual_places(info.labels)
        self.names = list(places)
        self._trust = np.array([DOUBTED.get(emotion(label) or "", 1) for label in info.labels])
        self._places = np.reshape(list(places.values()), (-1, len(info.labels)))
        # Most labels are negative, so a blend leans that way. Ordinary speech is moved back to
        # neutral's own place, and each half of the scale is stretched to follow it.
        found = wanted = self._places.mean(1)
        neutral = [emotion(label) == "neutral" for label in info.labels]
        if any(neutral) and info.ordinary:
            found = self._places @ self.blend(np.array(info.ordinary))
            wanted = self._places[:, neutral.index(True)]
        ends = self._places.min(1), self._places.max(1)
        self._knots = np.stack([[ends[0], middle, ends[1]] for middle in (found, wanted)]).T

    def blend(self, logits: NDArray[np.floating]) -> NDArray[np.float64]:
        """How much each label's place counts."""
        weights = self._trust * np.exp((logits - logits.max()) / SOFTNESS)
        return weights / weights.sum()

    def __call__(self, logits: NDArray[np.floating]) -> NDArray[np.float64]:
        values = zip(self._places @ self.blend(logits), self._knots, strict=True)
        return np.array([np.interp(value, knots[:, 0], knots[:, 1]) for value, knots in values])
