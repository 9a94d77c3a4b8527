"""/forget reaches the answers that quoted someone's chat messages to other people."""

import json
from contextlib import asynccontextmanager

import pytest

from bot.cli.config import load_settings
from bot.core.app import open_app
from bot.core.messages import Person
from bot.core.state.carry_over import CarryOver
from bot.core.state.db.copy import TABLES, copy_to_file
from bot.core.state.db.sqlite import open_sqlite
from tests.fakes.app import reindex
from tests.fakes.chat import ANN, BEN, PRIVATE, PUBLIC, THREAD, Chat

pytestmark = pytest.mark.state

ASKER, MARTA = (Person(f"telegram:{number}", "Someone") for number in (5, 6))
SHED, HOSE = "How do I unlock the tool shed?", "Where is the garden hose kept?"
SAID = [
    (5, f"{SHED} I have the wombat plot."),
    (6, "Unlock the tool shed with the pelican key."),
    (8, HOSE),
    (7, "The garden hose is kept behind the greenhouse."),
]


@asynccontextmanager
async def learning(folder, more=""):
    items = [
        {
            "id": id,
            "type": "message",
            "date_unixtime": str(1700000000 + 60 * id),
            "from_id": f"user{user}",
            "text": text,
        }
        for id, (user, text) in enumerate(SAID, 1)
    ]
    (folder / "result.json").write_text(json.dumps({"type": "private_supergroup", "id": 9, "messages": items}))
    source = '[[sources]]\ntelegram_export = "result.json"\nshared = true\nstaff = ["telegram:6", "telegram:7"]\n'
    (folder / "config.toml").write_text(source + PUBLIC + more)
    async with open_app(load_settings(folder / "config.toml")) as app:
        await reindex(app)
        yield Chat(app)


async def stored(db):
    return str([[tuple(row) for row in await db.run(f"SELECT * FROM {table}")] for table in TABLES])


async def test_a_quoted_reply_leaves_other_peoples_turns_and_nothing_else_does(tmp_path):
    async with learning(tmp_path) as chat:
        db = chat.docent.db
        await chat.press(ANN, await chat.say(ANN, SHED), "Not helpful")
        await chat.say(BEN, HOSE)
        await chat.say(ASKER, "/forget", PRIVATE)
        assert "pelican" in await stored(db) and "wombat" not in await stored(db)
        await copy_to_file(db, backup := tmp_path / "backup.db")

        await chat.say(MARTA, "/forget", PRIVATE)
        await chat.say(BEN, SHED, THREAD)  # The index has not followed yet.
        left = await stored(db)
        assert "pelican" not in left and "greenhouse" in left
        assert not any(b"pelican" in file.read_bytes() for file in (tmp_path / "data").glob("state.db*"))
        assert len(await db.run("SELECT 1 FROM turns WHERE question = ?", SHED)) == 2
        assert len(await db.run("SELECT 1 FROM votes JOIN gaps USING (turn)")) == 1

        async with open_sqlite(backup) as restored:
            await (await CarryOver.read(db, {})).apply(restored, 5)
            assert "pelican" not in await stored(restored) and "greenhouse" in await stored(restored)


async def test_a_reply_that_was_deleted_since_it_was_quoted_is_forgotten_too(tmp_path):
    async with learning(tmp_path) as chat:
        assert "pelican" in (await chat.say(ANN, SHED)).text
        async with chat.docent.chats.store(chat.docent.settings.sources[0]) as store:
            await store.delete([2])
        await chat.say(MARTA, "/forget", PRIVATE)
        assert "pelican" not in await stored(chat.docent.db)


async def test_what_a_model_made_of_a_reply_is_forgotten_in_follow_ups_too(tmp_path, scripted):
    scripted.answer = "ANSWERED\nUse the pelican key. [1]"
    async with learning(tmp_path, scripted.config) as chat:
        await chat.say(ANN, SHED, THREAD)
        async with chat.docent.chats.store(chat.docent.settings.sources[0]) as store:
            await store.delete([2])
        await reindex(chat.docent)  # So the next answer has it from the conversation alone.
        assert "pelican" in (await chat.say(ANN, HOSE, THREAD)).text
        await chat.say(MARTA, "/forget", PRIVATE)
        left = await stored(chat.docent.db)
    assert "pelican" not in left and SHED in left and HOSE in left


async def test_an_faq_answer_made_from_a_reply_does_not_outlast_its_writer(tmp_path):
    (tmp_path / "faq.toml").write_text(f'[[faq]]\nid = "shed"\nquestions = ["{SHED}"]\n')
    async with learning(tmp_path) as chat:
        assert "pelican" in (await chat.say(ANN, SHED)).text
        await chat.docent.retention.expire(0)
        await chat.say(MARTA, "/forget", PRIVATE)
        assert "pelican" not in await stored(chat.docent.db)
