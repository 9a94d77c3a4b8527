"""Docent inside the test's own process."""

from contextlib import asynccontextmanager

from bot.cli.config import load_settings
from bot.core.app import open_app
from rag import Question, Turn, no_progress
from tests.fakes.process import DOCS, write_project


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
