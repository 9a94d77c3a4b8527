"""Reads a model's reply: its verdict, and its citation markers as numbered sources."""

import re
from collections.abc import Sequence

from rag.answer.forks import MOST_OPTIONS
from rag.answer.link_guard import LinkGuard
from rag.languages.locale import Phrases
from rag.models.chat import without_thinking
from rag.text import markdown, shorten, words
from rag.text.strings import UNSPACED
from rag.types import Answer, Outcome, Passage
from rag.understand.clarification import clarifying_text

_VERDICT = re.compile(
    r"[\s*#_\[`]*(?:(?i:verdict)[*:\s]+)?"
    # In lower case it must stand alone: "Unknown errors are..." is no verdict.
    r"(ANSWERED|PARTIAL|CLARIFY|UNKNOWN|(?i:answered|partial|clarify|unknown)(?=[*_\]`.]*(?::|\s*$|[ \t]*\n| \[\d)))\b"
    r"[*_\]`:.]*(?:[ \t]+[-—–])?\s*"
)
_OPTION = re.compile(r"^[^\S\n]*(?:[-*•]|\d[.)])\s+(.+)$", re.M)
_ASIDE = re.compile(r"(?<![*_])[*_]*+\[(assumption|general)\][*_:]*[ \t]*([^\n]*)", re.I)
_RAW_JSON = re.compile(r'(?:```(?:json)?\s*)?\[?\s*\{\s*"')
_IN_WORD = rf"(?:[^\s{UNSPACED}。，]|(?<=[^\s{UNSPACED}])。)"  # It may be the dot of a host.
# Bounded, and tried once a word, or a long run of one character takes quadratic time.
_UNFINISHED = re.compile(rf"(?:\[[^\]\n]{{0,500}}+|\]\([^)\n]{{0,500}}+|<[^>\n]{{0,12}}|(?<!{_IN_WORD}){_IN_WORD}*+)\Z")

# [0] is an index into a list, never a citation.
_MARKER = re.compile(
    r"( ?)[\[【]\^?(?:(?:passage|source) )?([1-9]\d{0,2}(?:\s*[,;]\s*\d{1,3})*)[\]】](?:\([^()\s]*\))?", re.I
)
_REPEATED = re.compile(r"(\[\d+\])(?: ?\1)+")


class ReplyReader:
    def __init__(self, evidence: Sequence[Passage], phrases: Phrases, *, strict: bool, may_clarify: bool) -> None:
        self._evidence = evidence
        self._phrases = phrases
        self._strict = strict
        self._may_clarify = may_clarify
        self._trusted = [text for each in evidence for text in (each.text, each.title, each.path, each.url or "")]
        self._guard = LinkGuard(self._trusted, phrases("link_removed"))

    def draft(self, partial: str) -> str | None:
        """What may be shown of a reply that is still growing. Half a link cannot be checked, so it waits."""
        whole_words = _UNFINISHED.sub("", _UNFINISHED.sub("", without_thinking(partial), count=1), count=1)
        answer = self.read(whole_words)
        return answer.text if answer and answer.cited and answer.outcome is not Outcome.UNKNOWN else None

    def read(self, reply: str) -> Answer | None:
        """None if it has no valid verdict, or is an answer with no valid citation."""
        reply = without_thinking(reply)
        if not (verdict := _VERDICT.match(reply)):
            return None
        outcome, body = Outcome(verdict[1].lower()), reply[verdict.end() :]
        if outcome is Outcome.UNKNOWN:
            nearest = tuple(cite(body, self._evidence)[1][:1])
            pointer = f"\n\n{self._phrases('see_also')} [1]" if nearest else ""
            return Answer(outcome, self._phrases("unknown") + pointer, cited=nearest)
        if _RAW_JSON.match(body) and not body.startswith("```"):
            return None
        if outcome is Outcome.CLARIFY:
            return self._clarification(self._guard.clean(cite(body, ())[0])) if self._may_clarify else None
        text, cited = cite(_ASIDE.sub(self._aside, body), self._evidence)
        text = re.sub(r"\n{3,}", "\n\n", self._guard.clean(text)).strip()
        if not cited or not re.search(r"\w", re.sub(r"\[\d+\]", "", text)):
            return None
        if outcome is Outcome.PARTIAL:
            text = f"*{self._phrases('partial')}*\n\n{text}"
        return Answer(outcome, text, cited=tuple(cited))

    def _aside(self, aside: re.Match[str]) -> str:
        return "" if self._strict else f"*{self._phrases(aside[1].lower())}* {aside[2]}"

    def _clarification(self, body: str) -> Answer | None:
        question = _OPTION.sub("", body).strip().partition("\n")[0]
        offered = dict.fromkeys(shorten(option.replace("**", ""), 80) for option in _OPTION.findall(body))
        # Unless the asker writes in another language, a reading with no word in the evidence was made up.
        known = {word for text in self._trusted for word in words(text)}
        options = tuple([each for each in offered if known.intersection(words(each))] or offered)[:MOST_OPTIONS]
        if len(options) < 2:
            return None
        text = clarifying_text(shorten(question, 200) or self._phrases("clarify"), options)
        return Answer(Outcome.CLARIFY, text, options=options)


def cite(text: str, evidence: Sequence[Passage]) -> tuple[str, list[Passage]]:
    """Renumbers markers by section, in order of use, and drops those that point nowhere. Also gives what was cited."""
    numbers: dict[tuple[int, str], int] = {}
    cited: dict[int, Passage] = {}

    def renumber(marker: re.Match[str]) -> str:
        valid = [evidence[n - 1] for n in map(int, re.findall(r"\d+", marker[2])) if 1 <= n <= len(evidence)]
        cited.update({passage.id: passage for passage in valid})
        marks = "".join(f"[{numbers.setdefault(passage.section, len(numbers) + 1)}]" for passage in valid)
        return marker[1] + marks if marks else ""

    text = markdown.outside_code(text, lambda prose: _REPEATED.sub(r"\1", _MARKER.sub(renumber, prose)))
    return text, list(cited.values())
