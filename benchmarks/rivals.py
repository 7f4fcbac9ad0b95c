"""The peers, each as a function from 16 kHz samples to the features that its classifier takes."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import opensmile
import torch
import transformers
from common import timed
from onnxruntime.quantization import quantize_dynamic

from meltrans.audio import SAMPLE_RATE, Samples

Features = Callable[[Samples], np.ndarray]  # (choices, width): a probe takes one of the rows

LAYERS = (3, 6, 9, 12)
PIECE = 6 * SAMPLE_RATE  # wav2vec2 is quicker on short pieces than on a long file at once
FLOAT = "wav2vec2-base, PyTorch"


def rivals() -> dict[str, Features]:
    network = Wav2Vec2().eval().requires_grad_(False)
    return {
        "openSMILE eGeMAPS": smile(opensmile.FeatureSet.eGeMAPSv02),
        "openSMILE ComParE": smile(opensmile.FeatureSet.ComParE_2016),
        "wav2vec2-base, int8 ONNX": int8(network),
        FLOAT: in_pieces(torch.inference_mode()(lambda x: network(torch.from_numpy(x)).numpy())),
    }


def smile(features: opensmile.FeatureSet) -> Features:
    extractor = opensmile.Smile(features, opensmile.FeatureLevel.Functionals)
    # Calling the extractor itself skips the DataFrame that `process_file` builds.
    return lambda samples: extractor(samples, SAMPLE_RATE).reshape(1, -1)


class Wav2Vec2(torch.nn.Module):
    """The mean and deviation over time of each of `LAYERS`."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = transformers.Wav2Vec2Model.from_pretrained("facebook/wav2vec2-base-960h")
        torch.nn.utils.parametrize.remove_parametrizations(
            self.encoder.encoder.pos_conv_embed.conv, "weight"
        )

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        samples = (samples - samples.mean()) / samples.std()
        states = self.encoder(samples, output_hidden_states=True).hidden_states
        frames = torch.cat([states[layer] for layer in LAYERS])
        return torch.cat([frames.mean(1), frames.std(1)], 1)


def in_pieces(run: Callable[[np.ndarray], np.ndarray]) -> Features:
    def features(samples: Samples) -> np.ndarray:
        pieces = np.array_split(samples, -(-len(samples) // PIECE))
        return np.mean([run(piece[None]) for piece in pieces], 0)

    return features


def int8(network: Wav2Vec2) -> Features:
    """The quicker on this CPU of quantising its convolutions too, and leaving them in float."""
    shapes = ({1: torch.export.Dim.DYNAMIC(min=4000)},)
    example = torch.randn(1, 48_000)
    program = torch.onnx.export(
        network,
        (example,),
        input_names=["x"],
        dynamic_shapes=shapes,
        opset_version=20,
        verbose=False,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    systems = []
    for operators in (["MatMul"], ["MatMul", "Conv"]):
        graph = program.model_proto
        graph.graph.ClearField("value_info")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "int8.onnx")
            quantize_dynamic(graph, path, op_types_to_quantize=operators, reduce_range=True)
            session = onnxruntime.InferenceSession(path, options)
        systems.append(in_pieces(lambda x, session=session: session.run(None, {"x": x})[0]))
    return min(systems, key=lambda system: timed(partial(system, example[0].numpy()), 5))
