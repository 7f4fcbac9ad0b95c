"""meltrans and its peers in turn, on the same files and one thread, from file to probabilities.

The peers' classifiers have random weights, which cost the same time as trained ones.
"""

import logging
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import opensmile
import soundfile
import torch
import transformers
from common import header, machine, row, sample_speech, timed, write
from onnxruntime.quantization import quantize_dynamic
from threadpoolctl import threadpool_limits

from meltrans import Recognizer
from meltrans.audio import SAMPLE_RATE
from meltrans.runtime.model import softmax

System = Callable[[Path], object]

CLASSES = 6
ROUNDS = 3
PIECE = 6 * SAMPLE_RATE  # wav2vec2 is quicker on short pieces than on a long file at once


def smile(features: opensmile.FeatureSet) -> System:
    extractor = opensmile.Smile(features, opensmile.FeatureLevel.Functionals)
    weights = np.random.default_rng(0).normal(0, 1e-6, (extractor.num_features, CLASSES))
    # Calling the extractor itself skips the DataFrame that `process_file` builds.
    return lambda path: softmax(extractor(*soundfile.read(path, dtype="float32")).ravel() @ weights)


class Wav2Vec2(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = transformers.Wav2Vec2Model.from_pretrained("facebook/wav2vec2-base-960h")
        torch.nn.utils.parametrize.remove_parametrizations(
            self.encoder.encoder.pos_conv_embed.conv, "weight"
        )
        self.head = torch.nn.Linear(768, CLASSES)

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        samples = (samples - samples.mean()) / samples.std()
        return self.head(self.encoder(samples).last_hidden_state.mean(1)).softmax(1)


def in_pieces(run: Callable[[np.ndarray], np.ndarray]) -> System:
    def predict(path: Path) -> object:
        samples = soundfile.read(path, dtype="float32")[0]
        pieces = np.array_split(samples, -(-len(samples) // PIECE))
        return np.mean([run(piece[None]) for piece in pieces], 0)

    return predict


def wav2vec2_int8(network: Wav2Vec2, folder: Path, trial: list[Path]) -> System:
    """The quicker on this CPU of quantising its convolutions too, and leaving them in float."""
    shapes = ({1: torch.export.Dim.DYNAMIC(min=4000)},)
    example = (torch.randn(1, 48_000),)
    program = torch.onnx.export(
        network, example, input_names=["x"], dynamic_shapes=shapes, opset_version=20, verbose=False
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    systems = []
    for operators in (["MatMul"], ["MatMul", "Conv"]):
        graph, path = program.model_proto, folder / f"{len(operators)}.onnx"
        graph.graph.ClearField("value_info")
        quantize_dynamic(graph, path, op_types_to_quantize=operators, reduce_range=True)
        session = onnxruntime.InferenceSession(path, options)
        systems.append(in_pieces(lambda x, session=session: session.run(None, {"x": x})[0]))
    return min(systems, key=lambda system: timed(partial(over, system, trial), 2))


def over(system: System, files: list[Path]) -> None:
    for file in files:
        system(file)


def main(folder: Path) -> None:
    clips = sample_speech("cremad", 40)
    continuous = np.concatenate(sample_speech("librispeech", 30))[: 60 * SAMPLE_RATE]
    inputs = {
        "clips": [write(folder / f"{n}.wav", [clip]) for n, clip in enumerate(clips)],
        "continuous speech": [write(folder / "long.wav", [continuous])],
    }
    network = Wav2Vec2().eval().requires_grad_(False)
    systems = {
        "meltrans": Recognizer(threads=1).predict,
        "openSMILE eGeMAPS": smile(opensmile.FeatureSet.eGeMAPSv02),
        "openSMILE ComParE": smile(opensmile.FeatureSet.ComParE_2016),
        "wav2vec2-base, int8 ONNX": wav2vec2_int8(network, folder, inputs["clips"][:3]),
        "wav2vec2-base, PyTorch": in_pieces(
            torch.inference_mode()(lambda x: network(torch.from_numpy(x)).numpy())
        ),
    }
    times: dict[tuple[str, str], list[float]] = {(s, i): [] for s in systems for i in inputs}
    for system in systems.values():
        over(system, inputs["clips"][:2])
    for _ in range(ROUNDS):
        for (name, kind), taken in times.items():
            taken.append(timed(partial(over, systems[name], inputs[kind])))

    print(f"{machine()}; one thread; seconds of audio per second, median of {ROUNDS} rounds")
    header("System", *(title for kind in inputs for title in (kind.capitalize(), "meltrans is")))
    for name in systems:
        cells = []
        for kind, files in inputs.items():
            audio = sum(soundfile.info(file).duration for file in files)
            own, ours = (np.median(times[system, kind]) for system in (name, "meltrans"))
            cells += [f"{audio / own:.1f}", f"{own / ours:.1f}x"]
        row(name, *cells)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        main(Path(scratch))
