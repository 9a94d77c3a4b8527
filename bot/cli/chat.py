"""`docent chat`."""

import argparse
import sys
from collections import deque

from bot.cli.config import chosen_collections, load_settings
from bot.cli.index import refresh
from bot.cli.terminal import cancel_on_sigterm, print_markdown, read_line
from bot.core.app import App, open_app
from bot.core.presenting import answer_text
from rag import Question, Turn


async def run(arguments: argparse.Namespace) -> int:
    cancel_on_sigterm()
    async with open_app(load_settings(arguments.config)) as app:
        await refresh(app)
        await converse(app, chosen_collections(arguments, app.settings))
    return 0


async def converse(app: App, collections: frozenset[str]) -> None:
    history: deque[Turn] = deque(maxlen=app.settings.history.turns)
    interactive = sys.stdin.isatty()
    if interactive:
        await app.knowledge.warm_up()
        print("Ask a question. /new starts afresh, /quit leaves.")
    while True:
        print("\n> " if interactive else "", end="", flush=True)
        line = await read_line()
        if line is None or (text := line.strip()) in ("/quit", "/exit"):
            return
        if text == "/new":
            history.clear()
            print_markdown(app.knowledge.phrases("new_conversation"))
        elif text:
            answer = await app.knowledge.ask(Question(text, tuple(history), collections))
            print_markdown(answer_text(answer, app.knowledge.phrases) + ("" if interactive else "\n"))
            if not answer.outcome.is_small_talk:
                history.append(Turn(text, answer.text, answer.query, answer.outcome))
