"""Output folders: a run resumes its own, and never overwrites another's."""

import json
from pathlib import Path
from typing import Any

from meltrans.errors import MeltransError
from meltrans.files import read_json, write_json

RECORD = "run.json"
FORMAT_VERSION = 1


class RunFolder:
    """Checks the folder at once, but claims it only when asked, after the input has passed."""

    def __init__(self, path: str | Path, **identity: Any) -> None:
        self.path = Path(path)
        self._identity = json.loads(json.dumps({"format_version": FORMAT_VERSION, **identity}))
        if (self.path / RECORD).exists():
            check_identity(self.path, read_json(self.path / RECORD), self._identity)
        elif self.path.is_file() or any(self.path.glob("[!.]*")):
            raise MeltransError(f"{self.path}: is not empty; choose a new output folder")

    def claim(self) -> None:
        write_json(self.path / RECORD, self._identity)


def check_identity(folder: str | Path, earlier: Any, identity: dict[str, Any]) -> None:
    if earlier != identity:
        raise MeltransError(
            f"{folder}: holds an earlier run that differs in "
            f"{', '.join(_differences(earlier, identity))}; choose a new output folder"
        )


def _differences(old: Any, new: Any, name: str = "") -> list[str]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [name or RECORD] if old != new else []
    if old.get("command") != new.get("command"):
        return ["command"]
    return [
        difference
        for key in sorted(old.keys() | new.keys())
        for difference in _differences(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
    ]
