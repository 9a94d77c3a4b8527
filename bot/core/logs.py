"""Logging: as text or JSON, with the id of the question at hand, and never a secret or what a member wrote."""

import json
import logging
import os
import re
import traceback
from contextvars import ContextVar
from typing import Any

from rag import DocentError
from rag.text import REDACTED, redact

question_id: ContextVar[str | None] = ContextVar("question_id", default=None)

_SECRET_NAME = re.compile(r"(TOKEN|KEY|SECRET|PASSWORD)$")
_QUOTES_NO_INPUT = (DocentError, OSError, ImportError, AttributeError, NameError)


def without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(name):
            text = text.replace(value, REDACTED)
    return redact(text)


def trace(error: BaseException) -> str:
    """A traceback without the messages that may quote the input which caused it."""
    lines: list[str] = []
    seen: set[int] = set()
    pending = [error]
    while pending:
        if id(each := pending.pop()) in seen:
            continue
        seen.add(id(each))
        lines += ["Caused by:\n" if lines else "Traceback (most recent call last):\n"]
        lines += traceback.format_tb(each.__traceback__)
        message = f": {each}" if isinstance(each, _QUOTES_NO_INPUT) else ""
        lines.append(f"{type(each).__name__}{message}\n")
        cause = each.__cause__ if each.__suppress_context__ else each.__context__
        pending += [cause] if cause else []
        pending += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
    return "".join(lines).rstrip()


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def formatException(self, ei: Any) -> str:
        return trace(ei[1]) if ei[1] else ""

    def format(self, record: logging.LogRecord) -> str:
        text, question = without_secrets(super().format(record)), question_id.get()
        if not self._as_json:
            return f"[{question}] {text}" if question else text
        head = {"time": round(record.created, 3), "level": record.levelname.lower(), "logger": record.name}
        return json.dumps(head | {"question": question, "message": text} | getattr(record, "details", {}))


def set_up_logging(*, as_json: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("bot", "rag"):
        logging.getLogger(package).setLevel(logging.INFO)
