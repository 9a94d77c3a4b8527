"""Everything that depends on the language that members speak: fixed phrases, rule words and small talk."""

from collections.abc import Mapping
from functools import cache, partial

from rag.errors import DocentError
from rag.languages.detect import member_language
from rag.languages.language import Language, language_data, load_language
from rag.languages.small_talk import SmallTalk
from rag.languages.terms import Analyzer
from rag.settings import RagSettings
from rag.text import words
from rag.types import Question

_RETIRED = {"synonyms"}  # word lists that an older config may set, to no effect


class Phrases:
    def __init__(self, language: Language, replacements: Mapping[str, str]) -> None:
        if unknown := replacements.keys() - language.phrases.keys():
            raise DocentError(f"There is no phrase {min(unknown)}. [phrases] takes: {', '.join(language.phrases)}.")
        self._texts = {**language.phrases, **replacements}

    def __call__(self, name: str, /, **values: object) -> str:
        text = self._texts[name]
        for key, value in values.items():  # Not str.format: an operator's phrase may hold any braces.
            text = text.replace(f"{{{key}}}", str(value))
        return text

    def get(self, name: str, otherwise: str) -> str:
        """For a name that not every language, or none, may have."""
        return self._texts.get(name, otherwise)


class Locale:
    def __init__(self, code: str, settings: RagSettings) -> None:
        english, data = load_language("en"), language_data(code)
        if unknown := settings.words.keys() - language_data("en")["words"].keys() - _RETIRED:
            raise DocentError(
                f"There is no word list {min(unknown)}. Use a name from rag/languages/en.toml in [words]."
            )
        replaced = {name: ", ".join(entries) for name, entries in settings.words.items()}
        phrases = english.phrases | data.get("phrases", {})
        self.language = Language(code, data | {"phrases": phrases, "words": data.get("words", {}) | replaced})
        self.phrases = Phrases(self.language, settings.phrases)
        self.analyzer = Analyzer(self.language)
        others, linuxes = (
            list(map(words, load_language("common").entries(key))) for key in ("systems", "distributions")
        )
        self.systems = {name: names[0] for names in (*others, *linuxes) for name in names}
        self.distributions = {names[0] for names in linuxes}
        self.small_talk = SmallTalk([self.language, load_language("common"), *([english] if code != "en" else [])])


class Locales:
    """The community's usual locale, and that of each member."""

    def __init__(self, settings: RagSettings) -> None:
        self._settings = settings
        # The operator's word lists are in the community's language.
        self._others = cache(partial(Locale, settings=settings.model_copy(update={"words": {}})))
        self.usual = Locale(settings.language or "en", settings)

    def follow_documents(self, code: str) -> None:
        if not self._settings.language and code != self.usual.language.code:
            self.usual = Locale(code, self._settings)

    def named(self, code: str) -> Locale:
        return self.usual if code in ("", self.usual.language.code) else self._others(code)

    def of(self, question: Question) -> Locale:
        """The asker's. Until their words show another, it is the usual one."""
        return self.named(member_language(own_messages(question), self.usual.language.code))


def own_messages(question: Question) -> list[str]:
    """The asker's messages, oldest first, less bare numbers and what repeats a reply, as a picked option does."""
    first, *later = *(turn.question for turn in question.history), question.text
    own = [first]
    for said, before in zip(later, question.history, strict=True):
        if any(map(str.isalpha, said)) and said.strip(" .").casefold() not in before.answer.casefold():
            own.append(said)
    return own
