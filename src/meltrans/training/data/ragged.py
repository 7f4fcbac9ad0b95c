"""Arrays of different lengths, kept on disk and mapped into memory."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from meltrans.files import read_json, replacing, write_json

Indices = NDArray[np.int64]

_PATHS: WeakKeyDictionary["Ragged", Path] = WeakKeyDictionary()


def remove_folder(folder: Path) -> None:
    """Its arrays are unmapped first, as Windows cannot delete a file that is mapped."""
    for ragged, path in list(_PATHS.items()):
        if path.is_relative_to(folder):
            vars(ragged).pop("_rows", None)
    shutil.rmtree(folder, ignore_errors=True)


class Ragged:
    def __init__(self, path: Path) -> None:
        index = read_json(path.with_suffix(".json"))
        self.name = path.stem
        self.notes: dict[str, Any] = index["notes"]
        self.lengths = np.array(index["lengths"], np.int64)
        self._ends = self.lengths.cumsum()
        shape = (int(self.lengths.sum()), *index["row_shape"])
        self._rows = np.memmap(path, index["dtype"], "r", shape=shape) if shape[0] else np.zeros(0)
        _PATHS[self] = path

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> NDArray[Any]:
        end = self._ends[index]
        return np.asarray(self._rows[end - self.lengths[index] : end])

    @staticmethod
    def exists(path: Path) -> bool:
        return path.with_suffix(".json").exists()

    @staticmethod
    def write(
        path: Path, arrays: Iterable[NDArray[Any]], notes: dict[str, Any] | None = None
    ) -> None:
        """`notes` are stored last, so they may be filled in while `arrays` is consumed."""
        lengths, array = [], np.zeros(0)
        with replacing(path) as scratch, scratch.open("wb") as file:
            for array in arrays:
                file.write(array.tobytes())
                lengths.append(len(array))
        layout = {"dtype": array.dtype.str, "row_shape": array.shape[1:], "lengths": lengths}
        write_json(path.with_suffix(".json"), {**layout, "notes": notes or {}})
