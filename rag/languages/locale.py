"""Everything that depends on the language that members speak."""

from rag.errors import DocentError
from rag.languages.language import Language, language_data, load_language
from rag.languages.phrases import Phrases
from rag.languages.small_talk import SmallTalk
from rag.languages.terms import Analyzer
from rag.settings import RagSettings


class Locale:
    def __init__(self, code: str, settings: RagSettings) -> None:
        english, data = load_language("en"), language_data(code)
        if unknown := settings.words.keys() - language_data("en")["words"].keys():
            raise DocentError(
                f"There is no word list {min(unknown)}. Use a name from rag/languages/en.toml in [words]."
            )
        replaced = {name: ", ".join(entries) for name, entries in settings.words.items()}
        phrases = english.phrases | data.get("phrases", {})
        self.language = Language(code, data | {"phrases": phrases, "words": data.get("words", {}) | replaced})
        self.phrases = Phrases(self.language, settings.phrases)
        self.analyzer = Analyzer(self.language)
        self.small_talk = SmallTalk([self.language, load_language("common"), *([english] if code != "en" else [])])
