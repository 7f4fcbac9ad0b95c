"""What the page plays is captured, and matched to the segment's own samples."""

import av
import numpy as np
import pytest
from browsing import analysed, assert_is_stretch, played, upload
from playwright.sync_api import expect
from sounds import RATE, conversation, silence, write

from meltrans import Recording
from meltrans.formats import summarise
from meltrans.formats.records import mark

TWO = ["greeting", "thanks"]


def variable_rate_mp3(path):
    """Noise takes many bits and silence few, so a time cannot be told from a place in the file."""
    noise = np.random.default_rng(0).normal(0, 0.1, 60 * RATE).astype(np.float32)
    samples = np.concatenate([noise, silence(120), conversation(TWO)[0]])
    with av.open(path, "w") as container:
        quality = {"flags": "+qscale", "global_quality": "590", "compression_level": "9"}
        stream = container.add_stream("libmp3lame", RATE, quality, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = RATE
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


def wma(path):
    """No browser decodes this."""
    with av.open(path, "w") as container:
        stream = container.add_stream("wmav2", RATE, layout="mono", bit_rate=48_000)
        frame = av.AudioFrame.from_ndarray(conversation(TWO)[0][None], "flt", "mono")
        frame.sample_rate = RATE
        container.mux(stream.encode(frame) + stream.encode(None))
    return path


FILES = {
    "a.wav": lambda path: write(path, conversation(TWO, pause=3)[0], rate=44_100),
    "a.mp3": variable_rate_mp3,
    "a.mp4": lambda path: write(path, conversation(TWO)[0], "aac", 48_000, video=True),
    "a.wma": wma,
}
COUNT_DECODED = """
window.decoded = 0; // seconds
const decode = BaseAudioContext.prototype.decodeAudioData;
BaseAudioContext.prototype.decodeAudioData = async function (data) {
  const buffer = await decode.call(this, data);
  decoded += buffer.duration;
  return buffer;
};
"""
HAS_WAVE = """canvas => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height / 3);
  return data.some(Boolean);
}"""


@pytest.mark.parametrize("name", FILES)
def test_a_late_segment_plays_its_own_audio(tapped, recognizer, tmp_path, name):
    path = FILES[name](tmp_path / name)
    *_, last = recognizer.timeline(path)
    heard = played(tapped, upload(tapped, path).last)
    assert_is_stretch(heard, Recording(path).read(), last.start, last.end)
    assert tapped.locator(".wave canvas").evaluate(HAS_WAVE)
    expect(tapped.locator(".cue").first).to_be_visible()


def test_each_side_of_a_call_has_its_own_shares_and_sound(tapped, recognizer, two_sided):
    segments = list(recognizer.timeline(two_sided, channels="split"))
    upload(tapped, two_sided)
    tapped.get_by_label("One speaker on each channel").check()
    expect(tapped.locator("#shares > div")).to_contain_text(["channel 0", "channel 1"])
    by_lane = sorted(segments, key=lambda segment: segment.channel)
    expect(analysed(tapped)).to_have_text(list(map(mark, by_lane)))
    sides = np.concatenate(list(Recording(two_sided).blocks(mix=False)))
    heard = played(tapped, tapped.locator(".segment").last)
    assert_is_stretch(heard, sides[:, 1], by_lane[-1].start, by_lane[-1].end)
    expect(tapped.locator(".wave").last.locator(".cue").first).to_be_visible()
    for row in summarise(None, segments, recognizer.labels):
        shares = {k.removeprefix("share_"): v for k, v in row.items() if k.startswith("share_")}
        items = tapped.locator("#shares > div").nth(row["channel"]).locator("li")
        shown = dict(text.removesuffix("%").split() for text in items.all_text_contents())
        wanted = {k: v for k, v in (shares | {"uncertain": row["uncertain"]}).items() if v}
        assert {k: int(v) / 100 for k, v in shown.items()} == pytest.approx(wanted, abs=0.01)


def test_the_tab_decodes_only_the_pieces_that_it_needs(blank, url, tmp_path):
    """This is what keeps it light. benchmarks/page.py measures its memory with an hour of audio."""
    blank.add_init_script(COUNT_DECODED)
    blank.goto(url)
    samples = np.concatenate([silence(300), conversation(TWO)[0]])
    upload(blank, write(tmp_path / "long.wav", samples)).last.click()
    expect(blank.locator(".cue").first).to_be_visible()
    assert 0 < blank.evaluate("decoded") < 100


def test_playing_on_joins_the_pieces_of_the_copy(tapped, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, 11 * RATE)
    upload(tapped, path := write(tmp_path / "noise.wav", noise))
    wave = tapped.locator(".wave canvas")
    width = wave.bounding_box()["width"]
    heard = played(tapped, wave, position={"x": round(width * 9 / 11), "y": 10})
    assert_is_stretch(heard, Recording(path).read(), 9, 11)
