"""Nothing that a user has is lost to an output."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import matplotlib.image
import numpy as np
import psutil
import pytest
from sounds import TINY, as_options, example, run, silence, write
from typer.testing import CliRunner

import meltrans
from meltrans import MeltransError, formats
from meltrans.cli import app
from meltrans.errors import UsageError
from meltrans.files import check_output, write_text
from meltrans.formats import picture
from meltrans.runs import RunFolder, locked
from meltrans.runtime.folder import BUNDLED

OUTPUTS = {
    "predict": ["text", "json", "csv"],
    "timeline": ["text", "json", "csv", "textgrid", "audacity", "vtt", "rttm"],
    "timeline --summary": ["text", "json", "csv"],
    "review": ["text", "json", "csv", "html"],
    "embed": ["json", "csv", "npy"],
}
THEIRS = {
    "model.json": (BUNDLED / "model.json").read_text(),
    "manifest.csv": "path,label,speaker\na.wav,sad,1\n",
    "spans.csv": "path,start,end,label\na.wav,0,1,sad\n",
    "manifest.jsonl": '{"path": "a.wav", "duration": 1.0, "text": "hello"}\n',
    "notes.txt": "call.wav: listen again\n",
    "labels.txt": "0.512375\t1.943821\tangry\n",
    "call.vtt": "WEBVTT\n\n00:00:00.000 --> 00:00:01.000\nHello there\n",
    "call.rttm": "SPEAKER call 1 0.000 1.000 <NA> <NA> SPEAKER_00 <NA> <NA>\n",
    "index.html": "<!doctype html><title>meltrans report: a</title>",
}


def invoke(command, *arguments):
    return CliRunner().invoke(app, [*command.split(), *map(str, arguments)])


@pytest.mark.parametrize("command", OUTPUTS)
def test_a_command_replaces_nothing_of_the_users(command, tmp_path):
    for name, text in THEIRS.items():
        (tmp_path / name).write_text(text)
    shutil.copy(example(), tmp_path / "first.flac")
    np.save(tmp_path / "wave.npy", np.zeros(100, np.float32))
    for path in tmp_path.iterdir():
        before = path.read_bytes()
        error = invoke(command, "--format", "csv", "--output", path, example("thanks")).exception
        assert isinstance(error, UsageError) and f"{path.name}: exists" in str(error)
        assert path.read_bytes() == before


@pytest.mark.parametrize("command", OUTPUTS)
def test_a_command_replaces_its_own_output_unless_everything_fails(command, tmp_path):
    out, quiet = tmp_path / "out.x", write(tmp_path / "quiet.wav", silence(1))
    other = "embed" if command == "predict" else "predict"
    for format in OUTPUTS[command]:
        options = "--format", format, "--output", out
        if command != "embed":
            assert invoke(command, quiet, *options).exit_code == 0
        assert invoke(command, example(), *options).exit_code == 0
        earlier = out.read_bytes()
        failed = invoke(command, tmp_path / "typo.wav", *options)
        assert failed.exit_code == 1 and "typo.wav" in failed.stderr
        assert isinstance(invoke(other, example(), "--output", out).exception, UsageError)
        assert out.read_bytes() == earlier != b""


def test_annotations_that_were_corrected_by_hand_are_kept(recognizer, tmp_path):
    segments = list(recognizer.timeline(example()))
    for path in (tmp_path / "a.TextGrid", tmp_path / "a.vtt", tmp_path / "a.txt"):
        formats.save(segments, path)
        path.write_text(path.read_text().replace(segments[0].label, "sarcastic"))
        with pytest.raises(MeltransError, match="exists"):
            formats.save(segments, path)


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf", ".jpg"])
def test_a_picture_replaces_only_an_earlier_one(clean, suffix, tmp_path):
    path = tmp_path / f"p{suffix}"
    formats.plot(example(), clean, path)
    picture.check_target(path)
    matplotlib.image.imsave(path, np.zeros((4, 4)))
    with pytest.raises(MeltransError, match="not a picture"):
        formats.plot(example(), clean, path)


def test_only_an_empty_file_or_one_of_the_same_kind_may_be_replaced(tmp_path):
    path = tmp_path / "out"
    for content in (b"", b"poem: roses"):
        path.write_bytes(content)
        check_output(path, "a poem", "poem: ")
    with pytest.raises(MeltransError, match=r"greeting\.flac: exists, and is not a poem"):
        check_output(example(), "a poem", "poem: ")


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_an_output_keeps_its_mode_and_is_private_on_the_way(tmp_path, mode):
    def pieces():
        yield "new"
        (scratch,) = tmp_path.glob(".*")
        assert not scratch.stat().st_mode & 0o077

    (tmp_path / "out").touch()
    (tmp_path / "out").chmod(mode)
    write_text(tmp_path / "out", pieces())
    assert stat.S_IMODE((tmp_path / "out").stat().st_mode) == mode


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full")
@pytest.mark.parametrize("arguments", [["predict", example()], ["--version"]])
def test_a_full_disk_is_one_line(arguments):
    with Path("/dev/full").open("w") as full:
        result = run(*arguments, capture_output=False, stdout=full, stderr=-1)
    assert (result.returncode, result.stderr) == (1, "error: No space left on device\n")


def test_a_second_run_is_kept_out_until_the_first_ends(tmp_path):
    first, second = (RunFolder(tmp_path / "run", command=name) for name in ("train", "evaluate"))
    with first.claimed(), pytest.raises(MeltransError, match="another run"), locked(first.path):
        pass
    with pytest.raises(MeltransError, match="differs in command"), second.claimed():
        pass
    with first.claimed():
        assert (first.path / "run.json").exists()


def test_a_second_training_run_is_refused(manifest, tmp_path):
    arguments = ["train", manifest, "--out", tmp_path, "--threads=1", *as_options(TINY)]
    program = [sys.executable, "-m", "meltrans"]
    with subprocess.Popen([*program, *arguments], stderr=subprocess.PIPE, text=True) as first:
        try:
            next(line for line in first.stderr if line.startswith("Epoch"))
            psutil.Process(first.pid).suspend()
            with pytest.raises(MeltransError, match="another run is writing"):
                meltrans.train(manifest, tmp_path, overrides=TINY, threads=1)
        finally:
            first.kill()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="asks Linux which files are mapped")
def test_training_ends_well_where_a_mapped_file_cannot_be_deleted(manifest, tmp_path, monkeypatch):
    unlink = os.unlink

    def as_on_windows(path, **where):
        mapped = {Path(part.path).name for part in psutil.Process().memory_maps()}
        if Path(path).name in mapped:
            raise PermissionError(13, "The file is being used by another process", path)
        unlink(path, **where)

    monkeypatch.setattr(os, "unlink", as_on_windows)
    meltrans.train(manifest, tmp_path, overrides=TINY | {"training.epochs": 1}, threads=1)
    assert meltrans.Recognizer(tmp_path).predict(example()).label
    assert not list(tmp_path.rglob("*.bin"))
