"""CREMA-D (Cao et al. 2014): in `1001_DFA_ANG_XX`, 1001 is the actor and ANG the emotion."""

from pathlib import Path

from meltrans.corpora.corpus import Clip, named_like

LABELS = {
    "ANG": "angry",
    "DIS": "disgusted",
    "FEA": "fearful",
    "HAP": "happy",
    "NEU": "neutral",
    "SAD": "sad",
}


def read(folder: Path, files: list[Path]) -> list[Clip]:
    return [
        Clip(file, LABELS[name[2].upper()], f"cremad-{name[1]}", corpus="cremad")
        for file, name in named_like(rf"(1\d\d\d)_[A-Z]{{3}}_({'|'.join(LABELS)})_[A-Z]+", files)
    ]
