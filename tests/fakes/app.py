"""Docent inside the test's own process."""

import asyncio
import time
from contextlib import asynccontextmanager

from bot.cli.config import load_settings
from bot.core.app import open_app
from rag import Question, Turn, no_progress
from tests.fakes.process import DOCS, PATIENCE, write_project


@asynccontextmanager
async def indexed(folder, config="", docs=DOCS):
    async with open_app(load_settings(write_project(folder, config, docs) / "config.toml")) as docent:
        docent.report = await reindex(docent)
        yield docent


async def reindex(docent):
    return await docent.indexing.run(no_progress)


async def ask(docent, text, *history, **more):
    """`history` is earlier questions, or Turns."""
    turns = tuple(turn if isinstance(turn, Turn) else Turn(turn, "") for turn in history)
    return await docent.knowledge.ask(Question(text, turns, **more))


async def indexed_text(app):
    async with app.knowledge._index.snapshot() as snapshot:
        return "\n".join(text for (text,) in await snapshot.rows("SELECT text FROM chunks"))


async def until_indexed(app, present=(), absent=()):
    """As the watcher does: it indexes when a fingerprint changes, and asks no platform."""
    seen, deadline = None, time.monotonic() + PATIENCE
    while True:
        if seen != (seen := await app.knowledge.folder_fingerprints()):
            await app.knowledge.index()
        text = await indexed_text(app)
        if all(each in text for each in present) and not any(each in text for each in absent):
            return
        assert time.monotonic() < deadline, text
        await asyncio.sleep(0.02)
