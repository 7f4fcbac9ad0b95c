"""Sources other than one path: bytes, tensors, open files, folders, and parts of one file."""

import io
import multiprocessing
from contextlib import nullcontext

import av
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sounds import RATE, assert_same, conversation, example, speech, write, write_manifest
from typer.testing import CliRunner

from meltrans import MeltransError, Recording, evaluate, train
from meltrans.audio import read_together
from meltrans.cli import app


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_the_bytes_of_a_file(recognizer, clean, kind):
    assert recognizer.predict(kind(example().read_bytes())) == clean


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
def test_a_tensor_that_needs_gradients(recognizer, clean, dtype):
    tensor = torch.tensor(speech()[None], dtype=dtype, requires_grad=True)
    assert_same(recognizer.predict(tensor * 1, RATE), clean)


@pytest.mark.parametrize("position", [0, 10, 10**7])
def test_an_open_file_is_read_whole_and_left_where_it_was(recognizer, clean, position):
    file = io.BytesIO(example().read_bytes())
    file.seek(position)
    assert recognizer.predict(file) == clean and file.tell() == position
    assert len(Recording(file, end=0.5).read()) == RATE // 2 and file.tell() == position
    assert list(recognizer.timeline(file, channels="split")) and file.tell() == position
    for unusable in (Recording(file, max_hours=1e-9), Recording(file, start=60)):
        with pytest.raises(MeltransError):
            unusable.read()
        assert file.tell() == position


def test_a_file_that_cannot_seek():
    class Pipe:
        read = io.BytesIO(example().read_bytes()).read

    assert np.array_equal(np.concatenate(list(Recording(Pipe()).blocks(mix=False)))[:, 0], speech())


@pytest.mark.parametrize("command", ["predict", "timeline"])
def test_one_line_says_which_files_were_passed_over(tmp_path, command):
    write(tmp_path / "a.wav", speech())
    for name in ("a.txt", "b.TXT", "a.pdf", "README", ".DS_Store"):
        (tmp_path / name).touch()
    result = CliRunner().invoke(app, [command, str(tmp_path)])
    (line,) = [line for line in result.stderr.splitlines() if "Passed over 4 files" in line]
    assert all(kind in line for kind in ("2 .txt", "1 .pdf", "1 without a suffix"))
    assert result.exit_code == 0


def test_a_pool_of_processes(recognizer):
    paths = [example(), example("thanks")]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(recognizer.predict, paths) == recognizer.predict_many(paths)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("long"), np.resize(conversation()[0], 25 * RATE)
    mp3 = write(folder / "a.mp3", samples, "libmp3lame", 22_050)
    return [mp3, write(folder / "a.wav", samples), folder / "gone.wav"]


def outcome(recording):
    try:
        return recording.path, recording.read().tobytes(), recording.duration
    except MeltransError as error:
        return str(error)


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.floats(0, 30), st.none() | st.floats(0, 15)), max_size=8
    )
)
def test_parts_read_together_are_what_each_is_alone(files, parts):
    recordings = [Recording(files[n], start=at, end=size and at + size) for n, at, size in parts]
    together = dict(read_together(recordings))
    assert [outcome(together[n]) for n in range(len(parts))] == list(map(outcome, recordings))


def test_parts_of_one_file_are_decoded_once(files, monkeypatch):
    opened, original = [], av.open
    monkeypatch.setattr(av, "open", lambda *a, **k: opened.append(a) or original(*a, **k))
    parts = [Recording(files[n % 2], start=n % 23, end=n % 23 + 1) for n in range(200)]
    assert {len(part.read()) for _, part in read_together(parts)} == {RATE}
    assert len(opened) == 2


@pytest.mark.parametrize("command", [evaluate, train])
def test_a_manifests_spans_do_not_each_decode_their_file(files, tmp_path, monkeypatch, command):
    rows = [[files[0], ("sad", "angry")[n % 2], n % 3, n, n + 1.5] for n in range(18)]
    rows.append([files[0], "sad", 0, 90, 91])  # past the end, so training stops once it has read
    manifest = write_manifest(tmp_path / "m.csv", rows, "path,label,speaker,start,end")
    opened, original = [], av.open
    monkeypatch.setattr(av, "open", lambda *a, **k: opened.append(a) or original(*a, **k))
    with pytest.raises(MeltransError, match="row 20") if command is train else nullcontext():
        command(manifest, tmp_path / "out")
    assert 1 <= len(opened) <= 3
