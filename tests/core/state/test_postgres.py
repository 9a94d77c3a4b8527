"""What is particular to PostgreSQL: moving in and out of it, and processes that share it."""

import asyncio

import pytest

from bot.cli.config import load_settings
from bot.core.state.db import postgres as driver
from bot.core.state.db.connect import open_database
from bot.core.state.db.copy import TABLES
from bot.core.state.jobs import Job, Jobs
from rag import DocentError, no_progress
from tests.fakes.chat import ANN, BEN, OPERATOR, PUBLIC, attached, chatting
from tests.fakes.process import docent, eventually, write_project

pytestmark = pytest.mark.postgres

SUPPLY = "What is the maximum supply?"


async def publish(chat):
    prompt = await chat.say(OPERATOR, "", attachments=attached("wifi.md", "The wifi network is called Heron."))
    await chat.press(OPERATOR, prompt, "Publish")


async def everything(folder):
    async with open_database(load_settings(folder / "config.toml")) as db:
        return {table: sorted(map(tuple, await db.run(f"SELECT * FROM {table}")), key=str) for table in TABLES}


async def test_the_state_moves_whole_and_is_backed_up_and_restored(tmp_path, postgres, monkeypatch):
    async with chatting(tmp_path) as chat:
        await chat.say(OPERATOR, "/setup")
        await publish(chat)
        await chat.press(BEN, await chat.say(ANN, "How do I install Docker on Linux?"), "Not helpful")
    before, first, second = await everything(tmp_path), await postgres.new_database(), await postgres.new_database()
    assert all(before[table] for table in ("turns", "votes", "gaps", "uploads", "communities"))

    assert (await docent(tmp_path, "move-state", DOCENT_STATE_URL=first)).code == 0
    assert "already holds" in (await docent(tmp_path, "move-state", DOCENT_STATE_URL=first)).err
    assert (await docent(tmp_path, "backup", "copy.db", DOCENT_STATE_URL=first)).code == 0
    assert (await docent(tmp_path, "restore", "copy.db", DOCENT_STATE_URL=second)).code == 0
    monkeypatch.setenv("DOCENT_STATE_URL", second)
    assert await everything(tmp_path) == before
    async with chatting(tmp_path) as chat:
        assert "Docker Desktop" in (await chat.say(ANN, "and on Windows?")).text


async def test_the_first_schema_is_backed_up_as_it_is_and_upgraded(tmp_path, postgres, monkeypatch):
    first, second, steps = await postgres.new_database(), await postgres.new_database(), driver.migrations("state")
    with monkeypatch.context() as patch:
        patch.setattr(driver, "migrations", lambda _: steps[:1])
        async with driver.open_postgres(first) as db:
            await db.run("INSERT INTO staff VALUES ('discord:10', 'role:7')")
            await db.run("INSERT INTO spend (day, dollars) VALUES ('2026-01-01', 1.5)")
    assert (await docent(write_project(tmp_path), "backup", "copy.db", DOCENT_STATE_URL=first)).code == 0
    assert (await docent(tmp_path, "restore", "copy.db", DOCENT_STATE_URL=second)).code == 0
    monkeypatch.setenv("DOCENT_STATE_URL", first)
    upgraded = await everything(tmp_path)
    monkeypatch.setenv("DOCENT_STATE_URL", second)
    assert await everything(tmp_path) == upgraded and upgraded["staff"] == [("discord:10", "role:7")]


async def test_a_newer_schema_or_a_wrong_address_is_one_line_with_no_password(tmp_path, postgres):
    url = await postgres.new_database()
    async with driver.open_postgres(url) as db:
        await db.run("INSERT INTO migrations VALUES (99)")
    with pytest.raises(DocentError, match="newer"):
        async with driver.open_postgres(url):
            pass
    result = await docent(tmp_path, "index", DOCENT_STATE_URL=url.replace("docent@", "docent:hunter2@") + "x")
    assert result.code == 1 and "does not exist" in result.err and "hunter2" not in result.err
    assert len(result.err.splitlines()) == 1


async def test_only_a_dead_processs_questions_are_claimed_and_each_once(tmp_path, postgres, monkeypatch):
    monkeypatch.setattr(driver, "_GRACE_SECONDS", 0)
    url = await postgres.new_database()
    async with chatting(tmp_path) as chat, driver.open_postgres(url) as one, driver.open_postgres(url) as two:
        async with driver.open_postgres(url) as doomed:
            for _ in range(20):
                await Jobs(doomed).add(Job(chat.incoming(ANN, SUPPLY)), ANN.key)
            assert await Jobs(one).take_over(["discord"], 100) == []
        taken = []
        while len(taken) < 20:
            found = await asyncio.gather(*(Jobs(db).take_over(["discord"], 3) for db in (one, two)))
            taken += [job.id for jobs in found for job in jobs]
        assert len(set(taken)) == len(taken) == 20


async def test_changes_reach_the_other_process_and_only_one_pays(tmp_path, postgres, scripted, monkeypatch):
    monkeypatch.setenv("DOCENT_STATE_URL", await postgres.new_database())
    config = PUBLIC + scripted.config
    async with chatting(tmp_path / "a", config) as one, chatting(tmp_path / "b", config) as two:
        assert len(scripted.prompts("questions")) == 2
        await two.docent.indexing.listen()
        answer = await two.say(ANN, SUPPLY)
        evicted = []
        await two.docent.db.listen("evict", evicted.append)
        await one.press(ANN, answer, "Not helpful")
        await eventually(lambda: evicted)

        scripted.calls.clear()
        await publish(one)
        await eventually((tmp_path / "b/data/uploads/default/wifi.md").exists)
        for chat in (one, two):
            await chat.docent.indexing.run(no_progress)
            async with chat.docent.knowledge._resources.index.snapshot() as snapshot:
                assert await snapshot.chunks_without_questions() == {}
        assert len(scripted.prompts("questions")) == 1


async def test_a_restore_into_an_empty_database_keeps_someone_forgotten(tmp_path, postgres, monkeypatch):
    monkeypatch.setenv("DOCENT_STATE_URL", url := await postgres.new_database())
    async with chatting(tmp_path) as chat:
        await chat.say(OPERATOR, "/setup")
        for person in (ANN, BEN):
            await chat.say(person, "How do I install Docker on Linux?")
        assert (await docent(tmp_path, "backup", "copy.db", DOCENT_STATE_URL=url)).code == 0
        await chat.say(ANN, "/forget")
    monkeypatch.setenv("DOCENT_STATE_URL", url := await postgres.new_database())
    assert (await docent(tmp_path, "restore", "copy.db", DOCENT_STATE_URL=url)).code == 0
    assert len((await everything(tmp_path))["turns"]) == 1
