import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sounds import speech

from meltrans.nn import Architecture, Head
from meltrans.runtime.windows import LONGEST
from meltrans.training.augment import Augmenter
from meltrans.training.config import Config, Training
from meltrans.training.examples import Draw, Examples
from meltrans.training.experiment import launch
from meltrans.training.loop import Trainer


@given(size=st.integers(2000, LONGEST), seed=st.integers(0, 2**32))
def test_an_augmented_length_is_known_beforehand(size, seed):
    found = Augmenter()(np.resize(speech(), size), np.random.default_rng(seed))
    assert abs(len(found) - Augmenter.length(size, np.random.default_rng(seed))) <= 1


def test_a_corpus_teaches_little_about_labels_that_it_lacks():
    frames = np.random.default_rng(0).normal(size=(8, 4, 8)).astype(np.float16)
    corpora = np.array(["both"] * 4 + ["one"] * 2 + ["other"] * 2)
    examples = Examples([frames], np.array([0, 1, 0, 1, 0, 0, 1, 1]), corpora, None, None, 2)

    def gradient(prior, windows):
        torch.manual_seed(0)
        head = Head(Architecture(variant="st", width=16, layers=(1, 1, 1, 1), dropout=0), 2, 8, 20)
        settings = Training(corpus_prior=prior)
        trainer = Trainer(launch(Config(), 1, 1), head, examples, np.arange(8), settings)
        trainer.backward([Draw(0, window, 0, 4) for window in windows])
        return float(head.classifier[-1].weight.grad.norm())

    assert gradient(4, [0, 1]) == pytest.approx(gradient(0, [0, 1]))
    assert 0 < gradient(4, [4, 5]) < gradient(0, [4, 5]) / 10
