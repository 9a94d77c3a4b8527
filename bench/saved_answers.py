"""How often a saved answer is found from a paraphrase, and how often one is shown for a different question.

Each line of the file has a "question", its "answer", a "paraphrase" and a "different" question; the last two may be
lists. All the answers are saved at once, beside the documents, and each message is asked as a member would ask it.
One that is shown under the "not sure" opening counts too, on both rows.
"""

import argparse
import asyncio
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from rag import KnowledgeBase, Outcome, Question, SavedAnswer
from rag.routes.paraphrase import JudgeModel, load_judge
from rag.settings import RagSettings


class Case(NamedTuple):
    question: str
    answer: str
    paraphrase: list[str]
    different: list[str]
    community: str = ""


def read_cases(file: Path) -> list[Case]:
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines() if line.strip()]
    cases = []
    for row in rows:
        same, other = ([each] if isinstance(each, str) else each for each in (row["paraphrase"], row["different"]))
        cases.append(Case(row["question"], row["answer"], same, other, row.get("community", "")))
    return cases


def read_communities(files: Iterable[Path]) -> list[list[Case]]:
    """The entries, by community. Those of one file that name none count as one."""
    communities = defaultdict(list)
    for file in files:
        for case in read_cases(file):
            communities[file, case.community].append(case)
    return list(communities.values())


async def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("cases", type=Path, help="a JSON-lines file")
    arguments.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "examples/docs")
    arguments.add_argument("--errors", action="store_true", help="list each miss and wrong answer")
    options = arguments.parse_args()
    rows = read_cases(options.cases)
    saved = tuple(SavedAnswer(str(number), row.question, row.answer) for number, row in enumerate(rows))
    found: dict[str, list[bool]] = {"paraphrase": [], "different": []}
    unsure = dict.fromkeys(found, 0)
    load_judge(JudgeModel.LARGE)  # Questions would not wait for its download.
    with tempfile.TemporaryDirectory() as folder:
        settings = RagSettings.model_validate({"data_dir": folder, "sources": [{"path": options.docs.resolve()}]})
        async with KnowledgeBase(settings) as knowledge:
            await knowledge.index()
            for row, own in zip(rows, saved, strict=True):
                for kind, results in found.items():
                    for text in getattr(row, kind):
                        answer = await knowledge.ask(Question(text, saved=saved))
                        shown = answer.faq
                        results.append(shown == f"saved:{own.id}" if kind == "paraphrase" else bool(shown))
                        unsure[kind] += results[-1] and answer.outcome is Outcome.PARTIAL
                        if options.errors and results[-1] != (kind == "paraphrase"):
                            given = saved[int(shown.partition(":")[2])].question if shown else None
                            print(f"{kind} of {own.question!r}: {text!r} got {given!r}")
    labels = "found from a paraphrase", "shown for a different question"
    for label, (kind, results) in zip(labels, found.items(), strict=True):
        count = sum(results)
        share = f"{count} of {len(results)} ({count / len(results):.1%})"
        print(f"{label}: {share}, {count - unsure[kind]} sure and {unsure[kind]} not sure")


if __name__ == "__main__":
    asyncio.run(main())
