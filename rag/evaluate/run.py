"""Asks a set of questions, and measures the rankings, the replies, and how sure one can be of their means."""

import math
import posixpath
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rag.evaluate.cases import Case
from rag.evaluate.judging import lost_at
from rag.knowledge import KnowledgeBase
from rag.types import Answer, Outcome, Progress, no_progress

_SURE_AND_RIGHT = "sure and right"
_DECLINED = (Outcome.UNKNOWN, Outcome.CLARIFY)


def ranking_scores(retrieved: Sequence[str], relevant: Sequence[str]) -> dict[str, float]:
    wanted = set(relevant)
    names = dict.fromkeys(path if path in wanted else posixpath.splitext(path)[0] for path in retrieved)
    ranks = [rank for rank, name in enumerate(names, 1) if name in wanted]
    ideal = sum(1 / math.log2(rank + 1) for rank in range(1, min(10, len(wanted)) + 1))
    return {
        "recall@5": sum(rank <= 5 for rank in ranks) / len(wanted),
        "precision@5": sum(rank <= 5 for rank in ranks) / 5,
        "nDCG@10": sum(1 / math.log2(rank + 1) for rank in ranks if rank <= 10) / ideal,
        "MRR": 1 / ranks[0] if ranks else 0,
    }


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float


def estimate(values: Sequence[float]) -> Estimate:
    """The mean with its 95% bootstrap interval."""
    generator, sample = np.random.default_rng(0), np.array(values, float)
    means = [generator.choice(sample, len(sample)).mean() for _ in range(1000)]
    return Estimate(float(sample.mean()), *map(float, np.percentile(means, [2.5, 97.5])))


@dataclass(frozen=True)
class Run:
    cases: Sequence[Case]
    answers: Sequence[Answer]

    @property
    def measures(self) -> dict[str, list[float]]:
        """Each measure's value for each question. Those of ranking need `relevant`."""
        values: dict[str, list[float]] = defaultdict(list)
        for case, answer in zip(self.cases, self.answers, strict=True):
            is_solved = bool(case.relevant) and not lost_at(case, answer)
            if case.relevant:
                for name, value in ranking_scores(answer.retrieved, case.relevant).items():
                    values[name].append(value)
                values["solved"].append(is_solved)
                values["coverage"].append(answer.outcome is Outcome.ANSWERED)
            if case.label == "unanswerable":
                values["declined"].append(answer.outcome in _DECLINED)
            if answer.outcome is Outcome.ANSWERED and (case.relevant or case.label == "unanswerable"):
                values[_SURE_AND_RIGHT].append(is_solved)
        values["ms"] = [answer.trace.timings_ms["total"] for answer in self.answers]
        values["calls"] = [answer.trace.llm_calls for answer in self.answers]
        values["cost"] = [answer.trace.cost for answer in self.answers]
        return values

    @property
    def misses(self) -> list[tuple[str, Case, Answer]]:
        """Each question that went wrong, after the stage that lost it."""
        found = []
        for case, answer in zip(self.cases, self.answers, strict=True):
            if case.relevant and (stage := lost_at(case, answer)):
                found.append((stage, case, answer))
            elif case.label == "unanswerable" and answer.outcome not in _DECLINED:
                found.append(("not declined", case, answer))
        return found

    @property
    def median_ms(self) -> float:
        return statistics.median(self.measures["ms"])

    @property
    def outcomes(self) -> dict[str, Counter[str]]:
        """How often each outcome came, by label."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for case, answer in zip(self.cases, self.answers, strict=True):
            counts[case.label or "unlabelled"][answer.outcome] += 1
        return counts

    def estimates(self) -> dict[str, Estimate]:
        return {name: estimate(values) for name, values in self.measures.items()}

    def gain_over(self, other: "Run") -> dict[str, Estimate]:
        """The difference from another run, paired by question: far more sensitive than two intervals."""
        theirs = other.measures
        return {
            name: estimate([ours - their for ours, their in zip(values, theirs[name], strict=True)])
            for name, values in self.measures.items()
            if name != _SURE_AND_RIGHT  # Each run is sure of other questions.
        }


async def evaluate(
    knowledge: KnowledgeBase, cases: Sequence[Case], turns: int, progress: Progress = no_progress
) -> Run:
    await knowledge.warm_up()
    answers = []
    for case in cases:
        answers.append(await knowledge.ask(case.as_question(turns, frozenset(knowledge.settings.collections))))
        progress("Asking", len(answers), len(cases))
    return Run(cases, answers)
