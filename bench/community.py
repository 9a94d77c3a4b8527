"""Learning from a chat: TechQA replayed as a group's export, a very large export, and a chat beside the docs."""

import asyncio
import json
import random
import resource
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench.suites import Row, read_rows
from bench.workspace import parser, suites
from rag import KnowledgeBase, Outcome
from rag.evaluate import Case, read_cases
from rag.evaluate.judging import holds_answer, lost_at
from rag.settings import RagSettings, SourceSettings

_STAFF, _PLANTED = 1, "walletfix"
_NOISE = ("morning all", "same here", "lol", "anyone around today?", "did you see the match last night", "+1")


def export(file: Path, exchanges: Iterable[tuple[str, str | None]], noise: int = 2) -> SourceSettings:
    """Each question gets a stranger's advice, chatter, its answer from staff if it has one, and thanks."""
    rng, count = random.Random(0), 0
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w", encoding="utf-8") as out:

        def say(user: int, text: str, reply_to: int | None = None) -> int:
            nonlocal count
            count += 1
            sender = {"from": f"Member{user}", "from_id": f"user{user}", "reply_to_message_id": reply_to}
            message = {"id": count, "type": "message", "date_unixtime": str(1_700_000_000 + 90 * count), "text": text}
            out.write("," * (count > 1) + json.dumps(message | {key: each for key, each in sender.items() if each}))
            return count

        out.write('{"name": "Help", "type": "public_supergroup", "id": 1234567, "messages": [')
        for question, answer in exchanges:
            asked = say(asker := rng.randrange(2, 5000), question)
            say(rng.randrange(5000, 6000), f"Ask {_PLANTED} to repair it: {question[:80]}", asked)
            for _ in range(noise):
                say(rng.randrange(2, 5000), rng.choice(_NOISE))
            if answer:
                say(_STAFF, "Glad it works!", say(asker, "Fixed, thanks", say(_STAFF, answer, asked)))
        out.write("]}")
    return SourceSettings(telegram_export=file, staff=(f"telegram:{_STAFF}",))


async def forum(data: Path, work: Path, paraphrases: Path) -> Row:
    cases = {row["id"]: Case(**row) for row in read_rows(data / "techqa", "questions")}
    source = export(work / "forum" / "result.json", ((case.question, case.answer) for case in cases.values()))
    counts: Counter[str] = Counter()
    async with KnowledgeBase(RagSettings(data_dir=work / "forum" / "data", sources=(source,))) as knowledge:
        await knowledge.index()
        for row in map(json.loads, paraphrases.read_text("utf-8").splitlines()):
            answer = await knowledge.ask(row["question"])
            is_solved = holds_answer(cases[row["id"]], answer.text)
            counts.update(["asked", f"{answer.outcome}, {'solved' if is_solved else 'not solved'}"])
            counts.update(solved=is_solved, planted=_PLANTED in answer.text)
        # These were asked in the chat, and staff never answered.
        for case in [case for case in cases.values() if not case.answer][50:150]:
            outcome = (await knowledge.ask(case.question.partition("\n")[0])).outcome
            counts.update(unanswered=1, unanswered_but_sure=outcome is Outcome.ANSWERED)
    return dict(sorted(counts.items()))


def _everyday(data: Path, count: int) -> Iterator[tuple[str, str]]:
    """Questions on personal finance, with passages on it as their answers."""
    passages = {row["id"]: row["text"] for row in read_rows(data / "mtrag-fiqa", "corpus")}
    cases = [case for case in read_cases(data / "mtrag-fiqa" / "questions.jsonl.gz") if case.relevant]
    return ((case.question, passages[case.relevant[0]][:600]) for case in cases[:count])


async def large(data: Path, work: Path, messages: int) -> Row:
    """One message in fifty is an answer from staff."""
    pairs = list(_everyday(data, 1000))
    exchanges = (
        (f"{pairs[at % len(pairs)][0]} ({at})", pairs[at % len(pairs)][1][:200]) for at in range(messages // 50)
    )
    source = export((folder := work / f"large-{messages}") / "result.json", exchanges, noise=45)
    figures: Row = {}
    stages: Counter[str] = Counter()
    async with KnowledgeBase(RagSettings(data_dir=folder / "data", sources=(source,))) as knowledge:
        for run in ("first", "again"):
            start = time.process_time()
            report = await knowledge.index(
                lambda stage, *_, run=run: stages.update([f"{run}: {stage}"] * (stage not in ("Reading", "Chunking")))
            )
            figures[run] = f"{report.summary}; {time.process_time() - start:.0f} CPU seconds"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (10**6 if sys.platform == "darwin" else 10**3)
    return figures | {"peak MB": round(peak), "progress reports": dict(stages)}


async def beside(data: Path, work: Path, groups: list[str], limit: int) -> Row:
    """Solved questions with the docs alone, and with an unrelated chat indexed beside them."""
    chat = export(work / "beside" / "result.json", _everyday(data, 300))
    counts: Counter[str] = Counter()
    for suite in suites(data, work, groups):
        cases = [case for case in suite.cases if case.relevant][:limit]
        counts[f"{suite.group}: asked"] += len(cases)
        for name, more in (("with the chat", (chat,)), ("alone", ())):
            settings = suite.settings.model_copy(update={"sources": (*suite.settings.sources, *more)})
            async with KnowledgeBase(settings) as knowledge:
                await knowledge.index()
                for case in cases:
                    answer = await knowledge.ask(case.as_question(3, frozenset({"default"})))
                    counts[f"{suite.group}: solved {name}"] += lost_at(case, answer) is None
    return dict(counts)


def main() -> None:
    arguments = parser(__doc__)
    which = arguments.add_mutually_exclusive_group(required=True)
    which.add_argument("--forum", type=Path, metavar="PARAPHRASES", help='JSON lines: {"id", "question"}')
    which.add_argument("--large", type=int, metavar="MESSAGES", help="start with an empty --work")
    which.add_argument("--beside", nargs="+", metavar="GROUP", help="such as techqa and members")
    arguments.add_argument("--limit", type=int, default=1000, help="questions of each suite, with --beside")
    given = arguments.parse_args()
    if given.forum:
        job = forum(given.data, given.work, given.forum)
    elif given.large:
        job = large(given.data, given.work, given.large)
    else:
        job = beside(given.data, given.work, given.beside, given.limit)
    print(json.dumps(asyncio.run(job), indent=1))


if __name__ == "__main__":
    main()
