import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from meltrans.runtime.folder import ModelInfo
from meltrans.runtime.scales import Scales

LABELS = ["Anger", "joy", "neutral", "sad"]
ORDINARY = [-1.0, -1.0, 2.0, 0.0]
SCALES = Scales(ModelInfo(LABELS, 1, {}, ordinary=ORDINARY))


def test_a_sure_label_lies_at_its_place_and_ordinary_speech_at_neutrals():
    assert SCALES.names == ["arousal", "valence"]
    assert SCALES(np.array([40.0, 0, 0, 0])) == pytest.approx([0.8, -0.7], abs=1e-3)
    assert SCALES(np.array([0, 40.0, 0, 0]))[1] == pytest.approx(0.8, abs=1e-3)
    assert SCALES(np.array(ORDINARY)) == pytest.approx([-0.1, 0])


@given(logits=st.lists(st.floats(-8, 8), min_size=4, max_size=4))
def test_more_anger_raises_arousal_and_more_joy_valence(logits):
    before, logits = SCALES(np.array(logits)), np.array(logits)
    assert SCALES(logits + np.eye(4)[0])[0] > before[0]
    assert SCALES(logits + np.eye(4)[1])[1] > before[1]


def test_a_doubt_between_happy_and_disgusted_has_more_valence_than_one_with_sad():
    scales = Scales(ModelInfo(["happy", "disgust", "sad"], 1, {}))
    assert scales(np.array([0, 0, -40.0]))[1] > 0.4 > 0.1 > scales(np.array([0, -40.0, 0]))[1]
    assert scales(np.array([0, 40.0, 0]))[1] == pytest.approx(-0.6, abs=1e-3)
