"""The whole process, with the real discord.py and litellm, between stand-ins for Discord and a chat model."""

import asyncio
import re
import signal
from contextlib import AsyncExitStack

import pytest
from filelock import AsyncFileLock

from tests.fakes.discord_process import Installation
from tests.fakes.discord_server import DiscordServer, User
from tests.fakes.model_server import ModelServer
from tests.fakes.process import DOCS, PATIENCE, write_project

DOCKER = "How do I install Docker on Linux?"
BILLING = "When are invoices sent?"
SUPPLY = "What is the maximum supply?"
FOLLOW_UP = "and on Windows?"


class Scene(Installation):
    """One installation. Starting it is slow, so the tests share it, each in a channel of its own."""

    def __init__(self, folder, discord, model, stack):
        super().__init__(folder, discord, stack)
        self.model = model
        self.alice, self.bob = discord.alice, discord.bob
        self.channels = [discord.add_channel() for _ in range(20)]
        self.threadless = [discord.add_channel(denied={"create_public_threads"}) for _ in range(5)]
        self.stranger = User("stranger")
        self.elsewhere = discord.add_channel(guild=discord.add_guild(self.stranger))

    async def shows(self, where, pattern):
        """Waits for a channel or a command's response to match."""
        await self.until(lambda: re.search(pattern, where.text))

    async def thread_of(self, message):
        return await self.until(lambda: message.thread)

    async def ask(self, question, until):
        """Mentions the bot in a fresh channel, and returns the thread once the answer is there."""
        thread = await self.thread_of(await self.discord.mention(self.alice, self.channels.pop(), question))
        await self.shows(thread, until)
        return thread


@pytest.fixture(scope="module")
async def installation(tmp_path_factory):
    async with DiscordServer() as discord, ModelServer() as model, AsyncExitStack() as stack:
        docs = DOCS | {"parking.md": "# Parking\n\nVisitors park their bicycles behind the boathouse.\n"}
        config = discord.config + model.config + "[index]\nwatch = false\n"  # or it would race with /reindex
        folder = write_project(tmp_path_factory.mktemp("discord"), config, docs)
        scene = Scene(folder, discord, model, stack)
        await scene.start()
        code = (await scene.bot.logged(r"/setup ([\w-]+)"))[1]
        scene.setup = await discord.command(scene.alice, discord.general, "setup", code)
        await scene.until(lambda: scene.setup.text)
        yield scene


@pytest.fixture
async def scene(installation):
    installation.model.reset()
    yield installation
    assert not installation.discord.pings
    assert "Traceback" not in installation.bot.log


async def test_setup_is_private_and_enables_only_its_own_server(scene):
    assert [message.private for message in scene.setup.messages] == [True]
    assert "https://discord.com/oauth2/authorize?" in scene.bot.log
    for channel in (scene.elsewhere, scene.discord.dm(scene.stranger)):
        message = await scene.discord.mention(scene.stranger, channel, SUPPLY)
        await scene.shows(channel, ".")
        assert "84 million" not in channel.text and not message.thread
    assert not scene.model.prompts("answer")
    await scene.discord.say(scene.bob, dm := scene.discord.dm(scene.bob), SUPPLY)
    await scene.shows(dm, "84 million")


async def test_ask_opens_a_thread_and_help_is_private(scene):
    used = await scene.discord.command(scene.bob, scene.channels.pop(), "ask", SUPPLY)
    await scene.until(lambda: used.original)
    await scene.shows(await scene.thread_of(used.original), "84 million")
    assert SUPPLY in used.text
    used = await scene.discord.command(scene.bob, scene.channels.pop(), "help")
    await scene.shows(used, "/ask")
    assert used.original.private


async def test_a_long_answer_arrives_whole_and_in_order_with_sources_last(scene):
    sentences = [f"Fact {number:03} is that the supply has a fixed upper limit." for number in range(100)]
    scene.model.answer = f"ANSWERED\n{' '.join(sentences)} [1]"
    thread = await scene.ask(f"{SUPPLY} Be thorough.", until="(?s)Fact 099.*Supply")
    assert len(thread.from_bot) >= 3
    assert " ".join(sentences) in " ".join(thread.text.split())
    assert "Supply" in thread.text.splitlines()[-1]


async def test_a_long_code_block_is_fenced_and_tagged_in_every_part(scene):
    lines = [f"mint(block_{number:03}, reward * 2)" for number in range(120)]
    scene.model.answer = "\n".join(["ANSWERED", "Like this [1]:", "```python", *lines, "```"])
    thread = await scene.ask(f"{SUPPLY} Show code.", until="(?s)block_119.*Supply")
    parts = [message.content for message in thread.from_bot if "mint(" in message.content]
    assert len(parts) == 2
    assert [line for part in parts for line in re.search(r"(?s)```python\n(.*)\n```", part)[1].split("\n")] == lines
    assert all(part.count("```") == 2 for part in parts)


async def test_names_show_as_written_and_nobody_is_pinged(scene):
    role = f"<@&{scene.discord.guild.staff_role}>"
    scene.model.answer = f"ANSWERED\nSet max_size, a*b, List<T>, <your-token>, $A/$B. Tell @everyone and {role} [1]."
    thread = await scene.ask(f"@everyone {role} {SUPPLY}", until="Tell @everyone")
    assert r"Set max\_size, a\*b, List<T>, <your-token>, $A/$B." in thread.text
    assert not scene.discord.pings


async def test_a_thread_goes_on_without_mentions(scene):
    thread = await scene.ask(DOCKER, until="apt install")
    await scene.discord.say(scene.alice, thread, FOLLOW_UP)
    await scene.shows(thread, "Docker Desktop")
    assert (thread.name, thread.parent.text) == (DOCKER, "")


async def test_another_bot_gets_no_answer(scene):
    thread = await scene.ask(DOCKER, until="apt install")
    other = User("other", bot=True)
    await scene.discord.say(other, thread, "How often is a webhook retried?", reply_to=thread.from_bot[0])
    await scene.discord.say(scene.alice, thread, BILLING)
    await scene.shows(thread, "first day")
    assert len(thread.from_bot) == 2
    assert not any("How often is a webhook" in call.prompt for call in scene.model.calls)


async def with_two_subjects(scene):
    """A channel in which Alice has asked about Docker, and then Bob about billing."""
    channel = scene.threadless.pop()
    await scene.discord.mention(scene.alice, channel, DOCKER)
    await scene.shows(channel, "apt install")
    await scene.discord.mention(scene.bob, channel, BILLING)
    await scene.shows(channel, "first day")
    return channel


async def test_a_follow_up_is_read_against_the_askers_own_turns(scene):
    channel = await with_two_subjects(scene)
    await scene.discord.mention(scene.alice, channel, FOLLOW_UP)
    await scene.shows(channel, "Docker Desktop|Documents folder")
    assert "Docker Desktop" in channel.from_bot[-1].content


async def test_replying_to_someone_elses_answer_inherits_that_exchange(scene):
    channel = await with_two_subjects(scene)
    await scene.discord.say(scene.bob, channel, FOLLOW_UP, reply_to=channel.from_bot[0])
    await scene.shows(channel, "Docker Desktop|Documents folder")
    assert "Docker Desktop" in channel.from_bot[-1].content


async def test_reindex_is_for_operators_and_forgets_a_deleted_file(scene):
    question = "Where do visitors park their bicycles?"
    await scene.ask(question, until="boathouse")
    (scene.folder / "docs" / "parking.md").unlink()
    refused = await scene.discord.command(scene.bob, scene.channels.pop(), "reindex")
    await scene.shows(refused, "(?i)operator")
    await scene.until(lambda: not refused.channel.from_bot)
    used = await scene.discord.command(scene.alice, scene.channels.pop(), "reindex")
    await scene.shows(used, "1 removed")
    scene.model.calls.clear()
    thread = await scene.ask(question, until=".")
    assert "boathouse" not in thread.text + "".join(scene.model.prompts("answer"))


async def test_a_slow_reindex_outlasts_its_token_and_questions_are_answered_meanwhile(scene):
    async with AsyncFileLock(scene.folder / "data" / "index.lock"):  # indexing takes as long as this is held
        used = await scene.discord.command(scene.alice, channel := scene.channels.pop(), "reindex")
        await scene.shows(used, "Indexing")
        await scene.ask("How often is a failed webhook retried?", until="five times")
        used.expired = True
    await scene.shows(channel, "removed")
    await scene.until(lambda: not used.messages)
    assert [message.interaction for message in channel.from_bot] == [None]


# Keep this one last: it leaves the installation without a chat model.
async def test_sigterm_finishes_the_answer_and_the_thread_goes_on_after_a_restart(scene):
    release = asyncio.Event()
    scene.model.answer = ["ANSWERED\nInstall Docker on Linux ", release, "with apt install docker.io [1]."]
    message = await scene.discord.mention(scene.alice, scene.channels.pop(), "How can I install Docker on Linux?")
    await scene.until(lambda: scene.model.prompts("answer"))
    scene.bot.process.send_signal(signal.SIGTERM)
    await scene.bot.logged("Finishing the answers under way")
    release.set()
    assert await asyncio.wait_for(scene.bot.process.wait(), PATIENCE) == 0
    assert "apt install" in message.thread.text

    write_project(scene.folder, scene.discord.config)  # it starts much sooner with no chat model
    message.thread.archived = True
    await scene.start()
    await scene.discord.say(scene.alice, message.thread, FOLLOW_UP)
    await scene.shows(message.thread, "Docker Desktop|Documents folder")
    assert "Docker Desktop" in message.thread.from_bot[-1].content
