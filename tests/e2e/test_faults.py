"""One real process on both platforms, with faults in its disk, its model and the platforms."""

import asyncio
import random
import re
import signal
import sys
from contextlib import AsyncExitStack, closing

import pytest

from bot.cli.config import load_settings
from rag.sqlite import driver
from tests.fakes import discord_server, telegram_server
from tests.fakes.model_server import ModelServer
from tests.fakes.process import QUOTED_SUPPLY, eventually, running, write_project

SUPPLY = "What is the maximum supply?"
BEGINNING, END = "ANSWERED\nThe supply [1] is limited ", "to 84 million coins [1]."
TOKENS = {"DISCORD_TOKEN": discord_server.TOKEN, "TELEGRAM_TOKEN": telegram_server.TOKEN}


class Asked:
    """The same question on each platform, each in a place of its own."""

    def __init__(self, mention, group, topic):
        self.mention, self.group, self.topic = mention, group, topic

    @property
    def replies(self):
        """The id and text of the bot's messages: on Discord, then on Telegram."""
        places = filter(None, (self.mention.channel, self.mention.thread))
        on_discord = [(each.id, each.content) for place in places for each in place.from_bot]
        return on_discord, [(each.id, each.text) for each in self.group.sent]

    @property
    def ids(self):
        return [[message_id for message_id, _ in messages] for messages in self.replies]

    def shows(self, text):
        """As the one reply on each platform."""
        return all(len(messages) == 1 and text in messages[0][1] for messages in self.replies)


class Site:
    def __init__(self, folder, discord, telegram, model, stack):
        self.folder, self.discord, self.telegram, self.model, self._stack = folder, discord, telegram, model, stack
        self._channels = [discord.add_channel() for _ in range(30)]

    async def start(self):
        self.bot = await self._stack.enter_async_context(running(self.folder, **TOKENS))
        await self.bot.logged("Discord: connected")
        await self.bot.logged("Telegram: connected")
        await self.bot.logged("Index: ")  # After a restart, the sources are read in the background.
        await self.until(lambda: self.discord.commands)

    async def ask(self):
        user = self.telegram.user("Ann")
        group = self.telegram.group(user, is_forum=True)
        self.telegram.say(group, user, f"/ask {SUPPLY}", topic=(topic := self.telegram.open_topic(group, user)))
        return Asked(await self.discord.mention(discord_server.User("ann"), self._channels.pop(), SUPPLY), group, topic)

    async def ask_and_stall(self):
        """Returns once a draft shows, with the event that lets the model go on."""
        self.model.answer = [BEGINNING, go_on := asyncio.Event(), END]
        asked = await self.ask()
        await self.until(lambda: asked.shows("The supply"))
        return asked, go_on

    async def until(self, check):
        await eventually(lambda: check() or "Traceback" in self.bot.log, lambda: self.bot.log)
        assert "Traceback" not in self.bot.log, self.bot.log

    async def answers(self, text="84 million"):
        asked = await self.ask()
        await self.until(lambda: asked.shows(text))

    def stored(self, sql):
        with closing(driver.connect(load_settings(self.folder / "config.toml").state_file)) as db:
            return db.execute(sql).fetchone()[0]

    def unfinished(self):
        return self.stored("SELECT count(*) FROM jobs WHERE job IS NOT NULL")


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    async with AsyncExitStack() as stack:
        servers = discord_server.DiscordServer(), telegram_server.TelegramServer(), ModelServer()
        discord, telegram, model = [await stack.enter_async_context(server) for server in servers]
        config = (
            f"{discord.config}{telegram.config}{model.config}retries = 0\nanswer_seconds = 600\n"
            f'[access]\npublic = true\noperators = ["{discord.alice.key}"]\n'
            "[cache]\nenabled = false\n[index]\nquestions = 0\nwatch = false\n"
        )
        site = Site(write_project(tmp_path_factory.mktemp("faults"), config), discord, telegram, model, stack)
        await site.start()
        yield site


@pytest.fixture
async def site(shared):
    shared.model.reset()
    yield shared
    await shared.until(lambda: not shared.unfinished())


async def test_after_kill_9_each_question_is_answered_once_and_a_begun_reply_is_edited(site):
    await site.answers()
    await site.until(lambda: not site.unfinished())
    turns = site.stored("SELECT count(*) FROM turns")
    begun, _ = await site.ask_and_stall()
    await site.until(lambda: site.stored("SELECT count(*) FROM jobs WHERE job ->> '$.shown[0]' IS NOT NULL") == 2)
    drafts, site.model.answer = begun.ids, [asyncio.Event()]
    # The kill finds these at different stages. On Telegram, the last may not have been fetched or stored yet.
    everyone, seeded = [begun], random.Random(8)
    for _ in range(4):
        everyone.append(await site.ask())
        await asyncio.sleep(seeded.uniform(0, 0.05))
    # Discord never delivers again, so a question is safe there only once it is stored.
    on_discord = "SELECT count(*) FROM jobs WHERE job IS NOT NULL AND platform = 'discord'"
    await site.until(lambda: site.stored(on_discord) == len(everyone))
    await site.bot.stop(signal.SIGKILL)

    site.model.answer = BEGINNING + END
    await site.start()
    await site.until(lambda: all(asked.shows("84 million") for asked in everyone) and not site.unfinished())
    assert begun.ids == drafts
    assert all(asked.mention.thread.from_bot for asked in everyone)
    assert (
        site.discord.requests.count(f"POST /channels/{begun.mention.channel.id}/messages/{begun.mention.id}/threads")
        == 1
    )
    assert site.stored("SELECT count(*) FROM turns") == turns + 2 * len(everyone)


async def test_what_is_asked_while_the_gateway_is_down_is_answered_on_resuming(site):
    identifies = len(site.discord.identifies)
    async with site.discord.gateway_down():
        asked = await site.ask()
    await site.until(lambda: asked.shows("84 million"))
    assert len(site.discord.identifies) == identifies


async def test_429_and_5xx_in_the_middle_of_an_answer(site):
    asked, go_on = await site.ask_and_stall()
    drafts = asked.ids
    for status in (429, 502):
        site.discord.fail("PATCH /channels", status)
    site.telegram.fail("editMessageText", telegram_server.flood(1), 502)
    go_on.set()
    await site.until(lambda: asked.shows("84 million"))
    assert asked.ids == drafts


@pytest.mark.parametrize("is_deleted", [True, False], ids=["deleted thread", "revoked permission"])
async def test_a_place_lost_in_the_middle_of_an_answer_is_given_up(site, is_deleted):
    asked, go_on = await site.ask_and_stall()
    before = len(site.bot.log)
    if is_deleted:
        del site.discord.channels[asked.mention.thread.id]
        asked.group.topics.remove(asked.topic)
        asked.group.delete(asked.group.sent[0].id)
    else:
        asked.mention.thread.denied = {"view_channel"}
        site.telegram.fail("editMessageText", telegram_server.ApiError(403, "Forbidden: bot was kicked"))
    go_on.set()
    await site.until(lambda: len(re.findall("Could not (reply|show a draft)", site.bot.log[before:])) >= 2)
    await site.until(lambda: not site.unfinished())
    await site.answers()


async def test_a_model_that_dies_has_its_draft_replaced_by_a_quote(site):
    site.model.answer = [BEGINNING, die := asyncio.Event(), None]
    asked = await site.ask()
    await site.until(lambda: asked.shows("The supply"))
    drafts = asked.ids
    die.set()
    await site.until(lambda: asked.shows(QUOTED_SUPPLY))
    assert asked.ids == drafts and "limited" not in str(asked.replies)


async def test_a_model_that_returns_nothing_gives_a_quote(site):
    site.model.answer = ""
    await site.answers(QUOTED_SUPPLY)


async def test_a_model_that_hangs_holds_up_nobody_else(site):
    asked, go_on = await site.ask_and_stall()
    site.model.reset()
    await site.answers()
    go_on.set()
    await site.until(lambda: asked.shows("84 million"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
async def test_with_a_full_disk_questions_are_answered_and_the_old_index_is_kept(site):
    import resource

    async def reindex(until):
        command = await site.discord.command(site.discord.alice, site.discord.general, "reindex")
        await site.until(lambda: re.search(until, command.text))

    pid, turns = site.bot.process.pid, site.stored("SELECT count(*) FROM turns")
    (site.folder / "docs/supply.md").write_text("# Supply\n\nThe maximum supply is 99 million coins.\n")
    usual = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, usual[1]))  # Every write fails, in the indexer too.
    try:
        await reindex("Indexing failed")
        await site.bot.logged("Indexing failed.*free space")
        await site.answers("84 million")
        assert site.stored("SELECT count(*) FROM turns") == turns
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, usual)
    await reindex("1 (changed|updated)")
    await site.answers("99 million")
    assert site.stored("PRAGMA integrity_check") == "ok"
