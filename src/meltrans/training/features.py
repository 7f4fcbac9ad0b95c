"""A corpus as the head sees it: windows of speech, and the front end's frames for each.

The front end is frozen, so its output is computed once for each window and each augmented view,
and kept on disk under a name that covers everything it depends on.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from meltrans.audio import Samples, find_audio
from meltrans.corpora import Clip, Corpus
from meltrans.errors import MeltransError, listing
from meltrans.evaluation.conditions import Condition
from meltrans.files import digest, file_digest
from meltrans.nn import MelTrans
from meltrans.nn.logmel import normalise_level
from meltrans.progress import track
from meltrans.runtime.parallel import ordered_map
from meltrans.runtime.speech import DETECTOR
from meltrans.runtime.windows import padded, windows_of
from meltrans.training.augment import Augmenter
from meltrans.training.config import Augment
from meltrans.training.ragged import Ragged

Indices = NDArray[np.int64]

VERSION = 1  # of the windows, the augmentation and the files: raise it when one of them changes


@dataclass(frozen=True)
class Speech:
    """The windows that `predict` would find in a corpus's clips."""

    key: str
    windows: Ragged
    owners: Indices  # each window's clip
    heard: list[int]  # each clip's number of samples
    digests: list[str | None]  # of each clip's samples; None where there is no speech

    def windows_in(self, clips: list[int]) -> Indices:
        return np.flatnonzero(np.isin(self.owners, clips))


def read_speech(
    corpus: Corpus, cache: Path, threads: int, condition: Condition | None = None
) -> Speech:
    """Read every clip, and list all that cannot be read."""
    key = digest([VERSION, corpus.digest, file_digest(DETECTOR), condition and condition.key])
    path = cache / f"speech-{key}.bin"
    notes: dict[str, Any] = {"owners": [], "heard": [], "digests": []}

    def read(item: tuple[int, Clip]) -> tuple[list[Samples], int, str] | str:
        index, clip = item
        try:
            samples = clip.recording().read()
        except MeltransError as error:
            return clip.locate(error)
        heard = condition.apply(samples, index) if condition else samples
        windows = [window.samples for window in windows_of([heard])]
        return windows, len(heard), hashlib.sha256(samples.tobytes()).hexdigest()

    def windows() -> Iterator[Samples]:
        problems = []
        results = ordered_map(read, enumerate(corpus.clips), threads)
        for index, result in enumerate(track(results, "Reading audio", len(corpus.clips))):
            if isinstance(result, str):
                problems.append(result)
                continue
            notes["owners"] += [index] * len(result[0])
            notes["heard"].append(result[1])
            notes["digests"].append(result[2] if result[0] else None)
            yield from result[0]
        if problems:
            raise MeltransError(listing(f"{corpus.source}: some audio cannot be read", problems))

    if not Ragged.exists(path):
        Ragged.write(path, windows(), notes)
    stored = Ragged(path)
    owners = np.array(stored.notes["owners"], np.int64)
    return Speech(key, stored, owners, stored.notes["heard"], stored.notes["digests"])


class Encoder:
    """Gives the frames of each view. View 0 is the clean speech."""

    def __init__(
        self, network: MelTrans, augment: Augment, cache: Path, device: torch.device, threads: int
    ) -> None:
        self._front_end = network.front_end.to(device).eval()
        self._augmenter = Augmenter(augment.noise, augment.rooms)
        self._cache, self._device, self._threads = cache, device, threads
        weights = hashlib.sha256(network.architecture.front_end.encode())
        for tensor in self._front_end.state_dict().values():
            weights.update(tensor.cpu().numpy().tobytes())
        self._key = weights.hexdigest()
        folders = (augment.noise, augment.rooms)
        self._sounds = [f and [file_digest(path) for path in find_audio(f)] for f in folders]

    def view(self, speech: Speech, number: int) -> Ragged:
        key = digest([speech.key, self._key, number, self._sounds if number else None])
        path = self._cache / f"frames-{key}.bin"

        @torch.inference_mode()
        def encode(index: int) -> NDArray[np.float16]:
            window = speech.windows[index]
            if number:
                window = self._augmenter(window, np.random.default_rng([number, index]))
            samples = torch.tensor(padded(window), device=self._device)[None]
            lengths = torch.tensor([samples.shape[1]], device=self._device)
            frames, _ = self._front_end(normalise_level(samples, lengths), lengths)
            return frames[0].half().cpu().numpy()

        if not Ragged.exists(path):
            # Windows are too short to share between threads, so each thread takes its own.
            before, count = torch.get_num_threads(), len(speech.windows)
            torch.set_num_threads(1)
            try:
                frames = ordered_map(encode, range(count), self._threads)
                Ragged.write(path, track(frames, f"Front end, view {number}", count))
            finally:
                torch.set_num_threads(before)
        return Ragged(path)
