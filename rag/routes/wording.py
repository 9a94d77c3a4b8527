"""Whether two questions are the same one. Only case, filler words and plurals may differ."""

import re
from collections.abc import Hashable

from rag.languages.locale import Locale
from rag.text import words
from rag.text.strings import UNSPACED, fold

# Where case and endings matter: `code`, "quotes", -v and --tags, /help, get_user, and the A of "plan A".
_LITERAL = re.compile(
    r"`[^`]++`|\"[^\"]++\"|“[^“”]++”|«[^«»]++»|(?<![\w-])--?[A-Za-z][\w-]*|(?<!\S)[^\w\s(¿¡]\w+"
    r"|\b[^\W_]++_\w+|(?<=\w )A\b"
)
# Marks that only end a clause, unlike those of ".env", "!help", "1.5" and "cd ..".
_PAUSE = r"(?<=[\w)\"'`”»+#])[,.!?]++(?!\S)|[¿¡，。？！]"
_TOKEN = re.compile(rf"(?P<pause>{_PAUSE})|[{UNSPACED}]|[^\W_{UNSPACED}]++(?:'[^\W_{UNSPACED}]++)?|\S")
_SHORTEST_SINGULAR = 3  # letters


def exact(query: str) -> tuple[str, ...]:
    """The same for wordings that differ only in case, spacing and the marks between clauses."""
    return *(token for token, _ in _tokens(query)), "", *_LITERAL.findall(query)


class Wording:
    def __init__(self, text: str, locale: Locale, *, loosely: bool) -> None:
        self.text = text
        self._plurals = [entry.split("=") for entry in locale.language.entries("table_plurals")]
        self._words = _meaningful(text, locale) if loosely else []
        # Capitals within a sentence make a name, and Windows is no plural.
        self._names = {word.casefold() for word in re.findall(r"(?<=\s)\w+", text) if not word.islower()}
        stems = (" ".join(locale.analyzer.stems(word)) or word for word in self._words)
        # It is shared by all wordings that may be the same, so that finding one takes no scan.
        self.outline: Hashable = (*stems, "", *_LITERAL.findall(text)) if self._words else exact(text)

    def asks_the_same(self, other: "Wording") -> bool:
        return self.outline == other.outline and all(
            ours == theirs or self._is_plural(ours, theirs) or other._is_plural(theirs, ours)
            for ours, theirs in zip(self._words, other._words, strict=False)
        )

    def _is_plural(self, word: str, singular: str) -> bool:
        if word in self._names or not word.isalpha() or len(singular) < _SHORTEST_SINGULAR:
            return False
        word, singular = fold(word), fold(singular)
        return any(word.endswith(many) and word.removesuffix(many) + one == singular for many, one in self._plurals)


def _tokens(query: str) -> list[tuple[str, bool]]:
    """Words and symbols, each with whether it opens a clause."""
    tokens, opens = [], True
    for token in _TOKEN.finditer(query.casefold().replace("’", "'").rstrip(" \n?")):
        if not token["pause"]:
            tokens.append((token[0], opens))
        opens = bool(token["pause"])
    return tokens


def _meaningful(query: str, locale: Locale) -> list[str]:
    tokens, lists = _tokens(query), locale.language.words
    folded = ["".join(words(token)) or token for token, _ in tokens]
    filler: set[int] = set()
    for found in lists("weightless").find(folded):
        start, phrase = found.start, tuple(folded[found.start : found.stop])
        # Within a clause these may be the subject: "how do I say hello", "is plan a free".
        is_courtesy = phrase in lists("greeting").entries or phrase in lists("thanks").entries
        is_letter = len(found) == len(phrase[0]) == 1 and phrase[0].isascii()
        follows_noun = start - 1 not in filler and folded[start - 1] not in lists("stop")
        if tokens[start][1] or not (is_courtesy or (is_letter and (follows_noun or found.stop == len(tokens)))):
            filler.update(found)
    return [token for position, (token, _) in enumerate(tokens) if position not in filler]
