"""Opening files, and which result belongs to which."""

import json
import re
import shutil

import numpy as np
import pytest
from browsing import analysed, choose, download, press, upload
from playwright.sync_api import expect
from serving import hosting
from sounds import RATE, conversation, example, silence, write

from meltrans import Recognizer, Recording, formats
from meltrans.formats.records import mark
from meltrans.runtime.folder import model_folder


@pytest.fixture(scope="module")
def longer(tmp_path_factory):
    samples = np.concatenate([conversation(["greeting", "thanks"])[0], silence(90)] * 2)
    return write(tmp_path_factory.mktemp("longer") / "longer.wav", samples)


def test_the_result_and_its_exports_equal_the_library(page, call, recognizer):
    expected = list(recognizer.timeline(Recording(call, name="call.wav")))
    segments = upload(page, call)
    expect(segments).to_have_text(list(map(mark, expected)))
    segments.nth(1).click()
    expect(page.locator("#verdict")).to_contain_text(expected[1].label)
    expect(page.locator("#probabilities tr")).to_have_count(len(recognizer.labels))
    for button, format in {"WebVTT": "vtt", "RTTM": "rttm"}.items():
        assert download(page, button).read_text() == formats.render(expected, format)


def test_progress_and_segments_come_while_the_rest_is_analysed(page, app, tmp_path):
    talk = np.resize(conversation()[0], 110 * RATE)  # far more windows than are read ahead
    with app.held():
        choose(page, write(tmp_path / "talk.wav", talk))
        expect(page.locator(".segment")).to_have_count(1)
        expect(page.locator("#stage")).to_have_text(re.compile(r"Listening, [1-9]\d?%"))
        expect(page.locator(".cue").first).to_be_visible()
        expect(page.locator("#downloads")).to_be_hidden()
    expect(analysed(page).last).to_have_attribute("title", re.compile(r"^1:"))


def test_a_bad_or_cancelled_file_never_shows_an_earlier_result(page, app, call, longer, tmp_path):
    count = upload(page, call).count()
    (bad := tmp_path / "<b>y.wav").write_text("words")
    choose(page, bad)
    expect(page.locator("#failure")).to_contain_text("<b>y.wav: not an audio")
    expect(page.locator(".segment, #shares li, #name b, #failure b")).to_have_count(0)
    expect(page.locator("#detail")).to_be_hidden()

    with app.held():
        choose(page, longer)
        expect(page.locator(".segment")).to_have_count(1)
        press(page, "Cancel")
    expect(page.locator("#stage")).to_have_text("Cancelled")
    expect(page.locator("#notice")).to_contain_text("These results are incomplete")
    expect(page.locator("#name")).to_have_text("longer.wav")

    page.locator("#recordings button", has_text="call.wav").click()
    expect(page.locator(".segment")).to_have_count(count)
    upload(page, write(tmp_path / "quiet.wav", silence(2)))
    expect(page.locator("#notice")).to_have_text("No speech was found.")


@pytest.mark.parametrize("toggles", [1, 2])
def test_toggling_the_channels_during_an_analysis(page, app, recognizer, two_sided, toggles):
    upload(page, example())
    with app.held():
        choose(page, two_sided)
        expect(page.locator(".segment")).to_have_count(1)
        for _ in range(toggles):
            page.get_by_label("One speaker on each channel").click()
    expected = recognizer.timeline(two_sided, channels="split" if toggles == 1 else "mix")
    by_lane = sorted(expected, key=lambda segment: segment.channel or 0)
    expect(analysed(page)).to_have_text(list(map(mark, by_lane)))
    expect(page.locator("#name")).to_have_text("sides.wav")
    expect(page.locator(".wave")).to_have_count(3 - toggles)


def test_cues_are_for_the_label_that_is_shown(page, call, recognizer):
    segments = upload(page, call)
    expect(page.locator("#why")).not_to_contain_text("Finding")
    for index, segment in list(enumerate(recognizer.timeline(call)))[1:3]:
        with page.expect_response(lambda response: "/v1/cues" in response.url) as caught:
            segments.nth(index).click()
        excerpt = Recording(call).read()[round(segment.start * RATE) : round(segment.end * RATE)]
        expected = recognizer.cues(excerpt, segment.label, RATE)
        assert caught.value.url.endswith(f"?label={segment.label}")
        assert [cue["start"] for cue in caught.value.json()] == [cue.start for cue in expected]
        expect(page.locator(".cue")).to_have_count(len(expected))


def test_ranking_moments_and_scales(blank, call, tmp_path):
    """Its model has scales and, by its priors, finds anger everywhere."""
    model = shutil.copytree(model_folder(None), tmp_path / "model")
    info = json.loads((model / "model.json").read_text())
    places = np.linspace(-1, 1, len(info["labels"])).tolist()
    info["scales"] = {"arousal": places, "valence": places[::-1]}
    (model / "model.json").write_text(json.dumps(info))
    recognizer = Recognizer(model, priors={"angry": 1})
    paths = [write(tmp_path / "quiet.wav", silence(2)), example(), call]
    with hosting(model=model, priors={"angry": 1}) as server:
        blank.goto(server.url)
        choose(blank, *paths)
        expect(blank.locator("#recordings b")).to_have_text([path.name for path in paths[::-1]])
        review = recognizer.review(call)
        expect(blank.locator("#recordings li").first).to_contain_text(f"score {review.score:.2f}")
        blank.locator("#recordings button").first.click()
        expect(blank.locator("#moments li")).to_have_count(len(review.moments))
        press(blank, "Next")
        blank.locator("#moments button").first.click()
        expect(blank.locator("#when")).to_contain_text(f"0:{review.moments[0].start:04.1f} to")
        expect(blank.locator("#play")).to_have_text("Pause")
        for scale in ("arousal", "valence"):
            _, *points = blank.locator(f"path[data-scale={scale}]").get_attribute("d").split()
            levels = [-float(point.split(",")[1]) for point in points[::2]]
            assert levels == [getattr(segment, scale) for segment in recognizer.timeline(call)]
        expect(blank.locator("#legend")).to_be_visible()


def test_each_speaker_has_a_lane_and_shares(page, call, recognizer):
    upload(page, call)
    page.get_by_label("Speakers").select_option("2")
    names = ["speaker 1", "speaker 2"]
    expect(page.locator(".lane p")).to_have_text(names)
    expect(page.locator("#shares > div")).to_contain_text(names)
    analysed(page)
    expected = list(recognizer.timeline(Recording(call, name="call.wav"), speakers=2))
    for name in names:
        own = [mark(segment) for segment in expected if segment.speaker == name]
        expect(page.locator(".lane", has_text=name).locator(".segment")).to_have_text(own)
    assert download(page, "RTTM").read_text() == formats.render(expected, "rttm")
    page.get_by_label("One speaker on each channel").check()
    expect(page.locator(".lane p")).to_have_text(["channel 0"])


def test_the_overview_and_zoom(page, longer):
    last = upload(page, longer).last
    expect(last).not_to_be_in_viewport()
    overview = page.locator("#overview")
    overview.click(position={"x": overview.bounding_box()["width"] * 0.53, "y": 10})
    expect(last).to_be_in_viewport()
    width = last.bounding_box()["width"]
    press(page, "Zoom in")
    assert last.bounding_box()["width"] == pytest.approx(2 * width, abs=1)
    expect(last).to_be_in_viewport()
    press(page, "Show all")
    assert page.locator("#scroller").evaluate("s => s.scrollWidth - s.clientWidth") <= 1


IS_CLIPPED = """segments => segments.map(segment => {
  const range = document.createRange();
  range.selectNodeContents(segment);
  const [text, box] = [range.getBoundingClientRect(), segment.getBoundingClientRect()];
  return text.width < 8 || text.width > box.width + 1 || text.height > box.height;
})"""


@pytest.mark.parametrize("width", [360, 1280])
def test_next_stays_put_and_short_segments_can_be_read(page, tmp_path, width):
    page.set_viewport_size({"width": width, "height": 700})
    word = conversation(["complaint"], pause=0)[0]
    parts = [part for size in (0.6, 0.9, 9) for part in (word[: int(size * 16_000)], silence(1))]
    segments = upload(page, write(tmp_path / "words.wav", np.concatenate([*parts, silence(30)])))
    assert min(segment.bounding_box()["width"] for segment in segments.all()) < 35
    assert not any(segments.evaluate_all(IS_CLIPPED))

    page.mouse.wheel(0, 5000)
    button, places = page.get_by_role("button", name="Next"), []
    for _ in range(segments.count() - 1):
        button.click()
        places.append(button.bounding_box())
        expect(page.locator("#why")).not_to_contain_text("Finding")
        places.append(button.bounding_box())
        assert page.locator("#about").evaluate("text => text.scrollHeight <= text.clientHeight + 1")
    assert places == places[:1] * len(places)
    assert page.locator("html").evaluate("html => html.scrollWidth") <= width


def test_the_selection_stays_in_view_when_a_phone_is_turned(page, call):
    page.set_viewport_size({"width": 800, "height": 1400})
    last = upload(page, call).last
    last.click()
    page.set_viewport_size({"width": 360, "height": 1400})
    expect(last).to_be_in_viewport(ratio=0.9, timeout=5000)


def test_no_time_on_the_ruler_is_cut_off(page, tmp_path):
    upload(page, write(tmp_path / "quiet.wav", silence(22.1)))
    ticks, track = page.locator("#ruler span:visible"), page.locator("#track").bounding_box()
    expect(ticks.first).to_have_text("0:00")
    boxes = [tick.bounding_box() for tick in ticks.all()]
    assert all(box["x"] + box["width"] <= track["x"] + track["width"] for box in boxes)


def test_the_keyboard(page, call):
    segments = upload(page, call)
    segments.first.focus()
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#when")).to_contain_text(f"Segment {segments.count() - 1} of")
    expect(segments.nth(-2)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#play")).to_have_text("Pause")
