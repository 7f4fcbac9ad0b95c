"""Views of a corpus's windows: the clean speech is view 0, and the others are augmented."""

import hashlib
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from meltrans.audio import Samples
from meltrans.files import digest
from meltrans.nn import MelTrans
from meltrans.progress import track
from meltrans.runtime.parallel import ordered_map
from meltrans.runtime.windows import SHORTEST, padded
from meltrans.training.data.augment import Augmentation, Augmenter
from meltrans.training.data.ragged import Indices, Ragged
from meltrans.training.data.speech import Speech


class View(Protocol):
    """Each window's samples or frames."""

    lengths: Indices

    def __getitem__(self, window: int, /) -> NDArray[Any]: ...


class Waveforms:
    """Samples, augmented when they are asked for, and the same every time."""

    def __init__(self, windows: Ragged, augmenter: Augmenter, number: int) -> None:
        self._windows, self._augmenter, self._number = windows, augmenter, number
        plans = zip(map(self.augmentation, range(len(windows))), windows.lengths, strict=True)
        sizes = [plan.length if plan else whole for plan, whole in plans]
        self.lengths = np.array(sizes, np.int64).clip(min=SHORTEST)

    def __getitem__(self, window: int) -> Samples:
        samples, plan = self._windows[window], self.augmentation(window)
        return padded(self._augmenter(samples, plan) if plan else samples)

    def augmentation(self, window: int) -> Augmentation | None:
        if not self._number:
            return None
        rng = np.random.default_rng([self._number, window])
        return Augmentation.draw(int(self._windows.lengths[window]), rng)

    def origins(self, window: int, places: Indices) -> Indices:
        """Where in the clean window the samples at `places` came from."""
        plan = self.augmentation(window)
        return plan.origins(places) if plan else places


class Crops:
    """A short piece of each window, of about the length of a word or a few."""

    def __init__(self, windows: Ragged) -> None:
        rng, self._windows = np.random.default_rng(0), windows
        sizes = np.geomspace(SHORTEST, 5 * SHORTEST, len(windows), dtype=np.int64)
        self.lengths = np.minimum(rng.permutation(sizes), windows.lengths).clip(min=SHORTEST)
        self._starts = rng.integers((windows.lengths - self.lengths).clip(min=0), endpoint=True)

    def __getitem__(self, window: int) -> Samples:
        return padded(self._windows[window][self._starts[window] :][: self.lengths[window]])


def autocast(device: torch.device, half: bool) -> torch.autocast:
    """With `half`, matrix products run in bfloat16. Samples and sums stay in float."""
    return torch.autocast(device.type, torch.bfloat16, enabled=half)


@torch.inference_mode()
def encode(network: MelTrans, samples: Samples, half: bool = False) -> NDArray[np.float16]:
    """One window's frames."""
    batch = torch.tensor(samples, device=network.head.mean.device)[None]
    with autocast(batch.device, half):
        frames, _ = network.frames(batch, torch.tensor([len(samples)], device=batch.device))
    return frames[0].half().cpu().numpy()


class Views:
    """What a frozen front end makes of speech, stored under names that cover all its causes."""

    def __init__(
        self, network: MelTrans, augmenter: Augmenter, cache: Path, threads: int, half: bool
    ) -> None:
        self._network, self._cache, self._threads = network, cache, threads
        self._augmenter, self._half = augmenter, half

    @cached_property
    def _key(self) -> str:
        shape, front_end = self._network.architecture, self._network.front_end
        taps = getattr(front_end, "taps", None)
        settings = (shape.front_end, shape.half_rate, shape.highest_hz, taps, self._half)
        weights = hashlib.sha256(repr(settings).encode())
        for tensor in front_end.state_dict().values():
            weights.update(tensor.cpu().numpy().tobytes())
        return weights.hexdigest()

    def frames(self, speech: Speech, number: int) -> Ragged:
        key = digest([speech.key, self._key, number, self._augmenter.key if number else None])
        path = self._cache / f"frames-{key}.bin"
        if not Ragged.exists(path):
            network = deepcopy(self._network)
            if network.architecture.front_end == "mel":
                network.cpu()  # it takes less time than the way to a GPU and back
            for module in network.front_end.modules():
                if self._half and isinstance(module, nn.Linear):
                    module.bfloat16()  # once, and not for every window
            waveforms = Waveforms(speech.windows, self._augmenter, number)
            count, before = len(speech.windows), torch.get_num_threads()
            # Windows are too short to share between threads, so each thread takes its own.
            torch.set_num_threads(1)
            try:
                frames = ordered_map(
                    lambda i: encode(network, waveforms[i], self._half), range(count), self._threads
                )
                Ragged.write(path, track(frames, f"Front end, view {number}", count))
            finally:
                torch.set_num_threads(before)
        return Ragged(path)
