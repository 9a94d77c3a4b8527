"""Three real processes that share a PostgreSQL, a Telegram webhook and two Discord shards."""

import asyncio
import json
import signal
from contextlib import AsyncExitStack

import asyncpg
import pytest

from bot.core.state.db import postgres as driver
from bot.core.state.db.base import StateError
from bot.core.state.jobs import Job, Jobs
from tests.fakes import discord_server, telegram_server
from tests.fakes.chat import ANN, chatting
from tests.fakes.model_server import ModelServer
from tests.fakes.process import PATIENCE, QUOTED_SUPPLY, eventually, running, write_project

pytestmark = pytest.mark.postgres

SUPPLY = "What is the maximum supply?"
SHARDS = (0, 1, 1)  # The last two nodes both hear shard 1.
CAP = 1.0


class Cluster:
    """Starting it is slow, so the tests share it. The last one kills a node."""

    def __init__(self, folder, url, telegram, discord, model):
        self.url, self.telegram, self.discord, self.model = url, telegram, discord, model
        self.folders = [folder / str(number) for number in range(3)]
        self.operator = telegram.user("Olga")
        self.channels = [discord.add_channel(guild=discord.add_guild(discord.alice, shard=shard)) for shard in (0, 1)]
        self.nodes, self.ports = [], []

    async def start(self, stack):
        for folder, shard in zip(self.folders, SHARDS, strict=True):
            config = f"""state_url = "{self.url}"
                access = {{ public = true, operators = ["telegram:{self.operator["id"]}"] }}
                cache.enabled = false
                index.questions = 0
                {self.model.config.replace("scripted", "gpt-4o-mini")}daily_dollars = {CAP}
                {self.discord.config}shard_count = 2
                shard_ids = [{shard}]
                {self.telegram.config}webhook_url = "https://bot.example.org/telegram"
                webhook_port = 0
            """
            tokens = {"DISCORD_TOKEN": discord_server.TOKEN, "TELEGRAM_TOKEN": telegram_server.TOKEN}
            self.nodes.append(await stack.enter_async_context(running(write_project(folder, config), **tokens)))
        for node in self.nodes:
            self.ports.append(int((await node.logged(r"webhook listens on 127\.0\.0\.1:(\d+)"))[1]))
            await node.logged("Telegram: connected")
            await node.logged("Discord: connected")

    async def say(self, node, text, user=None):
        """Returns the private chat, of a new person by default."""
        user = user or self.telegram.user("Ann")
        self.telegram.say(chat := self.telegram.private(user), user, text)
        [self.last_update] = await self.telegram.deliver(self.ports[node])
        return chat

    async def shows(self, chat, text):
        return await eventually(lambda: next((sent for sent in chat.sent if text in sent.text), None), lambda: chat)

    async def value(self, sql):
        connection = await asyncpg.connect(self.url)
        try:
            return await connection.fetchval(sql)
        finally:
            await connection.close()

    async def holds(self, sql):
        async with asyncio.timeout(PATIENCE):
            while not await self.value(sql):
                await asyncio.sleep(0.1)

    async def settled(self):
        await self.holds("SELECT count(job) = 0 FROM jobs")

    def stall(self):
        """Answers stop after their first sentence, until the event is set."""
        gate = asyncio.Event()
        self.model.answer = ["ANSWERED\nThe maximum supply is 84 million coins [1].\n\nThat is ", gate, "the end."]
        return gate


@pytest.fixture(scope="module")
async def shared(tmp_path_factory, postgres):
    async with AsyncExitStack() as stack:
        servers = (telegram_server.TelegramServer(), discord_server.DiscordServer(), ModelServer())
        servers = [await stack.enter_async_context(server) for server in servers]
        cluster = Cluster(tmp_path_factory.mktemp("nodes"), await postgres.new_database(), *servers)
        await cluster.start(stack)
        yield cluster


@pytest.fixture
async def cluster(shared):
    shared.model.reset()
    yield shared
    for node in shared.nodes:
        if node.process.returncode != -signal.SIGKILL:  # Its orphaned indexer may complain.
            assert "Traceback" not in node.log and "Warning" not in node.log, node.log


async def test_questions_let_go_during_a_long_outage_are_not_stranded(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr(driver, "_GRACE_SECONDS", 0)
    async with chatting(tmp_path) as chat, driver.open_postgres(await postgres.new_database()) as db:
        jobs, (done, waiting) = Jobs(db), (Job(chat.incoming(ANN, SUPPLY)) for _ in range(2))
        assert await jobs.add(done, ANN.key) and await jobs.add(waiting, ANN.key)
        await asyncio.to_thread(postgres.stop)
        try:
            with monkeypatch.context() as patch:
                patch.setattr(driver, "_PATIENCE_SECONDS", 0.01)
                for let_go in (jobs.finish(done.id), jobs.put_off(waiting.id, 0)):
                    with pytest.raises(StateError):
                        await let_go
        finally:
            await asyncio.to_thread(postgres.start)
        assert [job.id for job in await jobs.take_over(["discord"], 10)] == [waiting.id]
        assert await db.run("SELECT id FROM jobs WHERE job IS NULL") == [(done.id,)]


async def test_a_conversation_moves_between_nodes_and_a_repeat_is_ignored(cluster):
    ann, telegram = cluster.telegram.user("Ann"), cluster.telegram
    chat = await cluster.say(0, "How do I install Docker on Linux?", ann)
    assert await telegram.post(cluster.ports[1], json.dumps(cluster.last_update)) == 200
    await cluster.say(1, "and on Windows?", ann)
    await cluster.settled()
    first, second = chat.sent
    assert "apt install" in first.text and "Docker Desktop" in second.text
    assert "How do I install Docker on Windows?" in cluster.model.prompts("answer")[-1]
    telegram.press(first, ann, first.buttons[0]["callback_data"])
    await telegram.deliver(cluster.ports[2])
    await cluster.holds("SELECT count(*) = 1 FROM votes")


async def test_a_shard_on_two_nodes_answers_once(cluster):
    discord = cluster.discord
    question = await discord.mention(discord.alice, cluster.channels[1], SUPPLY)
    await eventually(lambda: question.thread and "84 million" in question.thread.text)
    await cluster.settled()
    assert len(question.thread.from_bot) == len(cluster.model.prompts("answer")) == 1
    assert sum(request.endswith("/commands") for request in discord.requests) == 1


async def test_reindex_on_one_node_reaches_all(cluster):
    for folder in cluster.folders:
        (folder / "docs/parking.md").write_text("# Parking\n\nVisitors park their bicycles behind the boathouse.\n")
    before = [node.log.count("Index: ") for node in cluster.nodes]
    chat = await cluster.say(0, "/reindex", cluster.operator)
    await eventually(lambda: all(cluster.nodes[other].log.count("Index: ") > before[other] for other in (1, 2)))
    await cluster.shows(chat, "1 added")
    for node in range(3):
        await cluster.shows(await cluster.say(node, "Where do visitors park their bicycles?"), "boathouse")
    await cluster.settled()


async def test_the_spend_cap_holds_across_nodes(cluster):
    await cluster.value("UPDATE spend SET dollars = 0")
    gate = cluster.stall()
    await cluster.say(0, SUPPLY)
    await eventually(lambda: cluster.model.prompts("answer"))
    await cluster.value(f"UPDATE spend SET dollars = {CAP} - 1.5 * dollars")  # room for one more such call
    chats = await asyncio.gather(*(cluster.say(node, SUPPLY) for node in (0, 1, 2, 0, 1, 2)))
    await eventually(lambda: all(chat.sent for chat in chats))
    assert sum(QUOTED_SUPPLY in chat.sent[0].text for chat in chats) == 5
    assert len(cluster.model.prompts("answer")) == 2
    assert await cluster.value("SELECT max(dollars) FROM spend") <= CAP
    gate.set()
    await cluster.settled()
    await cluster.value("UPDATE spend SET dollars = 0")


async def test_the_nodes_outlast_a_restart_of_postgres(cluster, postgres):
    gate = cluster.stall()
    chats = [await cluster.say(node, SUPPLY) for node in range(3)]
    await eventually(lambda: all(chat.sent for chat in chats))
    await asyncio.to_thread(postgres.stop)
    try:
        gate.set()
        for node in cluster.nodes:
            await node.logged("PostgreSQL does not answer")
    finally:
        await asyncio.to_thread(postgres.start)
    for node in cluster.nodes:
        await node.logged("PostgreSQL answers again")
    chats += [await cluster.say(node, SUPPLY) for node in range(3)]
    await cluster.settled()
    assert [["the end" in sent.text for sent in chat.sent] for chat in chats] == [[True]] * 6
    assert len(cluster.model.prompts("answer")) == 6


async def test_another_node_finishes_the_drafts_of_one_that_is_killed(cluster):
    gate, discord = cluster.stall(), cluster.discord
    chat = await cluster.say(0, SUPPLY)
    question = await discord.mention(discord.alice, cluster.channels[0], SUPPLY)  # No other node has this shard.
    await cluster.holds("SELECT count(*) = 2 FROM jobs WHERE json_array_length(job::json -> 'shown') > 0")
    [draft], [discord_draft] = chat.sent, question.thread.from_bot
    assert await cluster.nodes[0].stop(signal.SIGKILL) == -signal.SIGKILL
    gate.set()
    await cluster.settled()
    assert chat.sent == [draft] and "the end" in draft.text
    assert question.thread.from_bot == [discord_draft] and "the end" in discord_draft.content
    assert len(cluster.model.prompts("answer")) == 4
