"""How well timelines and cues hold up, on CREMA-D. Nothing here is timed.

python benchmarks/timeline.py [SPLIT]
"""

import sys
from itertools import pairwise

import numpy as np
from common import DATA, clips_of, header, row, scaled

from meltrans import Recognizer
from meltrans.audio import SAMPLE_RATE, Samples, degrade
from meltrans.corpora import Clip
from meltrans.runtime.cues import CELL, hide
from meltrans.runtime.parallel import ordered_map, usable_cores
from meltrans.runtime.windows import windows_of

RECOGNIZER = Recognizer(threads=1)
FAINT = 10 ** (-65 / 20)  # RMS; the quietest clips speak at about -45 dB
DRAWS = 3


def joined(clips: list[Clip], seed: int) -> None:
    rng, parts, spans, now = np.random.default_rng(seed), [], [], 0
    for index in rng.permutation(len(clips)):
        speech = clips[index].recording().read()
        pause = np.zeros(int(rng.uniform(0.5, 2) * SAMPLE_RATE), np.float32)
        spans.append((now / SAMPLE_RATE, (now + len(speech)) / SAMPLE_RATE, clips[index]))
        parts += [speech, pause]
        if (now := now + len(speech) + len(pause)) >= scaled(600) * SAMPLE_RATE:
            break
    noise = rng.standard_normal(now, np.float32)
    call = np.concatenate(parts) + noise * (FAINT / degrade.rms(noise))
    segments = list(RECOGNIZER.timeline(call, SAMPLE_RATE, baseline="off"))
    touches = np.array(
        [[s.start < end and s.end > start for s in segments] for start, end, _ in spans]
    )
    own = touches & (touches.sum(0) == 1)
    lengths = np.array([segment.end - segment.start for segment in segments])
    said = [segments[(lengths * mine).argmax()].label if mine.any() else None for mine in own]
    together = np.mean([label == clip.label for label, (*_, clip) in zip(said, spans, strict=True)])
    singly = np.mean([RECOGNIZER.predict(clip.path).label == clip.label for *_, clip in spans])
    shares = (own.any(1).mean(), (own.sum(1) == 1).mean(), together, singly)
    row(seed, len(spans), (touches.sum(0) == 0).sum(), *(f"{share:.1%}" for share in shares))


def drops(item: tuple[int, Clip]) -> list[float] | None:
    """What the chosen label loses when its cues, random speech or the loudest speech is hidden."""
    rng, samples = np.random.default_rng(item[0]), item[1].recording().read()
    result = RECOGNIZER.predict(samples, SAMPLE_RATE, explain=True)
    if result.label is None:
        return None

    def drop(spans: list[tuple[int, int]]) -> float:
        hidden: Samples = samples
        for start, end in spans:
            hidden = hide(hidden, start, end)
        after = RECOGNIZER.predict(hidden, SAMPLE_RATE).probabilities
        return result.confidence - (after[result.label] if after else 1 / len(RECOGNIZER.labels))

    cells = [
        cell
        for w in windows_of([samples])
        for cell in pairwise(
            np.linspace(w.start, w.end, max(round(len(w.samples) / CELL), 1) + 1, dtype=int)
        )
    ]
    cues = [(round(cue.start * SAMPLE_RATE), round(cue.end * SAMPLE_RATE)) for cue in result.cues]
    runs = [sum(start <= sum(cell) / 2 < end for cell in cells) for start, end in cues]

    def at_random() -> list[tuple[int, int]]:
        """As many spans as there are cues, as long as they are, and not overlapping."""
        gaps = np.sort(rng.integers(len(cells) - sum(runs) + 1, size=len(runs)))
        sizes = rng.permutation(runs)
        firsts = gaps + np.cumsum(sizes) - sizes
        return [(cells[a][0], cells[a + n - 1][1]) for a, n in zip(firsts, sizes, strict=True)]

    by_level = sorted(cells, key=lambda cell: -samples[cell[0] : cell[1]].var())
    loudest = by_level[: max(round(0.2 * len(cells)), 1)]
    return [drop(cues), np.mean([drop(at_random()) for _ in range(DRAWS)]), drop(loudest)]


if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit(f"needs the real speech in {DATA}")
    clips = clips_of("cremad", sys.argv[1] if len(sys.argv) > 1 else "test")
    titles = ("Segments in silence", "Clips not merged with another", "Clips with one segment")
    header("Seed", "Clips", *titles, "Right in the timeline", "Right in `predict`")
    for seed in range(3):
        joined(clips, seed)
    chosen = clips[:: max(len(clips) // scaled(300), 1)]
    found = [d for d in ordered_map(drops, enumerate(chosen), usable_cores()) if d]
    silenced = ("the cues", "random speech", "the loudest speech")
    header("Clips", *(f"Fall with {speech} silenced" for speech in silenced))
    row(len(found), *(f"{drop:.3f}" for drop in np.mean(found, 0)))
