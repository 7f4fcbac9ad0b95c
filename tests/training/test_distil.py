import re
from copy import deepcopy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sounds import NAMES, TINY, as_options, make_corpus, run, speech, write_manifest

import meltrans
from meltrans import MeltransError, Recognizer
from meltrans.nn import Architecture, MelTrans
from meltrans.runtime.windows import LONGEST
from meltrans.training.data.augment import Augmentation, Augmenter
from meltrans.training.data.views import encode
from meltrans.training.export.weights import save_weights
from meltrans.training.weights import graph_weights, load_network
from meltrans.training.whisper.distil import Pupil
from meltrans.training.whisper.pretrained import pretrained
from meltrans.training.whisper.prune import prune
from meltrans.training.whisper.rounding import round_weights

TUNED = TINY | {
    "model.front_end": "whisper-tiny:1",
    "model.half_rate": True,
    "training.front_end_rate": 1e-4,
    "training.epochs": 3,
}


@given(size=st.integers(8000, LONGEST), seed=st.integers(0, 2**32))
def test_each_augmented_moment_is_traced_to_where_it_came_from(size, seed):
    bursts = np.random.default_rng(seed).permutation(np.arange(size // 1600 + 1) % 2).repeat(1600)
    tone = (np.sin(np.arange(size) / 3) * bursts[:size]).astype(np.float32)
    # An echo or a noise would fill the gaps.
    plan = Augmentation.draw(size, np.random.default_rng(seed))._replace(room=False, snr=None)
    heard = Augmenter()(tone, plan)
    heard = heard[: len(heard) // 160 * 160].reshape(-1, 160).std(1)
    origins = plan.origins(160 * np.arange(len(heard)) + 80)
    loud = bursts[origins] == 1
    if loud.any() and not loud.all():
        assert np.median(heard[loud]) > 5 * np.median(heard[~loud])


@pytest.mark.parametrize("half_rate", [False, True])
def test_a_pupil_is_judged_on_its_own_frames_and_not_on_padding(half_rate):
    torch.manual_seed(0)
    shape = Architecture(front_end="whisper-tiny:1", half_rate=half_rate, variant="sformer")
    network = MelTrans(shape, 2)
    pupil = Pupil(network, 5).eval()
    samples, lengths = torch.randn(2, 16_000), torch.tensor([16_000, 9600])
    frames, counts = network.frames(samples, lengths)
    own, stress = pupil.translate(frames), torch.ones(2, 5, 1)
    own[1, counts[1] :] = 99
    assert pupil(samples, lengths, own, stress) < 1e-6
    assert pupil(samples, lengths, own + 1, 0 * stress) < pupil(samples, lengths, own + 1, stress)


@pytest.mark.parametrize(
    ("sizes", "layer", "rows"),
    [
        ({"neurons": 1000}, "layers.0.up", slice(1000, None)),
        ({"channels": 200}, "conv1", slice(200, None)),
        ({"keys": 32}, "layers.0.attention.key", torch.arange(384) % 64 >= 32),
    ],
)
def test_pruning_keeps_more_than_cutting_would(sizes, layer, rows):
    whole = pretrained(Architecture(front_end="whisper-tiny:1"), 2)
    pruned, cut = deepcopy(whole), deepcopy(whole)
    prune(pruned, [speech(name) for name in NAMES[1:]], **sizes)
    for parameter in cut.front_end.get_submodule(layer).parameters():
        parameter.data[rows] = 0
    before, after, crude = (encode(n, speech(NAMES[0])).astype(float) for n in (whole, pruned, cut))
    assert 0 < (after - before).var() < (crude - before).var() / 3
    assert pruned.architecture.pruned == sizes
    MelTrans(pruned.architecture, 2).load_state_dict(pruned.state_dict())


def test_our_rounding_survives_the_quantiser_and_does_less_harm(tmp_path):
    shape = Architecture(front_end="whisper-tiny:1", variant="st", layers=(1, 1, 1, 1))
    whole = pretrained(shape, 2)
    rounded, crude = deepcopy(whole), deepcopy(whole)
    round_weights(rounded, [speech(name) for name in NAMES[1:]])
    for weight in (p.data for p in crude.front_end.parameters() if p.ndim == 2):
        step = weight.abs().amax(1, keepdim=True) / 64
        weight.copy_((weight / step).round() * step)
    before, ours, plain = (
        encode(n, speech(NAMES[0])).astype(float) for n in (whole, rounded, crude)
    )
    assert (ours - before).var() < (plain - before).var() / 2
    save_weights(rounded, tmp_path)
    stored = graph_weights(tmp_path)
    for name, weight in rounded.front_end.named_parameters("front_end"):
        if weight.ndim == 2:
            torch.testing.assert_close(stored[name], weight.data)


def test_a_pruned_and_taught_model_learns_from_several_sources(manifest, tmp_path, capsys):
    """A second corpus, one of ordinary speech, and a folder without labels."""
    for name, first in (("more", 1), ("plain", 2), ("loose", 3)):
        rows = make_corpus(tmp_path / name, speakers=2, each=2, seed=first)
        rows = [
            [path, "low" if name == "plain" else label, name + who] for path, label, who in rows
        ]
        write_manifest(tmp_path / name / f"{name}.csv", rows)
    data = [manifest, tmp_path / "more/more.csv", tmp_path / "plain/plain.csv"]
    settings = TUNED | {
        "model.front_end_neurons": 700,
        "model.ordinary": 1,
        "training.ordinary_share": 0.4,
        "training.teacher": "whisper-tiny:1,2",
        "training.teacher_epochs": 3,
    }
    options = {"overrides": settings, "unlabelled": tmp_path / "loose", "cache": tmp_path / "cache"}
    assert meltrans.train(data, tmp_path / "out", threads=1, **options)["ua"] == 1
    losses = re.findall(r"frames: Epoch \d of 3: loss ([\d.]+)", capsys.readouterr().err)
    assert len(losses) == 3 and float(losses[-1]) < float(losses[0])
    network = load_network(tmp_path / "out")
    assert network.front_end.layers[0].down.in_features == 700
    assert network.head.ordinary.lift.weight[:, 0].nonzero().tolist() == [[1]]
    assert Recognizer(tmp_path / "out").info.training["clips"]["train"] == 18 + 3 * 8

    result = meltrans.yardstick(data, front_end=tmp_path / "out", threads=1, **options)
    assert set(result["corpora"]) == {"clips", "more"}
    assert result["ua"]["teacher"] > 0.8 and result["ua"]["model"] > 0.8
    assert "trained on 2 of these speakers" in result["corpora"]["more"]["caveat"]


def test_the_yardstick_leaves_each_corpus_out_and_reads_no_test_clip(manifest, tmp_path):
    """The second corpus has its labels the wrong way round, which only its clips can teach."""
    rows = make_corpus(tmp_path, speakers=3, seed=1)
    rows = [
        [p, {"high": "low", "low": "high"}[label], f"x{who}", "train"] for p, label, who in rows
    ]
    rows.append(["missing.wav", "low", "y", "test"])
    swapped = write_manifest(tmp_path / "swapped.csv", rows, "path,label,speaker,split")
    result = run("yardstick", manifest, swapped, *as_options(TINY))
    assert result.stdout.splitlines() == [
        f"{name}: UA of the model 0.0" for name in ("clips", "swapped", "Mean")
    ], result.stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model.ordinary": 2}, "and that many others that all have one label; there are 1 and 0"),
        (TUNED | {"training.teacher": "mel"}, "must be a Whisper front end"),
        (TUNED | {"training.teacher": "hubert"}, "unknown front end"),
        (TUNED | {"model.front_end_neurons": 1536}, "has more of them"),
        (TUNED | {"model.front_end_neurons": 9, "training.front_end_rate": 0}, "rate above 0"),
    ],
)
def test_settings_that_could_do_nothing_are_refused(manifest, tmp_path, settings, cause):
    with pytest.raises(MeltransError, match=cause):
        meltrans.train(manifest, tmp_path, overrides=TINY | settings)
