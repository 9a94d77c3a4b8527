"""Unpacks what Docent 0.1.0 wrote."""

import json
import re
import tarfile
import time
from contextlib import closing
from pathlib import Path

import asyncpg

from rag.sqlite import driver  # A second SQLite library in the process would not see its locks.

FIXTURES = Path(__file__).with_name("fixtures")
SETTINGS = json.loads((FIXTURES / "settings.json").read_text(encoding="utf-8"))


def unpack(folder):
    with tarfile.open(FIXTURES / "data.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


async def run_sql(database, sql):
    """The rows, as dicts. `database` is a SQLite file or a PostgreSQL URL."""
    if isinstance(database, Path):
        with closing(driver.connect(database)) as connection, connection:
            connection.row_factory = driver.Row
            return [dict(row) for row in connection.execute(sql)]
    connection = await asyncpg.connect(database)
    try:
        return [dict(row) for row in await connection.fetch(sql)]
    finally:
        await connection.close()


class Project:
    """The released project, as if it had crashed just now. With a URL, its state is on that PostgreSQL."""

    def __init__(self, folder, url):
        self.folder = unpack(folder)
        self.url = url
        self.state = url or folder / "data/state.db"
        self.chat = json.loads((folder / "chat.json").read_text(encoding="utf-8"))
        self.dump = (folder / "postgres.sql").read_text(encoding="utf-8")
        self.tables = sorted(set(re.findall(r"CREATE TABLE public\.(\w+)", self.dump)) - {"migrations"})

    @classmethod
    async def make(cls, folder, url):
        project = cls(folder, url)
        if url:
            project.lose_state_file()
            connection = await asyncpg.connect(url)
            await connection.execute(project.dump)
            await connection.close()
        await project._bring_forward()
        return project

    def lose_state_file(self):
        for file in self.folder.glob("data/state.db*"):
            file.unlink()

    async def _bring_forward(self):
        age = time.time() - self.chat["time"]
        for table in ("turns", "fresh_starts", "handoffs", "pings", "lessons", "jobs"):
            await run_sql(self.state, f"UPDATE {table} SET created = created + {age}")
        await run_sql(self.state, f"UPDATE attended SET expires = expires + {age}")
        for row in await run_sql(self.state, "SELECT id, job FROM jobs WHERE job IS NOT NULL"):
            then = json.loads(row["job"])["created"]
            job = f"replace(job, '{then}', '{then + age}')"
            await run_sql(self.state, f"UPDATE jobs SET job = {job} WHERE id = '{row['id']}'")
