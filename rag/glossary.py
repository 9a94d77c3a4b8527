"""The community's own words: aliases, and keyword rules that attribute tags."""

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from rag.settings import SettingsModel, read_toml, validated
from rag.settings.base import CollectionName
from rag.settings.sections import GLOSSARY_FILE, GlossarySettings
from rag.text import words

Tag = tuple[str, str]  # name and value


def _worded(text: str) -> str:
    if not words(text):
        raise ValueError("must have a letter or a digit")
    return " ".join(text.split())


_Phrase = Annotated[str, AfterValidator(_worded)]
_Phrases = Annotated[tuple[_Phrase, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class TagRule(SettingsModel):
    name: _Phrase = Field(description='What kind of tag it is, such as "team".')
    value: _Phrase = Field(description='The tag, such as "Billing".')
    keywords: _Phrases = Field(min_length=1, description="Whole words or phrases. A final * stands for any ending.")
    columns: _Phrases = Field((), description="The columns of a row to look in. By default, all that hold text.")

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """For `searchable` text."""
        ways = (re.escape(" ".join(words(each))) + ("" if each.endswith("*") else " ") for each in self.keywords)
        return re.compile(f" (?:{'|'.join(ways)})")

    def reads(self, column: str) -> bool:
        return not self.columns or words(column) in map(words, self.columns)


class Entries(SettingsModel):
    aliases: dict[_Phrase, _Phrases] = Field({}, description="For a term or a column value, its other names.")
    tags: tuple[TagRule, ...] = Field((), description="Rules that attribute a tag to rows and passages.")

    def tags_of(self, text: str) -> list[Tag]:
        found = searchable(text) if self.tags else ""
        return list(dict.fromkeys((rule.name, rule.value) for rule in self.tags if rule.pattern.search(found)))


class Glossary(Entries):
    """Its own entries are public, and hold in every collection."""

    collections: dict[CollectionName, Entries] = Field({}, description="Entries that hold in one collection only.")

    def within(self, collections: Collection[str]) -> Entries:
        """The public entries, and those of `collections`."""
        parts = [self, *(entries for name, entries in self.collections.items() if name in collections)]
        aliases: dict[str, tuple[str, ...]] = {}
        for part in parts:
            for term, others in part.aliases.items():
                aliases[term] = aliases.get(term, ()) + others
        return Entries(aliases=aliases, tags=tuple(rule for part in parts for rule in part.tags))


def searchable(text: str) -> str:
    return f" {' '.join(words(text))} "


def labels(tags: Iterable[Tag]) -> tuple[str, ...]:
    return tuple(f"{name}: {value}" for name, value in tags)


def load_glossary(settings: GlossarySettings) -> Glossary:
    path = settings.path
    if not settings.enabled or (path.name == GLOSSARY_FILE and not path.exists()):
        return Glossary()
    return validated(Glossary, read_toml(path), path)
