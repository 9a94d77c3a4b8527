"""Whether an English message asks for a saved answer, by the paraphrase model's score and the words that they share."""

from typing import NamedTuple

import numpy as np

from rag.routes.comparing import term_gaps
from rag.routes.paraphrase import Judge
from rag.routes.rewording import Pair, Verdict, judge_rewording
from rag.types import SavedAnswer


class SavedSignals(NamedTuple):
    judged: float  # the model's log odds
    covered: float  # the share of the message's terms that the question or the start of its answer has
    worst_gap: float  # of any term in the message


# A logistic regression: `python -m bench.fit_saved` prints these, and what each level finds and gets wrong.
WEIGHTS = SavedSignals(judged=1.18, covered=-1.35, worst_gap=-2.19)
BIAS = 1.79
LIKELY = 0.9
SURE = 2.5


async def judge_paraphrase(pair: Pair, saved: SavedAnswer, judge: Judge) -> tuple[Verdict, float]:
    """The verdict, and a score to choose between pairs that share it."""
    score = float(np.dot(WEIGHTS, await signals(pair, saved, judge))) + BIAS
    return verdict(pair, score), score


def verdict(pair: Pair, score: float) -> Verdict:
    """A likely paraphrase is sure if it is also a close rewording."""
    if score < LIKELY and not pair.has_same_terms:
        return Verdict.DIFFERENT
    return max(Verdict.SURE if score >= SURE else Verdict.LIKELY, judge_rewording(pair)[0])


async def signals(pair: Pair, saved: SavedAnswer, judge: Judge) -> SavedSignals:
    asked, whole = pair.asked, pair.whole
    return SavedSignals(
        judged=await judge.score(asked.text, saved.question, saved.answer or ""),
        covered=len(asked.stems & whole.stems) / len(asked.stems),
        worst_gap=float(term_gaps(asked, whole).max()),
    )
