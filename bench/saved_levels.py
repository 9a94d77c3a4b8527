"""What each level of the paraphrase model's score finds and gets wrong: python -m bench.saved_levels

It reads the sets in bench/saved, but for those that are kept aside or that the adapter learned from.
No documents compete here; `bench.saved_answers` measures the whole path.
"""

import asyncio
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bench.saved_answers import Case, read_communities
from rag import SavedAnswer
from rag.languages.language import load_language
from rag.models.catalog import PARAPHRASE_EMBEDDER
from rag.models.registry import Models
from rag.routes.paraphrase import JudgeModel, load_judge
from rag.routes.saved_answers import LIKELY, SavedAnswerMatcher, judge_paraphrase
from rag.settings.sections import FaqSettings

LEVELS = [LIKELY + step for step in (-1, -0.5, 0, 0.5, 1)]


async def ask_community(cases: Sequence[Case]) -> Counter[tuple[float, str]]:
    """For each level: how many paraphrases were found, how many different questions got an answer, and of how many."""
    embedder, judge = await Models().embedder(PARAPHRASE_EMBEDDER), load_judge(JudgeModel.LARGE)
    saved = [SavedAnswer("", case.question, case.answer) for case in cases]
    shelf = await SavedAnswerMatcher().shelf(saved, embedder, load_language("en"), FaqSettings().threshold)
    counts = Counter[tuple[float, str]]()
    for own, case in enumerate(cases):
        for text in (*case.paraphrase, *case.different):
            scored = [
                (pair, await judge.score(asked.text, *shelf.entries[row]), row)
                for asked in await shelf.readings(text)
                for row, pair in (await shelf.nearest(asked, judge)).items()
            ]
            for level in LEVELS:
                judged = [(judge_paraphrase(pair, score - level), score, row) for pair, score, row in scored]
                verdict, _, best = max(judged, default=(0, 0, -1))
                if text in case.paraphrase:
                    counts.update({(level, "same"): 1, (level, "found"): int(bool(verdict) and best == own)})
                else:
                    counts.update({(level, "different"): 1, (level, "wrong"): int(bool(verdict))})
    return counts


async def main() -> None:
    counts = Counter[tuple[float, str]]()
    for cases in read_communities(sorted(Path(__file__).with_name("saved").glob("*.jsonl"))):
        counts += await ask_community(cases)
    for level in LEVELS:
        found, wrong = (
            counts[level, "found"] / counts[level, "same"],
            counts[level, "wrong"] / counts[level, "different"],
        )
        print(f"from a score of {level}: found {found:.1%}, shown for a different question {wrong:.1%}")


if __name__ == "__main__":
    asyncio.run(main())
