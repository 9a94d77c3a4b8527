"""Tells what a chat message is for.

Every embedder learns it at the start from the examples in languages/examples/. In English, the paraphrase embedder also
has an adapter, which bench/fit_intents.py has fitted to many more. The two err on different messages, so both vote.
"""

import asyncio
import re
import tomllib
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rag.languages.detect import member_language
from rag.languages.language import load_language
from rag.models.catalog import PARAPHRASE_EMBEDDER
from rag.models.registry import Embedder
from rag.models.vector_cache import embed_once
from rag.models.workers import map_texts
from rag.understand.kernel_ridge import KernelRidge, embed_views

ADAPTER = Path(__file__).with_name("intent_adapter.npz")
MENTION = "@bot"  # stands for the bot's name in a message
_LONGEST = 400  # characters that are read, half from each end
_CLEAR, _SURE = 0.4, 0.5
_ADAPTER_SHARE = 0.5
_PLAIN_QUESTION = 0.88  # The second vote could hardly outweigh this, and a crowd of questions would wait for it.
_FOREIGN = 0.1  # the chance from which a message counts as not understood


class Intent(StrEnum):
    QUESTION = "question"  # also a follow-up, or a report of trouble
    CHATTER = "chatter"
    ADVICE = "advice"  # to another member
    SOLVED = "solved"
    PERSON = "person"  # asks for one
    OPENING = "opening"  # "quick question"
    POINTER = "pointer"  # "can you answer this?"
    IDENTITY = "identity"  # "are you a bot?"


SETBACK = "setback"  # a kind of question: the answer did not help, or the trouble is back
_LISTS = (*Intent, SETBACK)  # of the shipped examples
# The adapter also knows talk about the bot, and a message in a language that it does not understand.
CLASSES = (*_LISTS, "gossip", "foreign")


@dataclass(frozen=True)
class Intents:
    """How well a message fits each intent, from about 0 to 1."""

    scores: dict[Intent, float]
    is_setback: bool = False
    is_gossip: bool = False  # It names the bot, and wants nothing of it.
    is_assumed: bool = False  # It could not be judged.

    @property
    def is_rather_advice(self) -> bool:
        """Than a question."""
        return self.scores[Intent.ADVICE] > self.scores[Intent.QUESTION]

    @property
    def may_point(self) -> bool:
        """Whether, in reply to someone's question, it passes that on: "can you help?"."""
        scores = self.scores
        passes_on = scores[Intent.POINTER] + scores[Intent.OPENING]
        return passes_on > max(scores[Intent.QUESTION] / 2, scores[Intent.PERSON], scores[Intent.CHATTER] / 2)

    def best(self, lean: float = 0) -> Intent:
        """`lean` is the benefit of the doubt that a question gets over a remark."""
        scores = self.scores
        top = max(scores, key=scores.__getitem__)
        if top in (Intent.OPENING, Intent.POINTER) and scores[top] >= _CLEAR:
            return top
        if top in (Intent.PERSON, Intent.IDENTITY) and scores[top] >= _SURE:  # A mistake would cost an answer.
            return top
        # Advice counts half, since it is worded much like a report of trouble.
        remark = scores[Intent.CHATTER] + scores[Intent.SOLVED] + scores[Intent.ADVICE] / 2
        if scores[Intent.QUESTION] + lean >= remark:
            return Intent.QUESTION
        return top if top in (Intent.ADVICE, Intent.SOLVED) and scores[top] >= _SURE else Intent.CHATTER


_QUESTION = Intents({each: float(each is Intent.QUESTION) for each in Intent})
ASSUMED_QUESTION = replace(_QUESTION, is_assumed=True)  # Better a search in vain than a member ignored.
_GOSSIP = Intents({each: float(each is Intent.CHATTER) for each in Intent}, is_gossip=True)


@dataclass(frozen=True)
class Judge:
    code: str  # of the community's language
    embed: Callable[[Sequence[str]], Awaitable[NDArray[np.float32]]]
    ridge: KernelRidge
    adapted: Callable[[str], Awaitable[NDArray[np.float32]]] | None

    @classmethod
    async def load(cls, embedder: Embedder, code: str, adapter: Path = ADAPTER) -> Self:
        from rag.models.onnx.local import LocalClassifier, LocalEmbedder

        examples, embed = shipped_examples(code), partial(embed_views, embedder, code)
        texts = [prepared(text) for text in examples]
        views = await embed_once(f"intents by {embedder.name}", embed, texts)
        wanted = np.array([[name == each for each in _LISTS] for name in examples.values()], np.float32)
        ridge = await asyncio.to_thread(KernelRidge, texts, views, wanted, load_language(code))
        if (embedder.name, code) == (PARAPHRASE_EMBEDDER, "en") and isinstance(embedder, LocalEmbedder):
            return cls(code, embed, ridge, (await asyncio.to_thread(LocalClassifier, embedder, adapter)).probabilities)
        return cls(code, embed, ridge, None)

    async def __call__(self, text: str) -> Intents:
        chances = dict(zip(CLASSES, await self.adapted(prepared(text)), strict=True)) if self.adapted else {}
        if chances.get("foreign", 0) > _FOREIGN:
            return ASSUMED_QUESTION
        if chances.get(Intent.QUESTION, 0) > _PLAIN_QUESTION:
            return _QUESTION
        if MENTION in text and chances.get("gossip", 0) > _SURE:
            return _GOSSIP
        text = prepared(text.replace(f"{MENTION} ", "").removesuffix(MENTION))
        [views] = await self.embed([text])
        return (await map_texts(partial(self._weigh, views, chances), [text]))[0]

    def _weigh(self, views: NDArray[np.float32], chances: dict[str, float], text: str) -> Intents:
        if member_language([text], self.code) not in (self.code, "en"):
            return ASSUMED_QUESTION
        votes = self.ridge.scores(views, text)
        if chances:
            votes = _ADAPTER_SHARE * np.array([chances[each] for each in _LISTS]) + (1 - _ADAPTER_SHARE) * votes
        *others, setback = votes.tolist()
        scores = dict(zip(Intent, others, strict=True))
        scores[Intent.QUESTION] += setback
        return Intents(scores, is_setback=setback >= _CLEAR)


_judges: dict[tuple[str, str], Judge] = {}  # by embedder and language, on which alone they depend


async def intents_of(text: str, embedder: Embedder, code: str) -> Intents:
    """The first call for an embedder and a language learns from the examples, which takes a moment."""
    if (key := (embedder.name, code)) not in _judges:
        _judges[key] = await Judge.load(embedder, code)
    return await _judges[key](text)


def with_mention(text: str, at: int | None) -> str:
    """With the bot's name put back: "ask @bot next time" is not "ask next time"."""
    return text if at is None else f"{text[:at].rstrip()} {MENTION} {text[at:].lstrip()}".strip()


def prepared(text: str) -> str:
    """What is read of a message. A closing full stop would hide its last word."""
    if len(text) > _LONGEST:
        text = f"{text[: _LONGEST // 2]} {text[-_LONGEST // 2 :]}"
    return text.rstrip(".!。！ ") or text


def examples_in(toml: str) -> dict[str, str]:
    """Each message of a file of examples, with the name of its list."""
    lists = tomllib.loads(toml)
    return {text.strip(): name for name in lists for text in re.findall(r"[^|\n]+", lists[name])}


def shipped_examples(code: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for each in ("en", code):
        with suppress(FileNotFoundError):
            found |= examples_in((files("rag.languages") / "examples" / f"{each}.toml").read_text("utf-8"))
    return found
