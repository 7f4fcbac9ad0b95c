"""meltrans and its peers in turn, on the same files and one thread, from file to probabilities.

    python benchmarks/peers.py [CHART.png]

The peers' classifiers have random weights here, which cost the same time as trained ones. Their
accuracy is as `accuracy.py` last measured it.
"""

import json
import logging
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np
import soundfile
import torch
from common import ACCURACY, SCALE, header, machine, row, sample_speech, scaled, write
from matplotlib.figure import Figure
from rivals import Features, rivals
from threadpoolctl import threadpool_limits

from meltrans import Recognizer
from meltrans.audio import SAMPLE_RATE, Samples
from meltrans.runtime.model import softmax

System = Callable[[Path], object]

CLASSES = 6
ROUNDS = scaled(15)
SLOW_EVERY = 5  # rounds; wav2vec2 takes ten times as long as the rest together
TURN = SCALE  # the fewest seconds for which a system is timed at once


def classifier(features: Features, example: Samples) -> System:
    weights = np.random.default_rng(0).normal(0, 1e-6, (features(example).shape[1], CLASSES))
    return lambda path: softmax(features(soundfile.read(path, dtype="float32")[0])[-1] @ weights)


def turn(system: System, files: list[Path]) -> float:
    """Seconds of audio a second. A quick system hears the files more than once."""
    audio = sum(soundfile.info(file).duration for file in files)
    began, heard = time.perf_counter(), 0.0
    while not heard or time.perf_counter() - began < TURN:
        for file in files:
            system(file)
        heard += audio
    return heard / (time.perf_counter() - began)


def speeds(folder: Path) -> dict[str, dict[str, np.ndarray]]:
    """For each system and kind of input, its speed in each round; NaN where it sat out."""
    clips = sample_speech("cremad", scaled(40, 2))
    continuous = np.concatenate(sample_speech("librispeech", 30))[: scaled(60, 2) * SAMPLE_RATE]
    inputs = {
        "Clips": [write(folder / f"{n}.wav", [clip]) for n, clip in enumerate(clips)],
        "Continuous speech": [write(folder / "long.wav", [continuous])],
    }
    systems = {"meltrans": Recognizer(threads=1).predict}
    systems |= {name: classifier(features, clips[0]) for name, features in rivals().items()}
    found = {name: {kind: np.full(ROUNDS, np.nan) for kind in inputs} for name in systems}
    for system in systems.values():
        turn(system, inputs["Clips"][:2])
    for number, kind, name in product(range(ROUNDS), inputs, systems):
        if number % SLOW_EVERY == 0 or "wav2vec2" not in name:
            found[name][kind][number] = turn(systems[name], inputs[kind])
    return found


def compared(own: np.ndarray, ours: np.ndarray) -> list[str]:
    """Speeds are compared within each round, since the machine's own speed drifts."""
    low, middle, high = np.nanpercentile(ours / own, [25, 50, 75])
    ratio = "" if own is ours else f"{middle:.1f}x ({low:.1f} to {high:.1f})"
    return [f"{np.nanmedian(own):.1f}", ratio]


def draw(path: str, speed: dict[str, float], accuracy: dict[str, dict[str, float]]) -> None:
    figure = Figure((9, 3.6), dpi=110, layout="constrained")
    titles = {"CREMA-D": "CREMA-D: unseen actors", "RAVDESS": "RAVDESS: an unseen corpus"}
    for axes, test in zip(figure.subplots(1, 2, sharey=True), titles, strict=True):
        for (name, scores), marker in zip(accuracy.items(), "os^D", strict=True):
            axes.scatter(speed[name], scores[test], 70, marker=marker, label=name, zorder=2)
            axes.annotate(
                scores[test], (speed[name], scores[test]), (8, -4), textcoords="offset points"
            )
        axes.set(title=titles[test], xscale="log", xlim=(4, 2 * max(speed.values())), ylim=(20, 85))
        axes.set(xlabel="Seconds of audio a second, on one thread")
        ticks = [n for n in (5, 10, 20, 50, 100, 200, 500) if n < axes.get_xlim()[1]]
        axes.set_xticks(ticks, ticks)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("UA (%), six labels")
    figure.axes[0].legend(loc="lower left")
    figure.savefig(path)


def main(folder: Path) -> None:
    found, accuracy = speeds(folder), json.loads(ACCURACY.read_text())
    ours, tests = found["meltrans"], list(accuracy["meltrans"])
    print(f"{machine()}; one thread; seconds of audio per second, median of {ROUNDS} rounds")
    titles = [title for kind in ours for title in (kind, "meltrans is faster by")]
    header("System", *titles, *(f"{test} UA" for test in tests))
    for name, own in found.items():
        cells = [cell for k in own for cell in compared(own[k], ours[k])]
        row(name, *cells, *(accuracy.get(name, {}).get(test, "") for test in tests))
    for path in sys.argv[1:]:
        draw(path, {name: np.nanmedian(own["Clips"]) for name, own in found.items()}, accuracy)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        main(Path(scratch))
