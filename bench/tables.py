"""Questions about tables: how many are answered rightly, how fast, and how many others a table would take over."""

import argparse
import asyncio
import json
import random
import re
import shutil
import statistics
import string
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.test_utils import TestServer

from bench.suites import read_rows
from bench.workspace import MTRAG, parser
from bot.cli.config import load_settings
from rag import Answer, KnowledgeBase, Outcome, Question, Trace, Turn
from rag.evaluate import read_cases
from rag.routes.lookup.stage import TableLookups
from rag.text import content_hash

_COLOURS = ("red", "green", "blue", "black", "white", "amber", "violet", "olive", "silver", "brown")
_KINDS = ("chair", "desk", "lamp", "shelf", "sofa", "bench", "mirror", "wardrobe", "stool", "cabinet")


@asynccontextmanager
async def knowledge_of(folder: Path, tables: Iterable[Path], rows: int, more: str = "") -> AsyncIterator[KnowledgeBase]:
    """`rows` of each table are embedded for search. The index is kept between runs."""
    (folder / "docs").mkdir(parents=True, exist_ok=True)
    for table in tables:
        shutil.copyfile(table, folder / "docs" / table.name)
    config = (
        f'sources = [{{ path = "docs" }}]\nindex.questions = 0\ncache.enabled = false\ntables.searched_rows = {rows}\n'
    )
    (folder / "config.toml").write_text(config + more, encoding="utf-8")
    async with KnowledgeBase(load_settings(folder / "config.toml")) as knowledge:
        if failed := (await knowledge.index()).failed:
            raise SystemExit(str(failed))
        yield knowledge


@asynccontextmanager
async def lookups_in(folder: Path, tables: Iterable[Path] = ()) -> AsyncIterator[TableLookups]:
    async with knowledge_of(folder, tables, 1) as knowledge:
        start = time.perf_counter()
        async with knowledge._resources.context(Question("").collections, Trace()) as ctx:
            lookups = TableLookups(ctx, await knowledge._resources.catalogue.vocabularies(ctx.snapshot))
            print(f"vocabularies and models loaded in {time.perf_counter() - start:.1f} s")
            yield lookups


def is_right(case: dict[str, Any], answer: Answer) -> bool:
    text = "\n".join([answer.text, *(each.text for each in answer.attachments)]).replace("\\", "").casefold()

    def shows(wanted: str) -> bool:
        is_number = re.fullmatch(r"[\d.]+", wanted)
        return bool(re.search(rf"(?<![\w.]){re.escape(wanted)}\b", text)) if is_number else wanted.casefold() in text

    text = text.replace(" [1]", "")
    is_given = answer.outcome in (Outcome.ANSWERED, Outcome.PARTIAL)
    return is_given and all(map(shows, case["must"])) and not any(map(shows, case.get("must_not", ())))


def replay_server(folder: Path) -> TestServer:
    """Stands in for a chat model. It records each planning request, and answers with the reply on file, if any."""

    async def complete(request: web.Request) -> web.Response:
        body = await request.json()
        name = content_hash(json.dumps(body["messages"]))[:12]
        if body.get("stream"):  # an answering call, which is not measured here
            return web.json_response({"error": {"message": "not replayed"}}, status=400)
        (folder / f"{name}.request.json").write_text(json.dumps(body["messages"], indent=1), encoding="utf-8")
        reply = file.read_text("utf-8") if (file := folder / f"{name}.reply.json").exists() else "{}"
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
        return web.json_response({"id": name, "object": "chat.completion", "model": "replay", "choices": [choice]})

    folder.mkdir(parents=True, exist_ok=True)
    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    return TestServer(app)


def _turns(history: list[dict[str, str]]) -> Iterator[Turn]:
    for at, message in enumerate(history):
        if message["role"] == "user":
            yield Turn(
                message["content"], next((m["content"] for m in history[at + 1 : at + 2] if m["role"] != "user"), "")
            )


async def accuracy(options: argparse.Namespace) -> None:
    suite, counts = options.data / options.suite, Counter[str]()
    cases = list(read_rows(suite, "questions"))
    async with AsyncExitStack() as stack:
        model = ""
        if options.replay:
            server = await stack.enter_async_context(replay_server(options.replay))
            model = f'llm.model = "openai/replay"\nllm.api_base = "{server.make_url("/v1")}"\nplanning.seconds = 60\n'
        for name in dict.fromkeys(case["table"] for case in cases):
            file = next(path for folder in (suite, *options.tables) if (path := folder / name).exists())
            async with knowledge_of(
                options.work / "tables" / options.suite / name, [file], options.rows, model
            ) as knowledge:
                for case in (each for each in cases if each["table"] == name):
                    answer = await knowledge.ask(Question(case["question"], tuple(_turns(case.get("history", [])))))
                    verdict = f"{'right' if is_right(case, answer) else 'wrong'}, {answer.outcome}"
                    counts[verdict + (", planned" if answer.trace.llm_calls else "")] += 1
                    if (
                        options.show == "all"
                        or verdict.startswith("wrong")
                        or (options.show and answer.outcome != "answered")
                    ):
                        print(f"{verdict}: {case['question']}\n    {answer.text[:400]!r}")
    right = sum(count for verdict, count in counts.items() if verdict.startswith("right"))
    print(
        f"{right} of {len(cases)} right",
        *(f"{verdict}: {count}" for verdict, count in sorted(counts.items())),
        sep="\n  ",
    )


async def speed(options: argparse.Namespace) -> None:
    rng, folder = random.Random(0), options.work / f"tables-speed-{options.size}"
    names = [" ".join("".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(2)) for _ in range(options.size)]
    lines = (
        f"{name},{rng.choice(_KINDS)},{','.join(rng.sample(_COLOURS, 2))},{rng.randint(1, 10_000)}" for name in names
    )
    (folder / "docs").mkdir(parents=True, exist_ok=True)
    (folder / "docs/products.csv").write_text("\n".join(["name,kind,colour1,colour2,price", *lines]), encoding="utf-8")
    async with lookups_in(folder) as lookups:
        print("  wall     CPU")
        for text in (
            f"price of {names[500]}",
            "how many red chairs",
            "which amber lamp has the highest price",
            "top 5 products by price",
            "how many products per kind",
            "average price per kind",
            "average price per colour",
            "which kind has the highest average price",
            "the cheapest product for each kind",
            "all red desks",
        ):
            times = []
            for _ in range(5):
                start = time.perf_counter(), time.process_time()
                answer = (await lookups.before_search(Question(text))).answer
                times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
            wall, cpu = (statistics.median(each) * 1000 for each in zip(*times, strict=True))
            print(f"{wall:6.1f} {cpu:7.1f} ms  {text}: {answer.text.splitlines()[0] if answer else 'search'}")


async def takeovers(options: argparse.Namespace) -> None:
    """Runs only the lookup stage. What it holds in reserve is shown only if the docs have no sure answer."""
    tables = [file for folder in options.tables for file in folder.iterdir() if file.suffix in (".csv", ".xlsx")]
    async with lookups_in(options.work / "tables-takeovers", tables) as lookups:
        for suite in ("techqa", "members", "watsonx", *MTRAG):
            cases = [
                case
                for file in sorted((options.data / suite).glob("*.jsonl.gz"))
                if file.name != "corpus.jsonl.gz"
                for case in read_cases(file)
            ]
            found = [(case, await lookups.before_search(case.as_question(3, frozenset()))) for case in cases]
            taken = [
                (case.question, reply.text[-200:]) for case, each in found if (reply := each.answer or each.partial)
            ]
            held, planned = sum(bool(each.partial) for _, each in found), sum(each.wants_plan for _, each in found)
            print(
                f"{suite}, {len(found)} questions: {len(taken) - held} taken over, {held} in reserve, {planned} planned"
            )
            print(*taken, sep="\n")


def main() -> None:
    arguments = parser(__doc__)
    measures = {each.__name__: each for each in (accuracy, speed, takeovers)}
    arguments.add_argument("measure", choices=measures)
    arguments.add_argument("--tables", type=Path, nargs="+", default=[], help="folders with more tables")
    arguments.add_argument("--suite", default="tables")
    arguments.add_argument("--rows", type=int, default=100, help="how many of each table's rows are embedded")
    arguments.add_argument("--size", type=int, default=500_000, help="rows of the table that is timed")
    arguments.add_argument("--show", choices=("doubtful", "all"), help="replies to print besides the wrong ones")
    arguments.add_argument("--replay", type=Path, help="a folder for the planner's requests, and of replies to them")
    options = arguments.parse_args()
    asyncio.run(measures[options.measure](options))


if __name__ == "__main__":
    main()
