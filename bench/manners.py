"""How often the bot searches for chatter in its own thread, and how often it ignores a real follow-up.

Each message is written by the asker, after one answered question, and goes through the whole core.
"""

import argparse
import asyncio
import json
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import median

from bot.core.messages import Attention
from tests.fakes.chat import ANN, PUBLIC, THREAD, chatting

_CONFIG = PUBLIC + "[support]\nburst_seconds = 0\n[limits]\nper_person = 10000\nper_place = 10000\n"


async def main(file: Path, show: bool) -> None:
    """Prints both rates, and the time that it takes to judge a message."""
    rows = [json.loads(line) for line in file.read_text("utf-8").splitlines() if line.strip()]
    if unknown := {row["label"] for row in rows} - {"chatter", "follow-up"}:
        raise SystemExit(f'A label must be "chatter" or "follow-up", not "{min(unknown)}".')
    wrong, seconds = Counter[str](), []
    with tempfile.TemporaryDirectory() as folder:
        async with chatting(Path(folder), _CONFIG) as chat:
            for number, row in enumerate(rows):
                thread = replace(THREAD, thread=str(1000 + number))
                await chat.say(ANN, "When are invoices sent?", thread)
                await chat.say(ANN, row["text"], thread, attention=Attention.OWN_THREAD)
                turns = await chat.docent.turns.in_place(thread.key, 0, 10)
                if (len(turns) > 1) == (row["label"] == "chatter"):
                    wrong[row["label"]] += 1
                    if show:
                        print(f"{row['label']}: {row['text']}")
                start = time.perf_counter()
                await chat.docent.knowledge.intents(row["text"])
                seconds.append(time.perf_counter() - start)
    totals = Counter(row["label"] for row in rows)
    for label, fault in (("chatter", "drew a search"), ("follow-up", "ignored")):
        print(f"{label} {fault}: {wrong[label]} of {totals[label]} ({wrong[label] / max(1, totals[label]):.1%})")
    print(f"judging a message: {1000 * median(seconds):.1f} ms median")


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("file", type=Path, help='JSON lines of {"text", "label": "chatter" or "follow-up"}')
    arguments.add_argument("--show", action="store_true", help="list the messages that were judged wrongly")
    asyncio.run(main(**vars(arguments.parse_args())))
