"""kill -9 at seeded points of indexing and of a migration."""

import asyncio
import os
import random
import shutil
import signal
import sys
from contextlib import closing
from pathlib import Path

from bot.cli.config import load_settings
from bot.core.app import open_app
from bot.core.state.db.sqlite import open_sqlite
from rag.sqlite import driver, migrations
from tests.fakes.app import ask, indexed, reindex


async def run(folder, job, dying_at=0):
    """Returns the number of calls to SQLite, if it lives."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.fakes.dying", job, str(dying_at)),
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        stdout=asyncio.subprocess.PIPE,
    )
    out, _ = await process.communicate()
    assert process.returncode == (-signal.SIGKILL if dying_at else 0)
    return int(out or 0)


async def test_a_killed_indexer_leaves_the_old_index_or_the_new_and_the_next_run_finishes(tmp_path):
    folder, saved = tmp_path / "project", tmp_path / "saved"
    async with indexed(folder):
        pass
    shutil.copytree(folder / "data", saved)
    (folder / "docs/supply.md").write_text("# Supply\n\nThe maximum supply is 99 million coins.\n")
    calls, seeded = await run(folder, "index"), random.Random(8)
    # The writes come last, so most points do.
    for point in (seeded.randrange(1, calls // 2), *seeded.sample(range(calls // 2, calls), 2)):
        shutil.rmtree(folder / "data")
        shutil.copytree(saved, folder / "data")
        await run(folder, "index", point)
        async with open_app(load_settings(folder / "config.toml")) as docent:
            text = (await ask(docent, "What is the maximum supply?")).text
            assert ("84 million" in text) != ("99 million" in text), point
            await reindex(docent)
            assert "99 million" in (await ask(docent, "What is the maximum supply?")).text, point
            assert "first day" in (await ask(docent, "When are invoices sent?")).text, point


async def test_a_killed_migration_changes_nothing_and_the_next_one_finishes(tmp_path):
    def read():
        with closing(driver.connect(tmp_path / "state.db")) as db:
            return db.execute("PRAGMA user_version").fetchone()[0], db.execute("SELECT * FROM notes").fetchall()

    async with open_sqlite(tmp_path / "state.db") as db:
        await db.run("CREATE TABLE notes AS SELECT 'kept' AS text")
    (spare := tmp_path / "spare").mkdir()
    shutil.copy(tmp_path / "state.db", spare)
    calls, version = await run(spare, "migrate"), len(migrations("state"))
    for point in random.Random(8).sample(range(calls - 8, calls), 4):  # within the transaction; the last call closes
        await run(tmp_path, "migrate", point)
        assert read() == (version, [("kept",)]), point
    await run(tmp_path, "migrate")
    assert read() == (version + 1, [("kept", 0)])
