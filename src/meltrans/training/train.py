"""From a corpus to a model folder."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from meltrans.corpora import Corpus
from meltrans.corpora.leaks import refuse_shared_audio, refuse_shared_speakers
from meltrans.errors import MeltransError, UsageError
from meltrans.evaluation.metrics import best_epoch
from meltrans.files import write_text
from meltrans.progress import say
from meltrans.runs import RunFolder
from meltrans.runtime.folder import CARD, ModelInfo, model_digest
from meltrans.runtime.parallel import usable_cores
from meltrans.training.config import Config, load_config
from meltrans.training.data.material import Material
from meltrans.training.data.ragged import remove_folder
from meltrans.training.data.sources import UNLABELLED, Mixture, Paths, gather, listed
from meltrans.training.data.speech import read_speech
from meltrans.training.export.card import model_card
from meltrans.training.export.scores import crossed_score, exported_score
from meltrans.training.export.weights import save_weights
from meltrans.training.fit.checkpoint import WORK, checkpoint_path
from meltrans.training.fit.network import Fit
from meltrans.training.fit.processes import launch
from meltrans.training.tune.finetune import Tuned, finetune
from meltrans.training.tune.parent import LabelSet, Parent


def train(
    data: Paths,
    out: str | Path,
    *,
    unlabelled: Paths = (),
    config: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    start: str | Path | None = None,
    label_set: LabelSet = "auto",
    cache: str | Path | None = None,
    devices: int = 1,
    threads: int | None = None,
) -> dict[str, Any] | None:
    """Train, or fine-tune the model `start`, and make `out` a model folder.

    `data` and `unlabelled` are each one path or several. Returns the held-out scores; of several
    processes, only the first does. An interrupted run resumes when it is called again. `cache`
    keeps the front end's output for other runs to share.
    """
    if label_set not in (("auto",) if start is None else ("auto", "model", "data")):
        raise UsageError("the label set is auto, model or data, and needs a model to start from")
    settings, parent = load_config(config, overrides), None if start is None else Parent.read(start)
    corpus = gather(data, unlabelled, settings.training.labels, bool(settings.training.teacher))
    labels, origin = corpus.labels, parent and model_digest(parent.folder)
    if parent and settings.training.pretrained:
        raise UsageError("training.pretrained is for a new model, and not for fine-tuning one")
    if parent:
        settings = parent.config(settings)
        corpus, labels = parent.choose_labels(corpus, label_set)
    refuse_shared_speakers(corpus, corpus.splits())
    identity = {"config": settings.record(), "data": corpus.digest, "start": origin}
    run = RunFolder(out, command="train", **identity, labels=labels)
    if (run.path / CARD).exists():
        say(f"{out}: this run has finished already")
        return ModelInfo.read(run.path).training["held_out"]

    fabric = launch(devices, threads)
    with fabric.rank_zero_first(local=True):
        material = _read(corpus, settings, Path(cache or run.path / WORK), threads, labels)
        parts = _divide(material, fresh=parent is None)
    with run.claimed() if fabric.is_global_zero else nullcontext():
        if parent:
            tuned = finetune(material, fabric, parent, parts, checkpoint_path(run))
        else:
            fit = Fit(material, fabric, parts["train"])
            tuned = Tuned(fit.learn(parts["validation"], checkpoint_path(run)), True, parts)
        if not fabric.is_global_zero:
            return None
        name = " + ".join(path.resolve().name for path in listed(data))
        record = {"data": {"name": name, "digest": corpus.digest}, "started_from": origin}
        return _write(run.path, tuned, material, corpus.part("test"), parent, record)


def _read(
    corpus: Mixture, settings: Config, cache: Path, threads: int | None, labels: list[str]
) -> Material:
    """The train and validation speech. Test speech is read only to find faults before training."""
    learnt, test = corpus.part("train", "validation"), corpus.part("test")
    found, problems = [], []
    for part in (learnt, test):
        try:
            found += read_speech(part, cache, threads or usable_cores()).digests
        except MeltransError as error:
            problems.append(str(error))
    if problems:
        raise MeltransError("\n".join(problems))
    whole = Corpus(corpus.source, learnt.clips + test.clips)
    refuse_shared_audio(whole, found, whole.splits())
    return Material(learnt, settings, cache, threads, labels)


def _divide(material: Material, fresh: bool) -> dict[str, list[int]]:
    """The clips with speech. A fresh model with no validation split gets one from train."""
    corpus, digests = material.corpus, material.speech.digests
    splits = corpus.splits()
    clips = splits.get("train", [])
    parts = {s: [i for i in splits.get(s, []) if digests[i]] for s in ("train", "validation")}
    spoken = {corpus.clips[index].label for index in parts["train"]} - {UNLABELLED}
    if fresh and (absent := material.absent_classes(clips)):
        raise MeltransError(f"{corpus.source}: no speech to train on for {', '.join(absent)}")
    if not spoken:
        raise MeltransError(f"{corpus.source}: no labelled speech to train on")
    if silent := [corpus.clips[index].path.name for index in clips if not digests[index]]:
        say(f"Left out {len(silent)} training clips without speech, such as {silent[0]}")
    if fresh and not parts["validation"]:
        parts["train"], parts["validation"] = material.hold_out(clips, corpus.has_speakers)
    return parts


def _write(
    out: Path,
    tuned: Tuned,
    material: Material,
    test: Corpus,
    parent: Parent | None,
    record: dict[str, Any],
) -> dict[str, Any]:
    say("Exporting")
    (network, info, history), parts, settings = tuned.fitted, tuned.parts, material.config
    save_weights(network.cpu(), out, like=parent.folder if parent and not history else None)
    counts = {name: len(clips) for name, clips in parts.items()} | {"test": len(test.clips)}
    record |= {
        "clips": {name: count for name, count in counts.items() if count},
        **material.heard(parts["train"], parent.info.training if parent else None),
        "config": settings.record(),
    }
    if history:
        chosen = best_epoch(history, settings.training.epochs)["epoch"]
        record |= {"chosen_epoch": chosen, "history": history}
    info = replace(info, training=record)
    info.write(out)
    validation = Corpus(test.source, [material.corpus.clips[i] for i in parts["validation"]])
    if parent and tuned.crossed and not test.clips:
        scores = crossed_score(validation, info.labels, parent, *tuned.crossed)
        scores["split"] = "cross-validation"
    else:
        clips = test if test.clips else validation
        scores = exported_score(out, clips, record, parent, material.threads)
        scores["split"] = "test" if test.clips else "validation"
    record["held_out"] = scores | ({"learned": tuned.learned} if parent else {})
    info.write(out)
    write_text(out / CARD, model_card(info))  # last, so that it marks the run as finished
    remove_folder(out / WORK)
    return record["held_out"]
