"""Decoding of audio and video files, with FFmpeg."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from numpy.typing import NDArray

from meltrans.audio.damage import mended_frames
from meltrans.audio.headerless import headerless_format
from meltrans.audio.samples import check_format
from meltrans.audio.sources import read_at
from meltrans.audio.tracks import audio_tracks, default_track
from meltrans.errors import MeltransError

BLOCK_SECONDS = 10

# Only containers that hold their own audio: a playlist must not open other files or URLs.
CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,"
    "nistsphere,ogg,w64,wav,wv"
)
_OPTIONS = {
    "protocol_whitelist": "none",
    # Or FFmpeg searches a WAV for a disguised codec, for a fifth as long as the model takes.
    "max_probe_packets": "1",
}


def decode(
    file: BinaryIO, name: str | None, warn: Callable[[str], None], track: int | None = None
) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield a track, or else the default one, as (sample rate, (frames, channels) samples)."""
    with _open(file, name) as container:
        chosen = default_track(container, warn) if track is None else audio_tracks(container)[track]
        mended = mended_frames(file, container, chosen, warn)
        try:
            for (rate, channels, _, kind), frames in groupby(mended, _format):
                check_format(rate, channels)
                # Making a converter takes as long as decoding a clip, and these need none.
                is_ready = kind == "s16" or (kind, channels) == ("fltp", 1)
                for block in _blocks(frames, rate, kind if is_ready else "flt"):
                    yield rate, block.to_ndarray().reshape(-1, channels)
        except av.FFmpegError as error:
            raise MeltransError(f"the audio cannot be decoded ({error.strerror})") from error


def count_tracks(file: BinaryIO, name: str | None) -> int:
    """How many tracks of a seekable file `decode` can give. The file is left at its start."""
    with _open(file, name) as container:
        count = len(audio_tracks(container))
    file.seek(0)
    return count


def _open(file: BinaryIO, name: str | None) -> InputContainer:
    format, options = headerless_format(file, name) or (None, {})
    options = _OPTIONS | options | {"format_whitelist": format or CONTAINERS}
    try:
        return av.open(file, "r", format, container_options=options)
    except (av.FFmpegError, OSError) as error:
        if read_at(file, 4, 4) == b"ftyp":
            raise MeltransError(
                "an MP4 file whose index is damaged or missing, as when it is cut off"
            ) from error
        raise MeltransError("not an audio or video file of a supported format") from error


def _format(frame: av.AudioFrame) -> tuple[int, int, str, str]:
    layout = frame.layout
    return frame.sample_rate, layout.nb_channels, layout.name, frame.format.name


def _blocks(frames: Iterator[av.AudioFrame], rate: int, kind: str) -> Iterator[av.AudioFrame]:
    """Join frames of one format into long blocks of a `kind` that has one plane."""
    converter = av.AudioResampler(kind)
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        for block in queue.read_many(BLOCK_SECONDS * rate):
            yield from converter.resample(block)
    if rest := queue.read():
        yield from converter.resample(rest)
