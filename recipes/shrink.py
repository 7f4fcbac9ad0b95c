"""The last step of default.py: a trained model made faster, without training it again."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from meltrans.audio import Samples
from meltrans.nn import MelTrans
from meltrans.runtime.folder import GRAPH, ModelInfo
from meltrans.runtime.graph import Graph
from meltrans.runtime.windows import padded, windows_of
from meltrans.training.data.augment import Augmentation, Augmenter
from meltrans.training.data.sources import Mixture
from meltrans.training.export.scores import exported_score
from meltrans.training.export.weights import save_weights
from meltrans.training.weights import load_network
from meltrans.training.whisper.prune import prune
from meltrans.training.whisper.rounding import round_weights

SIZES = {"channels": 256, "keys": 32}
CLIPS = 1200  # that show what the layers are given
WINDOWS = 20  # of one clip at most, as some are whole meetings


def sample(train: Mixture, augmenter: Augmenter) -> list[Samples]:
    """Windows in a random order, half of them degraded. Small corpora count for more."""
    rng = np.random.default_rng(0)
    _, owners, sizes = np.unique([str(c.corpus) for c in train.clips], False, True, True)
    shares = sizes[owners] ** -0.5
    chosen = rng.choice(len(owners), min(CLIPS, len(owners)), False, shares / shares.sum())
    clean = [
        padded(window.samples)
        for index in chosen
        for window in islice(windows_of(train.clips[index].recording()), WINDOWS)
    ]
    return [
        padded(augmenter(own, Augmentation.draw(len(own), rng))) if n % 2 else own
        for n, own in enumerate(clean)
    ]


def _centre(network: MelTrans, folder: Path, model: Path, speech: list[Samples]) -> None:
    """Give each label the mean logit that it has in `model`, so that none gains on the others."""
    graphs = Graph(model / GRAPH), Graph(folder / GRAPH)
    before, after = (np.mean([graph(own)[0] for own in speech], 0) for graph in graphs)
    network.get_parameter("head.probe.bias").data += torch.from_numpy(before - after)
    save_weights(network, folder, like=folder)


def shrink(model: Path, out: Path, corpus: Mixture, augmenter: Augmenter) -> None:
    network, info = load_network(model), ModelInfo.read(model)
    speech = sample(corpus.part("train"), augmenter)
    prune(network, speech, **SIZES)
    round_weights(network, speech[::3])
    out.mkdir(exist_ok=True)
    save_weights(network, out)
    info = replace(info, architecture=network.architecture.model_dump(mode="json"))
    info.write(out)
    _centre(network, out, model, speech[1::3])
    info.training["held_out"] |= exported_score(out, corpus.part("test"), info.training, None, None)
    info.write(out)
