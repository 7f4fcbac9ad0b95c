"""Hearing each voice against its own ordinary sound."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sounds import DATA, NAMES, RATE, conversation, needs_data, silence

import meltrans
from meltrans.audio import Recording, find_audio
from meltrans.runtime.baseline import Baseline
from meltrans.runtime.folder import BUNDLED
from meltrans.runtime.model import Model


def shares(segments):
    return [segment.probabilities for segment in segments]


def share_of(label, segments):
    seconds = [segment.end - segment.start for segment in segments]
    return np.average([segment.label == label for segment in segments], weights=seconds)


def test_it_starts_from_no_shift_and_then_acts(recognizer, call):
    on, off = (shares(recognizer.timeline(call, baseline=mode)) for mode in ("auto", "off"))
    assert on[0] == off[0]
    assert on[-1] != off[-1]
    assert sum(on[-1].values()) == pytest.approx(1, abs=1e-4)


@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=2))
def test_later_speech_changes_nothing_before_it(recognizer, ending):
    early = shares(recognizer.timeline(conversation(NAMES[:2])[0], RATE))
    whole = shares(recognizer.timeline(conversation([*NAMES[:2], *ending])[0], RATE))
    assert whole[: len(early)] == early


def test_each_channel_has_its_own(recognizer):
    left, right = conversation(NAMES)[0], conversation(NAMES[::-1])[0]
    both = list(recognizer.timeline(np.stack([left, right], 1), RATE, channels="split"))
    for channel, alone in enumerate((left, right)):
        own = [segment for segment in both if segment.channel == channel]
        assert shares(own) == shares(recognizer.timeline(alone, RATE))


def test_a_model_without_neutral_has_none(trained, call):
    recognizer = meltrans.Recognizer(trained)
    assert list(recognizer.timeline(call)) == list(recognizer.timeline(call, baseline="off"))


@needs_data
@pytest.mark.parametrize(("code", "label"), [("ANG", "angry"), ("SAD", "sad")])
def test_a_mood_that_lasts_from_the_first_word_stays(recognizer, code, label):
    paths = [path for path in find_audio(DATA / "cremad") if path.match(f"1032_*_{code}_*")]
    joined = np.concatenate([part for p in paths for part in (Recording(p).read(), silence(1))])
    on, off = (list(recognizer.timeline(joined, RATE, baseline=mode)) for mode in ("auto", "off"))
    assert share_of(label, off) > 0.4
    assert share_of(label, on) > share_of(label, off) - 0.15


@needs_data
def test_ordinary_talk_is_mostly_neutral(recognizer):
    paths = find_audio(DATA / "talk" / "validation")
    segments = [s for path in paths for s in recognizer.timeline(path, channels="split")]
    assert share_of("neutral", segments) > 0.85


@cache
def any_reading():
    model = Model(BUNDLED)
    return model, model.read(np.zeros(3 * RATE, np.float32))


def heard(logits, talk_score, count=8):
    """The labels of a voice that gives the same reading again and again."""
    model, first = any_reading()
    own = np.array([logits.get(label, 0.0) for label in model.info.labels])
    window = model.shifted(replace(first, logits=own, gates=np.full(3, talk_score)), 0)
    baseline = Baseline(model)
    return [model.verdict(baseline.hear(window), 3 * RATE) for _ in range(count)]


@given(label=st.sampled_from(["disgusted", "fearful", "happy", "sad"]), lean=st.floats(1.2, 2.5))
def test_a_voice_that_leans_to_a_label_is_neutral_only_in_conversation(label, lean):
    assert heard({label: lean, "neutral": 1}, 0.1)[-1]["label"] == "neutral"
    said = heard({label: lean}, -0.7)
    assert said[-1]["label"] == label
    assert said[-1]["confidence"] < said[0]["confidence"] + 0.05


def test_anger_from_the_first_word_stays_in_conversation_too():
    assert {said["label"] for said in heard({"angry": 2.5}, 0.1, count=100)} == {"angry"}
