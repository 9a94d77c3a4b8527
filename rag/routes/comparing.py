"""Reads questions into terms and vectors, so that the FAQ and saved answers can compare them term by term."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rag.models.registry import Embedder, Tokens, token_embedder
from rag.normalizing import unit
from rag.routes.faq_terms import Term, TermReader
from rag.store.vectors import Vectors
from rag.text.strings import fold

_UNRELATED = ("Where is the station?", "Do cats eat fish?", "My printer is broken", "Who won the war?", "Tax rates")


@dataclass(frozen=True)
class ReadQuestion:
    text: str
    vector: Vectors
    terms: list[Term]
    term_vectors: Vectors  # a row for each term; zeros where only the same stem can account for it
    tokens: Vectors  # a row for each; the longer, the more it tells

    @cached_property
    def stems(self) -> set[str]:
        return {term.stem for term in self.terms}


async def read_questions(texts: Sequence[str], reader: TermReader, embedder: Embedder) -> list[ReadQuestion]:
    """Without token vectors, as with a hosted embedder, a term is accounted for only by its own stem."""
    if model := token_embedder(embedder):
        tokens = await model.embed_tokens(texts)
    else:
        tokens = [Tokens(vector[np.newaxis], [""]) for vector in await embedder.embed_queries(texts)]
    return [_question(text, reader.terms(text), each) for text, each in zip(texts, tokens, strict=True)]


def _question(text: str, terms: list[Term], tokens: Tokens) -> ReadQuestion:
    owners = [fold(word) for word in tokens.words]
    owns = np.array([[owner == term.word for owner in owners] for term in terms], np.float32).reshape(-1, len(owners))
    return ReadQuestion(text, unit(tokens.vectors.mean(axis=0)), terms, unit(owns @ tokens.vectors), tokens.vectors)


def term_gaps(question: ReadQuestion, other: ReadQuestion) -> Vectors:
    """For each term of the question, how far it is from the other's nearest term, times its weight."""
    cosines = (question.term_vectors @ other.term_vectors.T).max(axis=1, initial=0)
    gaps = [
        0 if term.stem in other.stems else term.weight * (1 if term.is_name else 1 - cosine)
        for term, cosine in zip(question.terms, cosines, strict=True)
    ]
    return np.array(gaps, np.float32)


def max_sim(question: ReadQuestion, other: ReadQuestion) -> float:
    """The mean cosine of each token to the other's nearest, with telling tokens counting for more."""
    nearest = (unit(question.tokens) @ unit(other.tokens).T).max(axis=1)
    return float(np.average(nearest, weights=(question.tokens**2).sum(axis=1)))


async def unrelated_distance(reader: TermReader, embedder: Embedder) -> float:
    """The distance between unrelated texts. Measured against it, closeness means the same with any embedder."""
    probes = np.array([each.vector for each in await read_questions(_UNRELATED, reader, embedder)])
    return float(1 - np.median((probes @ probes.T)[np.triu_indices(len(probes), 1)]).clip(0, 0.99))
