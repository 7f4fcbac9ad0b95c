"""From a torch network to an ONNX graph that takes samples of any length."""

import logging
import warnings

import onnx
import onnx_ir
import torch
from torch import Tensor, nn

from meltrans.audio import SAMPLE_RATE
from meltrans.nn import MelTrans
from meltrans.nn.replaceable import replaced
from meltrans.runtime.windows import SHORTEST
from meltrans.training.export.shortcuts import SHORTCUTS

OPSET = 20
TRANSPOSED = "_Transposed"  # as the quantiser names the weights that it transposes itself


class _OneWindow(nn.Module):
    def __init__(self, network: MelTrans) -> None:
        super().__init__()
        self.network = network

    def forward(self, samples: Tensor) -> tuple[Tensor, ...]:
        output = self.network(samples, torch.full((1,), samples.shape[1]))
        return output.logits, output.embedding, *([] if output.gates is None else [output.gates])


def export_network(network: MelTrans) -> onnx.ModelProto:
    """Samples (1, T) -> logits, embedding and any gates, in float."""
    outputs = ["logits", "embedding", *(["gates"] if network.head.ordinary else [])]
    with replaced(SHORTCUTS):
        return export_graph(_OneWindow(network), outputs, SHORTEST)


def export_graph(module: nn.Module, outputs: list[str], shortest: int) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(),
            (torch.zeros(1, shortest + 3 * SAMPLE_RATE + 77),),
            input_names=["samples"],
            output_names=outputs,
            dynamic_shapes=({1: torch.export.Dim.DYNAMIC(min=shortest)},),
            opset_version=OPSET,
            optimize=False,
            verbose=False,
        )
        assert program is not None
        _fold_transposes(program.model.graph)
        program.optimize()
    model = program.model_proto
    # The exporter notes a stack trace, with this machine's paths, on every node.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model


def _fold_transposes(graph: onnx_ir.Graph) -> None:
    """Store weights as MatMul takes them, under their own names, which the optimiser would drop."""
    for node in list(graph):
        weight = node.inputs[0] if node.op_type == "Transpose" else None
        if weight is not None and weight.const_value is not None and weight.is_initializer():
            name = f"{weight.name}{TRANSPOSED}"
            if name not in graph.initializers:
                matrix = onnx_ir.tensor(weight.const_value.numpy().T.copy(), name=name)
                graph.register_initializer(
                    onnx_ir.val(name, matrix.dtype, matrix.shape.numpy(), const_value=matrix)
                )
            node.outputs[0].replace_all_uses_with(graph.initializers[name])
            graph.remove(node, safe=True)
