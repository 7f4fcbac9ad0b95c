"""Reading past damage, with silence in its place, so that later times stay right."""

from collections.abc import Callable, Iterator

import av
from av.container import InputContainer

from meltrans.audio.samples import check_format
from meltrans.errors import MeltransError

# These hold no timestamps, so what was lost is estimated from its size.
UNTIMED = ("aac", "ac3", "amr", "eac3", "mp3", "wav")
JITTER = 0.2  # seconds by which timestamps may run ahead before that counts as a gap
# A wrong timestamp must not turn a small file into days of silence.
SPARE_SILENCE = 600  # seconds, and as much again as has been decoded


def mended_frames(
    container: InputContainer, warn: Callable[[str], None]
) -> Iterator[av.AudioFrame]:
    timed = container.format.name not in UNTIMED
    decoded = filled = 0.0  # seconds
    origin: float | None = None  # the timestamp at which our own clock reads zero
    good = lost = next_position = 0  # bytes
    for packet in _packets(container, warn):
        if not timed and packet.pos is not None:
            lost += max(packet.pos - next_position, 0) if good else 0
            next_position = packet.pos + packet.size
        try:
            frames = packet.decode()
        except av.FFmpegError:
            # Joined MP3 files have tags between them, which are no loss.
            lost += 0 if bytes(packet).startswith((b"ID3", b"TAG")) else packet.size
            continue
        good += packet.size
        for frame in frames:
            check_format(frame.sample_rate, 1)
            now = decoded + filled
            decoded += frame.samples / frame.sample_rate
            gap = lost * decoded / max(good, 1)
            if timed and frame.time is not None:
                origin = frame.time - now if origin is None else origin
                gap = max(frame.time - origin - now, 0)
            if filled + gap > SPARE_SILENCE + decoded:
                warn(f"damaged at {now:.1f} s: later times may be wrong")
                origin = None
            elif lost or gap > JITTER:
                warn(f"damaged or interrupted at {now:.1f} s: {gap:.2f} s could not be read")
                yield from _silence(frame, gap)
                filled += gap
            lost = 0
            yield frame
    if lost and not decoded:
        raise MeltransError("the audio is damaged throughout")
    if lost:
        warn(f"damaged at {decoded + filled:.1f} s: the end could not be read")


def _packets(
    container: InputContainer, warn: Callable[[str], None]
) -> Iterator["av.Packet[av.AudioStream]"]:
    stream = container.streams.audio[0]
    if stream.codec_context is None:
        raise MeltransError("the audio track's codec is not supported")
    stream.codec_context.thread_count = 1
    try:
        yield from container.demux(stream)
    except (av.FFmpegError, IndexError):  # IndexError: a track that the header did not announce
        warn("damaged: the file could not be read to its end")


def _silence(like: av.AudioFrame, seconds: float) -> Iterator[av.AudioFrame]:
    rate = like.sample_rate
    total = round(seconds * rate)
    for start in range(0, total, rate):
        frame = av.AudioFrame(like.format, like.layout, min(rate, total - start))
        frame.sample_rate = rate
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        yield frame
