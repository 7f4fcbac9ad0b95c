"""EmoDB (Burkhardt et al. 2005): in `03a01Fa`, 03 is the speaker and F the emotion."""

from pathlib import Path

from meltrans.corpora.corpus import Clip, named_like

LABELS = {
    "W": "angry",
    "L": "bored",
    "E": "disgusted",
    "A": "fearful",
    "F": "happy",
    "T": "sad",
    "N": "neutral",
}


def read(folder: Path, files: list[Path]) -> list[Clip]:
    return [
        Clip(file, LABELS[name[2].upper()], f"emodb-{name[1]}", corpus="emodb")
        for file, name in named_like(r"(\d\d)[ab]\d\d([WLEAFTN])[a-z]", files)
    ]
