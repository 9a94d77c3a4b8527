"""Asks a set of questions, and gathers what came of each."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from rag.evaluate.cases import Case
from rag.evaluate.metrics import Estimate, estimate, ranking_scores
from rag.ingest.report import Progress, no_progress
from rag.knowledge import KnowledgeBase
from rag.types import Answer


@dataclass(frozen=True)
class Run:
    cases: Sequence[Case]
    answers: Sequence[Answer]

    @property
    def measures(self) -> dict[str, list[float]]:
        """Each measure's value for each question. Those of ranking need `relevant`."""
        values: dict[str, list[float]] = defaultdict(list)
        for case, answer in zip(self.cases, self.answers, strict=True):
            if case.relevant:
                for name, value in ranking_scores(answer.retrieved, case.relevant).items():
                    values[name].append(value)
        values["ms"] = [answer.trace.timings_ms["total"] for answer in self.answers]
        values["calls"] = [answer.trace.llm_calls for answer in self.answers]
        values["cost"] = [answer.trace.cost for answer in self.answers]
        return values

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
        """Paired by question, which is far more sensitive than comparing two intervals."""
        theirs = other.measures
        return {
            name: estimate([ours - their for ours, their in zip(values, theirs[name], strict=True)])
            for name, values in self.measures.items()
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
