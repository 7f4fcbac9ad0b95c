"""The model folder: where making a model and using one meet."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from meltrans.audio import SAMPLE_RATE
from meltrans.errors import MeltransError
from meltrans.files import digest, file_digest, read_json, write_json

FORMAT_VERSION = 2  # adds keys to version 1, whose folders are read as they are
BUNDLED = Path(__file__).parent.parent / "models" / "default"
GRAPH = "model.onnx"
INFO = "model.json"
CARD = "README.md"


def model_folder(model: str | Path | None) -> Path:
    """None and "default" name the bundled model."""
    return BUNDLED if model in (None, "default") else Path(str(model))


def model_digest(folder: Path) -> str:
    """Identifies a model by its content, wherever it lies."""
    ModelInfo.read(folder)
    return digest([file_digest(folder / name) for name in (INFO, GRAPH)])


@dataclass(frozen=True)
class ModelInfo:
    """The content of model.json."""

    labels: list[str]  # in the order of the graph's logits
    temperature: float  # divides the logits
    thresholds: dict[str, float]  # "uncertain": the confidence under which an answer is that
    architecture: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    scales: dict[str, list[float]] = field(default_factory=dict)  # if not the usual places
    ordinary: list[float] | None = None  # the mean logits of neutral speech, over the temperature
    doubt_seconds: float = 0.0  # the length of speech at which the temperature is doubled
    talk_gate: int | None = None  # which of the graph's gates opens for everyday conversation

    def temperature_at(self, size: Any) -> Any:
        """For a window of `size` samples, or an array of them. Less speech is less evidence."""
        return self.temperature * (1 + (self.doubt_seconds * SAMPLE_RATE / size) ** 2)

    @classmethod
    def read(cls, folder: Path) -> Self:
        for name in (INFO, GRAPH):
            if not (folder / name).is_file():
                raise MeltransError(f"{folder}: not a model folder, as it has no {name}")
        stored = read_json(folder / INFO)
        try:
            if (version := stored.pop("format_version")) not in (1, FORMAT_VERSION):
                raise MeltransError(
                    f"{folder / INFO}: format version {version} is not known; upgrade meltrans"
                )
            info = cls(**stored)
            if not (
                isinstance(info.labels, list) and 1 < len(set(info.labels)) == len(info.labels)
            ):
                raise ValueError("the labels must be two or more different names")
            if not (info.temperature > 0 and 0 <= info.thresholds["uncertain"] <= 1):
                raise ValueError("the temperature must be positive, and the threshold 0 to 1")
            rows = [*info.scales.values(), info.ordinary or [0] * len(info.labels)]
            if np.array(rows, float).shape[1:] != (len(info.labels),) or info.doubt_seconds < 0:
                raise ValueError("scales and ordinary need a number for each label")
            if info.scales.keys() - {"arousal", "valence"}:
                raise ValueError("the only scales are arousal and valence")
        except KeyError as error:
            raise MeltransError(f"{folder / INFO}: the key {error} is missing") from error
        except (AttributeError, TypeError, ValueError) as error:
            raise MeltransError(f"{folder / INFO}: not a model description ({error})") from error
        return info

    def write(self, folder: Path) -> None:
        write_json(folder / INFO, {"format_version": FORMAT_VERSION, **asdict(self)})
