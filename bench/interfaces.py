"""The median time of each feature through `docent ask --json` and both adapters, with a model that takes no time."""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.load_chats import Chats, Exchange, Person
from bench.load_model import OPENING, VAGUE
from bench.load_stage import Stage

_COMMANDS = {"stats": "questions", "gaps": "gaps", "sources": "docs"}  # with a word of the reply
_PATIENCE = 10  # seconds for one reply


@dataclass(frozen=True)
class Feature:
    name: str
    question: str
    expected: str  # in the reply, or something else was timed
    follows: bool = False  # the question before


def _features(number: int) -> Iterator[Feature]:
    tag = f"(case{number}x0)"  # keeps a question out of the cache
    yield Feature("greeting", "hello", "Hello")
    yield Feature("FAQ", "Can I pay in cash?", "needs a card")
    yield Feature("table lookup", f"How many bikes have more than {number % 20} gears?", "Matching rows")
    yield Feature("cache hit", "How do I repair a puncture on a rented bike?", OPENING)
    yield Feature("search", f"How much is the deposit for a bike? {tag}", OPENING)
    yield Feature("follow-up", "and when do I get it back?", OPENING, follows=True)
    # Last, or the next question would be read as the reply to it.
    yield Feature("clarification", f"{VAGUE} do I pay for a bike? {tag}", "Which one")


class Timings:
    def __init__(self) -> None:
        self.rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.wrong: dict[str, str] = {}

    def add(self, feature: str, way: str, milliseconds: float, expected: str, reply: str) -> None:
        self.rows[feature][way].append(milliseconds)
        if expected not in reply:
            self.wrong[f"{feature} through {way}"] = reply

    async def wait(self, feature: str, chats: Chats, exchange: Exchange, expected: str) -> None:
        await asyncio.wait_for(exchange.done.wait(), _PATIENCE)
        self.add(feature, chats.name, exchange.milliseconds, expected, exchange.text)

    def show(self, title: str) -> None:
        ways = ("ask --json", "discord", "telegram")
        print(f"\n| {title}, ms | {' | '.join(ways)} |\n|---|---|---|---|")
        for feature, times in self.rows.items():
            # The first round warms up, and fills the cache.
            cells = (f"{statistics.median(times[way][1:]):.1f}" if times[way][1:] else "" for way in ways)
            print(f"| {feature} | {' | '.join(cells)} |")
        for what, reply in self.wrong.items():
            print(f"Unexpected reply to {what}: {reply[:150]!r}")


async def _through_chat(chats: Chats, person: Person, number: int, timings: Timings) -> None:
    last = None
    for feature in _features(number):
        last = await chats.say(person, feature.question, last if feature.follows else None)
        await timings.wait(feature.name, chats, last, feature.expected)
        if feature.follows and OPENING in last.text:
            await timings.wait("vote", chats, await chats.vote(last), "Thanks")
    for name, expected in _COMMANDS.items():
        await timings.wait(f"/{name}", chats, await chats.command(name), expected)


async def _through_command_line(stage: Stage, rounds: int, timings: Timings) -> None:
    pipe = asyncio.subprocess.PIPE
    async with stage.process("main", "ask", "--json", stdin=pipe, stdout=pipe) as process:
        assert process.stdin and process.stdout
        history: list[dict[str, str]] = []
        for feature in (feature for number in range(rounds) for feature in _features(number)):
            request = {"question": feature.question, "history": history if feature.follows else []}
            start = time.monotonic()
            process.stdin.write(json.dumps(request).encode() + b"\n")
            text = json.loads(await process.stdout.readline())["text"]
            timings.add(feature.name, "ask --json", (time.monotonic() - start) * 1000, feature.expected, text)
            history = [{"role": "user", "content": feature.question}, {"role": "assistant", "content": text}]


async def _measure(title: str, stage: Stage, rounds: int) -> bool:
    timings = Timings()
    # A new person each round, so that neither history nor a rate limit builds up.
    people = [(chats, chats.person(chats.channel())) for chats in stage.platforms for _ in range(rounds)]
    try:
        async with stage.serving():
            for number, (chats, person) in enumerate(people):
                await _through_chat(chats, person, number, timings)
            await _through_command_line(stage, rounds, timings)
    finally:
        timings.show(title)
    return not timings.wrong


async def run(options: argparse.Namespace) -> bool:
    inputs = {"examples": None} | ({options.docs.resolve().name: options.docs} if options.docs else {})
    async with asyncio.timeout(options.seconds):
        results = [
            await _measure(name, Stage(options.work / f"interfaces-{name}", docs, model_seconds=0), options.rounds + 1)
            for name, docs in inputs.items()
        ]
    return all(results)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("docs", type=Path, nargs="?", help="the large input, which is added to examples/")
    arguments.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "docent-bench"))
    arguments.add_argument("--rounds", type=int, default=7, choices=range(1, 20), metavar="1..19")
    arguments.add_argument("--seconds", type=int, default=85, help="after which the run is cut short")
    try:
        sys.exit(not asyncio.run(run(arguments.parse_args())))
    except TimeoutError:
        sys.exit("Out of time. The index is kept, so a second run starts sooner.")


if __name__ == "__main__":
    main()
