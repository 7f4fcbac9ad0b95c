"""Reading small files, and writing them so that an interruption never leaves half of one."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from meltrans.errors import MeltransError, UsageError

MOST_EXAMINED = 32 * 2**20  # bytes of an existing output


def check_output(path: Path, kind: str, signature: str) -> None:
    """Refuse to write over anything but an empty file, or an earlier output of this `kind`.

    `signature` is a regular expression for how such a file begins. Call this before the work.
    """
    try:
        if not path.is_file():
            return
        with path.open("rb") as file:
            content = file.read(MOST_EXAMINED).decode(errors="replace")
    except OSError as error:
        raise MeltransError(f"{path}: {error.strerror}") from error
    if content and not re.match(signature, content):
        raise UsageError(
            f"{path}: exists, and is not {kind} from meltrans; choose another name, or delete it"
        )


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path, which takes the place of `path` if the block ends well.

    A file that is replaced keeps its mode.
    """
    target = path.resolve()  # a link stays a link
    scratch = target.parent / f".{os.getpid()}.{target.name}"
    try:
        if path.exists() and not path.is_file():
            raise MeltransError(f"{path}: is a folder, device or pipe, and cannot be replaced")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if existed := target.exists():
                scratch.touch(0o600)  # so that private content is never readable on the way
            yield scratch
            if existed:
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise MeltransError(f"{path}: cannot be written ({error.strerror})") from error


def write_text(path: Path, text: str | Iterable[str]) -> None:
    """Write a text, or its pieces as they come."""
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        file.writelines([text] if isinstance(text, str) else text)


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise MeltransError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise MeltransError(f"{path}: not valid JSON ({error})") from error


def read_text(path: Path, limit_mb: int) -> str:
    """Text as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252."""
    try:
        with path.open("rb") as file:
            data = file.read(limit_mb * 2**20 + 1)
    except OSError as error:
        raise MeltransError(f"{path}: {error.strerror}") from error
    if len(data) > limit_mb * 2**20:
        raise MeltransError(f"{path}: larger than the limit of {limit_mb} MB")
    # Files that were joined end to end each bring their byte-order mark.
    return _decode(data, path).replace("\n\ufeff", "\n")


def _decode(data: bytes, path: Path) -> str:
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")  # valid UTF-8 is no accident, so nothing is to guess
    from charset_normalizer import from_bytes

    text = from_bytes(data, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None or "\0" in str(text):
        raise MeltransError(f"{path}: not a text file; save it as UTF-8 text")
    return str(text)


def digest(value: Any) -> str:
    """A short name for any value that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str | None:
    """A short name for a file's content; None if it cannot be read."""
    try:
        if not path.is_file():  # a device or a pipe might never end
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None
