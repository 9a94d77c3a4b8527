"""A language's fixed phrases and rule words, read from its file."""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

import Stemmer

from rag.languages.detect import common_words
from rag.text import words

SHIPPED = ("en", "es", "pt", "ru", "zh")


class WordList:
    """Words and phrases, found as whole words in a folded message."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.entries = {tuple(words(entry)) for entry in entries} - {()}
        self._longest = {entry[0]: len(entry) for entry in sorted(self.entries, key=len)}  # by first word

    def __contains__(self, word: str) -> bool:
        return (word,) in self.entries

    def length_at(self, message: Sequence[str], start: int) -> int:
        """The length of the longest entry that starts there, or 0."""
        if start >= len(message) or not (longest := self._longest.get(message[start])):
            return 0
        lengths = range(min(longest, len(message) - start), 0, -1)
        return next((length for length in lengths if tuple(message[start : start + length]) in self.entries), 0)

    def find(self, message: Sequence[str]) -> Iterator[range]:
        start = 0
        while start < len(message):
            if length := self.length_at(message, start):
                yield range(start, start + length)
            start += length or 1

    def positions(self, message: Sequence[str]) -> set[int]:
        return {position for found in self.find(message) for position in found}


class Language:
    def __init__(self, code: str, data: dict[str, Any]) -> None:
        self.code = code
        self._algorithm: str | None = data.get("stemmer")
        self.phrases: dict[str, str] = data.get("phrases", {})
        self._words: dict[str, str] = data.get("words", {})
        self._lists: dict[str, WordList] = {}

    def stemmer(self) -> Callable[[str], str]:
        """A new one for each user, because a stemmer must not be shared between threads."""
        return Stemmer.Stemmer(self._algorithm, 100_000).stemWord if self._algorithm else str

    def entries(self, name: str) -> list[str]:
        return [entry.strip() for entry in self._words.get(name, "").split(",") if entry.strip()]

    def words(self, name: str) -> WordList:
        if name not in self._lists:
            self._lists[name] = WordList(self.entries(name))
        return self._lists[name]


@cache
def language_data(code: str) -> dict[str, Any]:
    """A language with no file gets a stemmer and stop words, where the libraries have them."""
    if (file := files(__package__) / f"{code}.toml").is_file():
        return tomllib.loads(file.read_text("utf-8"))
    data: dict[str, Any] = {"words": {"stop": ", ".join(sorted(common_words(code)))}}
    with suppress(KeyError):
        Stemmer.Stemmer(code)
        data["stemmer"] = code
    return data


@cache
def load_language(code: str) -> Language:
    return Language(code, language_data(code))


@cache
def in_every_language(name: str) -> frozenset[str]:
    """The entries of a word list in all the shipped languages, for text whose language is not known."""
    return frozenset(entry for code in SHIPPED for entry in load_language(code).entries(name))
