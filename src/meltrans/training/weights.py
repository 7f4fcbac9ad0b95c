"""A model folder's weights: writing them as int8 ONNX, and reading them back into torch."""

import logging
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from onnxruntime.quantization import quantize_dynamic
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from meltrans.errors import MeltransError
from meltrans.files import replacing
from meltrans.nn import Architecture, MelTrans
from meltrans.runtime.folder import GRAPH, ModelInfo, model_folder
from meltrans.training.export import TRANSPOSED, export_network

FULL = "model.safetensors"
TRAINING_ONLY = "training.safetensors"
PREFIX = "network."

# These see so few vectors that int8 would save no time, and its noise would not average out.
KEPT_IN_FLOAT = ("statistics", "probe", "word_encoder", "stages.2", "utterance")


def save_weights(network: MelTrans, folder: Path) -> None:
    _save(network.state_dict(), folder / FULL)
    graph = export_network(network)
    nodes = [
        node.name
        for node in graph.graph.node
        if node.op_type == "MatMul"
        and node.input[1].endswith(TRANSPOSED)
        and not any(part in node.input[1] for part in KEPT_IN_FLOAT)
    ]
    logging.disable(logging.WARNING)  # the quantiser advises steps that the exporter has taken
    try:
        with replacing(folder / GRAPH) as scratch:
            # 7-bit weights, because 8-bit products overflow on CPUs without VNNI.
            quantize_dynamic(
                graph, scratch, nodes_to_quantize=nodes, per_channel=True, reduce_range=True
            )
    finally:
        logging.disable(logging.NOTSET)


def drop_float_weights(folder: Path) -> None:
    """Shrink a folder to the graph and the few weights that only training uses."""
    in_graph = _graph_weights(folder)
    rest = {name: t for name, t in load_file(folder / FULL).items() if name not in in_graph}
    _save(rest, folder / TRAINING_ONLY)
    (folder / FULL).unlink()


def load_network(model: str | Path | None = None) -> MelTrans:
    """A model folder as a torch module: exactly if it has float weights, else dequantised."""
    folder = model_folder(model)
    info = ModelInfo.read(folder)
    try:
        network = MelTrans(Architecture(**info.architecture), len(info.labels))
        if (folder / FULL).exists():
            network.load_state_dict(load_file(folder / FULL))
        else:
            stored = _graph_weights(folder) | load_file(folder / TRAINING_ONLY)
            network.load_state_dict({name: stored[name] for name in network.state_dict()})
    except (OSError, KeyError, RuntimeError, SafetensorError, ValueError) as error:
        raise MeltransError(f"{folder}: its weights are incomplete or damaged ({error})") from error
    return network.eval()


def _graph_weights(folder: Path) -> dict[str, torch.Tensor]:
    graph = onnx.load(folder / GRAPH, load_external_data=False).graph
    arrays = {tensor.name: tensor for tensor in graph.initializer}
    weights = {}
    for name, tensor in arrays.items():
        if not name.startswith(PREFIX) or name.endswith(("_scale", "_zero_point")):
            continue
        array, plain = to_array(tensor), name.removesuffix("_quantized")
        if plain != name:
            scale, zero = (to_array(arrays[f"{plain}_{part}"]) for part in ("scale", "zero_point"))
            array = (array.astype(np.float32) - zero) * scale
        array = array.T if plain.endswith(TRANSPOSED) else array
        weights[plain.removeprefix(PREFIX).removesuffix(TRANSPOSED)] = torch.tensor(array)
    return weights


def _save(tensors: dict[str, torch.Tensor], path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(save({name: t.contiguous() for name, t in tensors.items()}))
