"""A corpus made ready to learn from: its speech, its labels and its cached views."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from meltrans.corpora import Clip, Corpus
from meltrans.errors import MeltransError, UsageError
from meltrans.evaluation.independence import caveat, heard
from meltrans.nn import MelTrans
from meltrans.runtime.parallel import usable_cores
from meltrans.training.config import Config
from meltrans.training.data.augment import Augmenter
from meltrans.training.data.examples import Examples
from meltrans.training.data.folds import hold_out
from meltrans.training.data.sources import UNLABELLED
from meltrans.training.data.speech import Speech, read_speech
from meltrans.training.data.views import View, Views, Waveforms
from meltrans.training.origin import Origin


class Material:
    def __init__(
        self,
        corpus: Corpus,
        config: Config,
        cache: Path,
        threads: int | None = None,
        labels: list[str] | None = None,
    ) -> None:
        """`labels` are the model's, which by default are the corpus's."""
        self.corpus, self.config, self.cache = corpus, config, cache
        self.labels = labels or corpus.labels
        self.threads = threads or usable_cores()
        if config.augment.spectral and config.model.front_end != "mel":
            raise UsageError("augment.spectral needs the mel front end")
        folder = config.training.pretrained
        self.origin = Origin.read(folder) if folder else None
        if self.origin:
            self.origin.check(config.model)
        self.augmenter = Augmenter(config.augment.noise, config.augment.rooms)
        self.speech = read_speech(corpus, cache, self.threads)

    def views(self, network: MelTrans) -> Views:
        half = self.config.training.half
        return Views(network, self.augmenter, self.cache, self.threads, half)

    def waveforms(self, number: int, speech: Speech | None = None) -> Waveforms:
        return Waveforms((speech or self.speech).windows, self.augmenter, number)

    def examples(self, views: list[View]) -> Examples:
        clips, owners, blank = self.corpus.clips, self.speech.owners, [0.0] * len(self.labels)
        truth = [blank if c.label == UNLABELLED else c.target(self.labels) for c in clips]
        # The clip's own label wins a tie among its raters.
        own = [[clip.label == label for label in self.labels] for clip in clips]
        return Examples(
            views,
            (np.array(truth, np.float32) * (1 + 1e-5 * np.array(own, np.float32)))[owners],
            np.array([clip.corpus or "" for clip in clips])[owners],
            owners,
            self.speech.windows.lengths,
        )

    def raw(self) -> Examples:
        """Examples of samples, clean and in each augmented view."""
        return self.examples([self.waveforms(n) for n in range(1 + self.config.augment.views)])

    def frozen(self, network: MelTrans) -> Examples:
        """The same as the network's frames."""
        views, count = self.views(network), 1 + self.config.augment.views
        return self.examples([views.frames(self.speech, number) for number in range(count)])

    def hold_out(
        self, clips: list[int], by_speaker: bool, fold: int = 0
    ) -> tuple[list[int], list[int]]:
        """Divide some clips into train and validation. Unlabelled ones stay in train."""
        rng = np.random.default_rng([self.config.training.seed, fold])
        labelled = [index for index in clips if self.corpus.clips[index].label != UNLABELLED]
        _, held = hold_out(self.corpus, self.speech.digests, labelled, by_speaker, rng)
        return sorted({index for index in clips if self.speech.digests[index]} - set(held)), held

    def heard(self, train: list[int], parent: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """What a model's record says that it has trained on, its `parent`'s data included."""
        if self.origin:
            parent = self.origin.training
        return heard(*self._picked(train), parent)

    def caveat(
        self, train: list[int], scored: list[int], parent: Mapping[str, Any] | None = None
    ) -> str | None:
        """Why a score on some clips is not independent of training on others."""
        return caveat(self.heard(train, parent), *self._picked(scored))

    def _picked(self, clips: list[int]) -> tuple[list[Clip], list[str | None]]:
        return [self.corpus.clips[i] for i in clips], [self.speech.digests[i] for i in clips]

    def absent_classes(self, train: list[int]) -> list[str]:
        """The labels of which no speech is left to train on. Fewer than two others is an error."""
        clips, digests = self.corpus.clips, self.speech.digests
        spoken = {clips[index].label for index in train if digests[index]} - {UNLABELLED}
        if len(spoken) < 2:
            raise MeltransError(
                f"{self.corpus.source}: training needs speech of two or more classes, "
                f"and has {', '.join(f'only {label}' for label in spoken) or 'none'}"
            )
        return sorted(set(self.labels) - spoken)
