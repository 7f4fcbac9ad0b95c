"""Checks that nothing is on both sides of a split."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

from meltrans.corpora.corpus import Clip, Corpus
from meltrans.errors import MeltransError, listing


def refuse_shared_speakers(corpus: Corpus, parts: Mapping[str, Iterable[int]]) -> None:
    """`parts` maps a name such as "train" to indices of clips."""
    shared = _shared([clip.speaker for clip in corpus.clips], parts)
    if shared:
        problems = [f"{speaker}: {' and '.join(where)}" for speaker, where in shared.items()]
        raise MeltransError(listing(f"{corpus.source}: speakers are on both sides", problems))


def refuse_shared_audio(
    corpus: Corpus, digests: Sequence[str | None], parts: Mapping[str, Iterable[int]]
) -> None:
    if shared := _shared(digests, parts):
        problems = [
            " and ".join(f"{_name(corpus.clips[i])} in {part}" for part, i in where.items())
            for where in shared.values()
        ]
        raise MeltransError(listing(f"{corpus.source}: identical audio on both sides", problems))


def _shared(
    keys: Sequence[Hashable | None], parts: Mapping[str, Iterable[int]]
) -> dict[Hashable, dict[str, int]]:
    found: dict[Hashable, dict[str, int]] = defaultdict(dict)
    for part, indices in parts.items():
        for index in indices:
            if keys[index] is not None:
                found[keys[index]].setdefault(part, index)
    return {key: where for key, where in found.items() if len(where) > 1}


def _name(clip: Clip) -> str:
    return f"{clip.path.name} (row {clip.row})" if clip.row else str(clip.path)
