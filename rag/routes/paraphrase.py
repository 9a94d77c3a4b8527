"""Whether an English message asks a stored question in words of its own.

Closeness cannot tell: another question on the same subject is often closer than a free paraphrase. So a model with an
adapter for this task reads each text, and a linear head weighs how their tokens match.
`python -m bench.fit_paraphrase` writes both.
"""

import asyncio
from collections.abc import Sequence
from enum import Enum
from functools import cache
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from rag.context import QueryContext
from rag.models.catalog import PARAPHRASE_EMBEDDER, PARAPHRASE_JUDGE
from rag.models.on_demand import OnDemand
from rag.models.registry import token_encoder
from rag.routes.late_interaction import Reading, prepared, signals
from rag.store.vectors import Vectors

_KEPT_VECTORS = 5000  # at 3 kB each
_PATIENCE = 10  # seconds that questions wait for a model: enough to load it, though not to download it


class JudgeModel(Enum):
    SMALL = PARAPHRASE_EMBEDDER  # settles the FAQ's doubts, and needs no download of its own
    LARGE = PARAPHRASE_JUDGE  # finds saved answers

    @property
    def adapter(self) -> Path:
        return Path(__file__).with_name(f"paraphrase_{self.name.lower()}.npz")

    @property
    def head(self) -> Path:
        """A weight for each signal, then the bias."""
        return self.adapter.with_suffix(".npy")


class Judge:
    def __init__(self, model: JudgeModel) -> None:
        self._encoder, self._head = token_encoder(model.value, model.adapter), np.load(model.head)
        self._vectors: LRUCache[str, Vectors] = LRUCache(_KEPT_VECTORS)

    async def order(self, message: str, entries: Sequence[tuple[str, str]]) -> list[int]:
        """The places of the questions with their answers, the nearest to the message first."""
        texts = [prepared(*each) for each in entries]
        known = {text: self._vectors[text] for text in texts if text in self._vectors}
        missing = [text for text in texts if text not in known]
        asked, *vectors = (
            Reading.of(*each).vector[0] for each in await self._encoder.encode([prepared(message), *missing])
        )
        known |= dict(zip(missing, vectors, strict=True))
        self._vectors.update(known)
        return sorted(range(len(texts)), key=lambda at: -asked @ known[texts[at]])

    async def score(self, message: str, question: str, answer: str = "") -> float:
        """The log odds that the message asks the question."""
        texts = prepared(message), prepared(question), prepared(question, answer)
        asked, stored, whole = (Reading.of(*each) for each in await self._encoder.encode(texts))
        return float(signals(asked, stored, whole) @ self._head[:-1] + self._head[-1])


@cache
def load_judge(model: JudgeModel) -> Judge:
    """Shared by the whole process. Blocks while the model is loaded, and on first use downloaded."""
    return Judge(model)


def can_judge(ctx: QueryContext) -> bool:
    """The weights that use a score were fitted in English, and beside the default embedder for questions."""
    return ctx.question_embedder.name == PARAPHRASE_EMBEDDER and not ctx.is_foreign and ctx.locale.language.code == "en"


def judge_on_demand(model: JudgeModel, patience: float = _PATIENCE) -> OnDemand[Judge]:
    sought = "saved answers" if model is JudgeModel.LARGE else "FAQ entries"
    without_it = f"{sought} are found only from close rewordings"
    return OnDemand(lambda: asyncio.to_thread(load_judge, model), patience, without_it)
