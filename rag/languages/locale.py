"""Everything that depends on the language that members speak: fixed phrases, rule words and small talk."""

from collections.abc import Mapping

from rag.errors import DocentError
from rag.languages.language import Language, language_data, load_language
from rag.languages.small_talk import SmallTalk
from rag.languages.terms import Analyzer
from rag.settings import RagSettings
from rag.text import words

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
        self.systems = [set(words(names)) for names in load_language("common").entries("systems")]
        self.small_talk = SmallTalk([self.language, load_language("common"), *([english] if code != "en" else [])])
