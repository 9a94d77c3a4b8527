"""Tells staff's small talk from what informs, by an embedder with an adapter from bench/fit_staff_talk.py."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rag.ingest.sources.community.posts import Post
from rag.ingest.sources.community.wording import ends_asking, has_link, substance
from rag.languages.detect import member_language
from rag.models.catalog import (
    MULTILINGUAL_EMBEDDER,
    PARAPHRASE_EMBEDDER,
    embedder_for,
    paraphrase_embedder_for,
    reranker_for,
)
from rag.models.registry import Models
from rag.settings import RagSettings
from rag.text import markdown
from rag.text.strings import sentences


class Adapter(NamedTuple):
    file: Path
    languages: tuple[str, ...]  # those that it was fitted to


ADAPTERS = {
    PARAPHRASE_EMBEDDER: Adapter(Path(__file__).with_name("staff_talk_english.npz"), ("en",)),
    MULTILINGUAL_EMBEDDER: Adapter(
        Path(__file__).with_name("staff_talk_multilingual.npz"), ("en", "es", "pt", "ru", "zh", "de", "fr")
    ),
}
CLASSES = ("smalltalk", "knowledge")
_LONGEST = 1200  # characters. Whoever writes more has something to say.
_PART = 400  # characters, as in the longest examples
_SURE = 0.8  # the chance of small talk from which a message is left out. It is high: a lost answer is worse.
_ASKS_BACK = 0.4  # A mere question is kept only if it is plainly a suggestion: "have you tried another cable?".


@dataclass(frozen=True)
class StaffTalk:
    language: str  # of the index
    adapter: Adapter | None = None
    classify: Callable[[str], Awaitable[NDArray[np.float32]]] | None = None  # gives the chances of CLASSES

    @classmethod
    async def load(cls, settings: RagSettings, language: str, models: Models) -> Self:
        """It uses only a model that answering needs anyway."""
        from rag.models.onnx.local import LocalClassifier, LocalEmbedder

        indexing = embedder_for(settings, language)
        name = paraphrase_embedder_for(indexing, reranker_for(settings, language)) or indexing
        if (
            isinstance(name, str)
            and name in ADAPTERS
            and isinstance(model := await models.embedder(name), LocalEmbedder)
        ):
            classifier = await asyncio.to_thread(LocalClassifier, model, ADAPTERS[name].file)
            return cls(language, ADAPTERS[name], classifier.probabilities)
        return cls(language)

    async def without_small_talk(self, post: Post) -> Post:
        """Its text is empty if it was nothing else."""
        if post.is_singled_out:
            return post
        # A link that replies to a question is its answer. One that comes unasked may be a joke.
        kept = [
            each for each in post.messages if (post.is_reply and has_link(each)) or not await self.is_small_talk(each)
        ]
        return replace(post, messages=tuple(kept))

    async def is_small_talk(self, text: str) -> bool:
        """Of what the model cannot judge, only a mere question is."""
        if markdown.code_spans(text):
            return False
        only_asks, plain = ends_asking(text) and not substance(text), markdown.plain(text)
        if not (self.adapter and self.classify) or len(plain) > _LONGEST:
            return only_asks
        if member_language([plain], self.language) not in self.adapter.languages:
            return only_asks
        for part in _parts(text if has_link(text) else plain):  # It knows a link by its https.
            if (await self.classify(part))[0] < (_ASKS_BACK if only_asks else _SURE):
                return False
        return True


def _parts(text: str) -> list[str]:
    """Runs of sentences of about equal length, since one fact would be lost in a long story."""
    count, parts, start = math.ceil(len(text) / _PART), defaultdict(list), 0
    for sentence in sentences(text):
        parts[(start + len(sentence) // 2) * count // len(text)].append(sentence)
        start += len(sentence)
    return [" ".join(each) for each in parts.values()] if count > 1 else [text]
