"""Compares the words that a table does not have with its names and values, by meaning."""

from collections.abc import Collection, Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from rag.models.registry import Embedder
from rag.routes.lookup.vocabulary import Meaning, Vocabulary, items, name_words
from rag.tables.schema import Column, Table

Likeness = Sequence[tuple[float, Meaning]]  # cosines, the highest first

# Unrelated words reach about 0.45 with the default model. Words of one kind, such as "width" and "height", reach 0.75.
SAME, CLOSE, RELATED = 0.8, 0.58, 0.4
LEAD = 0.06  # over the next candidate
_CATEGORIES = 40  # A column with more values holds names, which have no synonyms.
_MOST_TARGETS = 400

_known: WeakKeyDictionary[Vocabulary, tuple[str, list[Meaning], NDArray[np.float32]]] = WeakKeyDictionary()


async def likenesses(
    words: Collection[str], vocabularies: Sequence[Vocabulary], embedder: Embedder
) -> dict[Vocabulary, Mapping[str, Likeness]]:
    """For each table, what each word is like."""
    vectors = await embedder.embed_queries(list(words))
    found: dict[Vocabulary, Mapping[str, Likeness]] = {}
    for vocabulary in vocabularies:
        if vocabulary not in _known or _known[vocabulary][0] != embedder.name:
            names, meanings = zip(*_targets(vocabulary)[:_MOST_TARGETS], strict=True)
            _known[vocabulary] = embedder.name, list(meanings), await embedder.embed_queries(names)
        _, targets, known = _known[vocabulary]
        scores = dict(zip(words, vectors @ known.T, strict=True))
        found[vocabulary] = {
            word: [(float(own[at]), targets[at]) for at in np.argsort(-own)] for word, own in scores.items()
        }
    return found


def _targets(vocabulary: Vocabulary) -> list[tuple[str, Meaning]]:
    def spoken(named: Column | Table) -> str:
        words = name_words(named.name.partition("(")[0])
        words = vocabulary.words[named] if isinstance(named, Column) and "(" not in named.name else words
        return " ".join(filter(str.isalpha, words)) or named.name

    targets = [(spoken(vocabulary.table), Meaning("table"))]
    targets += [(spoken(field[0]), Meaning("column", field)) for field in dict.fromkeys(vocabulary.fields.values())]
    for column, cells in vocabulary.contents.values.items():
        if len(cells) <= _CATEGORIES and column not in vocabulary.yes and column not in vocabulary.naming:
            field = vocabulary.fields.get(column, (column,))
            if column in vocabulary.lists:
                for item in dict.fromkeys(item for cell in cells for item in items(cell)):
                    targets.append((item, Meaning("value", field, tuple(c for c in cells if item in items(c)), item)))
            else:
                targets += [(cell, Meaning("value", field, (cell,))) for cell in cells if len(cell) < 40]
    return list(dict.fromkeys(targets))
