"""Speech emotion recognition with the MelTrans dual-stream transformer."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from meltrans.errors import MeltransError

if TYPE_CHECKING:
    from meltrans.audio import Recording
    from meltrans.bulk.cluster.batch import batch as batch
    from meltrans.evaluation.evaluate import evaluate
    from meltrans.evaluation.report import compare
    from meltrans.runtime.recognizer import Recognizer
    from meltrans.runtime.results import Cue, Prediction, Segment, Span
    from meltrans.training.crossval import crossval as crossval
    from meltrans.training.train import train as train

# ONNX Runtime would otherwise keep a device id and report to its makers. It reads this on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"
# Names that need an extra are left out, so that `import *` works in every install.
__all__ = [
    "Cue",
    "MeltransError",
    "Prediction",
    "Recognizer",
    "Recording",
    "Segment",
    "Span",
    "compare",
    "evaluate",
]

# Each name is imported when it is first used, so that `meltrans --help` starts at once.
_HOMES = {
    "Cue": "runtime.results",
    "Prediction": "runtime.results",
    "Recognizer": "runtime.recognizer",
    "Recording": "audio",
    "Segment": "runtime.results",
    "Span": "runtime.results",
    "batch": "bulk.cluster.batch",
    "compare": "evaluation.report",
    "crossval": "training.crossval",
    "evaluate": "evaluation.evaluate",
    "train": "training.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'meltrans' has no attribute {name!r}")
    return getattr(import_module(f"meltrans.{_HOMES[name]}"), name)
