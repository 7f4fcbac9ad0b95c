"""Teaching a front end to give, from degraded speech, a larger one's frames of it clean.

A front end that learns from labels fits its training corpora, and then hears less in the voices of
others. Here labels only say which directions of the teacher's frames count most.
"""

from dataclasses import replace

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from meltrans.files import digest
from meltrans.nn import MelTrans
from meltrans.nn.logmel import HOP, normalise_level
from meltrans.nn.sequences import masked_mean, valid
from meltrans.training.data.examples import Draw, thinned
from meltrans.training.data.material import Material
from meltrans.training.data.ragged import Indices
from meltrans.training.data.views import encode
from meltrans.training.fit.loop import Trainer
from meltrans.training.fit.normalise import standardise
from meltrans.training.whisper.teacher import Teacher

STEP = 2 * HOP  # samples between the teacher's frames
LIMIT = 5.0  # deviations; Whisper makes a few frames huge
CLIP_WEIGHT = 1.5  # a clip's mean holds the emotion, but only 7% of the frames' variance
LOGIT_WEIGHT = 0.3  # of the teacher's logits for each frame, where all its channels have 1
MEMORABLE = 1500  # windows; a smaller corpus's logits would be learnt by heart, and are left out
BATCH = 16
CROP = 0.3
RIDGE = 0.02


class Pupil(nn.Module):
    """A front end, and a layer that turns its frames into the teacher's."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, network: MelTrans, width: int) -> None:
        super().__init__()
        self.front_end = network.front_end
        self.register_buffer("mean", torch.zeros(self.front_end.width))
        self.register_buffer("deviation", torch.ones(self.front_end.width))
        self.translate = nn.Linear(self.front_end.width, width, bias=False)

    @torch.no_grad()
    def start(self, own: Tensor, wanted: Tensor) -> None:
        """Solve for the layer, so that its first errors do not undo what the front end knows."""
        standardise(self.mean, self.deviation, iter([own]))
        own = (own - self.mean) / self.deviation
        products = own.T @ own + RIDGE * len(own) * torch.eye(own.shape[1])
        self.translate.weight.copy_(torch.linalg.solve(products, own.T @ wanted).T)

    def forward(self, samples: Tensor, lengths: Tensor, wanted: Tensor, stress: Tensor) -> Tensor:
        """The error in giving the frames `wanted` (B, N, C), with more along `stress` (B, C, K)."""
        frames, lengths = self.front_end(normalise_level(samples, lengths), lengths)
        errors = self.translate((frames - self.mean) / self.deviation) - wanted
        inside = valid(lengths, frames.shape[1])
        with torch.autocast(errors.device.type, enabled=False):
            each, clip = masked_mean(_cost(errors, stress), inside), masked_mean(errors, inside)
            return each.mean() + CLIP_WEIGHT * _cost(clip[:, None], stress).mean()


def _cost(errors: Tensor, stress: Tensor) -> Tensor:
    return errors.square().mean(2, keepdim=True) + (errors @ stress).square().mean(2, keepdim=True)


class FrameLesson:
    def __init__(self, material: Material, teacher: Teacher, train: Indices) -> None:
        frames = teacher.frames
        self.epochs = material.config.training.teacher_epochs
        self._frames, self._train = frames, train
        self._pooled = 1 + material.config.model.half_rate
        self._views = [material.waveforms(number) for number in range(1 + 2 * self.epochs)]
        self._examples = replace(material.examples([*self._views]), balanced=False)
        self._mean, self._deviation = torch.zeros(2, frames[train[0]].shape[1])
        blocks = (torch.tensor(frames[window]) for window in thinned(train)[::3])
        standardise(self._mean, self._deviation, blocks)
        self._sample = [
            Draw(0, w, 0, self._views[0].lengths[w]) for w in thinned(train)[::3].tolist()
        ]
        directions = teacher.classifier(train).weight.T * self._deviation[:, None]
        variance = (torch.cat(list(map(self.wanted, self._sample))) @ directions).var(0).mean()
        self._stress = directions * (LOGIT_WEIGHT / variance).sqrt()
        self._stressed = torch.ones(len(frames), 1, 1)
        for own in self._examples.contrasting(train).values():
            self._stressed[own] = float(len(own) >= MEMORABLE)

    def pupil(self, network: MelTrans) -> Pupil:
        clean, pupil = self._views[0], Pupil(network, len(self._mean))
        draws = self._sample
        own = np.concatenate([encode(network, clean[draw.window]) for draw in draws])
        pupil.start(torch.from_numpy(own).float(), torch.cat(list(map(self.wanted, draws))))
        return pupil

    def wanted(self, draw: Draw) -> Tensor:
        """The teacher's standardised frames, in step with a draw's crop and speed."""
        count = (draw.length // HOP + 1) // 2
        steps = np.arange(count + -count % self._pooled).clip(max=count - 1)
        origins = self._views[draw.view].origins(draw.window, draw.start + STEP * steps)
        frames = self._frames[draw.window].take((origins + STEP // 2) // STEP, 0, mode="clip")
        pooled = torch.from_numpy(frames).float().unflatten(0, (-1, self._pooled)).mean(1)
        return pooled.sub_(self._mean).div_(self._deviation).clamp_(-LIMIT, LIMIT)

    def batches(self, rng: np.random.Generator) -> list[list[Draw]]:
        return self._examples.epoch(self._train, BATCH, CROP, rng)

    def tensors(self, draws: list[Draw]) -> list[Tensor]:
        wanted = pad_sequence(list(map(self.wanted, draws)), batch_first=True)
        stress = self._stress * self._stressed[[draw.window for draw in draws]]
        return [*self._examples.batch(draws), wanted, stress]

    def loss(self, model: Pupil, tensors: list[Tensor]) -> Tensor:
        return model(*tensors)

    def scores(self, model: Pupil, fabric: Fabric) -> dict[str, float]:
        return {}


def distil(
    network: MelTrans, material: Material, teacher: Teacher, train: Indices, fabric: Fabric
) -> None:
    """Tune the front end in place. The result stays in the cache, for runs with other heads."""
    settings, model = material.config.training, material.config.model
    settings = settings.model_copy(update={"learning_rate": settings.front_end_rate})
    causes = (
        (model.front_end, model.pruned, model.half_rate, teacher.frames.name),
        (settings.seed, settings.teacher_epochs, settings.front_end_rate),
        (
            material.augmenter.key,
            train.tolist(),
            [(c.label, c.corpus) for c in material.corpus.clips],
        ),
    )
    lesson = FrameLesson(material, teacher, train)
    trainer = Trainer(fabric, lesson.pupil(network), lesson, settings)
    trainer.fit(material.cache / f"front-end-{digest(causes)}.safetensors", "Teacher's frames: ")
