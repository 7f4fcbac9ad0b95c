"""What every reader gives: clips with labels."""

import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path

from meltrans.audio import Recording
from meltrans.errors import MeltransError
from meltrans.files import digest, file_digest

SPLIT_SPELLINGS = {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "testing": "test",
}


@dataclass(frozen=True)
class Clip:
    path: Path
    label: str
    speaker: str | None = None
    split: str | None = None
    corpus: str | None = None
    session: str | None = None
    fold: str | None = None
    start: float = 0.0
    end: float | None = None
    row: int | None = None  # in the manifest, counted as a spreadsheet does

    def recording(self) -> Recording:
        return Recording(self.path, start=self.start, end=self.end)

    def locate(self, message: object) -> str:
        """Put the clip's manifest row, if it has one, before a message."""
        return f"row {self.row}: {message}" if self.row else str(message)


@dataclass(frozen=True)
class Corpus:
    source: Path
    clips: list[Clip]

    @property
    def labels(self) -> list[str]:
        return sorted({clip.label for clip in self.clips})

    @property
    def has_speakers(self) -> bool:
        return all(clip.speaker for clip in self.clips)

    def splits(self) -> dict[str, list[int]]:
        """The indices of the clips in each split."""
        parts: dict[str, list[int]] = {}
        for index, clip in enumerate(self.clips):
            if clip.split:
                parts.setdefault(clip.split, []).append(index)
        return parts

    @cached_property
    def digest(self) -> str:
        """Identifies the audio and its annotations, wherever the files lie."""
        files = {path: file_digest(path) for path in {clip.path for clip in self.clips}}
        rows = [(files[clip.path], *astuple(replace(clip, row=None))[1:]) for clip in self.clips]
        return digest(rows)

    def split(self, name: str) -> "Corpus":
        """The clips of one split."""
        clips = [clip for clip in self.clips if clip.split == split_name(name)]
        if not clips:
            present = ", ".join(sorted(self.splits()))
            raise MeltransError(
                f"{self.source}: no clips in split {name!r} (its splits: {present or 'none'})"
            )
        return Corpus(self.source, clips)


def split_name(typed: str) -> str:
    name = typed.strip().casefold()
    return SPLIT_SPELLINGS.get(name, name)


def spellings(labels: Iterable[str]) -> dict[str, str]:
    """Map labels that differ only in letter case to one: the lower-case one, if it was typed."""
    typed = sorted(set(labels))
    chosen = {label.casefold(): label for label in typed}
    return {label: chosen[label.casefold()] for label in typed}


def named_like(pattern: str, files: list[Path]) -> list[tuple[Path, re.Match[str]]]:
    """One file for each stem that matches, provided that most files do.

    Downloads often hold a clip twice, in two folders or formats. The largest copy has lost least.
    """
    matches = [(f, m) for f in files if (m := re.fullmatch(pattern, f.stem, re.IGNORECASE))]
    if 2 * len(matches) <= len(files):
        return []
    matches.sort(key=lambda pair: (pair[0].suffix.lower() == ".wav", pair[0].stat().st_size))
    unique = {file.stem.casefold(): (file, match) for file, match in matches}
    return [unique[stem] for stem in sorted(unique)]
