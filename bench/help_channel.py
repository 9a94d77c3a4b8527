"""Whether the bot speaks in a help channel when it is sure, and how much time the chat adds to a reply.

Each question goes through the whole core twice: with no mention, then addressed to the bot. The time added is all that
passes outside the search and the writing of the answer: judging the message, any wait for more, and storing the turn.
"""

import asyncio
import itertools
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from bench.workspace import Suite, parser, suites
from bot.core.app import App
from bot.core.messages import Attention, Person
from bot.core.settings import AccessSettings, LimitSettings
from bot.core.state.db.sqlite import open_sqlite
from rag import Outcome, no_progress
from tests.fakes.chat import CHANNEL, OPERATOR, Chat

_SURE = (Outcome.ANSWERED, Outcome.FAQ)
_GREETINGS = ("hi", "hello!", "good morning", "hey there") * 5


class HelpChannel:
    """Each message comes from a new member, so that none has a history."""

    def __init__(self, app: App) -> None:
        self.chat, self._members = Chat(app), itertools.count(1000)
        self.added_ms: dict[str, list[float]] = defaultdict(list)

    async def is_sure(self, text: str, attention: Attention, kind: str) -> bool:
        """Whether the bot gave a sure answer. The time that it added to any reply is noted under `kind`."""
        member, start = Person(f"discord:{next(self._members)}", "Member"), time.perf_counter()
        shown = await self.chat.say(member, text, attention=attention)
        milliseconds = 1000 * (time.perf_counter() - start)
        turns = await self.chat.docent.turns.of_person(member.key, CHANNEL.key, 0, 1)
        if shown:
            self.added_ms[kind].append(milliseconds - sum(turn.ms for turn in turns))
        return bool(shown) and any(turn.outcome in _SURE for turn in turns)


async def play(suite: Suite, channel: HelpChannel, show: bool) -> None:
    """Prints one manual's figures."""
    await channel.chat.say(OPERATOR, "/helpchannel on")
    sure, missed = 0, []
    for question in (case.question for case in suite.cases if not case.history):
        spoke = await channel.is_sure(question, Attention.OVERHEARD, "a question with no mention")
        if await channel.is_sure(question, Attention.ADDRESSED, "a question with one"):
            sure += 1
            missed += [] if spoke else [question]
    for greeting in _GREETINGS:
        await channel.is_sure(greeting, Attention.ADDRESSED, "a greeting")
    print(f"{suite.name}: of {sure} answered surely when asked, {sure - len(missed)} were answered unasked")
    for question in missed if show else ():
        print(f"  silent on: {question}")
    for kind, times in channel.added_ms.items():
        middle, slow = median(times), quantiles(times, n=20, method="inclusive")[-1]
        print(f"  added to {kind}: {middle:.1f} ms median, {slow:.1f} ms 95th percentile, {max(times):.0f} ms at most")


async def main(data: Path, work: Path, manuals: list[str], show: bool) -> None:
    """Keeps each manual's index between runs, and starts with an empty state."""
    changes = {
        "access": AccessSettings(public=True, operators=(OPERATOR.key,)),
        "limits": LimitSettings(per_place=10_000),
    }
    known = {each.name.split()[-1]: each for each in suites(data, work, ("manuals", "manuals-aside"))}
    if unknown := set(manuals) - known.keys():
        raise SystemExit(f"There is no manual named {min(unknown)}. Choose from: {', '.join(known)}.")
    for suite in map(known.__getitem__, manuals):
        with TemporaryDirectory() as folder:
            async with open_sqlite(Path(folder, "state.db")) as db:
                app = App(suite.settings.model_copy(update=changes), db)
                async with app.knowledge:
                    await app.knowledge.index(no_progress)
                    await app.knowledge.warm_up()
                    await app.knowledge.intents("ok")
                    await play(suite, HelpChannel(app), show)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--manuals", nargs="+", default=["docusaurus", "myst"], help="named as in bench/questions")
    arguments.add_argument("--show", action="store_true", help="list the questions on which it was silent")
    asyncio.run(main(**vars(arguments.parse_args())))
