"""How well the speaker baseline, `--speakers` and `review` hold up, and what they cost.

python benchmarks/calls.py [--model DIR] [--split validation] [PART...]

The test split is RAVDESS and talk/test. The validation split, nEMO and talk/validation, is what
everything was chosen on. The parts are emotion, speakers and cost; only cost is timed.
"""

import argparse
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from call_checks.emotion import SUSTAINED, Checks, unweighted
from call_checks.hearing import Ear, talk_of
from call_checks.voices import speaker_scores
from common import DATA, MELTRANS, header, machine, row, scaled, timed, write
from interfaces import peak_mb

from meltrans import Recognizer
from meltrans.audio import SAMPLE_RATE
from meltrans.runtime.baseline import TUNING
from meltrans.runtime.speakers import prepare

USES = ("with the baseline", "without")


def emotion(model: str | None, split: str) -> None:
    checks, both = Checks(Ear(model), split), (TUNING, None)
    for sound, heard in zip(talk_of(split).values(), checks.talk[True], strict=True):
        real = Recognizer(model, 1).timeline(sound, SAMPLE_RATE, channels="split")
        assert list(real) == checks.ear.timeline(heard), "the stored readings are stale"

    ways = [(tuning, apart) for apart in (False, True) for tuning in both]
    titles = (f"{mode}, {use}" for mode in ("Mixed", "Apart") for use in USES)
    header("Ordinary talk", *titles)
    talk = [checks.ordinary(*way) for way in ways]
    for name, key, form in (
        ("Seconds of speech found", "seconds", ".0f"),
        ("Share that is called neutral", "neutral", ".1%"),
        ("Share that is `uncertain`", "uncertain", ".1%"),
        ("Share that is confidently negative", "negative", ".1%"),
        ("False moments in an hour", "moments", ".0f"),
    ):
        row(name, *(f"{each[key]:{form}}" for each in talk))
    row("Trials in which planted anger ranks first", *(f"{checks.planted(*w):.0%}" for w in ways))

    header("Acted speech", *map(str.capitalize, USES))
    mixed = [checks.recalls(tuning) for tuning in both]
    row("UA on the monologues", *(f"{100 * unweighted(each):.1f}" for each in mixed))
    for label in mixed[0]:
        row(f"Their {label} clips that are found", *(f"{each[label][0]:.0%}" for each in mixed))
    sure = (f"{each['angry'][1]:.0%}" for each in mixed)
    row("Their angry clips that are found with confidence", *sure)
    for label in SUSTAINED:
        found = (f"{checks.recalls(tuning, label)[label][0]:.0%}" for tuning in both)
        row(f"Clips found of an actor who is only {label}", *found)


def speakers(model: str | None, split: str) -> None:
    scores = speaker_scores(Recognizer(model, 1), split)
    header("Check", "Result")
    row("Talk time that `--speakers 2` gives to the right speaker", f"{scores['right']:.1%}")
    for name, kind in (
        ("Calls in which `auto` finds two speakers", "calls"),
        ("Single channels in which `auto` finds one speaker", "sides"),
    ):
        row(name, f"{scores[f'{kind} counted']} of {scores[kind]}")
    row("Diarisation error rate of `auto` on meetings", f"{scores['error']:.1%}")
    for kind in ("calls", "meetings"):
        row(f"Talk time under another's speech: {kind}", f"{scores[f'{kind} overlap']:.1%}")


def cost(model: str | None, split: str) -> None:
    calls = [sound.mean(1) for sound in talk_of(split).values() if sound.shape[1] == 2]
    recognizer, ear, joined = Recognizer(model, 1), Ear(model), np.concatenate(calls)
    prepare()

    def spent(**options: object) -> float:
        return timed(lambda: list(recognizer.timeline(joined, SAMPLE_RATE, **options)), 3)

    # The baseline's time is far under the noise of a whole run, so it is timed on stored readings.
    heard, plain, seconds = ear.hear(joined), spent(), len(joined) / SAMPLE_RATE
    extra = timed(lambda: ear.timeline(heard), 21) - timed(lambda: ear.timeline(heard, None), 21)
    print(f"\n{machine()}")
    header("One thread", "Result")
    row("The baseline's share of a timeline's time", f"{extra / plain:.1%}")
    row("A timeline", f"{seconds / plain:.0f}x real time")
    row("A timeline with `--speakers auto`", f"{seconds / spent(speakers='auto'):.0f}x real time")
    for minutes in (scaled(10), scaled(180)):
        pieces = np.array_split(joined, round(seconds))
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "long.wav"
            write(path, islice(cycle(pieces), 60 * minutes), "pcm_mulaw", 8000)
            options = ["--speakers=auto", "--threads=1", f"--model={model or 'default'}"]
            peak = peak_mb(*MELTRANS, "timeline", path, "--summary", *options)
        row(f"Peak memory with `--speakers auto`, on {minutes} minutes", f"{peak} MB")


PARTS = {part.__name__: part for part in (emotion, speakers, cost)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), metavar="|".join(PARTS))
    parser.add_argument("--model")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    arguments = parser.parse_args()
    if not DATA.is_dir():
        sys.exit(f"needs the real speech in {DATA}")
    for name in arguments.parts:
        PARTS[name](arguments.model, arguments.split)
