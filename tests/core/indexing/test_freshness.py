import asyncio
import shutil
import subprocess

from bot.core.indexing import watcher as watching
from tests.fakes.app import ask, indexed
from tests.fakes.chat import ANN, OPERATOR, chatting
from tests.fakes.process import PATIENCE, docent

WIFI = "What is the wifi password?"


def commit(repository, text):
    repository.mkdir(exist_ok=True)
    (repository / "wifi.md").write_text(text)
    for command in ("init -q", "add .", "-c user.name=Test -c user.email=test@example.org commit -qm Edit"):
        subprocess.run(["git", *command.split()], cwd=repository, check=True)


async def answers(bot, expected):
    async with asyncio.timeout(PATIENCE):
        while expected not in (await ask(bot, WIFI)).text:
            await asyncio.sleep(0.1)


async def keep_fresh(bot, monkeypatch):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.05)
    watcher = watching.SourceWatcher(bot.settings, bot.indexing, bot.knowledge)
    bot.tasks.start(watcher.run(await bot.knowledge.folder_fingerprints()))


async def test_a_folder_is_watched(tmp_path, monkeypatch):
    async with indexed(tmp_path) as bot:
        await keep_fresh(bot, monkeypatch)
        (tmp_path / "docs/wifi.md").write_text("The wifi password is hunter2.")
        await answers(bot, "hunter2")


async def test_a_remote_source_is_fetched_when_due(tmp_path, monkeypatch):
    commit(tmp_path / "remote", "The wifi password is one.")
    monkeypatch.setenv("DOCENT_SOURCES", '[{git = "remote", refresh_minutes = 0.01}]')
    async with indexed(tmp_path) as bot:
        await keep_fresh(bot, monkeypatch)
        commit(tmp_path / "remote", "The wifi password is hunter2.")
        await answers(bot, "hunter2")


async def test_a_live_bot_picks_up_docent_index(tmp_path):
    async with indexed(tmp_path) as bot:
        assert "hunter2" not in (await ask(bot, WIFI)).text
        (tmp_path / "docs/wifi.md").write_text("The wifi password is hunter2.")
        assert (await docent(tmp_path, "index")).code == 0
        assert "hunter2" in (await ask(bot, WIFI)).text


async def test_an_unmounted_folder_keeps_its_content_and_sources_says_why(tmp_path):
    async with chatting(tmp_path) as chat:
        shutil.rmtree(tmp_path / "docs")
        assert "1 failed" in (await chat.say(OPERATOR, "/reindex docs")).text
        assert "84 million" in (await chat.say(ANN, "What is the maximum supply?")).text
        for_operator, for_member = [(await chat.say(person, "/sources")).text for person in (OPERATOR, ANN)]
    assert "4 documents, last read 20" in for_member and "1 failed" in for_member
    assert "does not exist" in for_operator and str(tmp_path) not in for_member
