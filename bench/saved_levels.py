"""What each level of the paraphrase model's score finds and gets wrong: python -m bench.saved_levels

It reads the sets in bench/saved, but for those that are kept aside or that the adapter learned from.
No documents compete here; `bench.saved_answers` measures the whole path.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.saved_answers import Case, read_cases
from rag import SavedAnswer
from rag.languages.language import load_language
from rag.models.catalog import PARAPHRASE_EMBEDDER
from rag.models.registry import Models
from rag.routes.paraphrase import JudgeModel, load_judge
from rag.routes.saved_answers import SavedAnswerMatcher
from rag.settings.sections import FaqSettings

LEVELS = (0.0, 1.0, 1.75, 2.5, 3.5)


class Result(NamedTuple):
    is_paraphrase: bool
    score: float  # of the saved answer that fits best
    is_own: bool


async def ask_community(cases: Sequence[Case]) -> list[Result]:
    embedder, judge = await Models().embedder(PARAPHRASE_EMBEDDER), load_judge(JudgeModel.LARGE)
    saved = [SavedAnswer("", case.question, case.answer) for case in cases]
    shelf = await SavedAnswerMatcher().shelf(saved, embedder, load_language("en"), FaqSettings().threshold)
    results = []
    for own, case in enumerate(cases):
        for text in (*case.paraphrase, *case.different):
            asked, *_ = await shelf.readings(text)
            rows = [row for row, pair in (await shelf.nearest(asked)).items() if not pair.looks_different()]
            scores = [(await judge.score(text, cases[row].question, cases[row].answer), row) for row in rows]
            score, best = max(scores, default=(-np.inf, -1))
            results.append(Result(text in case.paraphrase, score, best == own))
    return results


async def main() -> None:
    communities = defaultdict(list)
    for file in sorted(Path(__file__).with_name("saved").glob("*.jsonl")):
        for case in read_cases(file):
            communities[file, case.community].append(case)
    results = [result for cases in communities.values() for result in await ask_community(cases)]
    for level in LEVELS:
        found = np.mean([each.score >= level and each.is_own for each in results if each.is_paraphrase])
        wrong = np.mean([each.score >= level for each in results if not each.is_paraphrase])
        print(f"from a score of {level}: found {found:.1%}, shown for a different question {wrong:.1%}")


if __name__ == "__main__":
    asyncio.run(main())
