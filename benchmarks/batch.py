"""`meltrans batch` on a two-node Ray cluster on this machine, beside `meltrans predict`.

It runs all the real speech both ways and compares the rows, then measures the driver's memory on a
listing of a million files.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pyarrow.parquet as pq
from common import DATA, MELTRANS, header, machine, row

from meltrans import Recognizer, formats
from meltrans.audio import find_audio

CORPORA = ("banglaser", "cremad", "emodb", "indowave", "librispeech", "mesd", "ravdess")


def all_speech(scratch: Path, address: str) -> None:
    files = [file for name in CORPORA for file in find_audio(DATA.resolve() / name)]
    (scratch / "all.csv").write_text("\n".join(["path", *map(str, files)]))
    began = time.perf_counter()
    expected = formats.rows(Recognizer(threads=2).predict_many(files))
    audio = sum(result["duration"] for result in expected)
    direct = audio / (time.perf_counter() - began)

    began, out = time.time(), scratch / "out"
    subprocess.run(
        [*MELTRANS, "batch", scratch / "all.csv", "--out", out, "--address", address], check=True
    )
    found = {result["path"]: result for result in pq.read_table(out).to_pylist()}
    same = sum(found[result["path"]] == result for result in expected)
    row(
        "Rows identical to predict's", f"{same} of {len(files)}; {pq.read_table(out).num_rows} rows"
    )
    # Timed from when each worker has delivered its first part.
    parts = sorted(out.glob("part-*"), key=lambda part: part.stat().st_mtime)
    later = sum(sum(pq.read_table(part)["duration"].to_pylist()) for part in parts[2:])
    speed = later / (parts[-1].stat().st_mtime - parts[1].stat().st_mtime)
    row(
        "Audio seconds a second, 2 cores",
        f"{speed:.0f}; predict_many {direct:.0f} ({speed / direct:.0%})",
    )
    row("Whole run", f"{audio / 3600:.1f} h of audio in {time.time() - began:.0f} s")
    row("Core-hours for 1,000 hours of audio", f"{2000 / speed:.1f}")


def million_files(scratch: Path, address: str) -> None:
    """Empty files: each becomes an error row, so the whole listing is worked through quickly."""
    for folder in range(1000):
        (day := scratch / "million" / f"day-{folder:04}").mkdir(parents=True)
        for call in range(1000):
            os.close(os.open(f"{day}/call-{folder:04}-{call:08}.wav", os.O_CREAT))
    out = scratch / "rows"
    command = [*MELTRANS, "batch", scratch / "million", "--out", out, "--address", address]
    driver, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while driver.poll() is None:
        peak = max(peak, driver.memory_info().rss)
        time.sleep(0.05)
    rows = pq.read_table(out, columns=["status"]).num_rows
    row("The driver's peak for a million files", f"{peak / 1e6:.0f} MB; {rows} rows")


if __name__ == "__main__":
    # Ray stays on loopback, and reports to nobody.
    os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 2**28, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    print(machine())
    header("Measure", "Result")
    try:
        with tempfile.TemporaryDirectory() as folder:
            all_speech(Path(folder), cluster.address)
            million_files(Path(folder), cluster.address)
    finally:
        cluster.shutdown()
