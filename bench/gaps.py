"""The time to list the gaps among 50,000 logged questions: generated vectors around those of real questions."""

import asyncio
import shutil
import time
from dataclasses import replace
from statistics import median

import numpy as np

from bench.traffic import unanswered
from bench.workspace import parser, project
from bot.core.app import App, open_app
from rag import Question, no_progress
from rag.evaluate import read_cases

_LOGGED, _PEOPLE, _RUNS = 50_000, 5000, 5
_NOISE = 0.5  # against a unit vector: two wordings of one question have a cosine of about 0.8


async def fill(docent: App, questions: list[str]) -> None:
    """Each question is really asked once. Its copies are logged as if that answer was voted down."""
    answers = [await docent.knowledge.ask(Question(question)) for question in questions]
    embedder = await docent.knowledge.question_embedder()
    centres, generator = await embedder.embed_queries(questions), np.random.default_rng(0)
    popularity = 1 / np.arange(1, len(questions) + 1)
    async with docent.db.transaction():
        for number, at in enumerate(generator.choice(len(questions), _LOGGED, p=popularity / popularity.sum())):
            turn = unanswered(number, questions[at], int(generator.integers(_PEOPLE)), time.time())
            await docent.turns.add(replace(turn, answer=answers[at].text, seen=" ".join(answers[at].seen)))
            noise = generator.standard_normal(centres.shape[1], np.float32)
            await docent.gaps.log.add(turn.id, embedder.name, centres[at] + _NOISE * noise / np.linalg.norm(noise))


async def measure(docent: App, label: str) -> None:
    seconds = []
    for _ in range(_RUNS):
        start = time.perf_counter()
        gaps = await docent.gaps.top()
        seconds.append(time.perf_counter() - start)
    print(f"{label}: first {seconds[0]:.2f} s, median {median(seconds):.2f} s, gaps {[gap.times for gap in gaps]}")


async def main() -> None:
    options = parser(__doc__).parse_args()
    suite, folder = options.data / "cloud-small", options.work / "gaps"
    shutil.rmtree(folder, ignore_errors=True)
    if (options.work / suite.name).exists():
        shutil.copytree(options.work / suite.name, folder, ignore=shutil.ignore_patterns("state.db*"))
    settings = project(suite, folder)
    # Half of the pages arrive after the questions, so that the reindex closes gaps.
    later = {path: path.read_bytes() for path in sorted((folder / "docs").iterdir())[::2]}
    for path in later:
        path.unlink()
    async with open_app(settings) as docent:
        await docent.indexing.run(no_progress)
        await fill(docent, [case.question for case in read_cases(suite / "questions.jsonl.gz")])
        await measure(docent, "unchanged index")
        for path, content in later.items():
            path.write_bytes(content)
        await docent.indexing.run(no_progress)
        await measure(docent, "after a reindex")
    shutil.rmtree(folder)


if __name__ == "__main__":
    asyncio.run(main())
