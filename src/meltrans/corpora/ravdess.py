"""RAVDESS speech (Livingstone and Russo 2018).

In `03-01-05-01-02-01-12` the fields are modality (03, audio only), channel (01, speech), emotion,
intensity, statement, repetition and actor.
"""

from pathlib import Path

from meltrans.corpora.corpus import Clip, named_like

LABELS = ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgusted", "surprised")


def read(folder: Path, files: list[Path]) -> list[Clip]:
    # BanglaSER's names look the same, with other emotion codes. It has a third statement and
    # repetition, and more speakers, so one name out of range means that this is not RAVDESS.
    alike = named_like(r"(\d\d-\d\d)-(\d\d)-\d\d-(\d\d)-(\d\d)-(\d\d)", files)
    limits = (len(LABELS), 2, 2, 24)
    for _, name in alike:
        if not all(1 <= int(n) <= most for n, most in zip(name.groups()[1:], limits, strict=True)):
            return []
    return [
        Clip(file, LABELS[int(name[2]) - 1], f"ravdess-{name[5]}", corpus="ravdess")
        for file, name in alike
        if name[1] == "03-01"
    ]
