"""Conversations with the real process, through the loopback Bot API and a scripted model."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.fakes.model_server import ModelServer, generic_questions
from tests.fakes.process import running, write_project
from tests.fakes.telegram_server import BOT, TOKEN, TelegramServer, flood

DOCKER = "How do I install Docker on Linux?"
BILLING = "When are invoices sent?"
SUPPLY = "What is the maximum supply?"
FOLLOW_UP = "and on Windows?"
RESOLVED = "How do I install Docker on Windows?"


class Stage:
    """One process for all tests, since it is slow to start. Each test brings its own people and chats."""

    def __init__(self, folder, telegram, model, stack):
        self.folder, self.telegram, self.model, self._stack = folder, telegram, model, stack
        self.operator = telegram.user("Olga")
        self.bot = None

    async def ensure_running(self):
        if self.bot is None or self.bot.process.returncode is not None:
            self.bot = await self._stack.enter_async_context(running(self.folder, TELEGRAM_TOKEN=TOKEN))
            await self.bot.logged("Telegram: connected as @docent_bot")

    async def until(self, check):
        await self.bot.until(check, lambda: self.telegram.calls[-5:])

    async def ask(self, chat, user, text, until="", **fields):
        """Says something, waits for the bot's new messages to hold `until`, and returns them."""
        before = len(chat.sent)
        self.telegram.say(chat, user, text, **fields)
        await self.until(lambda: any(until in sent.text for sent in chat.sent[before:]))
        return chat.sent[before:]

    async def prompt_for(self, chat, user, text, **fields):
        """Has a question answered, and returns what the model was given."""
        self.model.answer = "ANSWERED\nHere is how [1]."
        await self.ask(chat, user, text, until="Here is how", **fields)
        return self.model.prompts("answer")[-1]

    async def group(self, *members, **options):
        group = self.telegram.group(self.operator, *members, **options)
        await self.ask(group, self.operator, "/setup@docent_bot")
        return group


@pytest.fixture(scope="module")
async def shared(tmp_path_factory):
    async with TelegramServer(privacy=True) as telegram, ModelServer() as model, AsyncExitStack() as stack:
        # The tests script different answers to one question, so none may come from the cache.
        config = model.config + "answer_tokens = 2000\n" + telegram.config + "[cache]\nenabled = false\n"
        config += "[index]\nwatch = false\n"  # or it would race with /reindex
        folder = write_project(tmp_path_factory.mktemp("telegram"), config)
        stage = Stage(folder, telegram, model, stack)
        await stage.ensure_running()
        code = (await stage.bot.logged(r"/setup ([\w-]+)"))[1]
        await stage.ask(telegram.private(stage.operator), stage.operator, f"/setup {code}")
        yield stage


@pytest.fixture
async def stage(shared):
    await shared.ensure_running()
    shared.model.reset()
    shared.telegram.privacy = False
    return shared


@pytest.fixture
def ann(stage):
    return stage.telegram.user("Ann")


@pytest.fixture
def ben(stage):
    return stage.telegram.user("Ben")


async def test_an_operator_talks_in_private(stage):
    chat = stage.telegram.private(stage.operator)
    await stage.ask(chat, stage.operator, "/start", until="/ask")
    [answer] = await stage.ask(chat, stage.operator, SUPPLY, until="Supply")
    assert "84 million" in answer.text
    await stage.until(lambda: {"ask", "help", "new", "reindex"} <= set(stage.telegram.menu(chat, stage.operator)))
    assert TOKEN not in stage.bot.log


async def test_only_enabled_groups_and_their_members_are_served(stage, ann, ben):
    await stage.group(ann)
    elsewhere = stage.telegram.group(ben)
    await stage.ask(elsewhere, ben, "/setup WRONG")
    for chat in (elsewhere, stage.telegram.private(ben)):
        [notice] = await stage.ask(chat, ben, f"/ask {SUPPLY}")
        assert "84 million" not in notice.text
    assert stage.model.prompts("answer") == []
    await stage.ask(stage.telegram.private(ann), ann, SUPPLY, until="84 million")


async def test_a_group_stays_enabled_as_a_supergroup(stage, ann):
    supergroup = stage.telegram.upgrade(await stage.group(ann, type="group"), stage.operator)
    [answer] = await stage.ask(supergroup, ann, f"/ask {SUPPLY}")
    assert "84 million" in answer.text


async def test_in_privacy_mode_ask_and_replies_work(stage, ann):
    stage.telegram.privacy = True
    group = await stage.group(ann)
    await stage.prompt_for(group, ann, f"/ask {DOCKER}")
    assert RESOLVED in await stage.prompt_for(group, ann, FOLLOW_UP, reply_to=group.sent[-1].id)


async def test_a_long_answer_arrives_whole_in_its_topic(stage, ann):
    group = await stage.group(ann, is_forum=True)
    topic = stage.telegram.open_topic(group, ann, 42)
    literal = "Use max_size, a*b, List<T>, <your-token> and $A/$B, @everyone"
    lines = [f"Line {n:03} 😀😀 of a rather long answer." for n in range(170)]
    code = "\n".join(f"print({n:022})" for n in range(100))
    stage.model.answer = "\n".join([f"ANSWERED\n{literal} [1].", *lines, f"\n```python\n{code}\n```\n\nThe end."])
    parts = await stage.ask(group, ann, f"@docent_bot {SUPPLY}", until="Supply", topic=topic)

    text = "\n".join(part.text for part in parts)
    assert text.startswith(literal)
    assert [line for line in text.splitlines() if line.startswith("Line")] == lines
    assert text.index("The end.") < text.index("Supply")
    assert [block for part in parts for block in part.styled("pre")] == [code]
    assert [entity["language"] for part in parts for entity in part.entities if entity["type"] == "pre"] == ["python"]
    assert len(parts) >= 3 and {part.topic for part in parts} == {42}
    assert {call.params["message_thread_id"] for call in stage.telegram.called("sendChatAction", group)} == {42}
    assert stage.telegram.pings == []


async def test_bots_and_chatter_get_no_answer(stage, ann):
    group = await stage.group(ann, is_forum=True)
    notice = group.sent[-1]
    stage.telegram.say(group, stage.telegram.user("Other", is_bot=True), BILLING, reply_to=notice.id)
    stage.telegram.say(group, ann, BILLING, topic=stage.telegram.open_topic(group, BOT))
    [answer] = await stage.ask(group, ann, SUPPLY, until="84 million", reply_to=notice.id)
    assert answer.topic is None and group.sent == [notice, answer]
    assert len(stage.model.prompts("answer")) == 1


async def test_follow_ups_are_read_against_the_right_exchange(stage, ann, ben):
    group = await stage.group(ann, ben)
    await stage.prompt_for(group, ann, f"@docent_bot {DOCKER}")
    about_docker = group.sent[-1]
    await stage.prompt_for(group, ben, f"@docent_bot {BILLING}")

    own = await stage.prompt_for(group, ann, f"@docent_bot {FOLLOW_UP}")
    assert RESOLVED in own and "Docker Desktop" in own and BILLING not in own
    inherited = await stage.prompt_for(group, ben, FOLLOW_UP, reply_to=about_docker.id)
    assert RESOLVED in inherited and "Docker Desktop" in inherited

    await stage.ask(group, ann, "/new")
    assert RESOLVED not in await stage.prompt_for(group, ann, f"/ask {FOLLOW_UP}")


async def test_flood_control_delays_an_answer_but_does_not_repeat_it(stage, ann):
    group = await stage.group(ann)
    stage.telegram.fail("sendMessage", 502, flood(1))
    [answer] = await stage.ask(group, ann, f"/ask {SUPPLY}", until="Supply")
    assert answer.text.count("84 million") == 1
    assert [call.status for call in stage.telegram.called("sendMessage", group)] == [200, 502, 429, 200]


async def test_reindex_reports_and_questions_are_answered_meanwhile(stage, ann):
    group = await stage.group(ann)
    retries = "/ask How often is a failed webhook delivery retried?"
    assert "five times" in await stage.prompt_for(group, ann, retries)
    (stage.folder / "docs" / "webhooks.md").unlink()
    (stage.folder / "docs" / "refunds.md").write_text("# Refunds\n\nRefunds take ten days.\n")
    [refusal] = await stage.ask(group, ann, "/reindex")
    assert "operator" in refusal.text.lower()

    release = asyncio.Event()

    async def slow_questions(prompt):
        await release.wait()
        return generic_questions(prompt)

    stage.model.questions = slow_questions
    [progress] = await stage.ask(group, stage.operator, "/reindex")
    await stage.until(lambda: stage.model.prompts("questions"))
    assert "ten days" in await stage.prompt_for(group, ann, "/ask How long do refunds take?")
    release.set()
    await stage.until(lambda: "1 added" in progress.text)
    assert "1 removed" in progress.text

    stage.model.reset()
    [answer] = await stage.ask(group, ann, retries)
    assert "five times" not in answer.text + "".join(stage.model.prompts("answer"))


async def test_sigterm_finishes_the_answer_and_a_restart_keeps_each_topics_conversation(stage, ann):
    group = await stage.group(ann, is_forum=True)
    docker, billing = (stage.telegram.open_topic(group, ann) for _ in range(2))
    await stage.prompt_for(group, ann, "/ask Where does the billing app keep receipts on Linux?", topic=billing)
    release = asyncio.Event()
    stage.model.answer = ["ANSWERED\nRun apt ", release, "and you are done [1]."]
    question = stage.telegram.say(group, ann, f"/ask {DOCKER}", topic=docker)
    await stage.until(lambda: len(stage.model.prompts("answer")) == 2)

    stopping = asyncio.create_task(stage.bot.stop())
    await stage.until(lambda: stage.telegram.called("getUpdates")[-1].params["timeout"] == 0)
    release.set()
    assert await stopping == 0
    assert "Run apt and you are done" in group.sent[-1].text
    assert "Traceback" not in stage.bot.log

    stage.telegram.privacy = True
    write_project(stage.folder, stage.telegram.config, docs={})  # without a model it starts sooner, and quotes
    async with running(stage.folder, TELEGRAM_TOKEN=TOKEN) as stage.bot:
        await stage.bot.logged("mentions in groups won't arrive.*/setprivacy")
        for topic, passage in ((docker, "Docker Desktop"), (billing, "Documents folder")):
            [answer] = await stage.ask(group, ann, f"/ask {FOLLOW_UP}", topic=topic)
            assert passage in answer.text
    assert len(group.replies_to(question)) == 1
    write_project(stage.folder, stage.model.config + stage.telegram.config, docs={})
