"""The one description from which every variant of the network is built."""

from typing import Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from meltrans.nn.front_ends import WHISPER_SIZES, parse_front_end
from meltrans.nn.whisper import Inner

UNPRUNED = {f"front_end_{size}": None for size in Inner._fields}


class Architecture(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    front_end: str = "whisper-base:3"
    front_end_neurons: PositiveInt | None = None
    front_end_channels: PositiveInt | None = None
    front_end_keys: PositiveInt | None = None
    half_rate: bool = False
    highest_hz: int = Field(default=8000, ge=1000, le=8000)
    variant: Literal["st", "sformer", "st-cue", "meltrans"] = "meltrans"
    width: int = Field(default=128, gt=0, multiple_of=2)
    heads: PositiveInt = 8
    feed_forward: PositiveInt = 64
    layers: tuple[PositiveInt, PositiveInt, PositiveInt, PositiveInt] = (2, 2, 4, 4)
    cue_layers: PositiveInt = 1
    stem: NonNegativeInt = 0
    fusion: Literal["parallel", "serial"] = "parallel"
    statistics: NonNegativeInt = 256
    modulations: bool = False
    ordinary: NonNegativeInt = 0
    mask_share: float = Field(default=0.2, gt=0, lt=1)
    mask_ms: PositiveInt = 100
    mask_bands: float = Field(default=0, ge=0, lt=1)
    dropout: float = Field(default=0.1, ge=0, lt=1)

    @field_validator("front_end")
    @classmethod
    def _known_front_end(cls, name: str) -> str:
        parse_front_end(name)
        return name

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.width}")
        if self.half_rate and self.front_end == "mel":
            raise ValueError("half_rate needs a Whisper front end")
        if (self.stem or self.mask_bands or self.modulations) and self.front_end != "mel":
            raise ValueError("stem, mask_bands and modulations need the mel front end")
        if (self.fusion == "serial" or self.mask_bands) and not self.has_cue_stream:
            raise ValueError("serial fusion and mask_bands need the cue stream")
        if self.modulations and not self.statistics:
            raise ValueError("modulations needs the statistics branch")
        if self.ordinary and not self.statistics:
            raise ValueError("ordinary needs the statistics branch")
        size = WHISPER_SIZES.get(parse_front_end(self.front_end)[0])
        for key, count in self.pruned.items():
            if size is None or count >= getattr(size.inner, key):
                raise ValueError(f"front_end_{key} needs a Whisper front end that has more of them")
        return self

    @property
    def pruned(self) -> dict[str, int]:
        """Those of the front end's inner sizes that are set."""
        return {key: n for key in Inner._fields if (n := getattr(self, f"front_end_{key}"))}

    @property
    def has_relationship_stream(self) -> bool:
        return self.variant in ("sformer", "meltrans")

    @property
    def has_cue_stream(self) -> bool:
        return self.variant in ("st-cue", "meltrans")
