import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from sounds import TINY, as_options, run, silence, write

import meltrans
from meltrans import MeltransError, Recognizer
from meltrans.training.origin import RECORD, WEIGHTS
from meltrans.training.weights import load_network

SMALL = TINY | {
    "model.stem": 2,
    "model.fusion": "serial",
    "model.mask_bands": 0.1,
    "augment.views": 0,
    "augment.spectral": 1,
}
QUICK = SMALL | {"training.epochs": 1}


@pytest.fixture(scope="module")
def pretrained(manifest, tmp_path_factory):
    out = tmp_path_factory.mktemp("pretrained")
    settings = SMALL | {"training.epochs": 20, "training.learning_rate": 0.01}
    meltrans.pretrain(manifest, out, overrides=settings, threads=1)
    return out


def parts(folder):
    return {name.split(".")[0] for name in load_file(folder / WEIGHTS)}


def test_it_learns_to_fill_in_speech_from_the_training_rows_alone(pretrained):
    record = json.loads((pretrained / RECORD).read_text())["training"]
    errors = [epoch["loss"] for epoch in record["history"]]
    assert sum(errors[-5:]) / 5 < 0.85 < errors[0]  # guessing the mean gives 1
    assert record["speakers"] == ["s0", "s1", "s2"] and len(record["audio"]) == 18
    assert parts(pretrained) == {"stem", "project", "cue", "reconstruct"}


def test_a_model_starts_from_its_weights(pretrained, manifest, corpus, tmp_path):
    still = {"training.pretrained": pretrained, "training.learning_rate": 1e-9}
    meltrans.train(manifest, tmp_path, overrides=QUICK | still, threads=1)
    state = load_network(tmp_path).head.state_dict()
    for name, tensor in load_file(pretrained / WEIGHTS).items():
        torch.testing.assert_close(state[name], tensor)
    assert Recognizer(tmp_path).predict(corpus[0] / corpus[1][0][0]).label
    assert str(pretrained) not in (tmp_path / "model.json").read_text()


def test_a_score_on_speakers_that_it_heard_is_marked(pretrained, manifest, tmp_path):
    settings = QUICK | {"training.pretrained": pretrained, "crossval.folds": 2}
    metrics = meltrans.crossval(manifest, tmp_path, overrides=settings, threads=1)
    assert not metrics["speaker_independent"] and "of these speakers" in metrics["caveat"]


def test_labels_teach_both_streams(pretrained, manifest, tmp_path):
    settings = SMALL | {"training.pretrained": pretrained}
    record = meltrans.pretrain(manifest, tmp_path, labelled=True, overrides=settings, threads=1)
    assert record["history"][-1]["loss"] < 0.8 * record["history"][0]["loss"]
    assert record["speakers"] == ["s0", "s1", "s2"]
    assert parts(tmp_path) == parts(pretrained) | {"stream"}


def test_the_command_takes_a_folder_and_does_not_repeat_itself(corpus, tmp_path):
    result = run("pretrain", corpus[0] / "low", "--out", tmp_path, *as_options(QUICK))
    assert result.returncode == 0 and f"training.pretrained={tmp_path}" in result.stdout
    written = (tmp_path / WEIGHTS).stat().st_mtime_ns
    meltrans.pretrain(corpus[0] / "low", tmp_path, overrides=QUICK)
    assert (tmp_path / WEIGHTS).stat().st_mtime_ns == written


def test_there_must_be_speech_and_a_cue_stream(corpus, tmp_path):
    (tmp_path / "quiet").mkdir()
    write(tmp_path / "quiet" / "a.wav", silence(2))
    with pytest.raises(MeltransError, match="no speech"):
        meltrans.pretrain(tmp_path / "quiet", tmp_path / "a", overrides=QUICK)
    with pytest.raises(MeltransError, match="no cue stream"):
        meltrans.pretrain(corpus[0], tmp_path / "b", overrides=TINY | {"model.variant": "st"})


@pytest.mark.parametrize(
    ("harm", "changes", "message"),
    [
        (lambda folder: None, {"model.width": 64}, "model.width must be 32"),
        (lambda folder: (folder / RECORD).unlink(), {}, "not a finished folder"),
        (lambda folder: (folder / RECORD).write_text("[]"), {}, "incomplete or damaged"),
        (lambda folder: (folder / WEIGHTS).write_text("nonsense"), {}, "weights are damaged"),
        (lambda folder: save_file({}, folder / WEIGHTS), {}, "weights are incomplete"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(
    pretrained, manifest, tmp_path, harm, changes, message
):
    harm(folder := shutil.copytree(pretrained, tmp_path / "start"))
    settings = QUICK | changes | {"training.pretrained": folder}
    with pytest.raises(MeltransError, match=message):
        meltrans.train(manifest, tmp_path / "out", overrides=settings)
