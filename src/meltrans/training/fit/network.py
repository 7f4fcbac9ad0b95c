"""One network, fitted on some clips of a corpus: what `train`, `crossval` and `yardstick` share."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from lightning_fabric import Fabric

from meltrans.errors import UsageError
from meltrans.nn import Head, MelTrans
from meltrans.runtime.emotions import emotion
from meltrans.runtime.folder import ModelInfo
from meltrans.training.data.examples import MOST_VIEWS, Examples, thinned
from meltrans.training.data.material import Material
from meltrans.training.data.ragged import Indices
from meltrans.training.data.speech import Speech
from meltrans.training.data.views import Crops, View
from meltrans.training.fit import ordinary
from meltrans.training.fit.calibration import Heard, calibrate
from meltrans.training.fit.checkpoint import History
from meltrans.training.fit.labels import LabelLesson
from meltrans.training.fit.loop import Trainer
from meltrans.training.fit.normalise import fit_normalisation
from meltrans.training.fit.probe import add_probe, limited, summaries
from meltrans.training.fit.scoring import HeldOut, window_logits
from meltrans.training.whisper.distil import distil
from meltrans.training.whisper.pretrained import pretrained
from meltrans.training.whisper.prune import prune
from meltrans.training.whisper.teacher import Teacher

TUNED_ONLY = "needs a Whisper front end, and a training.front_end_rate above 0"


class Fitted(NamedTuple):
    network: MelTrans
    info: ModelInfo
    history: History


class Fit:
    def __init__(
        self,
        material: Material,
        fabric: Fabric,
        train: list[int],
        start: MelTrans | None = None,
        keeps_head: bool = True,
    ) -> None:
        """Prepare the front end and the closed-form parts. `start` has the material's labels."""
        self.material, self.fabric = material, fabric
        shape, settings = material.config.model, material.config.training
        self.train = material.speech.windows_in(train)
        self.tunes = settings.front_end_rate > 0 and shape.front_end != "mel"
        if not self.tunes and shape.pruned and start is None:
            raise UsageError(f"model.front_end_{min(shape.pruned)} {TUNED_ONLY}")
        if self.tunes and shape.ordinary and not settings.teacher and start is None:
            raise UsageError("model.ordinary needs a frozen front end, or a training.teacher")
        with fabric.rank_zero_first(local=True):  # one process on each machine fills the cache
            network = deepcopy(start) or pretrained(shape, len(material.labels))
            self.network = network.to(fabric.device)
            self.teacher = Teacher(material, fabric.device) if settings.teacher else None
        if self.tunes:
            self._prepare_front_end(prunes=start is None)
        with fabric.rank_zero_first(local=True):
            self.examples = material.raw() if self.tunes else material.frozen(network)
        self._prepare_head(fresh=start is None or not keeps_head)

    @property
    def model(self) -> Head | MelTrans:
        """The part that learns labels, which takes the examples as they are."""
        return self.network if self.tunes else self.network.head

    def view(self, speech: Speech) -> View:
        """Other speech, as `model` takes it."""
        if self.tunes:
            return self.material.waveforms(0, speech)
        return self.material.views(self.network).frames(speech, 0)

    def learn(self, validation: list[int], checkpoint: Path, name: str = "") -> Fitted:
        """Train, and choose the epoch and the calibration on the `validation` clips."""
        config, windows = self.material.config, self.material.speech.windows_in(validation)
        settings, spectral = config.training, config.augment.spectral
        held_out = HeldOut.of(self.examples, windows, self.train)
        taught = self.teacher.logits(self.train).softmax(1) if self.teacher else None
        lesson = LabelLesson(self.examples, self.train, held_out, settings, taught, spectral)
        history = Trainer(self.fabric, self.model, lesson, settings).fit(checkpoint, name)
        self._settle(windows)
        return Fitted(self.network.eval(), self._calibrated(held_out), history)

    def train_ua(self) -> float:
        """On clean speech that it has learnt from, which shows whether the network can fit it."""
        heard = HeldOut(self.examples, thinned(self.examples.labelled(self.train)))
        logits = window_logits(self.model, self.examples.views[0], heard.windows)
        return heard.scores(logits)["validation_ua"]

    def solve_only(self, validation: list[int]) -> None:
        """In place of `learn`: leave the answers to the solved parts alone."""
        for parameter in self.network.head.classifier[-1].parameters():
            parameter.data.zero_()
        self._settle(self.material.speech.windows_in(validation))

    def _settle(self, validation: Indices) -> None:
        """Set how much speech counts as ordinary, on held-out speech where there is any."""
        head, share = self.network.head, self.material.config.training.ordinary_share
        if head.ordinary is not None and head.ordinary.lift.weight.any():
            ordinary.set_thresholds(head, self.examples, self.train, validation, share)

    def _prepare_front_end(self, prunes: bool) -> None:
        network, sizes = self.network, self.material.config.model.pruned
        if prunes and sizes:
            views = [self.material.waveforms(number) for number in range(2)]
            prune(network, self.material.examples([*views]).sample(self.train), **sizes)
        # The convolutions run on the most frames, and have the least to do with emotion.
        for name, parameter in network.front_end.named_parameters():
            parameter.requires_grad = name.startswith("layers.")
        if self.teacher:
            distil(network, self.material, self.teacher, self.train, self.fabric)
            self.tunes = False

    def _prepare_head(self, fresh: bool) -> None:
        config, front_end = self.material.config, self.network.front_end
        if fresh:
            torch.manual_seed(config.training.seed)
            sizes = (len(self.material.labels), front_end.width, front_end.period_ms)
            self.network.head = Head(config.model, *sizes)
            if self.material.origin:
                self.material.origin.start(self.network.head)
            if self.tunes:  # stored frames are quicker to measure where they lie
                self.network.to(self.fabric.device)
            fit_normalisation(self.model, self.examples, self.train)
        head = self.network.head
        for part in filter(None, (head.probe, head.ordinary)):
            for parameter in part.parameters():
                parameter.zero_()
        if head.probe is not None and not self.tunes:
            windows = limited(self.examples, self.train)
            rows = summaries(head, self.examples, windows)
            add_probe(head, rows, self.examples, windows, config.training.corpus_prior)
            if head.ordinary is not None and fresh:
                ordinary.add_directions(head, rows, self.examples.only(windows))
        self.network.to(self.fabric.device)

    def _calibrated(self, held_out: HeldOut) -> ModelInfo:
        config, windows = self.material.config, held_out.windows

        def heard(model: Head | MelTrans, view: View, samples: View) -> Heard:
            return window_logits(model, view, windows), samples.lengths[windows]

        # Degraded speech stands in for another corpus, unless there is one.
        views = self.examples.views[: 1 if held_out.strangers else MOST_VIEWS]
        whole = [heard(self.model, v, self.material.waveforms(n)) for n, v in enumerate(views)]
        crops = Crops(self.material.speech.windows)
        info = ModelInfo(self.material.labels, 1, {}, config.model.model_dump(mode="json"))
        cropped = [heard(self.network, crops, crops)]
        info = calibrate(info, held_out, whole, cropped, config.training.ok_precision)
        return replace(info, ordinary=_neutral_logits(self.model, self.examples, self.train, info))


def _neutral_logits(
    model: Head | MelTrans, examples: Examples, train: Indices, info: ModelInfo
) -> list[float] | None:
    """Their mean, to which the speaker baseline brings each voice. Corpora weigh the same."""
    neutral = [emotion(label) == "neutral" for label in info.labels]
    windows = examples.labelled(train)
    windows = windows[np.array(neutral)[examples.targets[windows]]]
    means = []
    for own in map(thinned, examples.by_corpus(windows).values()):
        logits, sizes = window_logits(model, examples.views[0], own[::4]), examples.sizes[own[::4]]
        means.append(np.average(logits / info.temperature_at(sizes)[:, None], 0, sizes))
    return (np.mean(means, 0) - np.mean(means)).round(4).tolist() if means else None
