"""From other speech to weights that `train` and `crossval` can start from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning_fabric import Fabric
from safetensors.torch import save
from torch import Tensor

from meltrans.audio import SAMPLE_RATE
from meltrans.errors import MeltransError, UsageError
from meltrans.files import replacing, write_json
from meltrans.progress import say
from meltrans.runs import RunFolder
from meltrans.training.config import load_config
from meltrans.training.data.material import Material
from meltrans.training.data.ragged import remove_folder
from meltrans.training.data.sources import Mixture, Paths, gather, listed, without_labels
from meltrans.training.fit.checkpoint import WORK, History, checkpoint_path
from meltrans.training.fit.labels import LabelLesson
from meltrans.training.fit.loop import Trainer
from meltrans.training.fit.masks import Autoencoder, MaskLesson
from meltrans.training.fit.normalise import fit_normalisation
from meltrans.training.fit.processes import launch
from meltrans.training.origin import ENCODER, RECORD, STREAMS, WEIGHTS, Origin
from meltrans.training.whisper.pretrained import pretrained

FORMAT_VERSION = 1


def pretrain(
    audio: Paths,
    out: str | Path,
    *,
    labelled: bool = False,
    config: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    cache: str | Path | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Teach the cue stream to fill in masked speech, and make `out` a `training.pretrained`.

    `audio` is one path or several: all audio in a folder, or a manifest's training rows. With
    `labelled`, both streams learn the clips' labels as well. Returns the run's record, with its
    `hours` of speech and the loss in its `history`. The other arguments are as for `train`, and an
    interrupted run resumes likewise.
    """
    settings, sources = load_config(config, overrides), listed(audio)
    if not sources:
        raise UsageError("give a folder or a manifest of speech")
    if not (labelled or settings.model.has_cue_stream):
        raise UsageError(f"model.variant {settings.model.variant} has no cue stream to pretrain")
    if settings.training.front_end_rate or settings.model.pruned:
        raise UsageError("pretraining needs a frozen front end, that is not pruned")
    if labelled:
        corpus = gather(sources, labels=settings.training.labels).part("train")
    else:
        clips = [clip for source in sources for clip in without_labels(source)]
        corpus = Mixture(sources[0], sorted(clips, key=lambda clip: clip.corpus or ""))
    run = RunFolder(out, command="pretrain", config=settings.record(), data=corpus.digest)
    if (run.path / RECORD).exists():
        say(f"{out}: this run has finished already")
        return Origin.read(run.path).training

    fabric, everything = launch(1, threads), list(range(len(corpus.clips)))
    labels = corpus.labels or ["speech"]  # a head needs a class, though no clip may have it
    material = Material(corpus, settings, Path(cache or run.path / WORK), threads, labels)
    if not len(material.speech.windows):
        raise MeltransError(f"{corpus.source}: no speech to train on")
    if labelled:
        material.absent_classes(everything)
    with run.claimed():
        weights, history = _learn(material, fabric, labelled, checkpoint_path(run))
        with replacing(run.path / WEIGHTS) as scratch:
            scratch.write_bytes(save(weights))
        record = {
            "hours": float(material.speech.windows.lengths.sum() / SAMPLE_RATE / 3600),
            "history": history,
            "config": settings.record(),
            **material.heard(everything),
        }
        shape = settings.model.model_dump(mode="json")
        about = {"format_version": FORMAT_VERSION, "architecture": shape, "training": record}
        write_json(run.path / RECORD, about)  # last, so that it marks the run as finished
        remove_folder(run.path / WORK)
    return record


def _learn(
    material: Material, fabric: Fabric, labelled: bool, checkpoint: Path
) -> tuple[dict[str, Tensor], History]:
    config, windows = material.config, np.arange(len(material.speech.windows))
    torch.manual_seed(config.training.seed)
    network = pretrained(config.model, len(material.labels))
    examples = material.frozen(network.to(fabric.device))
    head = network.head.cpu()
    fit_normalisation(head, examples, windows)
    if material.origin:
        material.origin.start(head)
    lesson = (
        LabelLesson(examples, windows, None, config.training, spectral=config.augment.spectral)
        if labelled
        else MaskLesson(examples, windows, config)
    )
    model = head if labelled else Autoencoder(head)
    history = Trainer(fabric, model, lesson, config.training).fit(checkpoint)
    kept = STREAMS if labelled else ENCODER
    return {
        name: t.cpu() for name, t in head.state_dict().items() if name.startswith(kept)
    }, history
