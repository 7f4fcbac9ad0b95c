"""A large collection on Ray Data. Workers compute, and only the driver writes."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from meltrans.bulk.cluster.pool import connection, work_through
from meltrans.bulk.cluster.shards import cut, list_input
from meltrans.bulk.cluster.store import Store
from meltrans.bulk.cluster.worker import FILES, Options
from meltrans.errors import MeltransError, UsageError
from meltrans.formats.records import printable
from meltrans.progress import say, track
from meltrans.runs import FORMAT_VERSION, check_identity
from meltrans.runtime.folder import GRAPH, INFO, model_digest, model_folder
from meltrans.runtime.recognizer import Recognizer

RECORD = "_run.json"  # Parquet readers pass over names that start with an underscore


class Counts(NamedTuple):
    done: int
    skipped: int
    failed: int  # in the whole output, earlier runs included


def batch(
    source: str | Path,
    out: str | Path,
    *,
    rows: Literal["file", "segment", "summary"] = "file",
    address: str | None = None,
    channels: Literal["mix", "split"] = "mix",
    segments: str | Path | None = None,
    explain: bool = False,
    priors: Mapping[str, float] | None = None,
    model: str | Path | None = None,
    threads: int | None = None,
) -> Counts:
    """Write Parquet rows to `out` for every file of `source` that it does not hold yet.

    `address` joins a cluster. `threads` limits the number of workers, each of which has one.
    """
    if (rows == "file" and (channels != "mix" or segments)) or (rows != "file" and explain):
        raise UsageError("channels and segments go with segment or summary rows; explain with file")
    folder = model_folder(model)
    Recognizer(folder, priors=priors)  # fails here, and not once on each worker
    spans = str(Path(segments).resolve()) if segments else None
    options = Options(rows, channels, spans, explain, dict(priors or {}))
    store, files = list_input(str(source))
    target, listed = Store(str(out)), len(files)
    _claim(target, {"model": model_digest(folder), "input": store.name, **asdict(options)})
    failed = 0
    for name in target.names():
        if name.endswith(".parquet"):
            settled, errors = _read_part(target.read(name), f"{target.name}/{name}")
            failed += len(errors)
            for file in settled:
                files.pop(file, None)
    todo = len(files)
    if todo:
        content = {name: (folder / name).read_bytes() for name in (GRAPH, INFO)}
        with connection(address, threads) as workers:
            shards = list(map(json.dumps, cut(files, workers)))
            files.clear()
            parts = work_through(shards, workers, content, store, options)
            for part in track(parts, f"{todo} files", len(shards)):
                target.write(part["name"], part["content"])
                for error in _read_part(part["content"], part["name"])[1]:
                    failed += 1
                    say(printable(f"error: {error}"))
    return Counts(todo, listed - todo, failed)


def _claim(target: Store, settings: dict[str, object]) -> None:
    identity = {"format_version": FORMAT_VERSION, "command": "batch", **settings}
    names = target.names()
    if RECORD in names:
        check_identity(target.name, json.loads(target.read(RECORD)), identity)
    elif names:
        raise MeltransError(f"{target.name}: is not empty; choose a new output folder")
    else:
        target.write(RECORD, json.dumps(identity, indent=2).encode())


def _read_part(content: bytes, name: str) -> tuple[list[str], list[str]]:
    """The files that a part settles, and its errors."""
    try:
        part = pq.ParquetFile(pa.BufferReader(content))
        errors = part.read(["error"], use_threads=False)["error"].drop_null().to_pylist()
        return json.loads(part.schema_arrow.metadata[FILES]), errors
    except (pa.ArrowException, OSError, KeyError, TypeError) as error:
        raise MeltransError(f"{name}: not a whole part of this run; move it away") from error
