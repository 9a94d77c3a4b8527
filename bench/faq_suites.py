"""FAQs, each with messages and the entries that they ask for."""

import random
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path

from bench.suites import read_rows
from rag import Embedder
from rag.languages.language import load_language
from rag.routes.faq_match import FaqMatcher
from rag.settings.sections import FaqSettings

_HALVES = 10
_INTENTS, _PER_INTENT = 122, 100  # The small talk suite opens with CLINC150's other intents, one after another.


@dataclass(frozen=True)
class FaqSuite:
    phrasings: dict[str, list[str]]
    messages: list[tuple[str, str | None]]

    def variants(self) -> dict[str, "FaqSuite"]:
        """Removing entries turns their messages into near misses."""
        entries = list(self.phrasings.items())
        return {
            "whole": self,
            "even entries": replace(self, phrasings=dict(entries[::2])),
            "odd entries": replace(self, phrasings=dict(entries[1::2])),
        }

    def random_halves(self) -> list["FaqSuite"]:
        """One half gives so few matches that a single wrong one moves its precision by several points."""
        entries = list(self.phrasings.items())
        halves = (random.Random(seed).sample(entries, (len(entries) + 1) // 2) for seed in range(_HALVES))
        return [replace(self, phrasings=dict(half)) for half in halves]


def faq_suites(folder: Path) -> dict[str, FaqSuite]:
    published = {suite.name: _published(suite) for suite in sorted(folder.glob("faq-*"))}
    written = {file.stem: _written(file) for file in sorted(Path(__file__).with_name("faqs").glob("*.toml"))}
    return published | {"clinc": _clinc(folder / "smalltalk")} | written


async def matcher_for(suite: FaqSuite, embedder: Embedder) -> FaqMatcher:
    return await FaqMatcher.build(suite.phrasings, embedder, load_language("en"), FaqSettings().threshold)


def share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else "n/a"


def precision_and_coverage(right: int, matched: int, *suites: FaqSuite) -> str:
    in_scope = sum(entry in suite.phrasings for suite in suites for _, entry in suite.messages)
    return f"precision {share(right, matched)} ({right} of {matched}), coverage {share(right, in_scope)}"


def _published(suite: Path) -> FaqSuite:
    phrasings = {entry["id"]: entry["questions"] for entry in read_rows(suite, "faq")}
    return FaqSuite(phrasings, [(row["text"], row["faq"]) for row in read_rows(suite, "messages")])


def _written(file: Path) -> FaqSuite:
    data = tomllib.loads(file.read_text("utf-8"))
    asked = [(text, name) for name, entry in data["faq"].items() for text in entry["messages"]]
    phrasings = {name: entry["questions"] for name, entry in data["faq"].items()}
    return FaqSuite(phrasings, asked + [(text, None) for text in data["unanswered"]])


def _clinc(suite: Path) -> FaqSuite:
    """Sixty intents as entries of 3 to 40 phrasings, and five other messages of every intent."""
    texts, chance = [row["text"] for row in read_rows(suite, "messages")], random.Random(0)
    made = FaqSuite({}, [])
    intents = list(range(_INTENTS))
    chance.shuffle(intents)
    for place, intent in enumerate(intents):
        own = texts[intent * _PER_INTENT : (intent + 1) * _PER_INTENT]
        chance.shuffle(own)
        if place < 60:
            made.phrasings[str(intent)] = own[: chance.choice([3, 3, 5, 8, 12, 20, 40])]
        made.messages.extend((text, str(intent)) for text in own[-5:])
    return made
