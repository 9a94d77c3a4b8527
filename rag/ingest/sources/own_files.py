"""Knows Docent's own files by their content, as they can have any name. They hold members' questions and settings."""

import re
import tomllib

from rag.sqlite import APPLICATION_ID

_REPORT = re.compile(rb"\W*<!doctype html>.{0,2000}?<title>Docent report</title>", re.I | re.S)
_QUESTIONS = re.compile(rb'\W*\{\s*"question":[^\n]*"(?:label|relevant)":')
_SETTINGS = re.compile(rb"^(?:\[\[sources\]\]|sources *=|data_dir *=|\[access[\].])", re.M)
_TOKENS = re.compile(rb"^(?:export )?(?:DISCORD|TELEGRAM)_TOKEN=\S", re.M)
_VARIABLES = re.compile(rb"\s*(?:#.*|(?:export )?\w+=.*)?")
_LARGEST_CONFIG = 200_000


def own_file(data: bytes) -> str | None:
    """What it is, if it is one."""
    if _REPORT.match(data):
        return "report"
    if _QUESTIONS.match(data):
        return "question set"
    if data.startswith(b"SQLite format 3\0") and int.from_bytes(data[68:72]) == APPLICATION_ID:
        return "database or backup"
    if len(data) <= _LARGEST_CONFIG and (_is_config(data) or _is_environment(data)):
        return "settings"
    return None


def _is_config(data: bytes) -> bool:
    try:
        return bool(_SETTINGS.search(data) and tomllib.loads(data.decode("utf-8-sig")))
    except (ValueError, RecursionError):  # A page that only quotes settings.
        return False


def _is_environment(data: bytes) -> bool:
    return bool(_TOKENS.search(data)) and all(map(_VARIABLES.fullmatch, data.splitlines()))
