"""A question's words, with the rule word, number or date that each may begin."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rag.languages.language import Language
from rag.routes.lookup.grammar import grammar_for, tokenize
from rag.routes.lookup.rules.literals import literal_at
from rag.routes.lookup.vocabulary import Vocabulary

MOST_STRANGE = 4  # words; with more, the question is about something else
_IDLE = ("unknown", "filler", "personal", "and", "or", "earlier")
_INFLECTED = 0.1  # of an edit


class Asked:
    """A question, prepared once for all tables."""

    def __init__(self, text: str, language: Language, date_order: str | None, respelt: Mapping[str, str]) -> None:
        self.text = text
        self.tokens = [replace(each, word=respelt.get(each.word, each.word)) for each in tokenize(text)]
        self.words = [token.word for token in self.tokens]
        self.grammar = grammar = grammar_for(self.tokens, language)
        self.rules = [grammar.rule_at(self.words, at) for at in range(len(self.words))]
        self.literals = [literal_at(text, self.tokens[at:], grammar, date_order) for at in range(len(self.words))]
        self.forms = [
            dict.fromkeys(() if grammar.has("stop", word) else grammar.inflections(word), _INFLECTED) | {word: 0.0}
            for word in self.words
        ]

    def worth_reading(self, vocabularies: Sequence[Vocabulary]) -> Sequence[Vocabulary]:
        """Those that have one of its words. Any may answer a short question such as "which is cheapest?"."""
        kinds = {rule.kind for rule in self.rules}
        covered = {at + step for at, rule in enumerate(self.rules) for step in range(rule.length)}
        asks = "prose" not in kinds and (any(self.literals) or not kinds <= {*_IDLE})
        if "prose" not in kinds and len(self.words) - len(covered) <= (MOST_STRANGE if asks else 1):
            return vocabularies
        words = {form for forms in self.forms for form in forms if not self.grammar.has("stop", form)}
        return [each for each in vocabularies if each.has_any(words)] or vocabularies[: int(asks)]

    def written(self, at: int) -> str:
        return self.text[self.tokens[at].start : self.tokens[at].end]

    def is_capitalised(self, at: int) -> bool:
        written = self.written(at)
        return at > 0 and written != "I" and written[0].isupper() and not self.text.isupper()
