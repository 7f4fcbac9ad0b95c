"""The page with an hour of stereo MP3. It needs Chromium on PATH."""

import math
import shutil
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import psutil
import soxr
from common import header, machine, row, sample_speech, scaled, serving
from playwright.sync_api import Page, sync_playwright

from meltrans.audio import SAMPLE_RATE, Recording

RATE = 44_100
SECONDS = scaled(3600, 20)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# When the upload has ended, and when the first segment is on the page.
WATCH = """() => {
  window.times = {};
  new MutationObserver(() => {
    if (document.getElementById("stage").textContent.startsWith("Listening")) {
      times.uploaded ??= performance.now();
    }
    if (!times.segment && document.querySelector(".segment")) times.segment = performance.now();
  }).observe(document.body, { childList: true, subtree: true });
}"""


def write_call(path: Path) -> Path:
    """One minute, in which the sides take turns of ten seconds, over and over at 128 kbit/s."""
    speech = np.concatenate(sample_speech("librispeech", 12))
    speech = np.resize(speech, min(SECONDS, 60) * SAMPLE_RATE)
    speech = soxr.resample(speech, SAMPLE_RATE, RATE)
    is_left = np.arange(len(speech)) // (10 * RATE) % 2 == 0
    sides = np.stack([speech * is_left, speech * ~is_left])
    sides += np.random.default_rng(0).normal(0, 1e-3, sides.shape).astype(np.float32)
    with av.open(path, "w", options={"write_xing": "0", "id3v2_version": "0"}) as container:
        stream = container.add_stream("libmp3lame", RATE, layout="stereo", bit_rate=128_000)
        frame = av.AudioFrame.from_ndarray(sides, "fltp", "stereo")
        frame.sample_rate = RATE
        container.mux(stream.encode(frame))  # not drained: PyAV can fail at that in stereo MP3
    kept = len(Recording(path).read()) / SAMPLE_RATE
    path.write_bytes(path.read_bytes() * math.ceil(SECONDS / kept))
    return path


def memory() -> tuple[int, int]:
    """In bytes: the largest tab's resident set, and all of Chromium with shared pages once."""
    ours = [p for p in psutil.Process().children(recursive=True) if "chrom" in p.name()]
    tabs = [p.memory_info().rss for p in ours if "--type=renderer" in " ".join(p.cmdline())]
    return max(tabs), sum(process.memory_full_info().pss for process in ours)


def measure(page: Page, url: str, path: Path) -> None:
    page.goto(url)
    page.get_by_label("One speaker on each channel").check()
    page.evaluate(WATCH)
    samples, began = [memory()], time.perf_counter()
    page.set_input_files("#file", path)
    page.locator("#result").wait_for()
    while page.locator("#cancel").is_visible():
        samples.append(memory())
        page.wait_for_timeout(1000)
    whole = time.perf_counter() - began
    assert page.locator("#busy").is_hidden(), page.locator("#failure").text_content()
    page.locator(".segment").last.click()
    page.locator("#why", has_not_text="Finding").wait_for()
    page.get_by_role("button", name="Show all").click(force=True)  # it may all be shown already
    page.wait_for_timeout(1000)
    samples.append(memory())
    times, (tab, browser) = page.evaluate("times"), np.max(samples, axis=0) / 1e6
    first = (times["segment"] - times["uploaded"]) / 1000
    row("Minutes and seconds of audio", page.locator("#clock").text_content().split()[-1])
    row("From the upload's end to the first segment", f"{first:.2f} s")
    row("Until it is all analysed", f"{whole:.0f} s, {page.locator('.segment').count()} segments")
    row("The tab's peak memory", f"{tab:.0f} MB, from {samples[0][0] / 1e6:.0f} MB")
    row("The whole browser's peak memory", f"{browser:.0f} MB, from {samples[0][1] / 1e6:.0f} MB")


if __name__ == "__main__":
    print(machine())
    header("Measure", "Result")
    with (
        tempfile.TemporaryDirectory() as scratch,
        serving() as (url, _),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        measure(browser.new_page(), url, write_call(Path(scratch, "call.mp3")))
