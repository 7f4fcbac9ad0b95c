"""A linear probe on the frames, folds and validation speakers that `crossval` would use.

    python recipes/paper/linear_probe.py EMODB CONFIG NOISE OUT

It is a logistic regression on each channel's mean and deviation.
`meltrans report` reads OUT, and the frames are kept in `cache` beside it.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from meltrans.corpora import read_corpus
from meltrans.evaluation.conditions import sweep
from meltrans.evaluation.metrics import Answer
from meltrans.evaluation.scorecard import write_scorecard
from meltrans.nn.statistics import moments
from meltrans.runtime.results import Prediction
from meltrans.training.config import load_config
from meltrans.training.examples import pad
from meltrans.training.experiment import Experiment, launch
from meltrans.training.folds import hold_out, make_folds
from meltrans.training.scoring import by_clip
from meltrans.training.speech import Speech, read_speech
from meltrans.training.views import View

STRENGTHS = (0.003, 0.03, 0.3)


def summarise(view: View) -> np.ndarray:
    return torch.cat([moments(*pad([view[w]])) for w in range(len(view.lengths))]).numpy()


def fit(views: np.ndarray, targets: np.ndarray, train: np.ndarray, held: np.ndarray) -> Pipeline:
    x, y = np.concatenate(views[:, train]), np.tile(targets[train], len(views))
    probes = [
        make_pipeline(
            StandardScaler(), LogisticRegression(C=c, class_weight="balanced", max_iter=500)
        ).fit(x, y)
        for c in STRENGTHS
    ]
    return min(
        probes,
        key=lambda p: log_loss(targets[held], p.predict_proba(views[0, held]), labels=p.classes_),
    )


def predict(
    probe: Pipeline, rows: np.ndarray, speech: Speech, labels: list[str]
) -> dict[int, Prediction]:
    clips, shares = by_clip(probe.predict_proba(rows), speech.owners, speech.windows.lengths)
    return {
        clip: Prediction(None, None, "ok", labels[p.argmax()], float(p.max()))
        for clip, p in zip(clips.tolist(), shares, strict=True)
    }


def main(data: str, recipe: str, noise: str, out: str) -> None:
    config, corpus = load_config(recipe), read_corpus(data)
    experiment = Experiment(
        corpus, config, launch(config, 1, None), Path(out), Path(out).parent / "cache"
    )
    clean, examples, seed = experiment.speech, experiment.examples, config.training.seed
    heard = {"clean": clean} | {
        condition.name: read_speech(corpus, experiment.cache, experiment.threads, condition)
        for condition in sweep(noise, None, False)
    }
    rows = {name: summarise(experiment.view(speech, 0)) for name, speech in heard.items()}
    views = np.stack([summarise(view) for view in examples.views])
    answers: dict[str, list[Answer]] = {name: [] for name in heard}
    folds = make_folds(corpus, clean.digests, "speaker-folds", config.crossval.folds, seed)
    for number, (fold, test) in enumerate(folds.items(), 1):
        rest = sorted(set(range(len(corpus.clips))) - set(test))
        rng, share = np.random.default_rng([seed, number]), config.training.validation_share
        parts = hold_out(corpus, clean.digests, rest, True, share, rng)
        probe = fit(views, examples.targets, *map(clean.windows_in, parts))
        for name, speech in heard.items():
            said = predict(probe, rows[name], speech, corpus.labels)
            silent = Prediction(None, None, "no_speech")
            answers[name] += [Answer(corpus.clips[i], said.get(i, silent), fold) for i in test]
    about = {
        "scheme": "speaker-folds",
        "left_out": {},
        "data": {"name": corpus.source.name, "split": None, "digest": corpus.digest},
        "config": {"model": {"front_end": config.model.front_end, "variant": "linear probe"}},
        "curves": {},
    }
    metrics = write_scorecard(Path(out), answers.pop("clean"), corpus.labels, answers, None, about)
    print(f"UA {100 * metrics['ua']:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
