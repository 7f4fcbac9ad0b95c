"""The figures of the bundled model's card, through the same calls as `evaluate` and `predict`.

python benchmarks/model.py
"""

import csv
from collections.abc import Sequence

import numpy as np
from common import DATA, clips_of, header, row
from sklearn.metrics import roc_auc_score

import meltrans
from meltrans.audio import find_audio
from meltrans.corpora import Corpus
from meltrans.evaluation.conditions import Condition, sweep
from meltrans.evaluation.evaluate import answer
from meltrans.evaluation.metrics import Answer, brief, grouped, score
from meltrans.runtime.folder import BUNDLED
from meltrans.runtime.review import NEGATIVE

RECOGNIZER = meltrans.Recognizer()
LABELS = RECOGNIZER.labels
ACTED = {
    "RAVDESS (English)": ("ravdess", "test"),
    "nEMO (Polish; chose settings)": ("nemo", "validation"),
    "CREMA-D (English)": ("cremad", "test"),
    "BanglaSER (Bangla)": ("banglaser", "test"),
    "IndoWave (Indonesian)": ("indowave", "test"),
}


def answers(name: str, split: str, condition: Condition | None = None) -> list[Answer]:
    """Among the labels that the corpus shares with the model, or among all if it has only one."""
    corpus = Corpus(DATA, [clip for clip in clips_of(name, split) if clip.label in LABELS])
    among = corpus.labels if len(corpus.labels) > 1 else LABELS
    return answer(BUNDLED, corpus, among, None, condition)


def percent(flags: Sequence[bool]) -> str:
    return f"{np.mean(flags):.1%}" if flags else ""


def ua(found: list[Answer]) -> str:
    return f"{100 * brief(found, LABELS)['ua']:.1f}"


def auc(found: list[Answer], scale: str, high: set[str], low: set[str]) -> str:
    pairs = [
        (a.clip.label in high, getattr(a.prediction, scale))
        for a in found
        if a.clip.label in high | low
    ]
    truth = [is_high for is_high, _ in pairs]
    return f"{roc_auc_score(truth, [v or 0 for _, v in pairs]):.3f}" if len(set(truth)) > 1 else ""


def corpora(heard: dict[str, list[Answer]]) -> None:
    titles = ("Confident answers", "Accuracy of those", "Arousal AUC", "Valence AUC")
    header("Corpus", "UA (95% interval)", "ECE", *titles)
    for title, found in heard.items():
        scores, ok = score(found, LABELS), [a for a in found if a.prediction.status == "ok"]
        low, high = (100 * end for end in scores["intervals"]["ua"])
        row(
            title,
            f"{ua(found)} ({low:.1f} to {high:.1f})",
            f"{scores['ece']:.3f}",
            f"{len(ok) / len(found):.1%}",
            percent([a.right for a in ok]),
            auc(found, "arousal", {"angry", "happy"}, {"sad", "neutral"}),
            auc(found, "valence", {"happy"}, {"angry", "sad"}),
        )
    header("Recall", *LABELS)
    for title, found in heard.items():
        row(title, *(percent([a.right for a in found if a.clip.label == own]) for own in LABELS))


def sexes(cremad: list[Answer], ravdess: list[Answer]) -> None:
    with (DATA / "cremad" / "actors.csv").open() as file:
        sex = {f"cremad-{person['id']}": person["sex"] for person in csv.DictReader(file)}
    sex |= {f"ravdess-{number:02}": ("female", "male")[number % 2] for number in range(1, 25)}
    header("Speakers", "UA")
    for title, found in (("RAVDESS", ravdess), ("CREMA-D", cremad)):
        for name, group in grouped(found, [sex[str(a.clip.speaker)] for a in found]).items():
            row(f"{title}, {name} ({len({a.clip.speaker for a in group})} actors)", ua(group))


def degraded() -> None:
    header("CREMA-D with", "UA")
    for condition in sweep(DATA / "noise/test", DATA / "rooms/test", telephone=True):
        row(condition.name, ua(answers("cremad", "test", condition)))


def ordinary() -> None:
    header("Ordinary speech", "Count", "Neutral", "Confidently negative")
    heard = {
        title: [found.prediction for found in answers(name, "test")]
        for title, name in (("LibriSpeech", "librispeech"), ("Common Voice", "commonvoice"))
    }
    talk = [
        segment
        for path in find_audio(DATA / "talk" / "test")
        for segment in RECOGNIZER.timeline(path, channels="split", baseline="off")
    ]
    short = [segment for segment in talk if segment.end - segment.start < 1]
    for title, results in (heard | {"Turns under 1 s in calls and meetings": short}).items():
        neutral = [result.label == "neutral" for result in results]
        negative = [result.status == "ok" and result.label in NEGATIVE for result in results]
        row(title, len(results), percent(neutral), percent(negative))
    results = RECOGNIZER.predict_many(find_audio(DATA / "noise" / "test"))
    silent = percent([result.status == "no_speech" for result in results])
    print(f"\nOf {len(results)} files of noise and music, {silent} are no_speech.")


if __name__ == "__main__":
    acted = {title: answers(*source) for title, source in ACTED.items()}
    corpora(acted)
    sexes(acted["CREMA-D (English)"], acted["RAVDESS (English)"])
    ordinary()
    degraded()
