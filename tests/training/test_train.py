import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from sounds import TINY, as_options, command, run, silence, write, write_manifest

import meltrans
from meltrans import MeltransError, Recognizer
from meltrans.training.config import load_config
from meltrans.training.weights import load_network

HEADER = "path,label,speaker,split"


def record(folder):
    return json.loads((folder / "model.json").read_text())["training"]


def kill_after_an_epoch(arguments):
    with subprocess.Popen(command(*arguments), stderr=subprocess.PIPE, text=True) as process:
        line = next(line for line in process.stderr if line.startswith("Epoch 2"))
        process.kill()
    return line


def test_training_gives_a_model_that_works_on_a_new_speaker(trained, corpus):
    names = {path.name for path in trained.iterdir()}
    assert names - {".lock"} == {
        "model.onnx",
        "model.json",
        "model.safetensors",
        "README.md",
        "run.json",
    }
    recognizer = Recognizer(trained)
    unseen = [row for row in corpus[1] if row[2] == "s4"]
    results = recognizer.predict_many([corpus[0] / row[0] for row in unseen])
    assert [result.label for result in results] == [row[1] for row in unseen]
    assert load_network(trained).head.probe.weight.any()
    training = record(trained)
    assert training["speakers"] == ["s0", "s1", "s2"]
    assert len(training["audio"]) == 18
    assert training["held_out"]["ua"] == 1
    briers = [epoch["validation_brier"] for epoch in training["history"]]
    assert training["chosen_epoch"] == 5 + np.argmin(briers[4:])


def test_a_killed_run_resumes_to_the_same_weights(trained, manifest, tmp_path):
    arguments = ["train", manifest, "--out", tmp_path, "--threads", 1, *as_options(TINY)]
    assert "left" in kill_after_an_epoch(arguments)
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    assert "Resuming after epoch" in result.stderr
    assert "UA 100.0" in result.stdout
    weights = [(folder / "model.safetensors").read_bytes() for folder in (trained, tmp_path)]
    assert weights[0] == weights[1]


def test_a_run_from_before_a_setting_existed_is_still_the_same_run(trained, manifest, tmp_path):
    copy = shutil.copytree(trained, tmp_path / "copy")
    identity = json.loads((copy / "run.json").read_text())
    del identity["config"]["model"]["front_end_keys"]
    (copy / "run.json").write_text(json.dumps(identity))
    assert meltrans.train(manifest, copy, overrides=TINY) == record(trained)["held_out"]


def test_an_earlier_run_is_never_overwritten(trained, manifest, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in trained.iterdir()}
    assert meltrans.train(manifest, trained, overrides=TINY) == record(trained)["held_out"]
    with pytest.raises(MeltransError, match=r"differs in config\.training\.epochs"):
        meltrans.train(manifest, trained, overrides=TINY | {"training.epochs": 3})
    with pytest.raises(MeltransError, match="differs in data"):
        meltrans.train(manifest.parent, trained, overrides=TINY)
    assert before == {path: path.stat().st_mtime_ns for path in trained.iterdir()}
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(MeltransError, match="not empty"):
        meltrans.train(manifest, tmp_path, overrides=TINY)


@pytest.mark.slow
def test_the_order_of_rows_and_slurms_variables_change_nothing(trained, manifest, tmp_path):
    header, *rows = manifest.read_text().splitlines()
    rows = [f"{manifest.parent}/{row}" for row in np.random.default_rng(0).permutation(rows)]
    (tmp_path / "m.csv").write_text("\n".join([header, *rows]))
    slurm = {"SLURM_NTASKS": "4", "SLURM_JOB_NAME": "job", "SLURM_PROCID": "0"}
    arguments = ["train", tmp_path / "m.csv", "--out", tmp_path / "out", "--threads", 1]
    result = run(*arguments, *as_options(TINY), env=slurm)
    assert result.returncode == 0, result.stderr
    weights = [
        (folder / "model.safetensors").read_bytes() for folder in (trained, tmp_path / "out")
    ]
    assert weights[0] == weights[1]


@pytest.mark.slow
def test_a_hidden_checkpoint_resumes_no_other_run(manifest, tmp_path, capsys):
    kill_after_an_epoch(["train", manifest, "--out", tmp_path, *as_options(TINY)])
    (tmp_path / "run.json").unlink()  # as `rm out/*` does
    meltrans.train(manifest, tmp_path, overrides=TINY | {"training.epochs": 3}, threads=1)
    assert "Resuming" not in capsys.readouterr().err


def test_unlabelled_speech_needs_a_teacher(manifest, tmp_path):
    with pytest.raises(MeltransError, match=r"needs a training\.teacher"):
        meltrans.train(manifest, tmp_path, unlabelled=manifest.parent, overrides=TINY)


@pytest.mark.slow
def test_mixup_makes_the_task_harder_and_still_learns_it(manifest, trained, tmp_path):
    extras = {"training.mixup": 0.4}
    assert meltrans.train(manifest, tmp_path, overrides=TINY | extras, threads=1)["ua"] == 1
    assert record(tmp_path)["history"][-1]["loss"] > record(trained)["history"][-1]["loss"]


def test_changed_noise_is_another_run(manifest, tmp_path):
    settings = TINY | {"training.epochs": 1, "augment.noise": tmp_path / "noise"}
    hiss = np.random.default_rng(0).normal(0, 0.1, (2, 8000)).astype(np.float32)
    with pytest.raises(MeltransError, match="noise"):
        meltrans.train(manifest, tmp_path / "out", overrides=settings)
    write(tmp_path / "noise" / "a.wav", hiss[0])
    meltrans.crossval(manifest, tmp_path / "out", overrides=settings | {"crossval.folds": 2})
    write(tmp_path / "noise" / "a.wav", hiss[1])
    with pytest.raises(MeltransError, match=r"differs in config\.augment\.noise"):
        meltrans.crossval(manifest, tmp_path / "out", overrides=settings | {"crossval.folds": 2})


def test_two_processes_give_the_gradients_of_one(tmp_path):
    script = Path(__file__).with_name("gradients.py")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    subprocess.run([sys.executable, script, tmp_path / "one"], check=True)
    command = [*torchrun, "--local-addr=127.0.0.1", script, tmp_path / "two"]
    # A thread of gloo that outlives Python aborts the process now and then.
    assert "gloo" not in subprocess.check_output(command, text=True)
    one, two = (load_file(tmp_path / name / "gradients") for name in ("one", "two"))
    assert sum(gradient.any() for gradient in one.values()) > 100
    torch.testing.assert_close(two, one, atol=1e-5, rtol=1e-3)


@pytest.mark.slow
def test_a_killed_run_on_two_processes_resumes(manifest, tmp_path):
    arguments = ["train", manifest, "--out", tmp_path, "--devices", 2, *as_options(TINY)]
    kill_after_an_epoch(arguments)
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Resuming after epoch") == result.stdout.count("UA 100.0") == 1
    history = record(tmp_path)["history"]
    assert [epoch["epoch"] for epoch in history] == list(range(1, 9))
    assert history[-1]["validation_ua"] == 1


@pytest.fixture
def refusal(corpus, tmp_path):
    """The error for the corpus's rows with more added; the output folder must stay usable."""

    def attempt(more, keep=lambda row: True):
        rows = [[corpus[0] / row[0], *row[1:], "train"] for row in corpus[1] if keep(row)]
        manifest = write_manifest(tmp_path / "m.csv", rows + more, HEADER)
        with pytest.raises(MeltransError) as caught:
            meltrans.train(manifest, tmp_path / "out", overrides=TINY)
        assert not list((tmp_path / "out").glob("[!.]*"))
        return str(caught.value)

    return attempt


def test_all_unreadable_audio_is_listed_with_its_rows(refusal, tmp_path):
    (tmp_path / "text.wav").write_text("hello")
    message = refusal([["gone.wav", "low", "x", "train"], ["text.wav", "low", "y", "test"]])
    assert "row 32" in message and "gone.wav: No such file" in message
    assert "row 33" in message and "text.wav: not an audio" in message


def test_a_speaker_on_both_sides_is_refused(refusal):
    assert "s1: train and test" in refusal([["new.wav", "low", "s1", "test"]])


def test_identical_audio_on_both_sides_is_refused(refusal, corpus, tmp_path):
    shutil.copy(corpus[0] / "low/s0-0.wav", tmp_path / "copy.wav")
    message = refusal([["copy.wav", "low", "other", "test"]])
    assert "s0-0.wav (row 5) in train and copy.wav (row 32) in test" in message


def test_one_class_is_refused(refusal):
    assert "two or more classes, and has only low" in refusal([], lambda row: row[1] == "low")


def test_a_class_without_speech_is_refused(refusal, tmp_path):
    write(tmp_path / "quiet.wav", silence(1))
    assert "no speech to train on for hush" in refusal([["quiet.wav", "hush", "s0", "train"]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[training]\nepoch = 3", "training.epoch: unknown key"),
        ("[training]\nepochs = 0", "training.epochs: Input should be greater than 0"),
        ("[model]\nfront_end = 'whisper-base:9'", "layers 1 to 6"),
        ("[model]\nheads = 7", "do not divide"),
        ("[model]\nfront_end = 'mel'\nhalf_rate = true", "needs a Whisper front end"),
        ("[training", "not valid TOML"),
    ],
)
def test_a_bad_config_names_the_file_and_the_key(tmp_path, text, cause):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(MeltransError, match=r"c\.toml") as caught:
        load_config(tmp_path / "c.toml")
    assert cause in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_from_a_windows_editor(tmp_path, encoding):
    text = "[training]\r\nepochs = 3\r\n[augment]\r\nnoise = 'Geräusche\\büro'\r\n"
    (tmp_path / "c.toml").write_bytes(text.encode(encoding))
    config = load_config(tmp_path / "c.toml")
    assert (config.training.epochs, config.augment.noise) == (3, tmp_path / "Geräusche" / "büro")


def test_every_recipe_is_a_valid_config():
    recipes = list((Path(__file__).parents[2] / "recipes").rglob("*.toml"))
    assert len({load_config(recipe) for recipe in recipes}) == len(recipes) > 1
