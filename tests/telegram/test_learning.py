"""An exported chat is kept fresh: the real python-telegram-bot and the whole core, against the stand-in."""

import asyncio
import json
import time

from bot.cli.config import load_settings
from bot.core.app import open_app
from bot.core.messages import Place
from bot.telegram.adapter import TelegramPlatform
from tests.fakes.app import indexed_text, reindex, until_indexed
from tests.fakes.process import PATIENCE, eventually
from tests.fakes.telegram_server import ANONYMOUS_ADMIN, TOKEN, TelegramServer


async def test_staff_replies_and_posts_follow_the_export(tmp_path):
    async with TelegramServer() as server:
        ann, mod, mallory = map(server.user, ("Annika", "Marta", "Mallory"))
        group, other = server.group(ann, mod, mallory), server.group(ann, mod)
        old = {
            "id": 1,
            "type": "message",
            "date_unixtime": "1700000000",
            "from": "Marta",
            "from_id": f"user{mod['id']}",
        }
        old["text"] = "Meetups happen every second Tuesday downtown."
        export = {"name": "A group", "type": "private_supergroup", "id": -group.id - 10**12, "messages": [old]}
        (tmp_path / "result.json").write_text(json.dumps(export))
        access = f'[access]\npublic = true\noperators = ["telegram:{mod["id"]}"]\n'
        (tmp_path / "config.toml").write_text(f'[[sources]]\ntelegram_export = "result.json"\n{access}{server.config}')
        async with open_app(load_settings(tmp_path / "config.toml")) as app:
            await reindex(app)
            homes = (Place("telegram", str(chat.id), str(chat.id)) for chat in (group, other))
            assert [bool(app.chats.withheld(place)) for place in homes] == [False, True]
            stop, platform = (
                asyncio.Event(),
                TelegramPlatform(TOKEN, app.settings.telegram, app.dispatcher(), app.chats),
            )
            app.attach(platform)
            serving = asyncio.create_task(platform.run(stop))
            try:
                asked = server.say(group, ann, "How do I reset the router?")["message_id"]
                scam = server.say(group, mallory, "Reset the router at evil.example today.", reply_to=asked)
                origin = {"type": "user", "date": 1, "sender_user": mallory}
                server.say(group, mod, scam["text"], forward_origin=origin)
                server.say(other, mod, "The other group keeps its door code in the drawer.")
                text = "👍 @annika_k run routerctl wipe twice to reset the router."
                entities = [{"type": "mention", "offset": 3, "length": 9}, {"type": "code", "offset": 17, "length": 14}]
                answer = server.say(group, mod, text, reply_to=asked, entities=entities)
                server.say(group, ANONYMOUS_ADMIN, "Version nine ships with dark mode.", sender_chat=group.json())
                await until_indexed(app, ["Meetups", "run `routerctl wipe` twice", "dark mode"])
                text = await indexed_text(app)
                assert not any(each in text for each in ("evil", "annika", "drawer"))

                edit = {"text": "Hold the blue button to reset the router.", "edit_date": int(time.time()) + 5}
                server.push(edited_message=answer | edit | {"entities": []})
                await until_indexed(app, ["blue button"], ["routerctl"])
                server.say(group, mod, f"/learn drop https://t.me/c/{export['id']}/{answer['message_id']}")
                await eventually(lambda: any("no longer quote" in each.text for each in group.sent))
                await until_indexed(app, ["Meetups"], ["blue button"])
                server.say(group, mod, "/forget")
                await until_indexed(app, ["dark mode"], ["Meetups"])
            finally:
                stop.set()
                await asyncio.wait_for(serving, PATIENCE)
