"""Listing a collection, and cutting what remains to be done into shards."""

from collections.abc import Iterator
from pathlib import Path

from meltrans.bulk.cluster.store import Store, is_uri, size_of
from meltrans.errors import MeltransError
from meltrans.tables import PATH_ALIASES, parse_path, read_table

# A shard is the unit of work, of retry and of output.
MOST_FILES = 256
MOST_BYTES = 32 * 2**20
SHARDS_PER_WORKER = 8  # at least, so that all workers end at about the same time


def list_input(source: str) -> tuple[Store, dict[str, int]]:
    """The place where the files lie, and the size of each, by its path from there."""
    if is_uri(source) or Path(source).is_dir():
        store = Store(source)
        files = dict(store.audio())
    else:
        store, files = Store(str(Path(source).parent)), {}
        for number, row in read_table(Path(source), ("path",), (), PATH_ALIASES):
            if "path" not in row or is_uri(row["path"]):
                raise MeltransError(f"{source}: row {number}: needs the path of a local file")
            relative = parse_path(row["path"])
            files[relative] = size_of(str(Path(store.root, relative)))
    if not files:
        raise MeltransError(f"{store.name if is_uri(source) else source}: no audio or video files")
    return store, files


def cut(files: dict[str, int], workers: int) -> Iterator[list[str]]:
    most_bytes = min(MOST_BYTES, sum(files.values()) / (SHARDS_PER_WORKER * workers)) or MOST_BYTES
    shard: list[str] = []
    size = 0
    for name, own in files.items():
        shard.append(name)
        size += own
        if len(shard) == MOST_FILES or size >= most_bytes:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard
