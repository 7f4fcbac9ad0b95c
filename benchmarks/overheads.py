"""What threads gain, and what HTTP, `batch` and `listen` cost, each beside its plainest rival."""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
import numpy as np
from common import (
    command,
    header,
    long_file,
    machine,
    row,
    sample_speech,
    scaled,
    serving,
    timed,
    write,
)

import meltrans
from meltrans import Recognizer, Recording
from meltrans.runtime.parallel import usable_cores

Job = Callable[[], object]


def compare(name: str, job: Job, rival: Job, rounds: int = 9, start_up: Job = tuple) -> None:
    """They take turns, so that a busy moment on the machine slows both."""
    os.sync()
    turns = [(timed(job) - timed(start_up), timed(rival)) for _ in range(scaled(rounds))]
    ratio = np.median([first / second for first, second in turns])
    row(name, *(f"{seconds:.2f} s" for seconds in np.median(turns, 0)), f"{ratio:.2f}")


def upload(url: str, path: Path) -> None:
    with path.open("rb") as file:
        files = {"file": file}
        httpx.post(url, files=files, timeout=600, trust_env=False).raise_for_status()


def main(scratch: Path) -> None:
    speech = sample_speech("cremad", scaled(300, 4))
    clips = [write(scratch / f"{n}.wav", [clip]) for n, clip in enumerate(speech)]
    long = long_file(scratch / "long" / "a.wav", scaled(1200, 10))
    one, two, predict = Recognizer(threads=1), Recognizer(threads=2), Recognizer().predict
    header("Comparison", "The first takes", "The second takes", "Ratio")
    for name, paths in (("Many clips", clips), ("One long file", [long])):
        jobs = (partial(recognizer.predict_many, paths) for recognizer in (one, two))
        compare(f"{name}: one thread, and two", *jobs)
    with serving() as (url, _):
        over_http = partial(upload, f"{url}/v1/predict", long)
        compare("One long file: over HTTP, and `predict`", over_http, partial(predict, long))

    def batch(path: Path) -> None:
        meltrans.batch(path.parent, tempfile.mkdtemp(dir=scratch))

    compare(
        "One long file: `batch` less its start-up, and `predict`",
        partial(batch, long),
        partial(predict, long),
        start_up=partial(batch, long_file(scratch / "short" / "a.wav", 1)),
    )
    hour = long_file(scratch / "hour.wav", scaled(3600, 10))
    pcm = (Recording(hour).read() * 32767).astype("<i2").tobytes()
    compare(
        "An hour: piped to `listen`, and `timeline`, on one thread",
        partial(command, "listen", "--threads=1", given=pcm),
        partial(command, "timeline", hour, "--threads=1"),
        rounds=3,
    )


if __name__ == "__main__":
    print(f"{machine()}; {usable_cores()} cores")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
