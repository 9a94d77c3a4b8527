"""An exported chat is kept fresh: the real python-telegram-bot and the whole core, against the stand-in."""

import asyncio
import inspect
import json
import time
from contextlib import asynccontextmanager

import pytest
from telegram import ChatMemberAdministrator

from bot.cli.config import load_settings
from bot.core.app import open_app
from bot.core.indexing import rechecks, runner
from bot.core.indexing.worker import update_here
from bot.core.messages import Place
from bot.telegram import following
from bot.telegram.adapter import TelegramPlatform
from bot.telegram.client import make_bot
from bot.telegram.deletions import find_deleted
from bot.telegram.settings import TelegramSettings
from tests.fakes.app import indexed_text, reindex, until_indexed
from tests.fakes.github_server import GitHubServer, now
from tests.fakes.posts import listed
from tests.fakes.process import PATIENCE, eventually
from tests.fakes.telegram_server import ANONYMOUS_ADMIN, BOT, TOKEN, TelegramServer, flood


@pytest.fixture
async def server():
    async with TelegramServer() as server:
        server.ann, server.mod, server.mallory = map(server.user, ("Annika", "Marta", "Mallory"))
        server.group_writes_per_minute = 10_000
        yield server


def export(folder, group, *messages):
    """Each message is its id, time, sender and text."""
    items = [
        {"id": id, "type": "message", "date_unixtime": str(date), "from_id": f"user{user['id']}", "text": text}
        for id, date, user, text in messages
    ]
    about = {"name": "A group", "type": f"private_{group.type}", "id": -group.id % 10**12}
    (folder / "result.json").write_text(json.dumps(about | {"messages": items}))


@pytest.fixture
def serving(server, tmp_path, monkeypatch):
    @asynccontextmanager
    async def serving(more=""):
        access = f'[access]\npublic = true\noperators = ["telegram:{server.mod["id"]}"]\n[limits]\nper_person = 100\n'
        config = f'[[sources]]\ntelegram_export = "result.json"\n{more}{access}{server.config}'
        (tmp_path / "config.toml").write_text(config)
        async with open_app(load_settings(tmp_path / "config.toml")) as app:
            monkeypatch.setattr(runner, "update_in_subprocess", lambda s, *more: update_here(s, app.db, *more))
            await reindex(app)
            app.attach(platform := TelegramPlatform(TOKEN, app.settings.telegram, app.dispatcher(), app.chats))
            task = asyncio.create_task(platform.run(stop := asyncio.Event()))
            try:
                yield app
            finally:
                stop.set()
                await asyncio.wait_for(task, PATIENCE)

    return serving


async def test_staff_replies_and_posts_follow_the_export(server, serving, tmp_path):
    ann, mod, mallory = server.ann, server.mod, server.mallory
    group, other = server.group(ann, mod, mallory), server.group(ann, mod)
    export(tmp_path, group, (1, 1700000000, mod, "Meetups happen every second Tuesday downtown."))
    async with serving() as app:
        homes = (Place("telegram", str(chat.id), str(chat.id)) for chat in (group, other))
        assert [bool(app.chats.withheld(place)) for place in homes] == [False, True]
        asked = server.say(group, ann, "How do I reset the router?")["message_id"]
        scam = server.say(group, mallory, "Reset the router at evil.example today.", reply_to=asked)
        origin = {"type": "user", "date": 1, "sender_user": mallory}
        server.say(group, mod, scam["text"], forward_origin=origin)
        server.say(other, mod, "The other group keeps its door code in the drawer.")
        text = "go to evil.example\n👍 @annika_k run routerctl wipe twice to reset the <model> router."
        spans = [("blockquote", 0, 18), ("url", 6, 12), ("mention", 22, 9), ("bold", 32, 24), ("code", 36, 14)]
        entities = [{"type": kind, "offset": offset, "length": length} for kind, offset, length in spans]
        answer = server.say(group, mod, text, reply_to=asked, entities=entities)
        server.say(group, ANONYMOUS_ADMIN, "Version nine ships with dark mode.", sender_chat=group.json())
        await until_indexed(app, ["Meetups", "**run `routerctl wipe` twice**", "<model>", "dark mode"])
        text = await indexed_text(app)
        assert not any(each in text for each in ("evil", "annika", "drawer"))

        edit = {"text": "Hold the blue button to reset the router.", "edit_date": int(time.time()) + 5}
        server.push(edited_message=answer | edit | {"entities": []})
        await until_indexed(app, ["blue button"], ["routerctl"])
        server.say(group, mod, f"/learn drop https://t.me/c/{-group.id % 10**12}/{answer['message_id']}")
        await eventually(lambda: any("no longer quote" in each.text for each in group.sent))
        await until_indexed(app, ["Meetups"], ["blue button"])
        server.say(group, mod, "/forget")
        await until_indexed(app, ["dark mode"], ["Meetups"])


async def test_a_formatted_paste_by_staff_is_learned_without_what_it_quotes(server, serving, tmp_path):
    group = server.group(server.ann, server.mod)
    export(tmp_path, group, (1, 1700000000, server.mod, "Meetups happen every second Tuesday downtown."))
    async with serving() as app:
        asked = server.say(group, server.ann, "How do I reset the router?")["message_id"]
        quote = {"type": "blockquote", "blocks": [{"type": "paragraph", "text": "Go to evil.example."}]}
        blocks = [quote, {"type": "paragraph", "text": "Hold the blue button for nine seconds to reset the router."}]
        server.say(group, server.mod, None, reply_to=asked, rich_message={"blocks": blocks})
        await until_indexed(app, ["blue button"])
        assert "evil" not in await indexed_text(app)


async def test_a_basic_groups_ids_are_not_taken_for_the_exporters(server, serving, tmp_path):
    group, mod = server.group(server.mod, server.mallory, type="group"), server.mod
    rule = (7, 1700000000, mod, "Meetups happen every second Tuesday downtown.")
    export(tmp_path, group, rule)
    async with serving() as app:

        async def until(*texts):
            for _ in range(PATIENCE * 50):
                if (found := tuple(post.text for post in (await listed(app.settings))[0])) == texts:
                    return
                await asyncio.sleep(0.02)
            assert found == texts

        server.edit(server.say(group, server.mallory, "hello", message_id=7), "Meetups moved to evil.example.")
        news = server.say(group, mod, "Version nine ships with dark mode.", message_id=8)
        await until(rule[3], news["text"])
        server.edit(news | {"message_id": 3, "date": rule[1]}, moved := "Meetups happen every Friday uptown.")
        await until(moved, news["text"])
        export(tmp_path, group, rule, (40, news["date"], mod, news["text"]))
        await until(moved, news["text"])
        slip = server.say(group, mod, "The hall's door code is 4471.", date=news["date"] + 900)
        await until(moved, news["text"], slip["text"])
        server.say(group, mod, "/learn drop", reply_to=slip["message_id"])
        await until(moved, news["text"])
        for vague in ("every Monday", "?", "https://t.me/c/1/7", "https://t.me/c/1/" + "9" * 19):
            asked = server.say(group, mod, f"/learn drop {vague}")
            assert "cannot tell" in (await eventually(lambda asked=asked: group.replies_to(asked)))[0].text
        server.say(group, mod, "/learn drop ships with DARK mode")  # It has no link, and an id that the bot never saw.
        await until(moved)


@pytest.mark.parametrize("kind", ["group", "supergroup"])
async def test_what_the_bot_saw_arrive_is_checked_in_a_basic_group_and_with_hidden_history(
    server, serving, tmp_path, monkeypatch, kind
):
    for deadline in ("LOOK_SECONDS", "INDEX_SECONDS"):
        monkeypatch.setattr(rechecks, deadline, 10 * PATIENCE)
    group = server.group(server.ann, server.mod, type=kind)
    group.hidden_until = 499
    export(tmp_path, group, (7, 1700000000, server.mod, "Meetups happen every second Tuesday downtown."))

    async def reply(question):
        asked = server.say(group, server.ann, f"/ask {question}")
        return (await eventually(lambda: group.replies_to(asked)))[0].text

    async with serving() as app:
        server.say(group, server.mod, "The hall's door code is 4471.", message_id=500)
        await until_indexed(app, ["4471"])
        group.delete(500)
        assert "4471" not in await reply("What is the hall's door code?")
        assert "Tuesday" in await reply("When do meetups happen?")


@pytest.mark.parametrize(
    ("privacy", "status", "hidden_until", "deleted"),
    [
        (False, "member", 0, [30]),
        (False, "member", 40, []),
        (True, "member", 0, []),
        (True, "administrator", 0, [30]),
    ],
)
async def test_a_message_that_the_bot_may_not_see_is_not_taken_as_deleted(
    server, privacy, status, hidden_until, deleted
):
    group = server.group(server.ann)
    server.privacy, group.hidden_until = privacy, hidden_until
    rights = inspect.signature(ChatMemberAdministrator).parameters.keys() - {"user", "custom_title", "api_kwargs"}
    group.members[BOT["id"]] = {"status": status} | dict.fromkeys(rights, False)
    for id in (*range(1, 20), 31):
        server.say(group, server.ann, "hello", message_id=id)
    async with make_bot(TOKEN, TelegramSettings(api_base=server.url)) as bot:
        assert await find_deleted(bot, group.id, [30, 31]) == deleted


async def test_a_reply_quotes_no_post_that_was_deleted_or_changed(server, serving, tmp_path, monkeypatch):
    for deadline in ("LOOK_SECONDS", "INDEX_SECONDS", "FRESH_SECONDS"):
        monkeypatch.setattr(rechecks, deadline, 10 * PATIENCE)
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    group, hub, router, kiln = server.group(server.ann), GitHubServer(), "How do I reset the router?", "What is Err7?"
    said = [
        (1, 1700000000, server.ann, router),
        (2, 1700000060, server.mod, "Hold the blue button to reset the router."),
        (3, 1700000070, server.mod, "The router's password is then hunter."),
    ]
    for id, *_ in said:
        group.messages[id] = {"message_id": id}
    export(tmp_path, group, *said)
    hub.issue(1, kiln, "The controller shows it.")
    hub.comment(1, "Odile", "MEMBER", "Err7 means a broken thermocouple.")

    async def reply(question):
        group.members[(user := server.user("Guest"))["id"]] = {"status": "member"}
        asked = server.say(group, user, f"/ask {question}")
        return (await eventually(lambda: group.replies_to(asked)))[0].text

    async with (
        hub.serving() as url,
        serving(f'[[sources]]\ngithub_issues = "kiln/fire"\ngithub_api = "{url}"\n') as app,
    ):
        for _ in range(2):
            assert "hunter" in await reply(router)
        assert len(server.called("setMessageReaction")) == 2  # one for each message of the post

        monkeypatch.setattr(rechecks, "FRESH_SECONDS", 0)
        group.delete(3)
        server.fail("setMessageReaction", flood(30))
        assert "hunter" in await reply(router)
        text = await reply(router)
        assert "blue button" in text and "hunter" not in text

        assert "thermocouple" in await reply(kiln)
        hub.comments[0] |= {"body": "Err7 means a stuck relay.", "updated_at": now()}
        assert "stuck relay" in await reply(kiln)

        # While the index is busy, the reply does without the source, and other questions go on.
        monkeypatch.setattr(rechecks, "INDEX_SECONDS", 0)
        hub.comments.clear()
        async with app.indexing._one_at_a_time:
            assert "relay" not in await reply(kiln)
            assert "blue button" in await reply(router)
        await until_indexed(app, absent=["relay"])

        monkeypatch.setattr(rechecks, "LOOK_SECONDS", 0)
        monkeypatch.setattr(following, "find_deleted", lambda *_: asyncio.Event().wait())
        assert "blue button" in await reply(router)
