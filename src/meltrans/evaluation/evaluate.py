"""Scoring a model folder on a corpus, with the same calls that users make."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from meltrans.audio import SAMPLE_RATE
from meltrans.corpora import Clip, Corpus, read_corpus
from meltrans.corpora.leaks import refuse_shared_speakers
from meltrans.errors import MeltransError, UsageError
from meltrans.evaluation.conditions import Condition, sweep
from meltrans.evaluation.metrics import Answer
from meltrans.evaluation.scorecard import write_scorecard
from meltrans.progress import track
from meltrans.runs import RunFolder
from meltrans.runtime.folder import ModelInfo, model_digest, model_folder
from meltrans.runtime.parallel import ordered_map, usable_cores
from meltrans.runtime.recognizer import Recognizer
from meltrans.runtime.results import Prediction


def evaluate(
    data: str | Path,
    out: str | Path,
    *,
    model: str | Path | None = None,
    split: str | None = None,
    rename: Mapping[str, str] | None = None,
    labels: Sequence[str] | None = None,
    noise: str | Path | None = None,
    rooms: str | Path | None = None,
    telephone: bool = False,
    threads: int | None = None,
) -> dict[str, Any]:
    """Write metrics.json, predictions.csv and report.html to `out`, and return the metrics.

    `rename` maps the corpus's labels to the model's. `labels` keeps only those clips, and chooses
    only among those labels. `noise`, `rooms` and `telephone` each add scores on degraded copies.
    """
    folder = model_folder(model)
    info = ModelInfo.read(folder)
    corpus = read_corpus(data)
    if split is not None:
        whole, corpus = corpus, corpus.split(split)
        name, parts = corpus.clips[0].split, whole.splits()
        refuse_shared_speakers(whole, {n: parts[n] for n in parts if n in ("train", name)})
    corpus, chosen, left_out = match_labels(corpus, info.labels, rename or {}, labels)
    conditions = sweep(noise, rooms, telephone)
    identity = {"model": model_digest(folder), "data": corpus.digest, "labels": chosen}
    run = RunFolder(out, command="evaluate", **identity, sweep=[c.key for c in conditions])
    run.claim()
    answers = answer(folder, corpus, chosen, threads)
    degraded = {c.name: answer(folder, corpus, chosen, threads, c) for c in conditions}
    about = {
        "left_out": left_out,
        "data": {"name": corpus.source.resolve().name, "split": split, "digest": corpus.digest},
        "model": {"name": folder.resolve().name, "digest": identity["model"]},
        "config": info.training.get("config", {}),
        "curves": {"training": info.training["history"]} if "history" in info.training else {},
    }
    return write_scorecard(run.path, answers, chosen, degraded, caveat(corpus, info), about)


def match_labels(
    corpus: Corpus, known: list[str], rename: Mapping[str, str], wanted: Sequence[str] | None
) -> tuple[Corpus, list[str], dict[str, int]]:
    """The clips under the model's spelling of their labels, the labels, and what was left out."""
    spelling = {label.casefold(): label for label in known}
    renamed = {old.strip().casefold(): new.strip() for old, new in rename.items()}

    def resolve(label: str) -> str:
        label = renamed.get(label.strip().casefold(), label.strip())
        return spelling.get(label.casefold(), label)

    clips = [replace(clip, label=resolve(clip.label)) for clip in corpus.clips]
    used = {clip.label for clip in clips} if wanted is None else set(map(resolve, wanted))
    if lacking := sorted(used - set(known)):
        raise MeltransError(
            f"{corpus.source}: the model lacks the labels {', '.join(lacking)}; it has "
            f"{', '.join(known)}. Rename with --map OLD=NEW, or keep some with --labels"
        )
    if wanted is not None and len(used) < 2:
        raise UsageError("choose among two or more labels")
    kept = [clip for clip in clips if clip.label in used]
    if not kept:
        raise MeltransError(f"{corpus.source}: no clips have the labels {', '.join(sorted(used))}")
    chosen = [label for label in known if wanted is None or label in used]
    left_out = Counter(clip.label for clip in clips if clip.label not in used)
    return Corpus(corpus.source, kept), chosen, dict(left_out)


def answer(
    model: Path,
    corpus: Corpus,
    labels: list[str],
    threads: int | None,
    condition: Condition | None = None,
) -> list[Answer]:
    """The model's answer for each clip, chosen among `labels`."""
    recognizer = Recognizer(model, threads=1, priors=dict.fromkeys(labels, 1 / len(labels)))

    def hear(item: tuple[int, Clip]) -> Answer:
        index, clip = item
        try:
            if condition is None:
                return Answer(clip, recognizer.predict(clip.recording()))
            samples = condition.apply(clip.recording().read(), index)
            return Answer(clip, recognizer.predict(samples, SAMPLE_RATE))
        except MeltransError as error:
            return Answer(clip, Prediction(str(clip.path), None, "error", error=str(error)))

    answers = ordered_map(hear, enumerate(corpus.clips), threads or usable_cores())
    what = f"Scoring with {condition.name}" if condition else "Scoring"
    return list(track(answers, what, len(corpus.clips)))


def caveat(corpus: Corpus, info: ModelInfo) -> str | None:
    """Why a score on this corpus would not be speaker-independent."""
    if not corpus.has_speakers:
        return "the data names no speakers"
    seen = sorted(set(info.training.get("speakers", [])) & {str(c.speaker) for c in corpus.clips})
    if seen:
        return f"the model trained on {len(seen)} of these speakers, such as {seen[0]}"
    return None
