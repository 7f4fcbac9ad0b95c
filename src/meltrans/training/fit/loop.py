"""The training loop, on one process or several."""

import math
import time
import warnings
from collections import defaultdict
from copy import deepcopy
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from lightning_fabric import Fabric
from torch import Tensor, nn
from torch.optim.lr_scheduler import ChainedScheduler, CosineAnnealingLR, LinearLR, LRScheduler
from torch.optim.swa_utils import get_ema_multi_avg_fn

from meltrans.errors import MeltransError
from meltrans.evaluation.metrics import best_epoch
from meltrans.progress import remaining, say, track
from meltrans.training.config import Training
from meltrans.training.data.examples import Draw
from meltrans.training.data.views import autocast
from meltrans.training.fit.checkpoint import Checkpoint, History

WARM_UP = 0.1  # of all steps
AVERAGED = 0.1  # the share of all steps over which the weights are averaged
MAX_GRADIENT = 1.0
WEIGHT_DECAY = 0.05


class Lesson(Protocol):
    """What a model is to learn."""

    epochs: int

    def batches(self, rng: np.random.Generator) -> list[list[Draw]]: ...

    def tensors(self, draws: list[Draw]) -> list[Tensor]:
        """A batch, on the host."""

    def loss(self, model: Any, tensors: list[Tensor]) -> Tensor:
        """Of those tensors, on the device."""

    def scores(self, model: Any, fabric: Fabric) -> dict[str, float]:
        """On validation speech, to choose an epoch. With none, the last epoch is kept."""


class Trainer:
    """Every random choice follows from the seed and the epoch, so a resumed run ends the same."""

    def __init__(
        self, fabric: Fabric, model: nn.Module, lesson: Lesson, settings: Training
    ) -> None:
        self.fabric, self.model, self.lesson, self.settings = fabric, model, lesson, settings
        rates = {False: settings.learning_rate, True: settings.front_end_rate}
        grouped = defaultdict(list)
        for name, parameter in model.named_parameters():
            if parameter.requires_grad:
                decay = WEIGHT_DECAY if parameter.ndim > 1 else 0.0
                grouped[rates[name.startswith("front_end.")], decay].append(parameter)
        groups = [
            {"params": parameters, "lr": rate, "weight_decay": decay}
            for (rate, decay), parameters in grouped.items()
        ]
        optimiser = torch.optim.AdamW(groups, fused=True)
        self.module, self.optimiser = fabric.setup(model, optimiser)
        self.average, self.best = deepcopy(model), deepcopy(model)
        self.history: History = []

    def fit(self, checkpoint: Path, name: str = "") -> History:
        """Leave the model with the averaged weights of its best epoch."""
        leader, first = self.fabric.is_global_zero, 0
        if saved := self.fabric.broadcast(Checkpoint.load(checkpoint) if leader else None):
            self._restore(saved)
            first = int(self.history[-1]["epoch"])
            if leader:
                say(f"{name}Resuming after epoch {first}")
        epochs, began, schedule = self.lesson.epochs, time.monotonic(), self._schedule(first)
        for epoch in range(first + 1, epochs + 1):
            title = f"{name}Epoch {epoch} of {epochs}"
            loss = self._epoch(epoch - 1, schedule, title)
            if not math.isfinite(loss):
                raise MeltransError("training diverged; lower training.learning_rate")
            if epoch % self.settings.check_every and epoch < epochs:
                continue
            scores = self.lesson.scores(self.average, self.fabric)
            self.history.append({"epoch": epoch, "loss": loss, **scores})
            if not scores or best_epoch(self.history, epochs) is self.history[-1]:
                self.best.load_state_dict(self.average.state_dict())
            if leader:
                self._checkpoint().save(checkpoint)
                left = remaining(time.monotonic() - began, epoch - first, epochs - first)
                score = f"validation UA {scores['validation_ua']:.1%}, " if scores else ""
                say(f"{title}: loss {loss:.3f}, {score}{left}")
        self.model.load_state_dict(self.best.state_dict())
        return self.history

    def backward(self, draws: list[Draw]) -> Tensor:
        """Give every process the gradient of the whole batch, each working on its own share."""
        fabric = self.fabric
        own = draws[fabric.global_rank :: fabric.world_size]
        # A process with no share must still take part in the exchange.
        tensors = fabric.to_device(self.lesson.tensors(own or draws[:1]))
        with autocast(fabric.device, self.settings.half):
            loss = self.lesson.loss(self.module, tensors)
        loss = loss * (len(own) * fabric.world_size / len(draws))
        self.optimiser.zero_grad()
        fabric.backward(loss)
        return loss.detach()

    def _schedule(self, epochs_done: int) -> LRScheduler:
        steps = len(self.lesson.batches(np.random.default_rng(0)))
        total = steps * self.lesson.epochs
        rising = math.ceil(WARM_UP * total)
        rise = LinearLR(self.optimiser, 1 / rising, total_iters=max(rising - 1, 1))
        schedule = ChainedScheduler([rise, CosineAnnealingLR(self.optimiser, total)])
        with warnings.catch_warnings(action="ignore"):  # of steps that the optimiser does not take
            for _ in range(epochs_done * steps):
                schedule.step()
        return schedule

    def _epoch(self, epoch: int, schedule: LRScheduler, title: str) -> float:
        rng = np.random.default_rng([self.settings.seed, epoch])
        batches = self.lesson.batches(rng)
        torch.manual_seed(int(rng.integers(2**62)) + self.fabric.global_rank)
        total, losses = self.lesson.epochs * len(batches), []
        averaged, current = list(self.average.parameters()), list(self.model.parameters())
        self.module.train()
        shown = track(batches, title) if self.fabric.is_global_zero else batches
        for step, draws in enumerate(shown, epoch * len(batches)):
            losses.append(self.backward(draws))
            torch.nn.utils.clip_grad_norm_(current, MAX_GRADIENT, foreach=True)
            self.optimiser.step()
            schedule.step()
            horizon = max(min(step / 4, AVERAGED * total), 1)
            get_ema_multi_avg_fn(1 - 1 / horizon)(averaged, current, step)
        mean: Any = self.fabric.all_reduce(torch.stack(losses).mean())
        return float(mean)

    def _checkpoint(self) -> Checkpoint:
        groups = {name: module.state_dict() for name, module in self._modules().items()}
        moments = {str(index): s for index, s in self.optimiser.state_dict()["state"].items()}
        return Checkpoint(self.history, groups | moments)

    def _restore(self, saved: Checkpoint) -> None:
        self.history = saved.history
        for name, module in self._modules().items():
            module.load_state_dict(saved.groups[name])
        moments = {int(name): state for name, state in saved.groups.items() if name.isdecimal()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})

    def _modules(self) -> dict[str, nn.Module]:
        return {"current": self.model, "average": self.average, "best": self.best}
