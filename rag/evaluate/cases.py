"""A file of questions with their labels."""

import gzip
from pathlib import Path

from pydantic import ValidationError

from rag.errors import DocentError
from rag.files import decode, read_text
from rag.request import Request, first_problem


class Case(Request):
    relevant: tuple[str, ...] = ()  # documents that answer it, by path, with or without the ending
    label: str | None = None  # such as answerable, partial or unanswerable


def read_cases(path: Path) -> list[Case]:
    text = decode(gzip.decompress(path.read_bytes())) if path.suffix == ".gz" else read_text(path)
    cases = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            cases += [Case.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise DocentError(
                f'{path}, line {number}: {first_problem(error)}. Each line is like {{"question": "...", '
                '"relevant": ["install.md"]}.'
            ) from error
    if not cases:
        raise DocentError(f"{path} holds no questions. Write one JSON object a line, or use --draft.")
    return cases
