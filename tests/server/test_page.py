"""The page, in a real Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import serving
from sounds import NAMES, conversation, example, silence, write

import meltrans
from meltrans import formats
from meltrans.corpora import read_corpus

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(call):
    microphone = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={call}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=microphone)


@pytest.fixture
def page(browser, server):
    page, errors, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(server.url, wait_until="networkidle")
    yield page
    page.close()
    assert not errors
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in requests)


def upload(page, path):
    page.set_input_files("#file", path)
    expect(page.locator("#name")).to_have_text(path.name)
    return page.locator(".segment")


def download(page, button):
    with page.expect_download() as caught:
        page.get_by_role("button", name=button, exact=True).click()
    return caught.value.path()


def test_upload_playback_cues_and_export(page, call, recognizer):
    expected = list(recognizer.timeline(meltrans.Recording(call, name="call.wav")))
    segments = upload(page, call)
    expect(segments).to_have_text([formats.records.mark(segment) for segment in expected])
    segments.nth(1).click()
    expect(page.locator("#verdict")).to_contain_text(expected[1].label)
    expect(page.locator("#probabilities tr")).to_have_count(6)
    expect(page.locator("#cues div").first).to_be_visible()
    expect(page.locator("#player")).to_have_js_property("paused", True)
    played = page.locator("#player").evaluate("p => [p.played.start(0), p.played.end(0)]")
    assert played == pytest.approx([expected[1].start, expected[1].end], abs=0.5)
    assert download(page, "WebVTT").read_text() == formats.render(expected, "vtt")


def test_keyboard_at_phone_width(page, call):
    page.set_viewport_size({"width": 360, "height": 700})
    upload(page, call).first.focus()
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#when")).to_contain_text("Segment 3 of 4")
    page.keyboard.press("Enter")
    expect(page.locator("#player")).to_have_js_property("paused", False)
    assert page.locator("html").evaluate("html => html.scrollWidth") <= 360


def test_names_stay_text_and_trouble_is_shown(page, tmp_path):
    upload(page, write(tmp_path / "<b>x.wav", silence(2)))
    expect(page.locator("#notice")).to_have_text("No speech was found.")
    (tmp_path / "<b>y.wav").write_text("words")
    page.set_input_files("#file", tmp_path / "<b>y.wav")
    expect(page.get_by_role("alert")).to_contain_text("<b>y.wav: not an audio")
    expect(page.locator("#name b, #error b")).to_have_count(0)


def test_the_microphone(page, recognizer):
    page.get_by_role("button", name="Use the microphone").click()
    expect(page.locator("#live")).to_contain_text("(provisional)")
    expect(page.locator("#live")).to_have_text(re.compile(r"%(, uncertain)?$"))
    page.get_by_role("button", name="Stop recording").click()
    expect(page.locator(".segment").first).to_be_visible()
    assert recognizer.predict(download(page, "Recording")).label is not None


def test_corrections_are_guarded_and_train_reads_them(page, tmp_path):
    segments = upload(page, write(tmp_path / "=call, 1.wav", conversation(NAMES)[0]))
    labels = ["happy", "angry", "happy", "angry"]
    for index, label in enumerate(labels):
        segments.nth(index).click()
        page.get_by_label("It sounds").select_option(label)
    expect(segments).to_have_text([f"✓ {label}" for label in labels])
    expect(page.locator("#count")).to_have_text("4 corrections, not yet saved")
    with page.expect_event("dialog") as caught:
        page.evaluate("setTimeout(() => location.reload())")
    assert caught.value.type == "beforeunload"
    caught.value.dismiss()

    manifest = shutil.copy(download(page, "Download corrections"), tmp_path / "corrections.csv")
    expect(page.locator("#count")).to_have_text("4 corrections, saved")
    assert [clip.label for clip in read_corpus(manifest).clips] == labels
    meltrans.train(manifest, tmp_path / "model", start="default", overrides={"training.epochs": 2})
    assert meltrans.Recognizer(tmp_path / "model").predict(example()).label in labels


def test_the_page_asks_for_a_key(page, call):
    with serving("--api-key", "a key of some length") as server:
        page.goto(server.url)
        page.get_by_label("API key").fill("a key of some length")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Use the microphone").click()
        expect(page.locator("#live")).to_contain_text("(provisional)")
