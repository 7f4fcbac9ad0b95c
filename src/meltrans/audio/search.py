"""Finding the recordings in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from meltrans.errors import MeltransError

EXTENSION = re.compile(
    r"\.(3gp|aac|ac3|aif|aifc|aiff|amr|ape|au|avi|caf|dss|flac|flv|m4a|m4b|m4v|mka|mkv|mov|mp2|mp3"
    r"|mp4|mpeg|mpg|mts|mxf|oga|ogg|ogv|opus|sph|w64|wav|wave|webm|wma|wmv|wv)$",
    re.IGNORECASE,
)
LITTER = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def find_audio(folder: Path) -> list[Path]:
    """Audio and video files at any depth, sorted, without hidden files and archive litter."""
    return sorted(map(Path, walk_audio(folder)))


def walk_audio(folder: Path) -> Iterator[str]:
    """The same files, lazily and as plain text, for folders of millions."""

    def refuse(error: OSError) -> None:
        raise MeltransError(f"{error.filename}: {error.strerror}") from error

    seen = set()
    for root, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        seen.add(os.path.realpath(root))
        folders[:] = [
            name
            for name in sorted(folders)
            if _visible(name) and os.path.realpath(Path(root, name)) not in seen
        ]
        yield from (f"{root}{os.sep}{name}" for name in sorted(names) if is_audio(name))


def is_audio(relative: str) -> bool:
    """Whether a search would take the file at this path below the folder searched."""
    return bool(EXTENSION.search(relative)) and all(map(_visible, relative.split("/")))


def _visible(name: str) -> bool:
    return not name.startswith(".") and name not in LITTER
