import numpy as np
import pytest
import torch

from meltrans.nn import Architecture, Head
from meltrans.training.config import Training
from meltrans.training.data.examples import Examples
from meltrans.training.fit.labels import LabelLesson
from meltrans.training.fit.loop import Trainer
from meltrans.training.fit.processes import launch


def trainer(**changes):
    rng = np.random.default_rng(0)
    frames = Frames(rng.standard_normal((n, 80), np.float32) for n in rng.integers(30, 90, 10))
    truth = np.eye(2, dtype=np.float32)[np.arange(10) % 2]
    examples = Examples([frames], truth, np.full(10, ""), None, None)
    torch.manual_seed(0)
    head = Head(Architecture(width=32, layers=(1, 1, 1, 1), statistics=0), 2, 80, 10)
    settings = Training(**{"epochs": 5, "batch_size": 4} | changes)
    lesson = LabelLesson(examples, np.arange(10), None, settings)
    return Trainer(launch(1, 1), head, lesson, settings)


class Frames(list):
    @property
    def lengths(self):
        return np.array([len(clip) for clip in self])


def losses(history):
    return [epoch["loss"] for epoch in history]


def test_a_run_resumes_from_its_last_check(tmp_path, capsys):
    whole = trainer(check_every=2).fit(tmp_path / "whole")
    assert [epoch["epoch"] for epoch in whole] == [2, 4, 5]
    stopped = trainer(check_every=2)
    batches = stopped.lesson.batches
    three = iter([batches] * 3)
    stopped.lesson.batches = lambda rng: next(three)(rng)
    with pytest.raises(StopIteration):
        stopped.fit(tmp_path / "stopped")
    resumed = trainer(check_every=2).fit(tmp_path / "stopped")
    assert "Resuming after epoch 2" in capsys.readouterr().err
    assert losses(resumed) == pytest.approx(losses(whole), rel=1e-3)
