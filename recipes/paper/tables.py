"""Fill in the tables of docs/paper.md from results.json: `python recipes/paper/tables.py`."""

import re
from pathlib import Path
from typing import Any

from meltrans.files import read_json, write_text

Results = dict[str, Any]
Table = list[list[str]]

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "paper.md"
LONG = "emodb-mel-500-epochs"
FORMS = {
    "emodb-mel-faithful": "The paper's network and settings",
    "emodb-mel": "A small, pretrained MelTrans with the modulation probe",
    "emodb-mel-ripples": "The modulation probe with an untrained network",
}
PUBLISHED = {"st": 85.4, "sformer": 89.9, "st-cue": 90.6, "meltrans": 92.5}
TRIALS = {
    "base": "The small network",
    "short-spans": "Masked spans of 20 ms, and not 100",
    "long-spans": "Masked spans of 400 ms",
    "bands": "A fifth of the bands masked too",
    "lambda-0.3": "λ = 0.3, and not 0.7",
    "lambda-1": "λ = 1, so that nothing is reconstructed",
    "serial": "The relationship stream reads the cue stream's output",
    "plain": "No crops and no warping",
    "stem": "Convolutions before the streams",
    "from-nothing": "`emodb-mel-pretrained.toml`, without its pretraining",
    "from-unlabelled": "The same, pretrained on unlabelled speech",
    "from-labelled": "The same, then pretrained on other corpora's labels",
    "ripples": "The modulation probe with an untrained network",
}


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def ua(figures: Results) -> str:
    return f"{percent(figures['ua'])} ({' to '.join(map(percent, figures['interval']))})"


def forms(results: Results) -> Table:
    return [["Network", "5 random folds", "5 folds by speaker"]] + [
        [name, *(ua(results[f"{key}-{split}"]) for split in ("random", "speakers"))]
        for key, name in FORMS.items()
    ]


def epochs(results: Results) -> Table:
    curve = results[f"{LONG}-so-far"]["folds"]["1"]["validation_ua"]
    shown = [epoch for epoch in curve if int(epoch) < 100 or int(epoch) % 100 == 0]
    return [["Epoch", *shown], ["Validation UA", *(percent(curve[epoch]) for epoch in shown)]]


def variants(results: Results) -> Table:
    rows = [(f"`{name}`", str(score), f"variant-{name}") for name, score in PUBLISHED.items()]
    rows += [
        ("A linear probe", "", "linear-probe"),
        ("A pretrained MelTrans with the modulation probe", "", "emodb-mel-speakers"),
    ]
    noises = list(results["linear-probe"]["conditions"])
    return [["Variant", "The paper's accuracy", "Clean", *(f"With {n}" for n in noises)]] + [
        [name, score, ua(results[key])]
        + [percent(results[key]["conditions"][noise]["ua"]) for noise in noises]
        for name, score, key in rows
    ]


def trials(results: Results) -> Table:
    return [["Trial", "UA", "UA on its training clips"]] + [
        [name, *(percent(results[f"trial-{key}"][figure]) for figure in ("ua", "train_ua"))]
        for key, name in TRIALS.items()
    ]


def main() -> None:
    results, page = read_json(HERE / "results.json"), PAGE.read_text("utf-8")
    for table in (forms, epochs, variants, trials):
        titles, *rows = table(results)
        lines = [f"| {' | '.join(row)} |\n" for row in (titles, ["---"] * len(titles), *rows)]
        mark = f"<!-- table: {table.__name__} -->\n\n"
        page = re.sub(rf"{mark}(\|.*\n)*", mark + "".join(lines), page)
    write_text(PAGE, page)


if __name__ == "__main__":
    main()
