"""Gives today's pieces the vectors that a hosted embedder was paid for in Docent 0.1.0, which cut them differently."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from rag.normalizing import unit
from rag.store.vectors import Vectors
from rag.store.writer import ChunkRow
from rag.text import markdown

_Stretch = tuple[float, float, Vectors]  # where an old piece starts and ends in its section's words


def inherited_vectors(old: Iterable[tuple[str, Sequence[Vectors]]], chunks: Iterable[ChunkRow]) -> dict[str, Vectors]:
    """Vectors, by hash, for the pieces whose words were under the same headings before.

    `old` holds the document's former chunks in order, each as its plain text and its pieces' vectors.
    """
    sections: dict[str, tuple[str, list[_Stretch]]] = {}
    for plain, vectors in old:
        context, words = _parts(plain)
        text, stretches = sections.get(context, ("", []))
        size = len(words) / len(vectors)  # Their places were not stored, but they were of about even size.
        stretches += [(len(text) + at * size, len(text) + (at + 1) * size, each) for at, each in enumerate(vectors)]
        sections[context] = text + words, stretches
    found = {}
    for chunk in chunks:
        context, words = _parts(chunk.plain)
        text, stretches = sections.get(context, ("", []))
        offset = text.find(words)
        for piece in chunk.pieces:
            own, before = (_parts(each)[1] for each in (piece.embedded, markdown.plain(chunk.text[: piece.start])))
            # In an unchanged chunk the place is counted, since markup that is cut in two reads differently.
            start = offset + len(before) if offset >= 0 else text.find(own)
            shares = [
                (min(last, start + max(len(own), 1)) - max(first, start), each) for first, last, each in stretches
            ]
            if start >= 0 and (covering := [share * each for share, each in shares if share > 0]):
                found[piece.hash] = unit(np.sum(covering, axis=0, dtype=np.float32))
    return found


def _parts(plain: str) -> tuple[str, str]:
    """The headings and the words, less spaces and punctuation: "12 €" is now written "€12"."""
    context, _, words = re.sub(r"[^\w\n]+", "", plain).rpartition("\n")
    return context, words
