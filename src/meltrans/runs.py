"""Output folders: a run resumes its own, and never overwrites another's."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from meltrans.errors import MeltransError
from meltrans.files import digest, read_json, write_json

RECORD = "run.json"
LOCK = ".lock"
FORMAT_VERSION = 1


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a local folder, and keep other runs out of it. The lock ends with its process."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / LOCK, timeout=0))
        except Timeout as error:
            raise MeltransError(f"{folder}: another run is writing to this folder") from error
        except OSError as error:
            raise MeltransError(f"{folder}: cannot be written ({error.strerror})") from error
        yield


class RunFolder:
    """Checks the folder at once, but claims it only when asked, after the input has passed."""

    def __init__(self, path: str | Path, **identity: Any) -> None:
        self.path = Path(path)
        self._identity = json.loads(json.dumps({"format_version": FORMAT_VERSION, **identity}))
        self.digest = digest(self._identity)
        self._check()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder for this run alone, until the block ends."""
        with locked(self.path):
            self._check()  # another run may have come and gone since
            write_json(self.path / RECORD, self._identity)
            yield

    def _check(self) -> None:
        if (self.path / RECORD).exists():
            check_identity(self.path, read_json(self.path / RECORD), self._identity)
        elif self.path.is_file() or any(self.path.glob("[!.]*")):
            raise MeltransError(f"{self.path}: is not empty; choose a new output folder")


def check_identity(folder: str | Path, earlier: Any, identity: dict[str, Any]) -> None:
    """A setting that the earlier run did not know is the same as one that is not set."""
    if differences := _differences(earlier, identity):
        raise MeltransError(
            f"{folder}: holds an earlier run that differs in "
            f"{', '.join(differences)}; choose a new output folder"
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
