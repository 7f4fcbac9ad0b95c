import os

import pytest
import scipy.linalg  # noqa: F401 (it has a BLAS of its own, to be limited below)
import torch
from hypothesis import settings
from sounds import TINY, conversation, make_corpus, speech, write, write_manifest
from threadpoolctl import threadpool_limits

import meltrans

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)
threadpool_limits(1, "blas")  # the other core has tests of its own
# Ray stays on loopback, reports to nobody, and is not starved on a busy machine.
os.environ |= {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",
}


def pytest_collection_modifyitems(items):
    """The longest file goes first, so that the two processes of `make test` end together."""
    items.sort(key=lambda item: item.path.name != "test_scripts.py")


@pytest.fixture(autouse=True)
def one_thread():
    """Training sets torch's threads, and two of them crawl when another process has a core."""
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def recognizer():
    return meltrans.Recognizer()


@pytest.fixture(scope="session")
def clean(recognizer):
    return recognizer.predict(speech(), 16_000)


@pytest.fixture(scope="session")
def call(tmp_path_factory):
    """Four turns with pauses between them."""
    return write(tmp_path_factory.mktemp("call") / "call.wav", conversation()[0])


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A folder of clips, and the rows that describe them."""
    folder = tmp_path_factory.mktemp("corpus")
    return folder, make_corpus(folder)


@pytest.fixture(scope="session")
def manifest(corpus):
    folder, rows = corpus
    splits = {"s3": "validation", "s4": "test"}
    rows = [[*row, splits.get(row[2], "train")] for row in rows]
    return write_manifest(folder / "clips.csv", rows, "path,label,speaker,split")


@pytest.fixture(scope="session")
def trained(manifest, tmp_path_factory):
    """A model folder from an undisturbed run."""
    out = tmp_path_factory.mktemp("trained")
    meltrans.train(manifest, out, overrides=TINY, threads=1)
    return out
