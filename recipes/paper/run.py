"""Measure the figures of docs/paper.md, and put them in results.json. A stopped run resumes.

python recipes/paper/run.py DATA OUT [KEY ...] [--so-far] [--set TABLE.KEY=VALUE ...]

Without keys it does every run. docs/bundled.md says how to lay out DATA. tables.py then brings the
page up to date. `--so-far` trains nothing, and records the finished folds of a stopped run.
"""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import torch
import typer
from filelock import FileLock
from linear_probe import linear_probe

import meltrans
from meltrans.cli import options
from meltrans.corpora import read_corpus
from meltrans.evaluation.metrics import Answer, best_epoch, brief
from meltrans.files import read_json, write_json
from meltrans.training.crossval import CLEAN

HERE = Path(__file__).parent
RESULTS = HERE / "results.json"
PAPER, SMALL, STEMMED = "emodb-mel.toml", "emodb-mel-small.toml", "emodb-mel-pretrained.toml"
ACTED = ("cremad", "banglaser", "indowave", "resd")
SPEECH = (*ACTED, "mesd", "librispeech", "commonvoice")
RANDOM = {"crossval.scheme": "random"}
PLAIN = {"training.crop": 0, "augment.spectral": 0}
LAST_EPOCH = {"training.check_every": 1000}
RIPPLES = LAST_EPOCH | {"model.statistics": 32, "model.modulations": True}
UNTRAINED = {"training.epochs": 1, "training.learning_rate": 1e-9}  # which leaves it to the probe
# Choices are made on nEMO, so that no fold of EmoDB makes one.
TRIAL, JUDGE = RANDOM | LAST_EPOCH | {"crossval.folds": 2}, "manifests/nemo.csv"


class Run(NamedTuple):
    config: str
    settings: dict[str, Any]
    start: str | None = None  # a key of PRETRAINING
    noise: bool = False
    corpus: str = "emodb"


PRETRAINING = {
    "unlabelled": Run(STEMMED, {"training.epochs": 4, "training.check_every": 1}),
    "labelled": Run(STEMMED, {"training.epochs": 10, "training.check_every": 1}, "unlabelled"),
}
TRIALS: dict[str, dict[str, Any]] = {
    "base": {},
    "stem": {"model.stem": 16},
    "serial": {"model.fusion": "serial"},
    "plain": PLAIN,
    "bands": {"model.mask_bands": 0.2},
    "long-spans": {"model.mask_ms": 400},
    "lambda-1": {"training.cross_entropy_weight": 1},
    "short-spans": {"model.mask_ms": 20},
    "lambda-0.3": {"training.cross_entropy_weight": 0.3},
    "ripples": RIPPLES | UNTRAINED,
}
RUNS = {
    "emodb-mel-random": Run(STEMMED, RIPPLES | RANDOM, "labelled"),
    "emodb-mel-speakers": Run(STEMMED, RIPPLES, "labelled", noise=True),
    "emodb-mel-ripples-random": Run(SMALL, RIPPLES | UNTRAINED | RANDOM),
    "emodb-mel-ripples-speakers": Run(SMALL, RIPPLES | UNTRAINED),
    "emodb-mel-faithful-random": Run(PAPER, RANDOM),
    "emodb-mel-faithful-speakers": Run(PAPER, {}, noise=True),
    "emodb-mel-500-epochs": Run(
        PAPER, RANDOM | {"training.epochs": 500, "training.check_every": 25}
    ),
    **{f"trial-{name}": Run(SMALL, TRIAL | own, corpus=JUDGE) for name, own in TRIALS.items()},
    **{
        f"trial-from-{start or 'nothing'}": Run(STEMMED, TRIAL, start, corpus=JUDGE)
        for start in (None, *PRETRAINING)
    },
    **{
        f"variant-{variant}": Run(SMALL, PLAIN | {"model.variant": variant}, noise=True)
        for variant in ("st", "sformer", "st-cue", "meltrans")
    },
    "linear-probe": Run(PAPER, {}),
    **{
        f"emodb-whisper-{size}-{split}": Run(f"emodb-whisper-{size}.toml", settings)
        for size in ("base", "large")
        for split, settings in {
            "speakers": {"crossval.scheme": "speaker"},
            "random": RANDOM | {"crossval.folds": 10},
        }.items()
    },
}


def arguments(run: Run, data: Path, out: Path, changes: dict[str, Any]) -> dict[str, Any]:
    """What `pretrain` and `crossval` both take. It first makes the weights to start from."""
    overrides = run.settings | changes
    if run.start:
        overrides["training.pretrained"] = pretrain(run.start, data, out, changes)
    return {"config": HERE / run.config, "overrides": overrides, "cache": out / "cache"}


def pretrain(key: str, data: Path, out: Path, changes: dict[str, Any]) -> Path:
    labelled = key == "labelled"
    manifests = [data / "manifests" / f"{name}.csv" for name in (ACTED if labelled else SPEECH)]
    settings = arguments(PRETRAINING[key], data, out, changes)
    record = meltrans.pretrain(manifests, out / key, labelled=labelled, **settings)
    figures = {"hours": record["hours"], "loss": record["history"][-1]["loss"]}
    keep(f"pretraining-{key}", figures | {"config": record["config"]}, out)
    return out / key


def measure(key: str, data: Path, out: Path, changes: dict[str, Any]) -> dict[str, Any]:
    run = RUNS[key]
    clips, noise = data / run.corpus, data / "noise" / "test"
    settings = arguments(run, data, out, changes)
    if key == "linear-probe":
        return scores(linear_probe(clips, out / key, noise, **settings))
    metrics = meltrans.crossval(clips, out / key, noise=noise if run.noise else None, **settings)
    folds = [read_json(path) for path in (out / key / "folds").glob("*.json")]
    curves, epochs = metrics["curves"].values(), metrics["config"]["training"]["epochs"]
    return scores(metrics) | {
        "train_ua": np.mean([fold["train_ua"] for fold in folds]),
        "chosen_epochs": [best_epoch(curve, epochs)["epoch"] for curve in curves],
        "validation_ua": {
            checks[0]["epoch"]: np.mean([check["validation_ua"] for check in checks])
            for checks in zip(*curves, strict=True)
        },
        "device": torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU",
        "torch": torch.__version__,
        "config": metrics["config"],
    }


def so_far(key: str, data: Path, out: Path) -> dict[str, Any]:
    corpus, folds = read_corpus(data / RUNS[key].corpus), {}
    for path in sorted((out / key / "folds").glob("*.json")):
        fold = read_json(path)
        pairs = zip(fold["test"], fold["answers"][CLEAN], strict=True)
        answers = [Answer(corpus.clips[i], meltrans.Prediction(None, **said)) for i, said in pairs]
        folds[path.stem] = {
            "ua": brief(answers, corpus.labels)["ua"],
            "clips": len(answers),
            "train_ua": fold["train_ua"],
            "validation_ua": {check["epoch"]: check["validation_ua"] for check in fold["history"]},
        }
    return {"folds": folds, "config": read_json(out / key / "run.json")["config"]}


def scores(metrics: dict[str, Any]) -> dict[str, Any]:
    def headline(part: dict[str, Any]) -> dict[str, Any]:
        return {"ua": part["ua"], "interval": part["intervals"]["ua"], "wa": part["wa"]}

    return headline(metrics) | {
        "folds": [fold["ua"] for fold in metrics["folds"].values()],
        "conditions": {name: headline(part) for name, part in metrics["conditions"].items()},
    }


def keep(key: str, figures: dict[str, Any], out: Path) -> None:
    with FileLock(out / "results.lock"):  # runs may go side by side
        results = read_json(RESULTS) if RESULTS.exists() else {}
        write_json(RESULTS, dict(sorted((results | {key: figures}).items())))


def main(
    data: Path,
    out: Path,
    keys: Annotated[list[str] | None, typer.Argument()] = None,
    settings: options.Set = None,
    finished: Annotated[bool, typer.Option("--so-far")] = False,
) -> None:
    if unknown := set(keys or ()) - set(RUNS):
        raise typer.BadParameter(f"{', '.join(sorted(unknown))}; choose from {', '.join(RUNS)}")
    for key in keys or RUNS:
        if finished:
            keep(f"{key}-so-far", so_far(key, data, out), out)
            continue
        figures = measure(key, data, out, options.overrides(settings))
        keep(key, figures, out)
        print(f"{key}: UA {100 * figures['ua']:.1f}")


if __name__ == "__main__":
    typer.run(main)
