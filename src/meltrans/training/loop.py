"""The training loop, on one process or several."""

import math
import time
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning_fabric import Fabric
from torch.optim.swa_utils import get_ema_multi_avg_fn

from meltrans.errors import MeltransError
from meltrans.nn import Head
from meltrans.progress import remaining, say, track
from meltrans.training.checkpoint import Checkpoint, History
from meltrans.training.config import Training
from meltrans.training.examples import Draw, Examples
from meltrans.training.features import Indices
from meltrans.training.scoring import HeldOut, window_logits

WARM_UP = 0.1  # of all steps
AVERAGED = 0.1  # the share of all steps over which the weights are averaged
MAX_GRADIENT = 1.0


def best_epoch(history: History) -> dict[str, float]:
    """By Brier score, which on a few speakers is steadier than UA."""
    return min(history, key=lambda epoch: epoch["validation_brier"])


class Trainer:
    """Every random choice follows from the seed and the epoch, so a resumed run ends the same."""

    def __init__(self, fabric: Fabric, head: Head, examples: Examples, settings: Training) -> None:
        self.fabric, self.head, self.examples, self.settings = fabric, head, examples, settings
        matrices = [p for p in head.parameters() if p.ndim > 1]
        rest = [p for p in head.parameters() if p.ndim <= 1]
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": rest, "weight_decay": 0.0}]
        optimiser = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
        self.module, self.optimiser = fabric.setup(head, optimiser)
        self.average, self.best = deepcopy(head), deepcopy(head)
        self.history: History = []

    def fit(self, train: Indices, validation: HeldOut, checkpoint: Path, name: str = "") -> History:
        """Leave the head with the averaged weights of the epoch that did best on `validation`."""
        leader = self.fabric.is_global_zero
        if saved := self.fabric.broadcast(Checkpoint.load(checkpoint) if leader else None):
            self._restore(saved)
            if leader:
                say(f"{name}Resuming after epoch {len(self.history)}")
        epochs, first, began = self.settings.epochs, len(self.history), time.monotonic()
        for epoch in range(first, epochs):
            title = f"{name}Epoch {epoch + 1} of {epochs}"
            loss = self._epoch(epoch, train, title)
            if not math.isfinite(loss):
                raise MeltransError("training diverged; lower training.learning_rate")
            scores = validation.scores(self._logits(validation.windows))
            self.history.append({"epoch": epoch + 1, "loss": loss, **scores})
            if best_epoch(self.history) is self.history[-1]:
                self.best.load_state_dict(self.average.state_dict())
            if leader:
                self._checkpoint().save(checkpoint)
                left = remaining(time.monotonic() - began, epoch + 1 - first, epochs - first)
                say(
                    f"{title}: loss {loss:.3f}, validation UA {scores['validation_ua']:.1%}, {left}"
                )
        self.head.load_state_dict(self.best.state_dict())
        return self.history

    def backward(self, draws: list[Draw]) -> torch.Tensor:
        """Give every process the gradient of the whole batch, each working on its own share."""
        fabric, settings = self.fabric, self.settings
        own = draws[fabric.global_rank :: fabric.world_size]
        # A process with no share must still take part in the exchange.
        frames, lengths, targets = fabric.to_device(self.examples.batch(own or draws[:1]))
        output = self.module(frames, lengths)
        loss = output.loss(targets, settings.cross_entropy_weight, settings.label_smoothing)
        loss = loss * (len(own) * fabric.world_size / len(draws))
        self.optimiser.zero_grad()
        fabric.backward(loss)
        return loss.detach()

    def _epoch(self, epoch: int, train: Indices, title: str) -> float:
        settings = self.settings
        rng = np.random.default_rng([settings.seed, epoch])
        batches = self.examples.epoch(train, settings.batch_size, settings.crop, rng)
        torch.manual_seed(int(rng.integers(2**62)) + self.fabric.global_rank)
        total, losses = settings.epochs * len(batches), []
        averaged, current = list(self.average.parameters()), list(self.head.parameters())
        self.module.train()
        shown = track(batches, title) if self.fabric.is_global_zero else batches
        for step, draws in enumerate(shown, epoch * len(batches)):
            rise = min((step + 1) / (WARM_UP * total), 1)
            fall = (1 + math.cos(math.pi * step / total)) / 2
            for group in self.optimiser.param_groups:
                group["lr"] = settings.learning_rate * rise * fall
            losses.append(self.backward(draws))
            torch.nn.utils.clip_grad_norm_(current, MAX_GRADIENT, foreach=True)
            self.optimiser.step()
            horizon = max(min(step / 4, AVERAGED * total), 1)
            get_ema_multi_avg_fn(1 - 1 / horizon)(averaged, current, step)
        mean: Any = self.fabric.all_reduce(torch.stack(losses).mean())
        return float(mean)

    def _logits(self, windows: Indices) -> np.ndarray:
        own = slice(self.fabric.global_rank, None, self.fabric.world_size)
        logits = np.zeros((len(windows), self.head.classes), np.float32)
        logits[own] = window_logits(self.average, self.examples.views[0], windows[own])
        whole: Any = self.fabric.all_reduce(torch.from_numpy(logits), reduce_op="sum")
        return whole.cpu().numpy()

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

    def _modules(self) -> dict[str, Head]:
        return {"current": self.head, "average": self.average, "best": self.best}
