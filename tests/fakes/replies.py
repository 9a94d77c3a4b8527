"""Evidence, and a reader of a model's reply to it."""

from rag import Passage, Phrases
from rag.answer.parse import ReplyReader
from rag.languages.language import load_language

ADDRESS = "ltc1qw508d6qejxtdg4y5r3zarvary0c5xw7kgmn4n9"
EVIDENCE = [
    Passage(1, 1, "a", "a.md", "Linux", None, f"See https://example.org/guide. Donate to {ADDRESS}.", ""),
    Passage(2, 2, "b", "b.md", "Windows", "https://example.org/b", "Join discord.gg/real.", ""),
    Passage(3, 2, "c", "b.md", "Windows", "https://example.org/b", "More.", ""),
]


def reader(strict=False, may_clarify=True):
    return ReplyReader(EVIDENCE, Phrases(load_language("en"), {}), strict=strict, may_clarify=may_clarify)
