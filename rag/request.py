"""A question as a line of JSON."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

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
