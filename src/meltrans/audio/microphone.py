"""Live sources of 16-bit mono PCM."""

import sys
from collections.abc import Iterator
from io import BufferedReader
from typing import cast

from meltrans.errors import MeltransError, require_extra
from meltrans.progress import say

CHUNKS_PER_SECOND = 20


def standard_input(rate: int) -> Iterator[bytes]:
    # read1 returns what has come, where read would wait for a full chunk.
    return iter(lambda: cast(BufferedReader, sys.stdin.buffer).read1(2 * rate), b"")


def microphone(rate: int, device: str | None) -> Iterator[bytes]:
    require_extra("mic", "sounddevice")
    try:
        import sounddevice
    except OSError as error:
        raise MeltransError(f"microphone: {error}; install your system's portaudio") from error
    chosen = int(device) if device and device.isdecimal() else device
    try:
        with sounddevice.RawInputStream(rate, device=chosen, channels=1, dtype="int16") as stream:
            say("Listening; Ctrl-C stops.")
            while True:
                yield bytes(stream.read(rate // CHUNKS_PER_SECOND)[0])
    except (sounddevice.PortAudioError, ValueError) as error:
        raise MeltransError(f"microphone: {error}") from error
