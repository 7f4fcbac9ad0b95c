"""Front ends by name. Each turns samples and lengths into frames and lengths."""

from typing import NamedTuple

from meltrans.nn.logmel import LogMel
from meltrans.nn.whisper import HEAD_WIDTH, Inner, WhisperEncoder

FrontEnd = LogMel | WhisperEncoder


class WhisperSize(NamedTuple):
    width: int
    bands: int
    layers: int

    @property
    def inner(self) -> Inner:
        return Inner(4 * self.width, self.width, HEAD_WIDTH)


WHISPER_SIZES = {
    "whisper-tiny": WhisperSize(384, 80, 4),
    "whisper-base": WhisperSize(512, 80, 6),
    "whisper-small": WhisperSize(768, 80, 12),
    "whisper-medium": WhisperSize(1024, 80, 24),
    "whisper-large-v3": WhisperSize(1280, 128, 32),
    "whisper-large-v3-turbo": WhisperSize(1280, 128, 32),
}


def parse_front_end(name: str) -> tuple[str, int]:
    """Split a name such as `whisper-base:3` into its family and depth."""
    if name == "mel":
        return name, 0
    family, _, depth = name.partition(":")
    if family not in WHISPER_SIZES or not depth.isdecimal():
        sizes = ", ".join(f"{size}:DEPTH" for size in WHISPER_SIZES)
        raise ValueError(f"unknown front end {name!r}; choose mel, {sizes}")
    if not 1 <= int(depth) <= WHISPER_SIZES[family].layers:
        raise ValueError(f"{family} has layers 1 to {WHISPER_SIZES[family].layers}, not {depth}")
    return family, int(depth)


def parse_teacher(name: str) -> tuple[str, list[int]]:
    """Split a name such as `whisper-small:4,6` into its family and layers."""
    family, _, layers = name.partition(":")
    if family == "mel":
        raise ValueError("must be a Whisper front end")
    depths = {parse_front_end(f"{family}:{layer.strip()}")[1] for layer in layers.split(",")}
    return family, sorted(depths)


def build_front_end(
    name: str, half_rate: bool, highest_hz: int, pruned: dict[str, int]
) -> FrontEnd:
    """The front end, with random weights. `pruned` has some of the sizes of `Inner`."""
    family, depth = parse_front_end(name)
    if family == "mel":
        return LogMel(highest_hz=highest_hz)
    size = WHISPER_SIZES[family]
    log_mel = LogMel(size.bands, highest_hz)
    return WhisperEncoder(log_mel, size.width, size.inner._replace(**pruned), depth, half_rate)
