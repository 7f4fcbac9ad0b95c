"""Training and scoring over folds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from meltrans.audio import SAMPLE_RATE
from meltrans.corpora import read_corpus
from meltrans.corpora.leaks import refuse_shared_audio, refuse_shared_speakers
from meltrans.evaluation.conditions import sweep
from meltrans.evaluation.metrics import Answer
from meltrans.evaluation.scorecard import write_scorecard
from meltrans.files import read_json, write_json
from meltrans.progress import say
from meltrans.runs import RunFolder
from meltrans.runtime.folder import ModelInfo
from meltrans.runtime.model import softmax, verdict
from meltrans.runtime.results import Prediction
from meltrans.training.config import load_config
from meltrans.training.data.folds import make_folds, resolve_scheme
from meltrans.training.data.material import Material
from meltrans.training.data.ragged import remove_folder
from meltrans.training.data.sources import with_labels
from meltrans.training.data.speech import Speech, read_speech
from meltrans.training.fit.checkpoint import WORK, checkpoint_path
from meltrans.training.fit.network import Fit
from meltrans.training.fit.processes import launch
from meltrans.training.fit.scoring import by_clip, window_logits

CLEAN = "clean"
RANDOM = "a random split puts the same speakers in training and test"


def crossval(
    data: str | Path,
    out: str | Path,
    *,
    config: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    noise: str | Path | None = None,
    rooms: str | Path | None = None,
    telephone: bool = False,
    cache: str | Path | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Write metrics.json, predictions.csv and report.html to `out`, and return the metrics.

    Each fold picks its epoch and calibration inside its own training part, and scores the float
    network. Finished folds survive an interruption. The other arguments are as for `train` and
    `evaluate`.
    """
    settings = load_config(config, overrides)
    corpus = with_labels(read_corpus(data), settings.training.labels)
    scheme = resolve_scheme(corpus, settings.crossval.scheme)
    conditions = sweep(noise, rooms, telephone)
    identity = {"config": settings.record(), "data": corpus.digest}
    run = RunFolder(out, command="crossval", **identity, sweep=[c.key for c in conditions])
    material = Material(corpus, settings, Path(cache or run.path / WORK), threads)
    digests, seed = material.speech.digests, settings.training.seed
    folds = make_folds(corpus, digests, scheme, settings.crossval.folds, seed)
    parts = {f"fold {name}": test for name, test in folds.items()}
    refuse_shared_audio(corpus, digests, parts)
    by_speaker = scheme != "random" and corpus.has_speakers
    if by_speaker:
        refuse_shared_speakers(corpus, parts)
    rests = {name: sorted(set(range(len(digests))) - set(test)) for name, test in folds.items()}
    for name, rest in rests.items():
        if absent := material.absent_classes(rest):
            say(f"Fold {name} has no {', '.join(absent)} to train on; such clips will be missed")
    doubts = (material.caveat(rests[name], test) for name, test in folds.items())
    caveat = RANDOM if scheme == "random" else next(filter(None, doubts), None)
    fabric = launch(1, threads)

    def fold(number: int, name: str) -> dict[str, Any]:
        stored, test = run.path / "folds" / f"{number}.json", folds[name]
        if not stored.exists():
            train, validation = material.hold_out(rests[name], by_speaker, number)
            fit, title = Fit(material, fabric, train), f"Fold {number}/{len(folds)}: "
            fitted = fit.learn(validation, checkpoint_path(run, number), title)
            heard = {CLEAN: material.speech} | {
                c.name: read_speech(corpus, material.cache, material.threads, c) for c in conditions
            }
            answers = {key: _predict(fit, fitted.info, s, test) for key, s in heard.items()}
            record = {"test": test, "validation": validation, "history": fitted.history}
            write_json(stored, {**record, "train_ua": fit.train_ua(), "answers": answers})
        return read_json(stored)

    def pooled(condition: str) -> list[Answer]:
        return [
            Answer(corpus.clips[index], Prediction(str(corpus.clips[index].path), **said), name)
            for name, fold in results.items()
            for index, said in zip(fold["test"], fold["answers"][condition], strict=True)
        ]

    with run.claimed():
        results = {name: fold(number, name) for number, name in enumerate(folds, 1)}
        about = {
            "scheme": scheme,
            "left_out": {},
            "data": {"name": corpus.source.resolve().name, "split": None, "digest": corpus.digest},
            "config": settings.record(),
            "curves": {f"fold {name}": fold["history"] for name, fold in results.items()},
        }
        degraded = {condition.name: pooled(condition.name) for condition in conditions}
        metrics = write_scorecard(run.path, pooled(CLEAN), corpus.labels, degraded, caveat, about)
        remove_folder(run.path / WORK)
    return metrics


def _predict(fit: Fit, info: ModelInfo, speech: Speech, test: list[int]) -> list[dict[str, Any]]:
    windows = speech.windows_in(test)
    logits, sizes = window_logits(fit.model, fit.view(speech), windows), speech.windows.lengths
    scaled = logits / info.temperature_at(sizes[windows])[:, None]
    clips, probabilities = by_clip(softmax(scaled), speech.owners[windows], sizes[windows])
    found = dict(zip(clips.tolist(), probabilities, strict=True))
    return [
        {"duration": speech.heard[i] / SAMPLE_RATE} | verdict(info, found.get(i), speech.heard[i])
        for i in test
    ]
