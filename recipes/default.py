"""Rebuild the bundled model, and put it in the package. The run resumes if it is stopped.

python recipes/default.py DATA [--out DIR] [--set TABLE.KEY=VALUE ...] [--no-bundle]

docs/bundled.md says how to lay out DATA. The model's card is edited separately.
"""

import csv
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from shrink import shrink

import meltrans
from meltrans.audio import find_audio
from meltrans.cli import options
from meltrans.corpora import read_corpus
from meltrans.runtime.emotions import usual_places
from meltrans.runtime.folder import BUNDLED, GRAPH, INFO, ModelInfo
from meltrans.runtime.model import Model
from meltrans.runtime.scales import Scales
from meltrans.runtime.windows import windows_of
from meltrans.training.data.augment import Augmenter
from meltrans.training.data.sources import gather
from meltrans.training.export.weights import drop_float_weights
from meltrans.training.weights import FULL

CONFIG = Path(__file__).with_suffix(".toml")
ACTED = ("cremad", "emodb", "banglaser", "indowave", "resd")
ORDINARY = ("librispeech", "commonvoice")
STRANGERS = ("nemo",)  # all validation, so it chooses the epoch and the calibration
INTENSITIES = {"LO": 0.6, "MD": 0.9, "HI": 1.2}  # how far from neutral an actor was asked to go
VOTES = 0.5  # the listeners' part in a clip's place; the rest is what was acted
STEADY = 0.15  # the pull of the usual places, where the clips together have 1
# On the temperature. nEMO sets it, and is easier than the other corpora that the teacher left out.
CAUTION = 1.2


def sources(data: Path, work: Path) -> list[Path]:
    """The manifests, and one that is written here for the meetings and calls."""
    talk = work / "talk.csv"
    work.mkdir(parents=True, exist_ok=True)
    with talk.open("w", newline="", encoding="utf-8") as file:
        rows = [(p.resolve(), "neutral", f"talk-{p.stem}") for p in find_audio(data / "talk/train")]
        csv.writer(file).writerows([("path", "label", "speaker"), *rows])
    return [*(data / "manifests" / f"{name}.csv" for name in ACTED + ORDINARY + STRANGERS), talk]


def places(data: Path, folder: Path, info: ModelInfo) -> dict[str, list[float]]:
    """Move the labels from their usual places, to fit how CREMA-D was acted and heard."""
    model = Model(folder)
    model.info = info
    labels, usual = model.info.labels, usual_places(model.info.labels)
    start = np.array(list(usual.values())).T
    neutral = start[labels.index("neutral")]
    with (data / "cremad" / "voice_votes.csv").open(encoding="utf-8") as file:
        votes = {row["stem"]: [float(row[own]) for own in labels] for row in csv.DictReader(file)}
    blends, wanted, scales = [], [], Scales(model.info)
    for clip in read_corpus(data / "manifests" / "cremad.csv").split("train").clips[::3]:
        reach = INTENSITIES.get(clip.path.stem[-2:], 1)
        acted = neutral + reach * (start[labels.index(clip.label)] - neutral)
        heard = np.average(start, 0, votes[clip.path.stem])
        for window in windows_of(clip.recording()):
            blends.append(scales.blend(model.read(window.samples).logits))
            wanted.append(acted + VOTES * (heard - acted))
    rows, pull = np.array(blends), STEADY * len(blends) / len(labels) * np.eye(len(labels))
    found = np.linalg.solve(rows.T @ rows + pull, rows.T @ wanted + pull @ start)
    found[labels.index("neutral")] = neutral
    return dict(zip(usual, found.clip(-1, 1).T.round(3).tolist(), strict=True))


def main(
    data: Path,
    out: Annotated[Path, typer.Option()] = Path("runs/default"),
    settings: options.Set = None,
    bundle: bool = True,
) -> None:
    folders = {"augment.noise": data / "noise/train", "augment.rooms": data / "rooms/train"}
    overrides, run = folders | options.overrides(settings), out / "model"
    manifests, small = sources(data, out), out / "small"
    meltrans.train(manifests, run, config=CONFIG, overrides=overrides, cache=out / "cache")
    if not (info := ModelInfo.read(run)).scales:  # or else an earlier call has done this
        info = replace(
            info,
            temperature=round(info.temperature * CAUTION, 4),
            ordinary=[round(logit / CAUTION, 4) for logit in info.ordinary],
            talk_gate=sorted([*ORDINARY, "talk"]).index("talk"),
        )
        replace(info, scales=places(data, run, info)).write(run)
    corpus = gather(manifests, labels=info.labels, taught=True)
    shrink(run, small, corpus, Augmenter(*folders.values()))
    if bundle:
        for name in (GRAPH, INFO, FULL):
            shutil.copyfile(small / name, BUNDLED / name)
        drop_float_weights(BUNDLED)


if __name__ == "__main__":
    typer.run(main)
