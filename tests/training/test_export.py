import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from sounds import DATA, NAMES, needs_data, speech

from meltrans import MeltransError, Recognizer
from meltrans.corpora import read_corpus
from meltrans.nn import Architecture, MelTrans
from meltrans.runtime.folder import BUNDLED
from meltrans.runtime.windows import LONGEST, SHORTEST, windows_of
from meltrans.training.export.graph import export_network
from meltrans.training.export.weights import drop_float_weights
from meltrans.training.weights import load_network


@torch.inference_mode()
def logits(network, samples):
    return network(torch.tensor(samples)[None], torch.tensor([len(samples)])).logits[0]


def gap(network, recognizer, samples):
    """The largest difference in probability between torch and the int8 graph."""
    window = next(windows_of([samples])).samples
    ours = (
        (logits(network, window) / recognizer.info.temperature_at(len(window))).softmax(0).numpy()
    )
    theirs = next(recognizer.timeline(samples, 16_000)).probabilities
    return np.abs(ours - list(theirs.values())).max()


@pytest.mark.parametrize(
    "shape",
    [
        {"front_end": "whisper-tiny:1", "half_rate": True, "highest_hz": 7200},
        {"front_end": "mel", "variant": "sformer"},
        {"front_end": "mel", "variant": "st"},
    ],
    ids=["meltrans", "sformer", "st"],
)
def test_float_onnx_matches_torch_at_every_length(shape):
    torch.manual_seed(0)
    network = MelTrans(Architecture(width=32, layers=(1, 1, 1, 1), **shape), 5).eval()
    # Near the identity, where it starts, a stream would hide attention to the wrong positions.
    for layer in network.head.stream.modules():
        if isinstance(layer, torch.nn.Linear):
            torch.nn.init.xavier_normal_(layer.weight)
    session = onnxruntime.InferenceSession(export_network(network).SerializeToString())
    samples = np.concatenate([speech(name) for name in NAMES])
    edges = [n * 16_000 + d for n in (1, 2) for d in (-1, 0, 159, 160, 320)]
    for size in [SHORTEST, *edges, *range(5003, LONGEST, 3571), LONGEST, len(samples)]:
        found = session.run(["logits"], {"samples": samples[None, :size]})[0][0]
        np.testing.assert_allclose(found, logits(network, samples[:size]), atol=1e-4)


def test_a_trained_folder_is_int8_and_loads_back(trained, tmp_path):
    graph = onnx.load(trained / "model.onnx").graph
    assert any(node.op_type == "MatMulInteger" for node in graph.node)
    exact = load_network(trained)
    assert gap(exact, Recognizer(trained), speech()) < 0.05

    small = shutil.copytree(trained, tmp_path / "small")
    drop_float_weights(small)
    for name, tensor in load_network(small).state_dict().items():
        torch.testing.assert_close(tensor, exact.state_dict()[name], atol=0.01, rtol=0)
    (small / "training.safetensors").write_bytes(b"nonsense")
    with pytest.raises(MeltransError, match="incomplete or damaged"):
        load_network(small)


def test_the_bundled_model_loads_back_into_torch(recognizer):
    network = load_network()
    assert max(gap(network, recognizer, speech(name)) for name in NAMES) < 0.05


@needs_data
def test_the_bundled_model_loads_back_on_real_speech(recognizer):
    network = load_network()
    clips = read_corpus(DATA / "manifests" / "cremad.csv").split("validation").clips[::20]
    assert np.mean([gap(network, recognizer, clip.recording().read()) for clip in clips]) < 0.03


def test_the_bundled_model_is_small_and_names_no_machine():
    files = [file for file in BUNDLED.parent.rglob("*") if file.is_file()]
    assert sum(file.stat().st_size for file in files) <= 20e6
    assert not any(b"site-packages" in file.read_bytes() for file in files)
