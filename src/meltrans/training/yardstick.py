"""How well a recipe does on corpora that it has not met."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from meltrans.errors import MeltransError
from meltrans.files import digest
from meltrans.nn.architecture import UNPRUNED
from meltrans.runtime.model import Vector
from meltrans.training.config import load_config
from meltrans.training.data.examples import Examples
from meltrans.training.data.material import Material
from meltrans.training.data.ragged import Indices
from meltrans.training.data.sources import Paths, gather
from meltrans.training.fit.network import Fit
from meltrans.training.fit.processes import launch
from meltrans.training.fit.scoring import HeldOut, window_logits
from meltrans.training.tune.parent import Parent


def yardstick(
    data: Paths,
    *,
    unlabelled: Paths = (),
    config: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    front_end: str | Path | None = None,
    full: bool = False,
    cache: str | Path | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """Leave out each corpus of several labels in turn, from the teacher and the model alike.

    Returns each one's UA among its own labels, on its train and validation clips, and the means.
    Test clips are never read. The front end stays frozen and only the solved parts are fitted,
    which takes minutes, unless `full` asks for the whole recipe. `front_end` names a model folder
    whose front end is used; a corpus that it has trained on gets a caveat.
    """
    settings = load_config(config, overrides)
    parent = None if front_end is None else Parent.read(front_end)
    if parent:
        settings = settings.with_front_end(parent.info.architecture)
    elif not full:
        settings = settings.with_front_end(UNPRUNED)
    if parent or not full:
        frozen = settings.training.model_copy(update={"front_end_rate": 0})
        settings = settings.model_copy(update={"training": frozen})
    taught, fabric = bool(settings.training.teacher), launch(1, threads)
    corpus = gather(data, unlabelled, settings.training.labels, taught).part("train", "validation")
    start = parent.relabelled(corpus.labels)[0] if parent else None
    results: dict[str, dict[str, Any]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        material = Material(corpus, settings, Path(cache or scratch), threads)
        examples, splits = material.examples([]), corpus.splits()
        corpora = examples.contrasting(np.arange(len(examples.truth)))
        if len(corpora) < 2:
            raise MeltransError(f"{corpus.source}: needs two corpora that have several labels")
        for name, windows in corpora.items():
            train, validation = (
                [index for index in splits.get(split, []) if corpus.clips[index].corpus != name]
                for split in ("train", "validation")
            )
            if not material.speech.windows_in(validation).size:
                train, validation = material.hold_out(train, corpus.has_speakers)
            fit = Fit(material, fabric, train, start, keeps_head=False)
            if full:
                causes = digest([settings.record(), corpus.digest, name, str(front_end)])
                fit.learn(validation, material.cache / f"head-{causes}.safetensors", f"{name}: ")
            else:
                fit.solve_only(validation)
            logits = {"model": window_logits(fit.model, fit.examples.views[0], windows)}
            if fit.teacher:
                logits["teacher"] = fit.teacher.logits(fit.train)[windows].numpy()
            clips = np.unique(examples.owners[windows]).tolist()
            results[name] = {
                "ua": {who: _ua(examples, windows, own) for who, own in logits.items()},
                "caveat": material.caveat(train, clips, parent.info.training if parent else None),
            }
    scores = [result["ua"] for result in results.values()]
    return {"corpora": results, "ua": {who: fmean(s[who] for s in scores) for who in scores[0]}}


def _ua(examples: Examples, windows: Indices, logits: Vector) -> float:
    return HeldOut(examples, windows, strangers=True).scores(logits)["validation_ua"]
