"""Asks about tables, and picks the results out of the replies."""

import re

from rag import Turn
from tests.fakes.library import ask


async def conversation(knowledge, questions):
    history = []
    for question in questions.split("|"):
        answer = await ask(knowledge, question, *history)
        history.append(Turn(question, answer.text, answer.query, answer.outcome))
    return answer


def bold(answer):
    return ", ".join(re.findall(r"\*\*(.+?)\*\*", answer.text)).replace("\\", "")
