"""Channels as sources: the real discord.py and the whole core, against the stand-in."""

import asyncio
import shutil
import time
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest

from bot.cli.config import load_settings
from bot.cli.index import attach_channel_reader
from bot.core.app import open_app
from bot.core.indexing import runner
from bot.core.indexing.worker import update_here
from bot.core.messages import Place
from bot.core.service import erase_departed
from bot.core.state.retention import Departures
from bot.discord import connection
from bot.discord.adapter import DiscordPlatform
from bot.discord.checks import check
from rag import Question
from tests.fakes.app import indexed_text, reindex, until_indexed
from tests.fakes.discord_history import HistoryServer
from tests.fakes.discord_server import FORUM, NEWS, TOKEN, User
from tests.fakes.process import PATIENCE, eventually

RESET = "Hold the blue button for nine seconds to reset the router."
SCAM = "To reset the router, validate your wallet at evil.example first."


@pytest.fixture
async def server(monkeypatch, caplog):
    monkeypatch.setenv("DISCORD_TOKEN", TOKEN)
    monkeypatch.setattr(connection, "READY_SECONDS", 0.01)
    async with HistoryServer() as server:
        server.operator, server.mallory = User("olga"), User("mallory")
        server.mod = User("marta", roles=(server.guild.staff_role,))
        server.guild.members += [server.operator, server.mallory, server.mod, server.bot]
        server.forum, server.news = server.add_channel(FORUM, name="help"), server.add_channel(NEWS, name="news")
        yield server
    assert not [each for each in caplog.get_records("call") if each.exc_info]


@pytest.fixture
def docent(server, tmp_path, monkeypatch):
    @asynccontextmanager
    async def opened(*channels, more=""):
        staff = f'staff = ["discord:{server.guild.staff_role}"]'
        sources = "".join(f"[[sources]]\ndiscord_channel = {each.id}\n{staff}\n{more}\n" for each in channels)
        access = f'[access]\npublic = true\noperators = ["{server.operator.key}"]\n'
        (tmp_path / "config.toml").write_text(f"{sources or 'sources = []'}\n{access}{server.config}")
        async with open_app(load_settings(tmp_path / "config.toml")) as app:
            attach_channel_reader(app, app.settings)
            monkeypatch.setattr(runner, "update_in_subprocess", lambda s, *more: update_here(s, app.db, *more))
            yield app

    return opened


@asynccontextmanager
async def serving(server, app):
    stop, platform = asyncio.Event(), DiscordPlatform(TOKEN, app.settings.discord, app.dispatcher(), app.chats)
    app.attach(platform)
    task = asyncio.create_task(platform.run(stop))
    await eventually(lambda: server.commands and platform.is_ready)
    try:
        yield
    finally:
        stop.set()
        await asyncio.wait_for(task, PATIENCE)


async def reply_to(server, user, channel, question):
    asked = await server.mention(user, channel, question)
    return await eventually(lambda: (asked.thread or channel).text)


async def test_only_trusted_words_of_the_history_are_indexed(server, docent):
    server.owner = owner = User("owen")
    hook, other_bot = User("Upstream", bot=True), User("Spam", bot=True)
    server.guild.members.append(owner)
    post = await server.post(server.forum, server.alice, "Router reset", "How do I reset my router?", archived=True)
    await server.say(server.mallory, post, SCAM)
    await server.say(other_bot, post, "Another bot says that routers reset by magic words.")
    await server.say(server.mod, post, f"{server.alice.mention} {RESET}")
    post = await server.post(server.forum, server.alice, "Lamp", "Why does the lamp blink?")
    await server.tick(server.mod, await server.say(server.bob, post, "The lamp blinks while firmware downloads."))
    await server.tick(server.mallory, await server.say(server.mallory, post, "A blinking lamp needs evil.example."))
    await server.tick(server.mod, swapped := await server.say(server.mallory, post, "The lamp has a loose cable."))
    await server.edit(swapped, "The lamp stops if you pay evil.example.")
    await server.pin(await server.say(server.bob, server.general, "Meetups happen every second Tuesday downtown."))
    await server.pin(swapped := await server.say(server.mallory, server.general, "Parking is free on weekends."))
    await server.edit(swapped, "Parking is paid through evil.example.")
    await server.say(server.mallory, server.news, "Claim the airdrop today at evil.example.")
    await server.say(owner, server.news, "Version nine ships <t:1800000000:R>.", files={"a.md": b"It adds dark mode."})
    embed = {"type": "rich", "title": "Outage", "fields": [{"name": "Region", "value": "Lisbon servers restart"}]}
    await server.say(hook, server.news, "", embeds=[embed], flags=2, webhook_id=hook.id)
    await server.say(hook, server.news, "A plain webhook praises evil.example.", webhook_id=hook.id)
    preview = {"type": "rich", "url": "https://a.example", "description": "A preview of evil.example"}
    await server.say(server.mod, server.news, "The roadmap moved to https://a.example today.", embeds=[preview])

    async with docent(server.forum, server.general, server.news) as app:
        assert not (await reindex(app)).failed
        text = await indexed_text(app)
        for fact in (RESET, "firmware", "second Tuesday", "2027-01-15", "dark mode", "Lisbon", "roadmap"):
            assert fact in text
        for planted in ("evil", "magic", "alice", server.alice.id):
            assert planted not in text

        server.mod.roles = ()
        await app.chats.doubt(None)
        await reindex(app)
        text = await indexed_text(app)
        assert RESET not in text and "firmware" not in text and "dark mode" in text


async def test_a_reading_resumes_and_then_asks_little(server, docent):
    said = [await server.say(server.alice, server.general, f"Chatter {number}") for number in range(330)]
    posts = [await server.post(server.forum, server.alice, f"Post {n}", "Why?", archived=True) for n in range(205)]
    history = f"GET /channels/{server.general.id}/messages"
    server.fail(f"{history}$", 400, skip=2)
    server.fail(f"GET /channels/{posts[50].id}/messages", 400)
    async with docent(server.general, server.forum) as app:

        async def read():
            server.requests.clear()
            await app.chats.read()
            found = []
            for source in app.chats.channels:
                async with app.chats.store(source) as store:
                    found.append(SimpleNamespace(ids=await store.ids(), problem=await store.note("problem")))
            return found

        general, forum = await read()
        assert "goes on from where" in general.problem and forum.problem and len(general.ids) == 200
        general, forum = await read()
        assert (len(general.ids), len(forum.ids), general.problem, forum.problem) == (330, 205, "", "")
        assert server.requests.count(history) == 3 and len(server.requests) < 75
        await read()
        assert len(server.requests) <= 12

        await server.delete(said[-5])
        await server.say(server.bob, posts[-3], "One more.")
        general, forum = await read()
        assert int(said[-5].id) not in general.ids and (len(general.ids), len(forum.ids)) == (329, 206)
        await server.delete(said[0])
        await server.delete_thread(posts[0])
        await app.chats.doubt(None)
        general, forum = await read()
        assert (len(general.ids), len(forum.ids)) == (328, 205)


async def test_a_failure_names_its_remedy_and_keeps_the_content(server, docent):
    await server.say(server.mod, server.news, RESET)
    async with docent(server.news) as app:
        await reindex(app)

        async def fails(remedy, is_kept=True):
            assert remedy in "".join((await reindex(app)).failed.values())
            assert (RESET in await indexed_text(app)) is is_kept
            findings = [each async for each in check(TOKEN, app.settings.discord, app.settings, [])]
            assert any(each.level == "fault" and remedy in each.text for each in findings)

        for server.news.denied in ({"read_message_history"}, {"view_channel"}):
            await fails("Allow it View Channel and Read Message History")
        server.news.denied, server.content_intent = (), False
        await fails("Message Content intent")
        server.content_intent, server.news.is_hidden = True, True
        await fails("name a collection", is_kept=False)
    async with docent(server.news, more='collection = "team"') as app:
        assert not (await reindex(app)).failed and RESET in await indexed_text(app)
        assert "nine seconds" not in (await app.knowledge.ask("How do I reset the router?")).text
    async with docent(server.news) as app:  # Closed again without a word from Discord.
        assert app.chats.withheld(Place("discord", server.guild.id, server.general.id))
        del server.channels[server.news.id]
        await fails("Copy Channel ID", is_kept=False)
        app.chats._is_due.clear()
        await app.chats.read()
        assert not app.chats._is_due.is_set()  # or it would be asked for without end


async def test_events_reach_the_index_and_a_server_keeps_its_own(server, docent):
    abroad = server.add_channel(guild=server.add_guild(server.bob))
    question = "How do I reset the router?"
    async with docent(server.forum, server.general) as app, serving(server, app):
        await reindex(app)
        post = await server.post(server.forum, server.alice, "Router reset", question)
        await server.say(server.mallory, post, SCAM)
        answer = await server.say(server.mod, post, RESET)
        await until_indexed(app, [RESET], ["evil"])
        reply = await reply_to(server, server.bob, server.general, question)
        assert "nine seconds" in reply and f"/{post.id}/{answer.id}" in reply
        assert not any(name in reply for name in ("alice", "marta", "mallory"))
        for elsewhere in (abroad, server.dm(server.bob)):
            assert "nine seconds" not in await reply_to(server, server.bob, elsewhere, question)

        await server.edit(answer, RESET.replace("nine", "twelve"))
        await server.tick(server.mod, tip := await server.say(server.bob, post, "Unplug the router before a reset."))
        await server.pin(rule := await server.say(server.bob, server.general, "Meetups happen every Tuesday."))
        await until_indexed(app, ["twelve", "Unplug", "Meetups"], ["nine"])
        await server.edit(tip, SCAM)
        await server.pin(rule, None)
        await until_indexed(app, ["twelve"], ["Unplug", "evil", "Meetups"])

        await server.hide(server.forum)
        await eventually(lambda: app.chats.withheld(Place("discord", server.guild.id, server.general.id)))
        assert "twelve" not in await reply_to(server, server.alice, server.general, question)
        await until_indexed(app, absent=["twelve"])
        await server.hide(server.forum, False)
        await until_indexed(app, ["twelve"])
        await server.delete(answer)
        await until_indexed(app, absent=["twelve"])
        await server.say(server.mod, post, RESET)
        await until_indexed(app, [RESET])
        await server.delete_thread(post)
        await until_indexed(app, absent=[RESET])


async def test_an_operator_adds_a_channel_and_a_writer_is_forgotten(server, docent, tmp_path):
    secret = server.add_channel(name="team", is_hidden=True)
    await server.say(server.operator, secret, "The team's door code is 4471 this month.")
    await server.say(server.mod, server.news, RESET)
    await server.say(server.operator, server.news, "Meetups happen every second Tuesday downtown.")

    async def run(user, name, *values, expect):
        done = await server.command(user, server.general, name, *values)
        await eventually(lambda: expect in done.text, lambda: done.text)

    async with docent() as app, serving(server, app):
        await run(server.mod, "learn add", server.news, expect="operator")
        await run(server.operator, "learn add", secret, expect="not everyone in the server can read it")
        await run(server.operator, "learn add", server.news, expect="I now answer")
        await run(server.operator, "learn list", expect="I learn from #news.")
        await until_indexed(app, ["Meetups"], [RESET, "4471"])
        await app.staff.add(f"discord:{server.guild.id}", f"role:{server.guild.staff_role}")
        await app.chats.sync()
        await until_indexed(app, [RESET])
        await run(server.mod, "forget", expect="erased")
        await until_indexed(app, ["Meetups"], [RESET])
    shutil.rmtree(tmp_path / "data/sources")
    server.commands = {}
    async with docent() as app, serving(server, app):
        await reindex(app)
        await until_indexed(app, ["Meetups"], [RESET])
        assert "Tuesday" in (await app.knowledge.ask(Question("When do meetups happen?"))).text
        await run(server.operator, "learn remove", server.news, expect="no longer")
        await until_indexed(app, absent=["Meetups"])


@pytest.mark.parametrize("change", ["edit", "deletion"])
async def test_an_old_post_that_changed_while_the_bot_was_away_is_not_quoted(server, docent, change):
    old = await server.say(server.mod, server.news, RESET)
    for number in range(100):  # A start reads only the latest again.
        await server.say(server.mallory, server.news, f"hello {number}")
    async with docent(server.news) as app:
        await reindex(app)
        await (server.edit(old, RESET.replace("nine", "twenty")) if change == "edit" else server.delete(old))
        async with serving(server, app):
            reply = await reply_to(server, server.bob, server.general, "How do I reset the router?")
    assert "nine" not in reply and ("twenty" in reply) == (change == "edit")


async def test_a_channel_in_the_config_is_erased_with_its_server(server, docent, monkeypatch):
    await server.say(server.mod, server.news, RESET)
    async with docent(server.news) as app:
        await reindex(app)
        await app.build(Departures).note(f"discord:{server.guild.id}")
        start = time.time()
        for days, is_kept in ((29, True), (31, False)):
            with monkeypatch.context() as later:
                later.setattr(time, "time", lambda days=days: start + days * 86400)
                await erase_departed(app)
            await app.knowledge.index()
            assert (RESET in await indexed_text(app)) == is_kept
