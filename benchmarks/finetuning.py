"""What fine-tuning gains, and what it costs elsewhere. Each figure is a mean over five draws.

python benchmarks/finetuning.py [--model FOLDER] [--no-tests]

`--no-tests` scores CREMA-D's validation actors and leaves RAVDESS out, for choosing settings.
"""

import csv
import tempfile
import time
from collections.abc import Iterable
from contextlib import redirect_stderr
from dataclasses import replace
from io import StringIO
from pathlib import Path

import numpy as np
import torch
import typer
from common import DATA, clips_of, command, header, machine, row, scaled

import meltrans
from meltrans.corpora import Clip, Corpus, read_corpus
from meltrans.runtime.folder import ModelInfo
from meltrans.training.config import Config
from meltrans.training.data.material import Material
from meltrans.training.fit.probe import summaries
from meltrans.training.fit.scoring import HeldOut, window_logits
from meltrans.training.weights import load_network

DRAWS = scaled(5)
SIZES = (10, 50, 100, 250)


class Scorer:
    """UA on some clips, for models that differ from `start` in their probe alone.

    The network runs once, in float, so that thirty models take no longer to score than one.
    """

    def __init__(self, start: str, clips: list[Clip], cache: Path) -> None:
        network, config = load_network(start), Config(augment={"views": 0})
        labels = meltrans.Recognizer(start).labels
        material = Material(Corpus(DATA, clips), config, cache, labels=labels)
        self._examples, self._head = material.frozen(network), network.head
        self._speakers = np.array([clip.speaker for clip in clips])[self._examples.owners]
        windows = np.arange(len(self._speakers))
        self._rows = summaries(self._head, self._examples, windows)[0]
        self._logits = window_logits(self._head, self._examples.views[0], windows)

    @torch.no_grad()
    def gain(self, model: Path, without: Iterable[str] = ()) -> float:
        assert "history" not in ModelInfo.read(model).training, "more than its probe has changed"
        change = load_network(model).head.probe(self._rows) - self._head.probe(self._rows)
        windows = np.flatnonzero(~np.isin(self._speakers, list(without)))
        held_out = HeldOut(self._examples, windows, strangers=True)
        before, after = (
            held_out.scores(logits[windows])["validation_ua"]
            for logits in (self._logits, self._logits + change.numpy())
        )
        return 100 * (after - before)


def manifest(path: Path, clips: list[Clip]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [(c.path, c.label, c.speaker, c.split or "train") for c in clips]
        csv.writer(file).writerows([("path", "label", "speaker", "split"), *rows])
    return path


def draw(clips: list[Clip], size: int, seed: int, shuffled: bool) -> tuple[list[Clip], list[str]]:
    """Clips of a third of the speakers, and those speakers. Ten clips have only three labels."""
    rng = np.random.default_rng(seed)
    speakers = rng.permutation(sorted({clip.speaker for clip in clips})).tolist()
    speakers = speakers[: max(len(speakers) // 3, 1)]
    labels = rng.permutation(sorted({clip.label for clip in clips}))[: 3 if size == 10 else None]
    own = [clip for clip in clips if clip.speaker in speakers and clip.label in labels]
    own = [own[index] for index in rng.permutation(len(own))[:size]]
    names = [clip.label for clip in own]
    names = rng.permutation(names).tolist() if shuffled else names
    return [replace(c, label=n, split=None) for c, n in zip(own, names, strict=True)], speakers


def few_clips(start: str, split: str, work: Path) -> None:
    nemo = clips_of("nemo", "validation")
    strangers, cremad = (Scorer(start, own, work) for own in (nemo, clips_of("cremad", split)))
    changes = (f"Change in UA on {them}" for them in ("other actors", f"CREMA-D's {split} split"))
    header("Clips to learn from", "Runs in which the change was kept", *changes)
    for size, shuffled in [*((size, False) for size in SIZES[: scaled(len(SIZES))]), (50, True)]:
        results = []
        for seed in range(DRAWS):
            clips, speakers = draw(nemo, size, seed, shuffled)
            out = work / f"{size}-{shuffled}-{seed}"
            with redirect_stderr(StringIO()):
                scores = meltrans.train(manifest(work / "m.csv", clips), out, start=start)
            results.append((scores["learned"], strangers.gain(out, speakers), cremad.gain(out)))
        learned, gained, kept = np.sum(results, 0)
        name = f"{size}{', labels shuffled' * shuffled}{', in three labels' * (size == 10)}"
        row(name, f"{learned:.0f} of {DRAWS}", f"{gained / DRAWS:+.1f}", f"{kept / DRAWS:+.1f}")


def commands(start: str, work: Path, tests: bool) -> None:
    header("meltrans train --from", "Labels", "UA", "Seconds")
    jobs = {"10 clips of nEMO": draw(clips_of("nemo", "validation"), 10, 0, False)[0]}
    if tests:
        clips = read_corpus(DATA / "manifests" / "ravdess.csv").clips
        actors = sorted({clip.speaker for clip in clips})
        trained = actors[: len(actors) * 3 // 4]
        jobs["RAVDESS, actors 1 to 18, scored on 19 to 24"] = [
            replace(clip, split="train" if clip.speaker in trained else "test") for clip in clips
        ]
    for number, (name, clips) in enumerate(jobs.items()):
        out, began = work / f"command-{number}", time.perf_counter()
        command("train", manifest(work / "m.csv", clips), "--from", start, "--out", out)
        seconds, info = time.perf_counter() - began, ModelInfo.read(out)
        row(
            name, len(info.labels), f"{100 * info.training['held_out']['ua']:.1f}", f"{seconds:.0f}"
        )


def main(model: str = "default", tests: bool = True) -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        few_clips(model, "test" if tests else "validation", Path(scratch))
        commands(model, Path(scratch), tests)


if __name__ == "__main__":
    typer.run(main)
