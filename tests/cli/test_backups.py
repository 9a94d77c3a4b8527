"""Backups, migrations and damage."""

import asyncio
import shutil
import signal
from argparse import Namespace
from contextlib import closing

import pytest

from bench.traffic import unanswered
from bot.cli import serve
from bot.cli.config import load_settings
from bot.cli.state import backup, restore
from bot.core.app import open_app
from bot.core.state.access import Grants, Staff
from bot.core.state.db.base import CachedQueries
from bot.core.state.db.connect import open_database
from bot.core.state.db.copy import TABLES
from bot.core.state.db.files import draft_in
from bot.core.state.db.sqlite import SqliteDatabase, open_sqlite, serving_alone
from bot.core.state.place_settings import PlaceSettings
from bot.core.state.retention import Retention
from bot.core.state.saved_answers import SavedAnswers, StoredAnswer
from bot.core.state.turns import Turns
from bot.core.state.uploads import Uploads
from rag import DocentError, KnowledgeBase, sqlite
from tests.fakes.app import ask, indexed, reindex
from tests.fakes.process import write_project
from tests.fakes.telegram_server import TOKEN, TelegramServer


@pytest.fixture
async def state(tmp_path):
    write_project(tmp_path)
    async with open_sqlite(path := tmp_path / "data" / "state.db") as db:
        await Grants(CachedQueries(db)).enable("discord:1")
    return path


def command(run, folder, file="copy.db"):
    return run(Namespace(config=folder / "config.toml", file=folder / file))


async def enabled(path):
    async with open_sqlite(path) as db:
        return await Grants(CachedQueries(db)).communities("discord")


def scribble(path, start):
    content = path.read_bytes()
    path.write_bytes(content[:start] + b"\xff" * (len(content) - start))


async def test_a_live_backup_is_restored_and_the_replaced_state_is_kept(tmp_path, state):
    async with open_sqlite(state) as db:
        await Uploads(db).save("default", "a.md", b"sent")
        await db.run("INSERT INTO jobs VALUES ('j', 'discord', NULL, 'c', 's', 'p', 0, 1, 0, '{}')")
        async with db.transaction():
            await Grants(CachedQueries(db)).enable("discord:2")
            await command(backup, tmp_path)
        with pytest.raises(DocentError, match="Another process has"):
            await command(restore, tmp_path)
    with serving_alone(state, ["telegram"]), pytest.raises(DocentError, match="serving Telegram"):
        await command(restore, tmp_path)
    with pytest.raises(DocentError, match="exists already"):
        await command(backup, tmp_path)
    assert (tmp_path / "copy.db").stat().st_mode & 0o077 == 0
    await command(restore, tmp_path)
    assert await enabled(state) == ["discord:1"]
    async with open_sqlite(state) as db:
        assert await Uploads(db).load("default", "a.md") == b"sent"
        assert await db.run("SELECT job FROM jobs") == [(None,)]
        assert await db.run("PRAGMA journal_mode") == [("wal",)]
    [kept] = state.parent.glob("replaced-*/state.db")
    assert await enabled(kept) == ["discord:1", "discord:2"]


@pytest.mark.parametrize("start", [0, 8192, b"x", b""])
async def test_a_damaged_state_is_left_alone_until_it_is_restored(tmp_path, state, start):
    await command(backup, tmp_path)
    state.write_bytes(start) if isinstance(start, bytes) else scribble(state, start)
    damaged = state.read_bytes()
    with pytest.raises(DocentError, match=r"^.*is damaged.*docent restore.*$"):
        await enabled(state)
    assert state.read_bytes() == damaged
    await command(restore, tmp_path)
    assert await enabled(state) == ["discord:1"]
    assert next(state.parent.glob("replaced-*/state.db")).read_bytes() == damaged


@pytest.mark.parametrize("start", [0, 8192, None])
async def test_a_bad_backup_is_refused(tmp_path, state, start):
    await command(backup, tmp_path)
    (tmp_path / "copy.db").write_bytes(b"") if start is None else scribble(tmp_path / "copy.db", start)
    before = state.read_bytes()
    with pytest.raises(DocentError, match=r"copy\.db (was not restored|is not a backup)"):
        await command(restore, tmp_path)
    assert state.read_bytes() == before


async def test_a_restore_undoes_losses_but_no_removal_forgetting_or_spend(tmp_path, state):
    turns = [unanswered(number, f"Question {number}?", number, 1e10) for number in (1, 2, 3)]
    async with open_sqlite(state) as db:
        grants, staff, retention = Grants(CachedQueries(db)), Staff(CachedQueries(db)), Retention(db, 5)
        await retention.forget(turns[2].person)  # They asked again afterwards.
        for name, turn in zip(("gone", "lost", "back"), turns, strict=True):
            await grants.redeem(await grants.setup_code("code"), name)
            await staff.add("discord:1", name)
            await Turns(db).add(turn)
        await grants.setup_code("used")
        await db.run("INSERT INTO spend (day, dollars) VALUES ('today', 0.25)")
        await command(backup, tmp_path)
        for name in ("gone", "back"):
            await grants.remove_operator(name)
            await staff.remove("discord:1", name)
        await grants.redeem("used", "back")
        await staff.add("discord:1", "back")
        await retention.forget(turns[0].person)
        await db.run("UPDATE spend SET dollars = 1.5")
        for sql in ("turns", "operators WHERE person = 'lost'", "staff WHERE member = 'lost'"):
            await db.run(f"DELETE FROM {sql}")
    for _ in range(2):  # The record outlasts a restore.
        await command(restore, tmp_path)
        assert b"Question 1?" not in state.read_bytes()
        async with open_sqlite(state) as db:
            assert await Grants(CachedQueries(db)).operators() == {"back", "lost"}
            assert await Staff(CachedQueries(db)).members("discord:1") == ["back", "lost"]
            assert await db.run("SELECT question FROM turns ORDER BY 1") == [("Question 2?",), ("Question 3?",)]
            assert await db.run("SELECT dollars FROM spend") == [(1.5,)]
            assert not await db.run("SELECT code FROM setup_codes")


async def test_a_restore_publishes_nothing_that_was_withdrawn(tmp_path, state):
    async with open_sqlite(state) as db:
        uploads, grants, places = Uploads(db), Grants(CachedQueries(db)), PlaceSettings(CachedQueries(db))
        for name in ("gone", "edited then gone", "sent again", "sent anew", "lost"):
            await uploads.save("default", name, b"first")
        await grants.enable("discord:2")
        await places.set("discord:7", "discord:1", "source", "on")
        taught = {"community": "discord:1", "collections": "default", "author": "a", "author_name": "A"}
        for name in ("gone", "lost"):
            await SavedAnswers(db).save(StoredAnswer(id=name, question=name, **taught))
        await command(backup, tmp_path)
        await uploads.save("default", "edited then gone", b"second")
        for name in ("gone", "edited then gone", "sent again", "sent anew"):
            await uploads.remove("default", name)
        await uploads.save("default", "sent again", b"first")
        await uploads.save("default", "sent anew", b"without the private part")
        await grants.disable("discord:2")
        await places.set("discord:7", "discord:1", "source", "")
        await SavedAnswers(db).remove("gone")
        await db.run("DELETE FROM uploads WHERE name = 'lost'")
        await db.run("DELETE FROM lessons")
    for _ in range(2):
        await command(restore, tmp_path)
        assert await enabled(state) == ["discord:1"]
        async with open_sqlite(state) as db:
            assert sorted(await Uploads(db).hashes("default")) == ["lost", "sent again"]
            assert await db.run("SELECT id FROM lessons") == [("lost",)]
            assert not await PlaceSettings(CachedQueries(db)).sources()


async def test_every_table_is_copied(state):
    async with open_sqlite(state) as db:
        assert {name for (name,) in await db.run("SELECT name FROM sqlite_master WHERE type = 'table'")} == {*TABLES}


async def test_a_backup_of_the_first_schema_is_restored(tmp_path, state, monkeypatch):
    steps = sqlite.migrations("state")
    with monkeypatch.context() as patch:
        patch.setattr(sqlite, "migrations", lambda _: steps[:1])
        async with open_sqlite(tmp_path / "copy.db") as db:
            await db.run("INSERT INTO communities VALUES ('discord:5')")
            await db.run("INSERT INTO uploads VALUES ('default', 'a.md', 'h', 'c2VudA==')")
    await command(restore, tmp_path)
    assert await enabled(state) == ["discord:5"]
    async with open_sqlite(state) as db:
        assert await Uploads(db).load("default", "a.md") == b"sent"


async def test_every_folder_on_the_way_to_a_private_file_is_created_closed(tmp_path, state):
    """Windows takes a folder's permissions only from how it is created."""
    async with open_sqlite(state) as db:
        await Uploads(db).save("staff", "a.md", b"sent")
        await Uploads(db).copy_to({"staff": tmp_path / "new/uploads/staff"})
    for folder in ("new", "new/uploads", "new/uploads/staff"):
        assert (tmp_path / folder).stat().st_mode & 0o777 == 0o700


async def test_an_existing_data_folder_is_closed_to_other_users(tmp_path, state):
    settings, upload = load_settings(tmp_path / "config.toml"), state.parent / "uploads/default/a.md"
    state.parent.chmod(0o755)
    state.chmod(0o644)
    async with open_database(settings) as db:
        await Uploads(db).save("default", "a.md", b"sent")
        await Uploads(db).copy_to({"default": upload.parent})
        for path in (state.parent, state, state.with_name("state.db-wal"), upload.parent, upload):
            assert path.stat().st_mode & 0o077 == 0, path


async def test_a_backup_that_is_stopped_leaves_no_copy(tmp_path, state, monkeypatch):
    run = SqliteDatabase.run

    async def stopped(*arguments):
        await run(*arguments)
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        signal.raise_signal(signal.SIGTERM)
        await asyncio.Event().wait()

    monkeypatch.setattr(SqliteDatabase, "run", stopped)
    with pytest.raises(DocentError, match="Stopped"):
        await asyncio.create_task(command(backup, tmp_path))
    assert list(tmp_path.rglob("*.db")) == [state]


async def test_the_next_start_removes_a_killed_backups_copy_but_not_a_running_ones(tmp_path, state):
    settings = load_settings(tmp_path / "config.toml")
    with draft_in(tmp_path / "docs", state.parent) as draft:
        shutil.copy(state, draft)
        async with open_database(settings):
            assert draft.exists()
        killed = shutil.copytree(tmp_path, tmp_path / "killed", ignore=shutil.ignore_patterns("killed"))
    shutil.copytree(killed, tmp_path, dirs_exist_ok=True)
    shutil.rmtree(killed)
    assert draft.exists()
    async with open_database(settings):
        assert not list(tmp_path.rglob(".docent-*"))


async def test_a_disk_too_full_to_open_the_index_gives_one_line(tmp_path, state, monkeypatch):
    async def full(_):
        raise sqlite.driver.OperationalError("disk I/O error")

    monkeypatch.setattr(KnowledgeBase, "reload", full)
    with pytest.raises(DocentError, match=r"^.*disk I/O error.*free space.*$"):
        async with open_app(load_settings(tmp_path / "config.toml")):
            pass


async def test_a_newer_state_is_untouched_even_after_a_crash(tmp_path, state):
    with closing(sqlite.driver.connect(state)) as db:
        db.execute("PRAGMA user_version = 99")
        crashed = shutil.copytree(state.parent, tmp_path / "crashed")
    files = [crashed / "state.db", crashed / "state.db-wal"]
    before = [file.read_bytes() for file in files]
    with pytest.raises(DocentError, match="newer Docent"):
        await enabled(files[0])
    assert [file.read_bytes() for file in files] == before


async def test_a_migration_that_fails_leaves_nothing_behind(state, monkeypatch):
    steps = [*sqlite.migrations("state"), ["DELETE FROM communities", "SELECT * FROM missing"]]
    with monkeypatch.context() as patch, pytest.raises(DocentError, match="missing"):
        patch.setattr(sqlite, "migrations", lambda _: steps)
        await enabled(state)
    assert await enabled(state) == ["discord:1"]


async def test_a_second_server_of_a_platform_is_refused(tmp_path, state, monkeypatch):
    monkeypatch.setenv("TELEGRAM_TOKEN", TOKEN)
    monkeypatch.delenv("DISCORD_TOKEN", raising=False)
    async with TelegramServer() as telegram:
        write_project(tmp_path, telegram.config)
        with (
            serving_alone(state, ["discord"]),
            serving_alone(state, ["telegram"]),
            pytest.raises(DocentError, match="Another Docent is serving Telegram"),
        ):
            await command(serve.run, tmp_path)
    assert not telegram.calls


async def test_a_damaged_index_is_rebuilt(tmp_path):
    folder = tmp_path / "data" / "index"
    async with indexed(tmp_path):
        pass
    for damage, keeps_documents in [
        (lambda: scribble(folder / "index.db", 0), False),
        (lambda: shutil.rmtree(next(folder.glob("keywords-*"))), True),
        (lambda: scribble(next(folder.glob("keywords-*/text/data*")), 130), True),
    ]:
        damage()
        async with open_app(load_settings(tmp_path / "config.toml")) as bot:
            assert bool((await reindex(bot)).unchanged) == keeps_documents
            assert "84 million" in (await ask(bot, "What is the maximum supply?")).text


async def test_a_live_reader_moves_to_a_rebuilt_index(tmp_path):
    async with indexed(tmp_path) as bot:
        assert await bot.knowledge.has_documents()
        shutil.rmtree(tmp_path / "data" / "index")
        (tmp_path / "docs" / "supply.md").unlink()
        await reindex(bot)
        assert sum(status.documents for status in (await bot.knowledge.sources()).values()) == 3


@pytest.mark.parametrize("loss", ["damaged", "deleted", "started afresh"])
async def test_removals_outlast_the_loss_of_the_state(tmp_path, state, loss):
    settings = load_settings(tmp_path / "config.toml")
    turns = [unanswered(number, f"Question {number}?", number, 1e10) for number in (1, 2)]
    async with open_database(settings) as db:
        grants, places = Grants(CachedQueries(db)), PlaceSettings(CachedQueries(db))
        await grants.remove_operator("kept")  # before the backup, and made one again
        for name, turn in zip(("gone", "kept"), turns, strict=True):
            await grants.redeem(await grants.setup_code("code"), name)
            await Uploads(db).save("default", name, b"sent")
            await places.set(f"discord:{name}", "discord:1", "source", "on")
            await Turns(db).add(turn)
        await command(backup, tmp_path)
        await grants.remove_operator("gone")
        with (state.parent / "removals.log").open("ab") as log:
            log.write(b"\nhalf a li\xff")
        await Uploads(db).remove("default", "gone")
        await places.set("discord:gone", "discord:1", "source", "")
        await Retention(db, 5).forget(turns[0].person)
    scribble(state, 100) if loss == "damaged" else state.unlink()
    if loss == "started afresh":
        assert not await enabled(state)
    await command(restore, tmp_path)
    assert b"Question 1?" not in state.read_bytes() and b"Question 2?" in state.read_bytes()
    async with open_sqlite(state) as db:
        assert await Grants(CachedQueries(db)).operators() == set(await Uploads(db).hashes("default")) == {"kept"}
        assert [each.channel for each in await PlaceSettings(CachedQueries(db)).sources()] == ["kept"]
