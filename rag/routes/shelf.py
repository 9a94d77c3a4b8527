"""Some saved answers, and the few of them that a message may ask for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rag.languages.language import Language
from rag.models.registry import Embedder
from rag.routes.comparing import ReadQuestion, read_questions
from rag.routes.faq_terms import TermReader
from rag.routes.paraphrase import Judge
from rag.routes.rewording import Pair
from rag.store.vectors import Vectors
from rag.text import shorten

_POOL, _CANDIDATES = 24, 4  # that the paraphrase model chooses from, and that are read closely
_LONGEST = 400  # characters that are compared
_ANSWER_START = 200  # characters; more would drown the question
_REMOTE = 0.0  # the closeness below which nothing can fit
_ASKING_SENTENCE = re.compile(r"(?:^|(?<=[.!?。！？\n]))[^.!?。！？\n]+[?？]")


@dataclass(frozen=True)
class Shelf:
    entries: Sequence[tuple[str, str]]  # each question and its answer
    vectors: Vectors  # of `with_answer` for each
    scale: float
    reader: TermReader
    embedder: Embedder
    language: Language

    async def readings(self, query: str) -> list[ReadQuestion]:
        """The message, and the one question in it if there is more around that."""
        asking = [each.strip() for each in _ASKING_SENTENCE.findall(query)]
        texts = dict.fromkeys(shorten(text, _LONGEST) for text in [query, *(asking if len(asking) == 1 else ())])
        return await read_questions(list(texts), self.reader, self.embedder)

    async def nearest(self, asked: ReadQuestion, judge: Judge | None) -> dict[int, Pair]:
        """The few that the message may ask for, by row."""
        closeness = 1 - (1 - self.vectors @ asked.vector) / self.scale
        rows = [row for row in np.argsort(-closeness)[:_POOL].tolist() if closeness[row] >= _REMOTE]
        if judge and len(rows) > _CANDIDATES:  # It knows more words for the same thing than the embedder does.
            rows = [rows[at] for at in await judge.order(asked.text, [self.entries[row] for row in rows])]
        pairs = {}
        for row in rows[:_CANDIDATES]:
            texts = self.entries[row][0], with_answer(*self.entries[row])
            question, whole = await read_questions(texts, self.reader, self.embedder)
            pairs[row] = Pair(asked, question, whole, self.reader, self.language, self.scale)
        return {row: pair for row, pair in pairs.items() if not pair.is_ruled_out()}


def with_answer(question: str, answer: str | None) -> str:
    return f"{question} {shorten(answer or '', _ANSWER_START)}".strip()
