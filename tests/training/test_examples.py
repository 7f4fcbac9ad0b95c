import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sounds import speech

from meltrans.nn import Architecture, Head
from meltrans.runtime.folder import ModelInfo
from meltrans.runtime.model import softmax
from meltrans.runtime.windows import LONGEST
from meltrans.training.config import Training
from meltrans.training.data.augment import Augmentation, Augmenter
from meltrans.training.data.examples import Draw, Examples, mix
from meltrans.training.fit.calibration import calibrate
from meltrans.training.fit.discriminant import fit_discriminant
from meltrans.training.fit.labels import LabelLesson
from meltrans.training.fit.loop import Trainer
from meltrans.training.fit.probe import MOST_WINDOWS, PENALTY, fit_probe, limited
from meltrans.training.fit.processes import launch
from meltrans.training.fit.scoring import HeldOut


@given(size=st.integers(2000, LONGEST), seed=st.integers(0, 2**32))
def test_an_augmented_length_is_known_beforehand(size, seed):
    plan = Augmentation.draw(size, np.random.default_rng(seed))
    assert abs(len(Augmenter()(np.resize(speech(), size), plan)) - plan.length) <= 1


def known(targets, corpora="", views=()):
    """Examples with a window for each clip. A target of -1 is no label."""
    targets, count = np.array(targets), len(targets)
    truth = (targets[:, None] == np.arange(targets.max() + 1)).astype(np.float32)
    return Examples(
        views, truth, np.resize(corpora, count), np.arange(count), np.full(count, 32_000)
    )


def pull(examples, draws, taught=None, **settings):
    """The probabilities that a head without an opinion is pulled towards."""
    shape = Architecture(variant="st", width=16, layers=(1, 1, 1, 1))
    head, settings = Head(shape, examples.classes, 8, 20), Training(**settings)
    for parameter in head.classifier[-1].parameters():
        torch.nn.init.zeros_(parameter)
    lesson = LabelLesson(examples, np.arange(len(examples.truth)), None, settings, taught)
    Trainer(launch(1, 1), head, lesson, settings).backward(draws)
    # The gradient of the bias is the answer less the label.
    return (1 / examples.classes - head.classifier[-1].bias.grad).tolist()


FRAMES = np.random.default_rng(0).normal(size=(8, 4, 8)).astype(np.float16)


def test_a_corpus_teaches_little_about_labels_that_it_lacks():
    examples = known([0, 1, 0, 1, 0, 0, 1, 1], ["both"] * 4 + ["one"] * 2 + ["other"] * 2, [FRAMES])
    whole, lacking = ([Draw(0, window, 0, 4)] for window in (0, 4))
    assert pull(examples, whole) == pytest.approx([0.95, 0.05], abs=1e-4)
    assert pull(examples, lacking, corpus_prior=0) == pytest.approx([0.95, 0.05], abs=1e-4)
    assert 0.5 < pull(examples, lacking)[0] < 0.52


@given(seed=st.integers(0, 2**32), gain=st.floats(1e-3, 1e3))
def test_mixup_shares_do_not_depend_on_the_recording_level(seed, gain):
    rng = np.random.default_rng(seed)
    first, second = rng.choice([-1, 1], (2, 400)).astype(np.float32)
    examples = Examples([[first, second * np.float32(gain)]], None, None, None, None)
    draws = [Draw(0, 0, 0, 400), Draw(0, 1, 0, 300)]
    draw = mix(draws, 0.4, rng)[0]._replace(other=draws[1])
    assert 0 <= draw.share <= 0.5
    expected = (1 - draw.share) * first + draw.share * np.resize(second[:300], 400)
    np.testing.assert_allclose(examples.batch([draw])[0][0], expected, atol=1e-5)


def test_the_datas_and_the_teachers_labels_are_mixed_as_their_inputs_are():
    examples, taught = (
        known([0, 1, -1], views=[FRAMES]),
        torch.tensor([[0.6, 0.4]] * 2 + [[0.2, 0.8]]),
    )
    first, unlabelled = Draw(0, 0, 0, 4), Draw(0, 2, 0, 4)
    pair = [first._replace(other=Draw(0, 1, 0, 4), share=0.3)]
    assert pull(known([0, 1], views=[FRAMES]), pair)[0] == pytest.approx(0.68, abs=1e-4)
    assert pull(examples, [unlabelled], taught)[0] == pytest.approx(0.2, abs=1e-4)
    own = 0.5 * 0.95 + 0.5 * 0.6
    assert pull(examples, [first], taught, teacher_share=0.5)[0] == pytest.approx(own, abs=1e-4)
    both = [first._replace(other=unlabelled, share=0.3)]
    assert pull(examples, both, taught, teacher_share=0.5)[0] == pytest.approx(
        0.7 * own + 0.3 * 0.2, abs=1e-4
    )


@given(seed=st.integers(0, 1000))
def test_the_probe_is_a_balanced_logistic_regression(seed):
    rng = np.random.default_rng(seed)
    targets = np.repeat([0, 1, 2], [60, 30, 10])
    rows = (rng.normal(size=(100, 6)) + np.eye(6)[targets]) * rng.uniform(0.1, 10, 6) + 5
    examples = known(targets)
    inputs = torch.tensor(rows).float()
    found = fit_probe(inputs[None], examples, np.arange(100), 4)(inputs).softmax(1)
    standard = (rows - rows.mean(0)) / rows.std(0, ddof=1)
    reference = LogisticRegression(C=1 / PENALTY, class_weight="balanced").fit(standard, targets)
    np.testing.assert_allclose(found, reference.predict_proba(standard), atol=0.005)


def test_thinning_a_large_corpus_keeps_classes_that_take_turns():
    examples = known(np.arange(MOST_WINDOWS + 2) % 2)
    kept = limited(examples, np.arange(MOST_WINDOWS + 2))
    assert np.bincount(examples.targets[kept]).tolist() == [MOST_WINDOWS // 4 + 1] * 2


def test_the_discriminant_ignores_what_differs_between_corpora():
    """Both channels tell the classes apart, the first far better, but it moves with the corpus."""
    rng, targets = np.random.default_rng(0), np.arange(1200) % 2
    corpora = np.arange(1200) // 300

    def means(shifts):
        rows = rng.normal(0, [0.2, 0.3], (1200, 2)) + targets[:, None]
        return torch.tensor(rows + np.outer(shifts, [1, 0])).float()

    linear = fit_discriminant(means(4 * corpora - 6)[None], known(targets, corpora.astype(str)))
    assert np.mean(linear(means(np.full(1200, 5))).argmax(1).numpy() == targets) > 0.85


def test_the_discriminant_favours_no_class_for_strangers_whose_emotions_are_milder():
    """The classes lie 1, 2 and 4 from the origin, and the strangers a third as far."""
    rng, targets = np.random.default_rng(0), np.arange(3000) % 3
    centres = np.diag([1.0, 2.0, 4.0])
    means = torch.tensor(centres[targets] + rng.normal(0, 1, (3000, 3))).float()
    linear = fit_discriminant(means[None], known(targets, (np.arange(3000) // 1500).astype(str)))
    own = linear(torch.tensor((centres + 2 * centres.mean(0)) / 3).float()).diag()
    assert own.tolist() == pytest.approx([own.mean().item()] * 3, rel=0.15)


@given(temperature=st.floats(0.5, 6), seconds=st.floats(0.3, 1.2))
def test_calibration_finds_a_known_temperature_and_its_rise_on_short_speech(temperature, seconds):
    rng, count = np.random.default_rng(0), 24_000
    true = rng.normal(0, 2, (count, 3))
    examples = known((softmax(true).cumsum(1) < rng.random((count, 1))).sum(1))
    wanted = ModelInfo(["a", "b", "c"], temperature, {}, doubt_seconds=seconds)
    whole, cropped = (
        [(true * wanted.temperature_at(sizes)[:, None], sizes)]
        for sizes in (np.full(count, 64_000), rng.integers(4800, 24_000, count))
    )
    blank = ModelInfo(wanted.labels, 1, {})
    found = calibrate(blank, HeldOut(examples, np.arange(count)), whole, cropped, 0.9)
    assert (found.temperature, found.doubt_seconds) == pytest.approx(
        (temperature, seconds), rel=0.07
    )
    ok = softmax(true).max(1) >= found.thresholds["uncertain"]
    assert np.mean(true[ok].argmax(1) == examples.targets[ok]) == pytest.approx(0.9, abs=0.01)
