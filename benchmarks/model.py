"""The bundled model's figures, through the same calls as `meltrans evaluate` and `predict`.

    python benchmarks/model.py [FOLDER_WITH_FLOAT_WEIGHTS]

With the folder of the run that made the model, it also measures what int8 costs.
"""

import csv
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from common import DATA, clips_of, header, row

import meltrans
from meltrans.audio import SAMPLE_RATE, degrade, find_audio
from meltrans.evaluation.metrics import Answer, brief, grouped
from meltrans.runtime.parallel import ordered_map, usable_cores
from meltrans.runtime.results import Prediction
from meltrans.runtime.windows import LONGEST, padded, windows_of
from meltrans.training.weights import load_network

RECOGNIZER = meltrans.Recognizer()
LABELS = RECOGNIZER.labels


def share(flags: list[bool]) -> str:
    return f"{100 * np.mean(flags):.1f}% of {len(flags)}"


def ua(answers: list[Answer]) -> str:
    return f"{100 * brief(answers, LABELS)['ua']:.1f} UA"


def corpora(scratch: Path) -> None:
    sweep = {"noise": DATA / "noise/test", "rooms": DATA / "rooms/test", "telephone": True}
    for name, options in (("cremad", sweep), ("ravdess", {"labels": LABELS})):
        manifest = DATA / "manifests" / f"{name}.csv"
        scores = meltrans.evaluate(manifest, scratch / name, split="test", **options)
        for condition, part in {"clean": scores, **scores["conditions"]}.items():
            low, high = (100 * end for end in part["intervals"]["ua"])
            silent = part["statuses"].get("no_speech", {"clips": 0})["clips"] / scores["clips"]
            score = f"{100 * part['ua']:.1f} UA ({low:.1f} to {high:.1f})"
            row(f"{name}, {condition}", f"{score}, ECE {part['ece']:.3f}, no_speech {silent:.1%}")
        ok = scores["statuses"]["ok"]
        right, given = ok["right"] / ok["clips"], ok["clips"] / scores["clips"]
        row(f"{name}, status ok", f"{right:.1%} right, {given:.1%} of clips")
        row(f"{name}, neutral clips", f"{scores['per_class']['neutral']['recall']:.1%} neutral")


def actors(answers: list[Answer]) -> None:
    with (DATA / "cremad" / "actors.csv").open() as file:
        people = {f"cremad-{person['id']}": person for person in csv.DictReader(file)}
    who = [people[str(answer.clip.speaker)] for answer in answers]
    ages = ["under 35" if int(person["age"]) < 35 else "35 and over" for person in who]
    for keys in ([person["sex"] for person in who], ages):
        for name, group in grouped(answers, keys).items():
            row(f"cremad, {name} ({len({a.clip.speaker for a in group})} actors)", ua(group))


def joined(answers: list[Answer]) -> None:
    """Emotional clips of one actor and emotion, joined without pauses to fill a window."""
    emotional = [answer for answer in answers if answer.clip.label != "neutral"]
    singly, together = [], []
    for group in grouped(
        emotional, [f"{a.clip.speaker} {a.clip.label}" for a in emotional]
    ).values():
        for start in range(0, len(group) - 2, 3):
            three = group[start : start + 3]
            speech = [w.samples for a in three for w in windows_of(a.clip.recording())]
            samples = np.concatenate(speech)[:LONGEST]
            together.append(Answer(three[0].clip, RECOGNIZER.predict(samples, SAMPLE_RATE)))
            singly += three
    row("cremad, emotional clips joined in threes", f"{ua(together)}; singly {ua(singly)}")


def plain_speech_and_noise() -> None:
    read = [clip.recording().read() for clip in clips_of("librispeech", "test")]
    crops = [x[max(len(x) // 2 - SAMPLE_RATE, 0) :][: 2 * SAMPLE_RATE] for x in read]
    forms = {"whole": read, "2 s crops": crops, "telephone": list(map(degrade.telephone, read))}
    for name, clips in forms.items():
        results = RECOGNIZER.predict_many(clips, SAMPLE_RATE)
        neutral = share([r.label == "neutral" for r in results])
        other = np.mean([r.status == "ok" and r.label != "neutral" for r in results])
        row(f"librispeech, {name}", f"{neutral} neutral, {other:.1%} ok with another label")
    results = RECOGNIZER.predict_many(find_audio(DATA / "noise" / "test"))
    row("noise/test", share([r.status == "no_speech" for r in results]) + " no_speech")


def in_float(folder: str, answers: list[Answer]) -> None:
    network = load_network(folder)
    torch.set_num_threads(1)

    @torch.inference_mode()
    def again(answer: Answer) -> Answer:
        total = torch.zeros(len(LABELS))
        for window in windows_of(answer.clip.recording()):
            samples = torch.tensor(padded(window.samples))[None]
            logits = network(samples, torch.tensor([samples.shape[1]])).logits[0]
            total += len(window.samples) * (logits / RECOGNIZER.info.temperature).softmax(0)
        label = LABELS[total.argmax()] if total.any() else None
        return Answer(answer.clip, Prediction(None, None, "ok", label))

    floats = list(ordered_map(again, answers, usable_cores()))
    row("cremad, float and int8", f"{ua(floats)} and {ua(answers)}")


if __name__ == "__main__":
    header("Check", "Result")
    with tempfile.TemporaryDirectory() as scratch:
        corpora(Path(scratch))
    clips = clips_of("cremad", "test")
    answers = list(map(Answer, clips, RECOGNIZER.predict_many([clip.path for clip in clips])))
    actors(answers)
    joined(answers)
    plain_speech_and_noise()
    if len(sys.argv) > 1:
        in_float(sys.argv[1], answers)
