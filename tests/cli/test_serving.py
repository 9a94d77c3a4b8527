"""The life of the serving process: how it starts, mends its index and ends."""

import asyncio
import logging
import shutil
import signal

import psutil
import pytest
from filelock import AsyncFileLock

from bot.cli.config import load_settings
from bot.cli.index import prepare_to_serve
from bot.core import logs, service
from bot.core.answering import intake
from bot.core.app import open_app
from bot.core.indexing import watcher as watching
from bot.core.state.jobs import Jobs
from rag import DocentError
from tests.fakes.app import ask, indexed
from tests.fakes.process import DOCS, PATIENCE, eventually, running, write_project
from tests.fakes.telegram_server import TOKEN, TelegramServer

SUPPLY = "What is the maximum supply?"
SAFE = "What is the combination of the safe?"
SAFE_PAGE = "# The safe\n\nThe combination of the safe is 7-31-9.\n"
WITH_STAFF = '[{path = "docs"}, {path = "docs/staff", collection = "staff"}]'


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("has_index", "how"), [(True, signal.SIGTERM), (False, signal.SIGTERM), (False, signal.SIGKILL)]
)
async def test_stuck_indexing_holds_up_only_a_first_start_and_ends_with_the_bot(tmp_path, has_index, how):
    async with TelegramServer() as telegram:
        config = telegram.config + "[access]\npublic = true\n"
        if has_index:
            async with indexed(tmp_path, config):
                pass
        write_project(tmp_path, config, {"new.md": SAFE_PAGE})
        (tmp_path / "data").mkdir(exist_ok=True)
        async with AsyncFileLock(tmp_path / "data/index.lock"), running(tmp_path, TELEGRAM_TOKEN=TOKEN) as bot:
            if has_index:
                telegram.say(chat := telegram.private(ann := telegram.user("Ann")), ann, SUPPLY)
                assert "84 million" in (await eventually(lambda: chat.sent, lambda: bot.log))[0].text
            workers = await eventually(psutil.Process(bot.process.pid).children)
            assert await bot.stop(how) == (0 if how == signal.SIGTERM else -how)
            await eventually(lambda: all(map(has_ended, workers)))
    assert "Traceback" not in bot.log


@pytest.mark.parametrize("is_moved", [False, True])
async def test_what_was_restricted_while_the_bot_was_down_is_never_served(tmp_path, monkeypatch, is_moved):
    if is_moved:
        monkeypatch.setenv("DOCENT_SOURCES", WITH_STAFF)
    docs = DOCS | {"staff/rota.md": "Kim is on call.", "safe.md" if is_moved else "staff/safe.md": SAFE_PAGE}
    async with indexed(tmp_path, docs=docs) as bot:
        assert "7-31-9" in (await ask(bot, SAFE)).text
    if is_moved:
        (tmp_path / "docs/safe.md").rename(tmp_path / "docs/staff/safe.md")
    monkeypatch.setenv("DOCENT_SOURCES", WITH_STAFF)
    async with open_app(load_settings(tmp_path / "config.toml")) as bot:
        await prepare_to_serve(bot)
        assert "7-31-9" not in (await ask(bot, SAFE)).text
        assert await bot.knowledge.is_safe_to_serve()


def overwrite_the_middle(folder):
    with (folder / "index.db").open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 40960)


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        overwrite_the_middle,
        lambda folder: (folder / "index.db").write_bytes(b""),
        lambda folder: [shutil.rmtree(each) for each in folder.glob("keywords-*")],
    ],
)
async def test_an_index_that_is_lost_under_a_live_bot_is_noticed_and_rebuilt(tmp_path, monkeypatch, damage):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.05)
    async with indexed(tmp_path) as bot:
        health = bot.knowledge
        assert await health.is_sound()
        await asyncio.to_thread(damage, tmp_path / "data/index")
        assert not await health.is_sound()
        bot.tasks.start(watching.SourceWatcher(bot.settings, bot.indexing, bot.knowledge).keep_sound())
        async with asyncio.timeout(PATIENCE):
            while not await health.is_sound():
                await asyncio.sleep(0.1)
        assert "84 million" in (await ask(bot, SUPPLY)).text


class Adapter:
    is_ready = True

    def __init__(self, name):
        self.name, self.failure, self.is_stopped = name, asyncio.Future(), False

    async def run(self, stop):
        stopping = asyncio.create_task(stop.wait())
        await asyncio.wait([stopping, self.failure], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        self.is_stopped = True
        if self.failure.done():
            raise self.failure.result()


async def test_a_failed_recovery_stops_nothing_and_an_adapter_that_ends_stops_all(tmp_path, monkeypatch):
    attempts = []

    async def take_over(*_):
        attempts.append(None)
        raise ValueError

    monkeypatch.setattr(Jobs, "take_over", take_over)
    monkeypatch.setattr(intake, "RECOVERY_SECONDS", 0.001)
    one, other = Adapter("discord"), Adapter("telegram")
    async with open_app(load_settings(write_project(tmp_path) / "config.toml")) as bot:
        bot.attach(one)
        bot.attach(other)
        serving = asyncio.create_task(service.serve(bot, asyncio.Event()))
        await eventually(lambda: len(attempts) >= 3 or serving.done())
        assert not one.is_stopped and not other.is_stopped
        other.failure.set_result(DocentError("The token was revoked."))
        assert await asyncio.wait_for(serving, PATIENCE) is False
        assert one.is_stopped


def test_a_logged_traceback_does_not_quote_the_input(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging, "captureWarnings", lambda _: None)
    logs.set_up_logging()
    written = "my " + "diary"
    try:
        try:
            int(written)
        except ValueError as error:
            raise ExceptionGroup(written, [KeyError(written), OSError("No space left")]) from error
    except ExceptionGroup:
        logging.getLogger("bot").exception("Could not answer")
    logged = capsys.readouterr().err
    assert all(part in logged for part in ("ValueError", "KeyError", "OSError: No space left", "int(written)"))
    assert written not in logged
