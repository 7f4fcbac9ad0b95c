import math

import numpy as np
import pytest
import torch
from sounds import TINY

import meltrans
from meltrans.audio import Recording
from meltrans.nn.modulations import EXEMPLARS, Likeness, Modulations
from meltrans.runtime.model import Model
from meltrans.runtime.windows import windows_of
from meltrans.training.data.examples import Examples, pad
from meltrans.training.fit.kernel import fit_kernel
from meltrans.training.weights import load_network


def stripes(slope):
    """Harmonics that rise or fall, as in a log-mel."""
    time, band = torch.arange(120)[:, None], torch.arange(80)
    return 0.1 * torch.cos(2 * math.pi * (0.16 * band - slope * time))[None]


def test_rising_and_falling_harmonics_differ_where_their_moments_do_not():
    ripples, lengths = Modulations(80), torch.tensor([120])
    rising, falling = (ripples(stripes(slope), lengths) for slope in (0.05, -0.05))
    torch.testing.assert_close(stripes(0.05).std(1), stripes(-0.05).std(1))
    assert rising.shape == (1, ripples.width) and (rising - falling).abs().max() > 2


def test_padding_changes_nothing():
    torch.manual_seed(0)
    ripples, frames, lengths = Modulations(80), torch.rand(1, 90, 80), torch.tensor([51])
    alone = ripples(frames[:, :51], lengths)
    torch.testing.assert_close(ripples(frames, lengths), alone, atol=1e-3, rtol=0)


@pytest.mark.slow
def test_a_model_with_ripples_is_exported_whole(manifest, corpus, tmp_path):
    settings = {"model.modulations": True, "training.epochs": 1, "augment.views": 0}
    meltrans.train(manifest, tmp_path, overrides=TINY | settings, threads=1)
    network, model = load_network(tmp_path).eval(), Model(tmp_path)
    assert network.head.probe.weight[:, 160:].any()
    for row in corpus[1][:4]:
        samples = next(iter(windows_of(Recording(corpus[0] / row[0])))).samples
        wanted = network(torch.tensor(samples)[None], torch.tensor([len(samples)])).logits[0]
        found = model.read(samples).logits * model.info.temperature_at(np.array(len(samples)))
        assert found == pytest.approx(wanted.detach().numpy(), abs=0.3)


@pytest.mark.parametrize("count", [40, EXEMPLARS + 60])
def test_the_probe_learns_what_no_linear_one_could(count):
    """The label is whether the stripes' direction goes with their spacing."""
    rng = np.random.default_rng(0)
    rising, wide = rng.integers(2, size=(2, count + 20))
    time, band = np.mgrid[:20, :80]
    frames = [
        np.cos(2 * np.pi * (band * (0.08 if w else 0.24) + time * (0.08 if r else -0.08))) / 4
        + rng.normal(0, 0.05, time.shape)
        for r, w in zip(rising, wide, strict=True)
    ]
    truth, order = np.eye(2, dtype="f")[rising ^ wide], np.arange(len(frames))
    examples = Examples([frames], truth, np.full(len(frames), ""), order, order)
    likeness = Likeness(80)
    weights = fit_kernel(likeness, examples, order[:count], prior=4)
    said = likeness(*pad(frames[count:])) @ weights.T
    assert said.argmax(1).tolist() == (rising ^ wide)[count:].tolist()
