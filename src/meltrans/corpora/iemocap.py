"""IEMOCAP (Busso et al. 2008), as the usual task of four classes, with excited counted as happy."""

import re
from pathlib import Path

from meltrans.corpora.corpus import Clip
from meltrans.files import read_text

LABELS = {"neu": "neutral", "hap": "happy", "exc": "happy", "ang": "angry", "sad": "sad"}

# The turn's last field names who speaks; the letter after the session only says who wore markers.
TURN = re.compile(r"^\[[^\]]*\]\t(Ses(\d\d)\w*_([FM])\d+)\t(\w+)\t", re.MULTILINE)


def read(folder: Path, files: list[Path]) -> list[Clip]:
    audio = {file.stem: file for file in files if "sentences" in file.parts}
    clips = []
    for table in sorted(folder.glob("**/Session*/dialog/EmoEvaluation/Ses*.txt")):
        for turn, session, sex, code in TURN.findall(read_text(table, limit_mb=10)):
            if code in LABELS:
                # A turn without audio keeps its usual path, to be listed as missing.
                usual = table.parents[2] / "sentences" / "wav" / table.stem / f"{turn}.wav"
                speaker = f"iemocap-{session}{sex}"
                path = audio.get(turn, usual)
                clips.append(Clip(path, LABELS[code], speaker, corpus="iemocap", session=session))
    return clips
