"""Whether an English message asks a saved question in words of its own.

Closeness cannot tell: another question on the same subject is often closer than a free paraphrase. So a larger model,
with an adapter for this task, reads each text, and a linear head weighs how their tokens match.
`python -m bench.fit_paraphrase` writes both.
"""

import asyncio
from functools import cache
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from rag.context import QueryContext
from rag.models.catalog import PARAPHRASE_EMBEDDER, PARAPHRASE_JUDGE
from rag.models.on_demand import OnDemand
from rag.models.registry import TokenEncoder, token_encoder
from rag.routes.late_interaction import Reading, prepared, signals
from rag.text import content_hash

ADAPTER = Path(__file__).with_name("paraphrase_adapter.npz")
HEAD = Path(__file__).with_name("paraphrase_head.npy")  # a weight for each signal, then the bias
_KEPT = 1500  # tokens, at 6 kB each
_PATIENCE = 10  # seconds that questions wait for the model: enough to load it, though not to download it


class Judge:
    def __init__(self, encoder: TokenEncoder) -> None:
        self._encoder, self._head = encoder, np.load(HEAD)
        self._recent: LRUCache[str, Reading] = LRUCache(_KEPT, lambda reading: len(reading.tokens))

    async def score(self, message: str, question: str, answer: str) -> float:
        """The log odds that the message asks the question."""
        texts = prepared(message), prepared(question), prepared(question, answer)
        asked, saved, whole = [await self._read(text) for text in texts]
        return float(signals(asked, saved, whole) @ self._head[:-1] + self._head[-1])

    async def _read(self, text: str) -> Reading:
        if (reading := self._recent.get(key := content_hash(text))) is None:
            reading = self._recent[key] = Reading.of(*await self._encoder.encode(text))
        return reading


@cache
def load_judge() -> Judge:
    """Shared by the whole process. Blocks while the model is loaded, and on first use downloaded."""
    return Judge(token_encoder(PARAPHRASE_JUDGE, ADAPTER))


def can_judge(ctx: QueryContext) -> bool:
    """The weights that use its score were fitted in English, and beside the default embedder for questions."""
    return ctx.question_embedder.name == PARAPHRASE_EMBEDDER and not ctx.is_foreign and ctx.locale.language.code == "en"


def judge_on_demand(patience: float = _PATIENCE) -> OnDemand[Judge]:
    return OnDemand(
        lambda: asyncio.to_thread(load_judge), patience, "saved answers are found only from close rewordings"
    )
