"""A file of questions with their labels."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from rag.errors import DocentError
from rag.text import decode, read_text
from rag.types import Question, Turn


class Said(BaseModel):
    model_config = ConfigDict(defer_build=True)

    role: Literal["user", "assistant", "system"]
    content: str


class Request(BaseModel):
    model_config = ConfigDict(defer_build=True, coerce_numbers_to_str=True)

    question: str
    history: list[Said] | None = None

    def as_question(self, turns: int, collections: frozenset[str]) -> Question:
        history: list[Turn] = []
        for said in self.history or ():
            if said.role == "user":
                history.append(Turn(said.content, ""))
            elif said.role == "assistant" and history:
                history[-1] = Turn(history[-1].question, f"{history[-1].answer}\n{said.content}".strip())
        opening = history[0].question if history else self.question
        return Question(self.question, tuple(history[-turns:]), collections, conversation=opening)


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return ": ".join([*map(str, problem["loc"]), problem["msg"]])


class Case(Request):
    relevant: tuple[str, ...] = ()  # documents that answer it, by path, with or without the ending
    label: str | None = None  # such as answerable, partial or unanswerable
    must: tuple[str, ...] = ()  # a right reply holds one of these
    answer: str | None = None  # or most of this

    @property
    def has_reference(self) -> bool:
        return bool(self.must or self.answer)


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


def write_cases(path: Path, cases: Iterable[Case]) -> None:
    """To a new file, as `read_cases` reads it."""
    lines = "".join(case.model_dump_json(exclude_defaults=True) + "\n" for case in cases).encode()
    try:
        with path.open("xb") as file:
            file.write(gzip.compress(lines) if path.suffix == ".gz" else lines)
    except FileExistsError:
        raise DocentError(f"{path} already exists. Name a new file for the questions.") from None
