"""Train the speech detector that every model folder shares.

    python recipes/speech_detector.py ../shared/data src/meltrans/models/speech.onnx

Scenes are mixed from the train split of open.csv, noise/train, rooms/train and synthesised sounds.
Frames are labelled by the level of the clean speech, before anything is mixed in.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from random_music import random_music
from scipy.ndimage import binary_closing
from torch.nn import functional as F

from meltrans.audio import Recording, Samples, degrade
from meltrans.corpora import read_corpus
from meltrans.nn.detector import SpeechNet
from meltrans.progress import track
from meltrans.runtime.parallel import ordered_map, usable_cores
from meltrans.runtime.speech import CONTEXT, FRAME, LOOKAHEAD
from meltrans.training.data import synthesis
from meltrans.training.data.augment import Augmenter, Line
from meltrans.training.export.graph import export_graph

CLIPS_PER_CORPUS = 1500
PIECES_OF_MUSIC = 1500
SCENES = 32_000
FRAMES = 240
EPOCHS = 10
BATCH = 32
SIZE = FRAMES * FRAME


def spoken(speech: Samples) -> np.ndarray:
    """Which frames of a clean clip hold speech."""
    band = degrade.equalise(speech, np.array([60, 150]), np.array([-30, 0]))
    frames = band[: len(band) // FRAME * FRAME].reshape(-1, FRAME)
    level = 10 * np.log10(frames.var(1) + 1e-12)
    peak, floor = np.percentile(level, [98, 10])
    loud = level > np.clip(floor + 7, peak - 32, peak - 12)
    return binary_closing(np.pad(loud, 10), np.ones(10))[10:-10]


def background(augmenter: Augmenter, music: list[Samples], rng: Generator) -> Samples:
    # So few real sounds go further at other speeds.
    speed = np.exp(rng.uniform(-0.4, 0.4)) if rng.random() < 0.7 else 1.0
    size = int(SIZE * speed) + 9
    if rng.random() < 0.4:
        sound = degrade.excerpt(music[rng.integers(len(music))], size, rng)
    else:
        sound = augmenter.noise(size, rng)
    return degrade.change_speed(sound, speed)[:SIZE]


def scene(
    clips: list[Samples], augmenter: Augmenter, music: list[Samples], rng: Generator
) -> tuple[Samples, np.ndarray]:
    labels = np.zeros(FRAMES, bool)
    if rng.random() < 0.55:
        sound = np.zeros(SIZE, np.float32)
        at = int(rng.integers(0, 90))
        while at < FRAMES - 20:
            clip = degrade.change_speed(clips[rng.integers(len(clips))], rng.uniform(0.85, 1.15))
            truth = spoken(clip)[: FRAMES - at]
            labels[at : at + len(truth)] = truth
            gain = rng.uniform(0.4, 1) / degrade.rms(clip)
            sound[at * FRAME : (at + len(truth)) * FRAME] = clip[: len(truth) * FRAME] * gain
            at += len(truth) + int(rng.integers(0, 100))
        if rng.random() < 0.3:
            sound = degrade.reverberate(sound, augmenter.room(rng))
        if rng.random() < 0.75:
            sound = degrade.add_noise(sound, background(augmenter, music, rng), rng.uniform(0, 30))
    else:
        sound = background(augmenter, music, rng)
        if rng.random() < 0.3:
            sound = degrade.add_noise(sound, background(augmenter, music, rng), rng.uniform(0, 20))
        if rng.random() < 0.4:
            sound = degrade.reverberate(sound, augmenter.room(rng))
        if rng.random() < 0.5:
            sound = degrade.add_noise(sound, synthesis.hiss(SIZE, rng), rng.uniform(15, 50))
    sound = Line.draw(rng).carry(sound, rng)
    sound *= 10 ** rng.uniform(-3, -0.5) / max(degrade.rms(sound), 1e-9)
    # A recording starts and ends somewhere, often in the middle of a sound.
    start, end = rng.integers(0, 100) * (rng.random() < 0.6), FRAMES - rng.integers(0, 20)
    sound[: start * FRAME], labels[:start] = sound[start * FRAME], False
    sound[end * FRAME :], labels[end:] = sound[end * FRAME - 1], False
    first = (CONTEXT - LOOKAHEAD) // FRAME
    answered = (SIZE - CONTEXT) // FRAME
    return sound, labels[first : first + answered]


def main(data: Path, out: Path) -> None:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    corpus = read_corpus(data / "manifests" / "open.csv").split("train")
    chosen = []
    for name in sorted({clip.corpus for clip in corpus.clips}):
        paths = [clip.path for clip in corpus.clips if clip.corpus == name]
        chosen += list(rng.permutation(paths)[:CLIPS_PER_CORPUS])
    threads = usable_cores()
    clips = list(ordered_map(lambda path: Recording(path, end=5).read(), chosen, threads))
    augmenter = Augmenter(data / "noise" / "train", data / "rooms" / "train")
    music = random_music(PIECES_OF_MUSIC, rng)
    net = SpeechNet()

    def example(number: int) -> tuple[torch.Tensor, np.ndarray]:
        sound, truth = scene(clips, augmenter, music, np.random.default_rng(number))
        return net.features(torch.from_numpy(sound)[None])[0].half(), truth

    torch.set_num_threads(1)
    pairs = list(track(ordered_map(example, range(SCENES), threads), "Mixing", SCENES))
    torch.set_num_threads(threads)
    features = torch.stack([x for x, _ in pairs])
    labels = torch.from_numpy(np.stack([y for _, y in pairs]))

    batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(SCENES).split(BATCH)]
    optimiser = torch.optim.AdamW(net.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=len(batches))
    for rows in track(batches, "Training"):
        logits = net.classify(features[rows].float())
        loss = F.binary_cross_entropy_with_logits(logits, labels[rows].float())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    graph = torch.nn.Sequential(net, torch.nn.Sigmoid())
    out.write_bytes(export_graph(graph, ["speech"], CONTEXT + FRAME).SerializeToString())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
