import json
import multiprocessing
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sounds import NAMES, RATE, conversation, example, silence, speech

from meltrans import MeltransError, Recognizer, Recording, Span
from meltrans.runtime.cues import hide
from meltrans.runtime.folder import BUNDLED

LABELS = ["angry", "disgusted", "fearful", "happy", "neutral", "sad"]


@pytest.fixture
def edited(tmp_path):
    """A copy of the bundled model with changes to its description."""

    def edit(**changes):
        folder = shutil.copytree(BUNDLED, tmp_path / "model", dirs_exist_ok=True)
        info = json.loads((folder / "model.json").read_text())
        (folder / "model.json").write_text(json.dumps(info | changes))
        return folder

    return edit


def test_a_prediction_has_the_documented_keys(recognizer, clean):
    with example().open("rb") as file:
        result = recognizer.predict(file).to_dict()
    keys = "path duration status label confidence probabilities arousal valence"
    assert list(result) == keys.split()
    assert result == clean.to_dict() | {"path": str(example())}
    assert list(clean.probabilities) == LABELS
    assert sum(clean.probabilities.values()) == pytest.approx(1, abs=1e-5)
    assert clean.confidence == clean.probabilities[clean.label] == max(clean.probabilities.values())


def test_windows_are_combined_by_their_length(recognizer, call):
    segments = list(recognizer.timeline(call, baseline="off"))
    rows = [list(segment.probabilities.values()) for segment in segments]
    expected = np.average(rows, 0, [segment.end - segment.start for segment in segments])
    assert list(recognizer.predict(call).probabilities.values()) == pytest.approx(
        expected, abs=1e-3
    )
    assert Recognizer(threads=1).predict(call) == Recognizer(threads=3).predict(call)


def test_embeddings_are_near_for_the_same_speech(recognizer):
    first, other = (recognizer.embed(example(name)) for name in NAMES[:2])
    again = recognizer.embed(speech() / 10, RATE)
    assert first.shape == (recognizer.embedding_size,)
    assert np.linalg.norm(first - again) < 0.2 * np.linalg.norm(first - other)
    with pytest.raises(MeltransError, match="no speech"):
        recognizer.embed(silence(1), RATE)


def test_the_threshold_in_the_folder_decides_uncertain(edited, clean):
    for change, status in ((-0.001, "ok"), (0.001, "uncertain")):
        folder = edited(thresholds={"uncertain": clean.confidence + change})
        result = Recognizer(folder).predict(example())
        assert (result.status, result.label) == (status, clean.label)


def test_priors_follow_bayes_rule(clean):
    shifted = Recognizer(priors={"sad": 0.5}).predict(example()).probabilities
    odds = [p["sad"] / (1 - p["sad"]) for p in (shifted, clean.probabilities)]
    assert odds[0] == pytest.approx(5 * odds[1], rel=0.01)


def test_labels_limit_the_choice(recognizer, clean):
    others = [label for label in LABELS if label != clean.label][:2]
    result = recognizer.predict(example(), labels=others[::-1])
    total = sum(clean.probabilities[label] for label in others)
    assert list(result.probabilities) == others and result.label in others
    assert result.confidence == pytest.approx(clean.probabilities[result.label] / total, abs=0.01)
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-5)
    for labels, cause in ((["sad", "calm"], "no label 'calm'"), (["sad", "sad"], "at least two")):
        with pytest.raises(MeltransError, match=cause):
            recognizer.predict_many([example()], labels=labels)
    with pytest.raises(MeltransError, match="rule out"):
        Recognizer(priors={"neutral": 1}).predict(example(), labels=["sad", "angry"])


@pytest.mark.parametrize("start", multiprocessing.get_all_start_methods()[:2])
def test_a_pool_of_processes_can_share_a_recognizer(start):
    recognizer, paths = Recognizer(priors={"sad": 0.5}), [example(name) for name in NAMES[:2]]
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert pool.map(recognizer.predict, paths) == recognizer.predict_many(paths)


def test_arousal_and_valence_come_with_every_label_of_a_model_that_has_them(edited, call):
    places = {"arousal": [1, 0, 0.5, 0.5, 0, -1], "valence": [-1, -1, -0.5, 1, 0, -0.5]}
    recognizer = Recognizer(edited(scales=places))
    stream = recognizer.stream()
    results = [
        recognizer.predict(call),
        *recognizer.timeline(call, speakers=2),
        *recognizer.timeline(call, segments=[Span(0, 4), Span(4, 9)]),
        *stream.feed(speech()),
        *stream.close(),
    ]
    for result in results:
        assert -1 <= result.arousal <= 1 and -1 <= result.valence <= 1
    assert recognizer.predict(silence(1), RATE).arousal is None
    unknown = edited(scales={}, labels=["angry", "b", "c", "d", "e", "f"])
    assert Recognizer(unknown).predict(call).to_dict()["valence"] is None


def test_the_cues_of_a_part_do_not_depend_on_the_decoders_blocks(recognizer, call):
    part = Recording(call, start=9.5, end=11)
    assert recognizer.cues(part, "sad") == recognizer.cues(part.read(), "sad", RATE)


def test_cues_can_be_asked_for_any_label(recognizer):
    part = speech("complaint")[RATE // 4 : 2 * RATE]
    first, second = (recognizer.cues(part, label, RATE) for label in ("angry", "neutral"))
    assert first and second and first != second
    assert all(0 <= cue.start < cue.end <= len(part) / RATE for cue in first + second)


@pytest.mark.parametrize("priors", [{"calm": 0.5}, {"sad": -1}, {"sad": 70}, {"sad": float("nan")}])
def test_bad_priors(priors):
    with pytest.raises(MeltransError, match="priors"):
        Recognizer(priors=priors)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 99}, "upgrade meltrans"),
        ({"labels": ["a", "b"]}, "a number for each label"),
        ({"labels": ["a", "b"], "scales": {}, "ordinary": None}, "number of labels"),
        ({"talk_gate": 7}, "names a talk_gate"),
        ({"temperature": "hot"}, "not a model description"),
        ({"thresholds": {}}, "'uncertain' is missing"),
    ],
)
def test_a_bad_description_is_refused(edited, changes, cause):
    with pytest.raises(MeltransError, match=cause):
        Recognizer(edited(**changes))


def test_a_bad_folder_is_refused(edited, tmp_path):
    with pytest.raises(MeltransError, match="not a model folder"):
        Recognizer(tmp_path / "nowhere")
    (edited() / "model.onnx").write_text("nonsense")
    with pytest.raises(MeltransError, match=r"model\.onnx: .* not a readable"):
        Recognizer(tmp_path / "model")


def test_cues_lie_in_speech_and_hiding_them_weakens_the_answer(recognizer):
    samples, times = conversation(["complaint"])
    result = recognizer.predict(samples, RATE, explain=True)
    assert sum(cue.weight for cue in result.cues) == pytest.approx(1, abs=0.01)
    assert sum(cue.end - cue.start for cue in result.cues) < 0.3 * np.ptp(times)
    for cue in result.cues:
        assert times[0][0] <= cue.start < cue.end <= times[0][1]
        samples = hide(samples, round(cue.start * RATE), round(cue.end * RATE))
    assert recognizer.predict(samples, RATE).probabilities[result.label] < result.confidence
    assert recognizer.predict(silence(1), RATE, explain=True).cues == ()


def test_using_a_model_imports_no_torch():
    code = "import sys, meltrans; meltrans.Recognizer().predict(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, example()], text=True).split()
    assert "onnxruntime" in modules
    assert not {"torch", "scipy", "sklearn", "pydantic"} & set(modules)
