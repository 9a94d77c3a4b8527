"""The time of a lookup at 100,000 rows, and how many of the suites' prose questions some tables would take over."""

import asyncio
import random
import shutil
import statistics
import string
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bench.workspace import MTRAG, parser
from bot.cli.config import load_settings
from rag import KnowledgeBase, Question, Trace
from rag.evaluate import read_cases
from rag.routes.lookup.stage import TableLookups

_ROWS = 100_000
_COLOURS = ("red", "green", "blue", "black", "white", "amber", "violet", "olive", "silver", "brown")
_KINDS = ("chair", "desk", "lamp", "shelf", "sofa", "bench", "mirror", "wardrobe", "stool", "cabinet")


@asynccontextmanager
async def lookups_in(folder: Path) -> AsyncIterator[TableLookups]:
    (folder / "config.toml").write_text('sources = [{ path = "docs" }]\n[tables]\nsearched_rows = 1', encoding="utf-8")
    async with KnowledgeBase(load_settings(folder / "config.toml")) as knowledge:
        await knowledge.index()
        start = time.perf_counter()
        async with knowledge._resources.context(Question("").collections, Trace()) as ctx:
            lookups = TableLookups(ctx, await knowledge._resources.catalogue.vocabularies(ctx.snapshot))
            print(f"vocabularies and models loaded in {time.perf_counter() - start:.1f} s")
            yield lookups


async def speed(folder: Path) -> None:
    rng = random.Random(0)
    names = [" ".join("".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(2)) for _ in range(_ROWS)]
    lines = (
        f"{name},{rng.choice(_KINDS)},{','.join(rng.sample(_COLOURS, 2))},{rng.randint(1, 10_000)}" for name in names
    )
    (folder / "docs").mkdir(parents=True, exist_ok=True)
    (folder / "docs/products.csv").write_text("\n".join(["name,kind,colour1,colour2,price", *lines]), encoding="utf-8")
    async with lookups_in(folder) as lookups:
        for text in (
            f"price of {names[5000]}",
            f"price of {names[5000][:-1]}",
            "how many red chairs",
            "how many products are not red",
            "which amber lamp has the highest price",
            "all red desks with price under 100",
            "all red desks",
            "Why was my order of a desk cancelled without notice?",
        ):
            times = []
            for _ in range(9):
                start = time.perf_counter()
                answer = (await lookups.before_search(Question(text))).answer
                times.append((time.perf_counter() - start) * 1000)
            print(f"{statistics.median(times):6.1f} ms  {text}: {answer.text.splitlines()[0] if answer else 'search'}")


async def takeovers(data: Path, tables: Path, folder: Path) -> None:
    shutil.copytree(tables, folder / "docs", dirs_exist_ok=True)
    async with lookups_in(folder) as lookups:
        for suite in (*MTRAG, "watsonx"):
            questions = [case.as_question(3, frozenset()) for case in read_cases(data / suite / "questions.jsonl.gz")]
            found = [(question.text, await lookups.before_search(question)) for question in questions]
            taken = [text for text, each in found if each.answer or each.partial]
            planned = sum(each.wants_plan for _, each in found)
            print(
                f"{suite}: {len(taken)} of {len(found)} taken over, {planned} sent to the planner", *taken, sep="\n  "
            )


async def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("tables", type=Path, help="a folder of tables that have nothing to do with the suites")
    options = arguments.parse_args()
    await takeovers(options.data, options.tables, options.work / "tables-takeovers")
    await speed(options.work / "tables-speed")


if __name__ == "__main__":
    asyncio.run(main())
