"""A crowd on both platforms against the real process: order, throughput, stalls and memory. Use an idle machine."""

import argparse
import asyncio
import itertools
import random
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from bench.load_chats import Chats, Exchange, Person
from bench.load_model import OPENING, TAG
from bench.load_stage import Stage, finished

_BUSY = "busy right now"
_BUSY_NOTICES = 3  # a minute, in a Telegram group
# A short question after another might be a follow-up, which is never cached.
_CACHED = ("How much is the deposit for renting a bike?", "How do I repair a puncture on a rented bike?")
_CHEAP = ("hello", "Can I pay in cash?", "thanks", *_CACHED, "hi", "thank you")
_ARRIVALS = 100  # a second
_FOLLOW_UPS = 16
_CHEAP_AT_ONCE = 16


class Load:
    def __init__(self, stage: Stage, users: int, channels: int) -> None:
        self.stage = stage
        places = [(chats, chats.channel()) for _ in range(channels // 2) for chats in stage.platforms]
        people = [(chats, chats.person(place)) for chats, place in itertools.islice(itertools.cycle(places), 2 * users)]
        self.people: list[tuple[Chats, Person]] = people[:users]
        self.greeters = itertools.cycle(people[users:])
        self.questions: dict[str, Exchange] = {}  # by tag
        self.others: list[Exchange] = []
        self.pages = sorted((stage.folder / "docs" / "given").rglob("*.md"))
        texts = [page.read_text(encoding="utf-8") for page in self.pages]
        self.topics = [topic for text in texts for topic in re.findall(r"^#{2,3} ([\w ]{8,60})$", text, re.M)]
        if not self.topics:
            sys.exit("The folder has no Markdown headings to ask about.")

    async def ask(self, who: int, text: str, after: Exchange | None = None) -> Exchange:
        (chats, person), tag = self.people[who], f"case{who}x{len(self.questions)}"
        self.questions[tag] = await chats.say(person, f"{text} ({tag})", after)
        return self.questions[tag]

    async def crowd(self) -> list[Exchange]:
        """Everyone asks something new, far faster than it can be answered."""
        asked, start = [], time.monotonic()
        for who, topic in zip(range(len(self.people)), itertools.cycle(self.topics)):
            asked.append(await self.ask(who, f"What should I know about {topic}?"))
            await asyncio.sleep(start + who / _ARRIVALS - time.monotonic())
        await self._settled(asked)
        answered = [each for each in asked if OPENING in each.text]
        rate = len(answered) / (max(each.end for each in answered) - start)
        print(f"crowd: {_outcomes(asked)}; {rate:.2f} uncached answers a second by the model (target 6, aim 10)")
        print(f"  model calls: {dict(Counter(call.kind for call in self.stage.model.calls))}")
        return asked

    async def _settled(self, asked: list[Exchange]) -> None:
        """A chat gets only a few busy notices a minute, so some who are turned away there hear nothing themselves."""
        while not all(each.end for each in asked):
            await asyncio.sleep(1)
            if not await asyncio.to_thread(self.stage.open_questions):
                told = Counter(id(each.person.channel) for each in asked if _BUSY in each.text)
                for each in asked:
                    if not each.end and told[id(each.person.channel)] >= _BUSY_NOTICES:
                        each.hear("turned away, with no notice")

    async def follow_up_during_reindex(self, asked: list[Exchange]) -> None:
        for number, page in enumerate(self.pages[:10]):  # Changed copies, so that there is something to embed.
            text = page.read_text(encoding="utf-8").replace(" the ", " our ")
            (self.stage.folder / "docs" / f"added-{number}.md").write_text(text, encoding="utf-8")
        self.others.append(reindex := await self.stage.platforms[0].command("reindex", until="removed"))
        answered = [who for who, each in enumerate(asked) if OPENING in each.text]
        chosen = random.Random(0).sample(answered, min(len(answered), _FOLLOW_UPS))
        follow_ups = [await self.ask(who, "and how do I change it?", asked[who]) for who in chosen]
        await finished([*follow_ups, reindex])
        print(f"follow-ups: {_outcomes(follow_ups)}; /reindex took {reindex.milliseconds / 1000:.1f} s")

    async def cheap(self, messages: int, pid: int) -> None:
        for (chats, person), text in zip(self.greeters, _CACHED, strict=False):  # They have no history.
            await finished([await chats.say(person, text)])
        calls = len(self.stage.model.calls)
        numbers, bot, sizes, start = iter(range(messages)), psutil.Process(pid), [], time.monotonic()

        async def talk() -> None:
            for number in numbers:
                chats, person = self.people[number % len(self.people)]
                text = _CHEAP[(number + number // len(self.people)) % len(_CHEAP)]
                self.others.append(exchange := await chats.say(person, text))
                await exchange.done.wait()
                if (number + 1) % max(1, messages // 10) == 0:
                    sizes.append(f"{number + 1}: {bot.memory_info().rss >> 20}")

        try:
            await asyncio.gather(*(talk() for _ in range(_CHEAP_AT_ONCE)))
        finally:
            print(
                f"cheap messages: {time.monotonic() - start:.0f} s, {len(self.stage.model.calls) - calls} model calls"
            )
            print(f"  MB of RSS after {', '.join(sizes)}")

    @asynccontextmanager
    async def watched(self, *, greet: bool = True) -> AsyncIterator[None]:
        """Reports on the greetings and the stalls during the block."""
        greetings: list[Exchange] = []

        async def keep_greeting() -> None:
            while greet:
                chats, person = next(self.greeters)
                greetings.append(await chats.say(person, "hello"))
                await asyncio.sleep(0.2)

        start, greeting = time.monotonic(), asyncio.create_task(keep_greeting())
        try:
            yield
            greeting.cancel()
            await finished(greetings)
        finally:
            greeting.cancel()
            self.others += greetings
            if len(times := [each.milliseconds for each in greetings if each.end]) > 1:
                median, slow = statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[-1]
                print(f"  {len(times)} greetings: median {median:.0f} ms, p99 {slow:.0f} ms (target 100)")
            late, cpu, at = self.stage.longest_stall(start)
            print(f"  longest stall: {late:.0f} ms (target 100), {cpu:.0f} ms of it computing, {at:.1f} s in")

    def faults(self) -> dict[str, int]:
        everything = [*self.questions.values(), *self.others]
        prompts = [call.prompt for call in self.stage.model.calls]
        print(f"{len(everything)} messages; {sum('<conversation>' in each for each in prompts)} prompts held history")
        return {
            "unanswered": sum(not each.end for each in everything),
            "answered twice": sum(len(each.replies) > 1 for each in everything),
            "misplaced": sum(each.is_misplaced for each in everything),
            "replies to nothing": sum(len(chats.strays) for chats in self.stage.platforms),
            "another's answer": sum(
                OPENING in each.text and tag not in each.text for tag, each in self.questions.items()
            ),
            "failed": sum("went wrong" in each.text for each in everything),
            "crossed histories": sum(len(set(TAG.findall(prompt))) > 1 for prompt in prompts),
            "tracebacks": self.stage.log.count("Traceback"),
        }


def _outcomes(exchanges: list[Exchange]) -> str:
    kinds = Counter("answered" if OPENING in e.text else "busy" if _BUSY in e.text else e.text[:30] for e in exchanges)
    return ", ".join(f"{count} {kind}" for kind, count in kinds.most_common(5))


async def run(options: argparse.Namespace) -> bool:
    stage = Stage(options.work / f"load-{options.docs.resolve().name}", options.docs, model_seconds=2)
    load, in_time = Load(stage, options.users, options.channels), True
    try:
        async with asyncio.timeout(options.seconds), stage.serving() as pid:
            async with load.watched():
                asked = await load.crowd()
            async with load.watched():
                await load.follow_up_during_reindex(asked)
            async with load.watched(greet=False):
                await load.cheap(options.messages, pid)
            await asyncio.sleep(1)  # A second reply would come late.
    except TimeoutError:
        in_time = False
        print(f"Stopped after {options.seconds} s: what was under way counts as unanswered.")
    faults = load.faults()
    print(", ".join(f"{name}: {count}" for name, count in faults.items()), f"(log in {stage.folder})")
    return in_time and not any(faults.values())


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("docs", type=Path, help="a folder of Markdown")
    arguments.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "docent-bench"))
    arguments.add_argument("--users", type=int, default=1000)
    arguments.add_argument("--channels", type=int, default=200)
    arguments.add_argument("--messages", type=int, default=10_000, help="cheap ones, over which memory is watched")
    arguments.add_argument("--seconds", type=int, default=300, help="after which the run is cut short")
    sys.exit(not asyncio.run(run(arguments.parse_args())))


if __name__ == "__main__":
    main()
