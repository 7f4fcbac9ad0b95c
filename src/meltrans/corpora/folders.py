"""One subfolder per label, optionally under `train`, `validation` and `test`."""

from pathlib import Path

from meltrans.corpora.corpus import Clip, spellings, split_name
from meltrans.errors import MeltransError

SPLITS = {"train", "validation", "test"}


def read(folder: Path, files: list[Path]) -> list[Clip]:
    places = {file: file.relative_to(folder).parts[:-1] for file in files}
    if not any(places.values()):
        return []
    has_splits = {split_name(parts[0]) for parts in places.values() if parts} <= SPLITS
    depth = int(has_splits)
    for file, parts in places.items():
        if len(parts) <= depth:
            raise MeltransError(f"{file}: has no label, as it is not in a label's subfolder")
    label = spellings(parts[depth].strip() for parts in places.values())
    return [
        Clip(file, label[parts[depth].strip()], split=split_name(parts[0]) if has_splits else None)
        for file, parts in places.items()
    ]
