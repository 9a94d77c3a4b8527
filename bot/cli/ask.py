"""`docent ask` and `docent chat`."""

import argparse
import json
import sys
from collections import deque
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from bot.cli.config import chosen_collections, load_settings
from bot.cli.index import refresh
from bot.cli.terminal import cancel_on_sigterm, print_markdown, read_line
from bot.core.answering.pictures import look_at
from bot.core.app import App, open_app
from bot.core.platform import TooLargeError
from bot.core.presenting import answer_text, explanation
from rag import Answer, DocentError, Outcome, Question, Turn
from rag.evaluate import Request, first_problem


async def ask(arguments: argparse.Namespace) -> int:
    if not (arguments.question or arguments.picture or arguments.json):
        raise DocentError('There is no question. Write it as: docent ask "How do I …?"')
    if missing := [path for path in arguments.picture if not path.is_file()]:
        raise DocentError(f"There is no file {missing[0]}. Check the path after --picture.")
    async with open_app(load_settings(arguments.config)) as app:
        if not await app.knowledge.has_documents():
            await refresh(app)
        collections = chosen_collections(arguments, app.settings)
        if not (arguments.question or arguments.picture):
            await _answer_lines(app, collections)
            return 0
        seen = await look_at([partial(_load, path) for path in arguments.picture], app.settings, app.knowledge.phrases)
        if not (text := "\n".join([" ".join(arguments.question), seen.text]).strip()) and seen.note:
            raise DocentError(seen.note)
        question = Question(text, collections=collections, is_personal=bool(seen.note), pictures=tuple(seen.jpegs))
        answer = await app.knowledge.ask(question)
        if arguments.explain:
            print(explanation(answer.trace), file=sys.stderr if arguments.json else sys.stdout)
        if arguments.json:
            print(json.dumps(_as_json(answer) | ({"picture": seen.note} if seen.note else {})))
        else:
            print_markdown(answer_text(answer, app.knowledge.phrases_for(answer), seen.note))
    return 0


async def _load(path: Path, limit: int) -> bytes:
    if path.stat().st_size > limit:
        raise TooLargeError(limit)
    return path.read_bytes()


async def _answer_lines(app: App, collections: frozenset[str]) -> None:
    while (line := await read_line()) is not None:
        if not line.strip():
            continue
        try:
            request = Request.model_validate_json(line)
        except ValidationError as error:
            cause = first_problem(error)
            print(f"docent: bad input line: {cause}", file=sys.stderr)
            output = _as_json(Answer(Outcome.UNKNOWN, "")) | {"error": cause}
        else:
            output = _as_json(await app.knowledge.ask(request.as_question(app.settings.history.turns, collections)))
        print(json.dumps(output), flush=True)


def _as_json(answer: Answer) -> dict[str, object]:
    return {
        "outcome": answer.outcome,
        "text": answer.text,
        "query": answer.query,
        "faq": answer.faq,
        "sources": [asdict(source) for source in answer.sources],
        "retrieved": answer.retrieved,
        "attachments": [asdict(file) for file in answer.attachments],
        "llm_calls": answer.trace.llm_calls,
        "timings_ms": {"total": 0} | {stage: round(ms, 2) for stage, ms in answer.trace.timings_ms.items()},
    }


async def chat(arguments: argparse.Namespace) -> int:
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
            print_markdown(answer_text(answer, app.knowledge.phrases_for(answer)) + ("" if interactive else "\n"))
            if not answer.outcome.is_small_talk:
                history.append(Turn(text, answer.text, answer.query, answer.outcome))
