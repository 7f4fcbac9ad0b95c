"""Feed 1,000 seeded truncations and corruptions to a recognizer, under caps on time and memory."""

import io
import resource
import signal
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))
from sounds import speech, write

from meltrans import MeltransError, Recognizer

KINDS = [
    ("wav", "pcm_s16le", 16_000),
    ("wav", "pcm_f32le", 16_000),
    ("wav", "pcm_mulaw", 8000),
    ("aiff", "pcm_s16be", 16_000),
    ("flac", "flac", 16_000),
    ("mp3", "libmp3lame", 44_100),
    ("m4a", "aac", 44_100),
    ("ogg", "libopus", 48_000),
    ("webm", "libopus", 48_000),
    ("ts", "mp2", 48_000),
]

clip = speech()[:20_000]
files = [write(Path(sys.argv[1], f"a.{s}"), clip, c, r).read_bytes() for s, c, r in KINDS]
recognizer, refused = Recognizer(threads=1), 0
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
for seed in range(1000):
    rng, data = np.random.default_rng(seed), bytearray(files[seed % len(files)])
    if seed // len(files) % 4 == 0:
        del data[int(len(data) * rng.random() ** 3) :]
    else:
        for _ in range(rng.integers(1, 12)):
            # Headers lie at the ends, and that is where damage does most.
            at, size = int(len(data) * rng.beta(0.2, 0.4)), int(rng.choice([1, 1, 4, 200]))
            data[at : at + size] = rng.choice([rng.bytes(size), b"\xff" * size]).ljust(size, b"\0")
    print(seed, flush=True)
    signal.alarm(10)
    try:
        result = recognizer.predict(io.BytesIO(data))
        assert result.probabilities is None or abs(sum(result.probabilities.values()) - 1) < 1e-4
    except MeltransError:
        refused += 1
print(1000 - refused, refused)
