"""Whether an English message asks a saved question in words of its own.

Closeness cannot tell: another question on the same subject is often closer than a free paraphrase. So a logistic
regression weighs it with the words that only one side has, and with how an entailment model reads the two together.
`python -m bench.fit_saved` writes the weights.
"""

import asyncio
from functools import cache, partial
from pathlib import Path

import numpy as np

from rag.context import QueryContext
from rag.models.catalog import ENTAILMENT_MODEL, PARAPHRASE_EMBEDDER
from rag.models.on_demand import OnDemand
from rag.models.registry import Embedder, PairEncoder, pair_encoder
from rag.normalizing import unit
from rag.routes.comparing import ReadQuestion, max_sim, read_questions, term_gaps
from rag.routes.rewording import Pair, Verdict, judge_rewording
from rag.store.vectors import Vectors

WEIGHTS = Path(__file__).with_suffix(".npy")  # one for each signal, then the bias
# Log odds. `bench.fit_saved` prints what each level finds, and how often it is wrong.
LIKELY = 1.3
SURE = 3.0
_PATIENCE = 10  # seconds that questions wait for the model: enough to load it, though not to download it


async def judge_paraphrase(pair: Pair, embedder: Embedder, encoder: PairEncoder) -> tuple[Verdict, float]:
    """The verdict, and a score to choose between pairs that share it."""
    weights = _weights()
    score = float(np.concatenate(await signals(pair, embedder, encoder)) @ weights[:-1] + weights[-1])
    return verdict(pair, score), score


def verdict(pair: Pair, score: float) -> Verdict:
    """A likely paraphrase is sure if it is also a close rewording."""
    if score < LIKELY and not pair.has_same_terms:
        return Verdict.DIFFERENT
    return max(Verdict.SURE if score >= SURE else Verdict.LIKELY, judge_rewording(pair)[0])


async def signals(pair: Pair, embedder: Embedder, encoder: PairEncoder) -> tuple[Vectors, Vectors]:
    """How their words compare, and the entailment model's mean token vector for three readings of the pair."""
    asked, question, whole = pair.asked, pair.question, pair.whole
    [answer] = await read_questions([whole.text.removeprefix(question.text).strip()], pair.reader, embedder)
    values = [
        pair.added,
        pair.left_out,
        pair.likeness,
        pair.has_same_terms,
        pair.objection in ("opposite", "direction"),
        pair.objection == "question",
        pair.objection == "negation",
        np.log1p(len(asked.stems)),
        len(asked.stems & whole.stems) / len(asked.stems),
        *_own_terms(asked, question, whole),
        *_own_terms(question, asked, asked),
    ]
    for other in question, answer, whole:
        values += [asked.vector @ other.vector, max_sim(asked, other), max_sim(other, asked)]
    # The model tells case and punctuation apart, which say only who typed it.
    message, saved, answered = (each.text.lower().rstrip("?!. ") for each in (asked, question, whole))
    orders = (message, saved), (saved, message), (answered, message)
    readings = await asyncio.gather(*(encoder.encode(*order) for order in orders))
    return np.array(values, np.float32), np.concatenate([tokens.mean(axis=0) for tokens in readings])


def _own_terms(one: ReadQuestion, other: ReadQuestion, context: ReadQuestion) -> list[float]:
    """Of the terms that `other` lacks: their share, whether there are any, and how well `context` accounts for them."""
    own = [term.stem not in other.stems for term in one.terms]
    about = unit(one.term_vectors[own].sum(axis=0)) @ context.vector if any(own) else one.vector @ other.vector
    return [sum(own) / len(own), any(own), float(about), term_gaps(one, context).max()]


@cache
def _weights() -> Vectors:
    weights: Vectors = np.load(WEIGHTS)
    return weights


class EncoderLoader:
    """Loads the entailment model when a saved answer first needs it."""

    def __init__(self, patience: float = _PATIENCE) -> None:
        load = partial(asyncio.to_thread, pair_encoder, ENTAILMENT_MODEL)
        self._model = OnDemand(load, patience, "saved answers are found only from close rewordings")

    async def get(self, ctx: QueryContext) -> PairEncoder | None:
        """None while it is being fetched, if it cannot be, and with models that the weights were not fitted to."""
        if ctx.question_embedder.name != PARAPHRASE_EMBEDDER or ctx.is_foreign or ctx.locale.language.code != "en":
            return None
        if not (encoder := await self._model.get()):
            ctx.failed_steps.append("paraphrases")  # so that a miss is not cached
        return encoder
