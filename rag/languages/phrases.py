"""The bot's fixed phrases, with the operator's replacements."""

from collections.abc import Mapping

from rag.errors import DocentError
from rag.languages.language import Language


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
