"""Every benchmark, recipe and documented training command runs, on the miniature data.

Each job is a shell script, run in a copy of the project, since some of them write into it.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import miniature
import pytest
import transformers
from sounds import ROOT, TINY, as_options

MAKERS = ("train", "pretrain", "crossval", "yardstick")
QUICK = shlex.join(as_options({"training.epochs": 1}))
# Exporting takes most of the time, and grows with the layers.
SHALLOW = {"model.layers": [1, 1, 1, 1], "model.cue_layers": 1, "model.variant": "st-cue"}
CONFIGURED = shlex.join(as_options(SHALLOW | {"training.epochs": 1}))
SMALL = shlex.join(as_options(TINY | SHALLOW | {"training.epochs": 1}))

# The detector's recipe has no options, so its sizes are changed from outside.
DETECTOR = """
import os, pathlib, speech_detector as recipe
assert recipe.PIECES_OF_MUSIC and recipe.SCENES
recipe.PIECES_OF_MUSIC, recipe.SCENES = 2, 32
recipe.main(pathlib.Path(os.environ["MELTRANS_DATA"]), pathlib.Path("speech.onnx"))
"""
DEFAULT = SHALLOW | {
    "model.front_end": "whisper-tiny:1",
    "training.teacher": "whisper-tiny:1,2",
    "training.teacher_epochs": 1,
    "training.epochs": 1,
    "augment.views": 1,
}
# Each of the paper's runs keeps its own kind of front end, and its folds' scheme.
BRIEF = {key: value for key, value in TINY.items() if key != "model.front_end"} | {
    "training.epochs": 1,
    "training.batch_size": 16,
    "augment.views": 0,
    "crossval.folds": 2,
}
PAPER = f"""
import os, pathlib, meltrans, run, tables
data, out, brief = pathlib.Path(os.environ["MELTRANS_DATA"]), pathlib.Path("runs"), {BRIEF}
run.RESULTS.unlink()
for key in run.RUNS:
    settings = brief | ({{"model.front_end": "whisper-tiny:1"}} if "whisper" in key else {{}})
    run.main(data, out, [key], [f"{{name}}={{value}}" for name, value in settings.items()])
run.main(data, out, [tables.LONG], None, True)
whole, parts = (run.read_json(run.RESULTS)[tables.LONG + end] for end in ("", "-so-far"))
assert run.np.allclose([fold["ua"] for fold in parts["folds"].values()], whole["folds"])
page = tables.PAGE.read_text()
tables.main()
assert tables.PAGE.read_text() != page
meltrans.crossval(data / "iemocap", out / "iemocap", config="iemocap.toml", overrides=brief)
configs = {{own.config for own in run.RUNS.values()}} | {{"iemocap.toml"}}
assert configs == {{path.name for path in run.HERE.glob("*.toml")}}
"""

HELPERS = {
    "benchmarks/common.py",
    "benchmarks/rivals.py",
    "recipes/random_music.py",
    "recipes/shrink.py",
}
ARGUMENTS = {
    "benchmarks/interfaces.py": "--long",
    "benchmarks/peers.py": "chart.png",
    "recipes/default.py": f'"$MELTRANS_DATA" {shlex.join(as_options(DEFAULT))}',
    "recipes/voice_embedding.py": '"$MELTRANS_DATA" voice.onnx 2',
}
FILES = [*sorted(ROOT.glob("recipes/*.py")), *sorted(ROOT.glob("benchmarks/*.py"))]
SCRIPTS = {
    name: f"python {name} {ARGUMENTS.get(name, '')}"
    for file in FILES
    if (name := file.relative_to(ROOT).as_posix()) not in HELPERS
} | {
    "recipes/speech_detector.py": f"cd recipes; python -c {shlex.quote(DETECTOR)}",
    "recipes/paper": f"cd recipes/paper; python -c {shlex.quote(PAPER)}",
}

# What the names in the docs stand for.
DOCUMENTED_FILES = """
ln -s "$MELTRANS_DATA/emodb" emodb
ln -s "$MELTRANS_DATA/noise/test" my-noise
ln -s "$MELTRANS_DATA/rooms/test" my-rooms
ln -s "$MELTRANS_DATA/talk/train" recordings
manifest() { sed "s|^\\.\\.|$MELTRANS_DATA|" "$MELTRANS_DATA/manifests/$1.csv" >"$2.csv"; }
manifest cremad clips; manifest cremad acted; manifest emodb more; manifest librispeech read
mkdir corrections; cp -r "$MELTRANS_DATA"/mesd/* corrections
echo 'model.front_end = "whisper-tiny:1"
training.teacher = "whisper-tiny:1,2"
augment.views = 0' >recipe.toml
"""


def documented():
    """The pages' commands in their order, each once, with a short schedule and a small network."""
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    text = "".join(page.read_text() for page in pages).replace("\\\n", "")
    lines = re.findall(rf"^meltrans (?:{'|'.join(MAKERS)}|evaluate|report) .*", text, re.M)
    for words in dict.fromkeys(tuple(shlex.split(line, comments=True)) for line in lines):
        settings = QUICK if "--from" in words else CONFIGURED if "--config" in words else SMALL
        if "--out" in words:
            yield shlex.join(["rm", "-rf", words[words.index("--out") + 1]])
        yield f"{shlex.join(words)} {settings if words[1] in MAKERS else ''}"


JOBS = {"docs": DOCUMENTED_FILES + "\n".join(documented())} | SCRIPTS
NEEDS = {
    "benchmarks/accuracy.py": ("the bench extra", find_spec("opensmile")),
    "benchmarks/peers.py": ("the bench extra", find_spec("opensmile")),
    "benchmarks/page.py": ("chromium on PATH", shutil.which("chromium")),
    "recipes/speech_detector.py": ("fluidsynth on PATH", shutil.which("fluidsynth")),
}


def small_wav2vec2(folder):
    """A folder under the name of a model on the hub takes its place."""
    shape = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.Wav2Vec2Config(**shape, conv_dim=[8] * 7)
    for part in (transformers.Wav2Vec2Model(config), transformers.Wav2Vec2FeatureExtractor()):
        part.save_pretrained(folder / "facebook" / "wav2vec2-base-960h")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return miniature.make(tmp_path_factory.mktemp("data"))


@pytest.mark.parametrize("name", JOBS)
def test_it_runs(name, data, tmp_path):
    if name in NEEDS and not NEEDS[name][1]:
        pytest.skip(f"needs {NEEDS[name][0]}")
    for folder in ("src", "benchmarks", "recipes", "examples", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    small_wav2vec2(tmp_path)
    env = os.environ | {
        "MELTRANS_DATA": str(data),
        "MELTRANS_SCALE": "0.001",
        "PYTHONPATH": str(tmp_path / "src"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "OMP_NUM_THREADS": "1",
    }
    script = ["bash", "-exc", JOBS[name]]
    outcome = subprocess.run(script, cwd=tmp_path, env=env, capture_output=True, timeout=900)
    assert outcome.returncode == 0, outcome.stderr.decode()[-4000:]
