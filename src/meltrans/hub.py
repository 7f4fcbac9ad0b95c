"""Files from the model hub, each at a pinned revision and fetched once."""

import logging
from pathlib import Path

from filelock import FileLock
from huggingface_hub import cached_assets_path, constants, get_hf_file_metadata, hf_hub_url
from huggingface_hub import try_to_load_from_cache as cached
from huggingface_hub.file_download import http_get

from meltrans.errors import MeltransError

LONGEST_WAIT = 86_400  # seconds; a setting that means "for ever" overflows a socket's timer


def download(repository: str, file: str, revision: str) -> Path:
    """Where the file lies, once it is whole. `revision` is a commit, so it can never change."""
    if isinstance(shared := cached(repository, file, revision=revision), str):
        return Path(shared)
    logging.getLogger("huggingface_hub.file_download").setLevel(logging.ERROR)  # each retry's line
    try:
        path = cached_assets_path("meltrans", repository, revision) / Path(file).name
        if not path.exists():
            _fetch(hf_hub_url(repository, file, revision=revision), path)
    except Exception as error:  # each major release of the hub's client has another HTTP library
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise MeltransError(
            f"{repository}: the download from huggingface.co stopped ({cause}); "
            "run the command again to resume it"
        ) from error
    return path


def _fetch(url: str, path: Path) -> None:
    """The hub's own `hf_hub_download` throws away what it has when it is interrupted."""
    part = path.with_name(f"{path.name}.part")
    with FileLock(f"{path}.lock"):
        if path.exists():
            return
        timeout = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
        size = get_hf_file_metadata(url, timeout=timeout).size
        with part.open("ab") as file:
            http_get(url, file, resume_size=file.tell(), expected_size=size)
        part.replace(path)
