"""Logging: as text or JSON, with the id of the question at hand, and never a secret."""

import json
import logging
import os
import re
from contextvars import ContextVar

from rag.redaction import REDACTED, redact

question_id: ContextVar[str | None] = ContextVar("question_id", default=None)

_SECRET_NAME = re.compile(r"(TOKEN|KEY|SECRET|PASSWORD)$")


def without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_NAME.search(name):
            text = text.replace(value, REDACTED)
    return redact(text)


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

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
