"""Tries the prompts on a model that cannot be called: record the real requests, have it answer them, replay.

The first run writes requests.jsonl. Put each reply in replies.jsonl as {"id": ..., "reply": ...} and run again.
"""

import asyncio
import json
import random
from collections import Counter
from pathlib import Path

from bench.workspace import MTRAG, parser, project
from bot.cli.eval import run_cases
from rag.evaluate import read_cases
from rag.text import content_hash
from tests.fakes.model_server import ModelServer

_SETTINGS = '[index]\nquestions = 0\n[planning]\nmode = "off"\n'


async def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("folder", type=Path, help="holds requests.jsonl and replies.jsonl")
    arguments.add_argument("--each", type=int, default=14, help="questions of each label from each suite")
    options = arguments.parse_args()
    lines = (
        (options.folder / "replies.jsonl").read_text().splitlines()
        if (options.folder / "replies.jsonl").exists()
        else []
    )
    replies = {row["id"]: row["reply"] for row in map(json.loads, lines)}
    unanswered: dict[str, str] = {}

    def reply(prompt: str) -> str:
        if (key := content_hash(prompt)[:8]) not in replies:
            unanswered[key] = prompt
        return str(replies.get(key, "UNKNOWN"))

    outcomes = {label: Counter[str]() for label in ("answerable", "unanswerable")}
    async with ModelServer() as server:
        server.answer = reply
        for name in MTRAG:
            cases = read_cases(options.data / name / "questions.jsonl.gz")
            random.Random(0).shuffle(cases)
            chosen = [case for label in outcomes for case in [c for c in cases if c.label == label][: options.each]]
            run = await run_cases(project(options.data / name, options.work / name, server.config + _SETTINGS), chosen)
            for label, counts in run.outcomes.items():
                outcomes[label].update(counts)
    if unanswered:  # Sorted by hash, so that the order gives no label away.
        rows = [json.dumps({"id": key, "prompt": prompt}) for key, prompt in sorted(unanswered.items())]
        (options.folder / "requests.jsonl").write_text("\n".join(rows) + "\n")
        print(f"{len(rows)} requests await replies.")
    else:
        for label, counts in outcomes.items():
            print(label, counts.total(), dict(counts))


if __name__ == "__main__":
    asyncio.run(main())
