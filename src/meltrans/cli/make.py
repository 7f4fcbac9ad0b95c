"""Commands that make and score models."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

import meltrans
from meltrans.cli import options as o
from meltrans.progress import say


def train(
    data: o.Data,
    out: o.Out,
    start: Annotated[
        str | None,
        Option("--from", help="Fine-tune this model folder, or default.", metavar="MODEL"),
    ] = None,
    config: o.Config = None,
    settings: o.Set = None,
    cache: o.Cache = None,
    devices: Annotated[int, Option(min=1, help="Processes to train on: GPUs, or else CPUs.")] = 1,
    threads: o.Threads = None,
) -> None:
    """Train or fine-tune a model. Run it again to resume."""
    scores = meltrans.train(
        data,
        out,
        config=config,
        overrides=o.overrides(settings),
        start=start,
        cache=cache,
        devices=devices,
        threads=threads,
    )
    if scores is None:
        return
    print(f"{_headline(scores)} ({scores['split']} split)")
    if scores["split"] == "validation":
        print("These clips also chose the epoch; add a test split for an unbiased score.")
    if shared := scores.get("shared"):
        print(
            f"Among {', '.join(shared['labels'])}: UA {100 * shared['ua_after']:.1f}, "
            f"and {100 * shared['ua_before']:.1f} for the starting model"
        )
    print(f"Model folder: {out}")


def evaluate(
    data: o.Data,
    out: o.Out,
    split: Annotated[str | None, Option(help="Score only this split.", metavar="NAME")] = None,
    rename: Annotated[
        list[str] | None, Option("--map", help="Rename a label of the data.", metavar="OLD=NEW")
    ] = None,
    labels: Annotated[
        str | None, Option(help="Keep, and choose among, only these labels.", metavar="A,B,C")
    ] = None,
    noise: o.Noise = None,
    rooms: o.Rooms = None,
    telephone: o.Telephone = False,
    model: o.Model = None,
    threads: o.Threads = None,
) -> None:
    """Score a model on labelled speech."""
    metrics = meltrans.evaluate(
        data,
        out,
        model=model,
        split=split,
        rename=o.pairs("--map", rename),
        labels=None if labels is None else labels.split(","),
        noise=noise,
        rooms=rooms,
        telephone=telephone,
        threads=threads,
    )
    _print_metrics(metrics, out)


def crossval(
    data: o.Data,
    out: o.Out,
    scheme: Annotated[
        Literal["speaker", "speaker-folds", "session", "corpus", "column", "random"] | None,
        Option(help="What each fold holds out.", show_default="5 folds by speaker"),
    ] = None,
    folds: Annotated[int | None, Option(help="For speaker-folds and random.")] = None,
    config: o.Config = None,
    settings: o.Set = None,
    noise: o.Noise = None,
    rooms: o.Rooms = None,
    telephone: o.Telephone = False,
    cache: o.Cache = None,
    threads: o.Threads = None,
) -> None:
    """Train and score over folds, with speakers held out. Run it again to resume."""
    given = {"crossval.scheme": scheme, "crossval.folds": folds}
    metrics = meltrans.crossval(
        data,
        out,
        config=config,
        overrides=o.overrides(settings) | {k: v for k, v in given.items() if v is not None},
        noise=noise,
        rooms=rooms,
        telephone=telephone,
        cache=cache,
        threads=threads,
    )
    _print_metrics(metrics, out)


def report(
    runs: Annotated[list[Path], Argument(help="Output folders of evaluate or crossval.")],
    out: Annotated[Path, Option(help="The page to write.", metavar="HTML")],
) -> None:
    """Compare several runs in one report."""
    meltrans.compare(runs, out)
    print(f"Report: {out}")


def _headline(scores: dict[str, Any]) -> str:
    voices = "" if scores["speaker_independent"] else ", NOT speaker-independent"
    ua, wa = (f"{100 * scores[key]:.1f}" for key in ("ua", "wa"))
    return f"UA {ua}, WA {wa} on {scores['clips']} clips{voices}"


def _print_metrics(metrics: dict[str, Any], out: Path) -> None:
    low, high = (100 * end for end in metrics["intervals"]["ua"])
    print(_headline(metrics) + (f": {metrics['caveat']}" if metrics["caveat"] else ""))
    print(f"95% interval of UA: {low:.1f} to {high:.1f}, over {metrics['intervals_over']}")
    for name, scores in metrics["conditions"].items():
        print(f"With {name}: UA {100 * scores['ua']:.1f}")
    if metrics["left_out"]:
        print("Left out:", ", ".join(f"{n} {label}" for label, n in metrics["left_out"].items()))
    print(f"Report: {out / 'report.html'}")
    for error in metrics["errors"]:
        say(f"error: {error}")
    if metrics["errors"]:
        raise Exit(1)
