"""The part that talks to Ray. It reads its environment on import, so it is imported late."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from meltrans.bulk.cluster.worker import Worker
from meltrans.errors import MeltransError
from meltrans.runtime.parallel import usable_cores

OBJECT_STORE_BYTES = 256 * 2**20  # only file names and rows go through it, never audio


@contextmanager
def connection(address: str | None, threads: int | None) -> Iterator[int]:
    """Give the number of workers, on the caller's own Ray if one is running."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        # Despite its name, this is what keeps Ray on loopback on Linux too.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        # At Ray's own priority, the workers stand still whenever anything else runs.
        os.environ.setdefault("RAY_worker_niceness", "0")
    import ray

    ours = not ray.is_initialized()
    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if ours and address is None:
        ray.init(
            "local",
            num_cpus=threads or usable_cores(),
            object_store_memory=OBJECT_STORE_BYTES,
            include_dashboard=False,
            **quiet,
        )
    elif ours:
        try:
            ray.init(address, **quiet)
        except (ConnectionError, ValueError) as error:
            raise MeltransError(f"{address}: no Ray cluster answers ({error})") from error
    try:
        cores = max(int(ray.cluster_resources().get("CPU", 0)), 1)
        yield min(threads or cores, cores)
    except ray.exceptions.RayError as error:
        cause = str(error).strip().splitlines()[-1]
        raise MeltransError(f"the run stopped ({cause}); run it again to do the rest") from error
    finally:
        if ours:
            ray.shutdown()


def work_through(shards: list[str], workers: int, *arguments: Any) -> Iterator[dict[str, Any]]:
    """Each shard's part, as it is finished by one of a pool of `Worker(*arguments)`."""
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    ray.data.DataContext.get_current().enable_progress_bars = False
    pool = ray.data.ActorPoolStrategy(
        min_size=1, max_size=workers, initial_size=min(workers, len(shards))
    )
    rows = [{"shard": shard} for shard in shards]
    parts = ray.data.from_items(rows, override_num_blocks=len(rows)).map_batches(
        Worker,
        fn_constructor_args=arguments,
        batch_size=None,
        batch_format="pyarrow",
        compute=pool,
        num_cpus=1,
    )
    for table in parts.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield from pa.table(table).to_pylist()
