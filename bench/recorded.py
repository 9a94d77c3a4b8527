"""What recorded model output adds: synthetic questions on cloud-small, and rewrites on the mtrag suites."""

import asyncio
import json
import re
import statistics
from pathlib import Path

from bench.suites import read_rows
from bench.workspace import MTRAG, parser, project
from bot.cli.eval import print_comparison, run_cases
from bot.core.app import open_app
from bot.core.state.db.connect import open_database
from bot.core.state.generated import SyntheticQuestions
from rag import Answer, no_progress
from rag.evaluate import Run, evaluate, read_cases
from rag.settings import changed
from tests.fakes.model_server import ModelServer


async def synthetic_questions(suite: Path, folder: Path) -> None:
    settings, cases = project(suite, folder), read_cases(suite / "questions.jsonl.gz")
    recorded = {f"{row['id']}.md": row["questions"] for row in read_rows(suite, "synthetic")}
    async with open_app(settings) as docent, open_database(settings) as db:
        await docent.indexing.run(no_progress)
        async with docent.knowledge._resources.index.snapshot() as snapshot:
            chunks = await snapshot.passages(snapshot.keywords.chunk_ids.tolist())
        await SyntheticQuestions(db).save({chunk.hash: recorded[chunk.path] for chunk in chunks})
    dense = {"dense_weight": 1, "rerank_depth": 0, "history_weight": 0, "question_weight": 0}
    variants = {
        "plain dense": changed(settings, search=dense, planning={"rules": False}),
        "dense with questions": changed(settings, search=dense | {"question_weight": 0.5}, planning={"rules": False}),
        "pipeline, no questions": changed(settings, search={"question_weight": 0}),
        "whole pipeline": settings,
    }
    print_comparison({name: await run_cases(variant, cases) for name, variant in variants.items()})


async def rewrites(suite: Path, folder: Path) -> float:
    rows = [row for row in read_rows(suite, "questions") if row["relevant"]]
    cases = [case for case in read_cases(suite / "questions.jsonl.gz") if case.relevant]
    answers: list[Answer] = []
    async with ModelServer() as server:
        config = re.sub(r"^\[llm\]", "[llm.planning]", server.config)
        async with open_app(settings := project(suite, folder, config)) as docent:
            await docent.indexing.run(no_progress)
            for row, case in zip(rows, cases, strict=True):
                server.plan = json.dumps({"query": row.get("rewrite") or row["question"], "confidence": 0.9})
                answers += (await evaluate(docent.knowledge, [case], settings.history.turns)).answers
    means = Run(cases, answers).estimates()
    print(f"{suite.name} with rewrites: nDCG@10 {means['nDCG@10'].mean:.3f}, planned {means['calls'].mean:.0%}")
    return means["nDCG@10"].mean


async def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("what", choices=["questions", "rewrites"])
    options = arguments.parse_args()
    if options.what == "questions":
        await synthetic_questions(options.data / "cloud-small", options.work / "cloud-small")
    else:
        print(
            f"mean {statistics.mean([await rewrites(options.data / name, options.work / name) for name in MTRAG]):.3f}"
        )


if __name__ == "__main__":
    asyncio.run(main())
