"""`docent chat`."""

import argparse
import sys
from collections import deque

from bot.cli.config import chosen_collections, load_settings
from bot.cli.index import refresh
from bot.cli.signals import cancel_on_sigterm
from bot.cli.terminal import print_markdown, read_line
from bot.core.docent import Docent, open_docent
from bot.core.presenting import answer_text
from rag import Question, Turn


async def run(arguments: argparse.Namespace) -> int:
    cancel_on_sigterm()
    async with open_docent(load_settings(arguments.config)) as docent:
        await refresh(docent)
        await converse(docent, chosen_collections(arguments, docent.settings))
    return 0


async def converse(docent: Docent, collections: frozenset[str]) -> None:
    history: deque[Turn] = deque(maxlen=docent.settings.history.turns)
    interactive = sys.stdin.isatty()
    if interactive:
        await docent.knowledge.warm_up()
        print("Ask a question. /new starts afresh, /quit leaves.")
    while True:
        print("\n> " if interactive else "", end="", flush=True)
        line = await read_line()
        if line is None or (text := line.strip()) in ("/quit", "/exit"):
            return
        if text == "/new":
            history.clear()
            print_markdown(docent.phrases("new_conversation"))
        elif text:
            answer = await docent.knowledge.ask(Question(text, tuple(history), collections))
            print_markdown(answer_text(answer, docent.phrases) + ("" if interactive else "\n"))
            if not answer.outcome.is_small_talk:
                history.append(Turn(text, answer.text, answer.query, answer.outcome))
