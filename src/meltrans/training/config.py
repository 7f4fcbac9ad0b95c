"""The settings of a run, from a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    field_validator,
)

from meltrans.audio.degrade import sounds_digest
from meltrans.errors import MeltransError, listing
from meltrans.files import read_text
from meltrans.nn import Architecture
from meltrans.nn.architecture import UNPRUNED
from meltrans.nn.front_ends import parse_teacher
from meltrans.tables import parse_path
from meltrans.training.origin import Origin

Scheme = Literal["auto", "speaker", "speaker-folds", "session", "corpus", "column", "random"]
FOLDERS = (("augment", "noise"), ("augment", "rooms"), ("training", "pretrained"))


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Training(_Table):
    seed: int = Field(default=0, ge=0, lt=2**32)
    labels: tuple[str, ...] | None = Field(default=None, min_length=2)  # None takes the data's
    pretrained: Path | None = None  # a folder from `pretrain`, for the head to start from
    epochs: PositiveInt = 15
    check_every: PositiveInt = 1  # epochs between validations and checkpoints
    batch_size: PositiveInt = 16
    learning_rate: float = Field(default=1e-3, gt=0)
    front_end_rate: float = Field(default=0, ge=0)  # its learning rate; 0 freezes it
    teacher: str | None = None  # a larger front end, which teaches its frames and its labels
    teacher_epochs: PositiveInt = 10  # in which a tuned front end learns the teacher's frames
    teacher_share: float = Field(default=0.5, ge=0, le=1)  # of a labelled clip's target
    cross_entropy_weight: float = Field(default=0.7, gt=0, le=1)  # the paper's lambda
    mixup: float = Field(default=0, ge=0, le=1)
    crop: float = Field(default=0.15, ge=0, lt=1)
    corpus_prior: float = Field(default=4, ge=0, le=30)
    ordinary_share: float = Field(default=0.75, gt=0, lt=1)
    ok_precision: float = Field(default=0.9, gt=0, lt=1)
    precision: Literal["32-true", "bf16-mixed"] = "32-true"

    @property
    def half(self) -> bool:
        return self.precision == "bf16-mixed"

    @field_validator("teacher")
    @classmethod
    def _whisper(cls, name: str | None) -> str | None:
        if name is not None:
            parse_teacher(name)
        return name


class Augment(_Table):
    views: NonNegativeInt = 3
    spectral: float = Field(default=0, ge=0, le=3)  # how far the log-mel is warped at each draw
    noise: Path | None = None
    rooms: Path | None = None


class Crossval(_Table):
    scheme: Scheme = "auto"
    folds: int = Field(default=5, ge=2)


class Config(_Table):
    model: Architecture = Architecture()
    training: Training = Training()
    augment: Augment = Augment()
    crossval: Crossval = Crossval()

    def with_front_end(self, shape: Mapping[str, Any]) -> "Config":
        """The same, with whatever `shape` says of the front end."""
        keys = shape.keys() & {"front_end", "half_rate", "highest_hz", *UNPRUNED}
        model = self.model.model_copy(update={key: shape[key] for key in keys})
        return self.model_copy(update={"model": model})

    def record(self) -> dict[str, Any]:
        """The settings as results keep them, with folders by name and content, not by place."""
        record = self.model_dump(mode="json")
        for key in ("noise", "rooms"):
            if folder := getattr(self.augment, key):
                name = "/".join(folder.resolve().parts[-2:])
                record["augment"][key] = f"{name} ({sounds_digest(folder)})"
        if self.training.pretrained:
            record["training"]["pretrained"] = Origin.read(self.training.pretrained).name
        return record


def load_config(path: str | Path | None, overrides: Mapping[str, Any] | None = None) -> Config:
    """Read a file, then apply overrides such as `{"training.epochs": 5}`."""
    tables: dict[str, Any] = {}
    try:
        if path is not None:
            tables = tomllib.loads(read_text(Path(path), limit_mb=1))
            for table, key in FOLDERS:
                values = tables.get(table)
                if isinstance(values, dict) and isinstance(values.get(key), str):
                    values[key] = Path(path).parent / parse_path(values[key])
        for name, value in (overrides or {}).items():
            table, _, key = name.partition(".")
            tables[table] = {**tables.get(table, {}), key: value}
        return Config.model_validate(tables)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, e['loc']))}: "
            + ("unknown key" if e["type"] == "extra_forbidden" else e["msg"])
            for e in error.errors()
        ]
        raise MeltransError(listing(f"{path or 'settings'}: not valid", problems)) from error
    except (tomllib.TOMLDecodeError, RecursionError, TypeError) as error:
        raise MeltransError(f"{path}: not valid TOML ({error})") from error
