"""A KnowledgeBase on a small project, with no bot."""

from contextlib import asynccontextmanager

from rag import KnowledgeBase, Question, Turn
from rag.settings import RagSettings, read_toml, validated
from tests.fakes.process import DOCS, write_project


def settings_in(folder):
    return validated(RagSettings, read_toml(folder / "config.toml"), folder / "config.toml")


@asynccontextmanager
async def indexed(folder, config="", docs=DOCS, **stores):
    async with KnowledgeBase(settings_in(write_project(folder, config, docs)), **stores) as knowledge:
        knowledge.report = await knowledge.index()
        yield knowledge


async def ask(knowledge, text, *history, **more):
    """`history` is earlier questions, or Turns."""
    turns = tuple(turn if isinstance(turn, Turn) else Turn(turn, "") for turn in history)
    return await knowledge.ask(Question(text, turns, **more))
