"""The values that go in and out of the library."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal, Self

from rag.editions import Edition

DEFAULT_COLLECTION = "default"
# The path of a post from a chat or tracker is its time, with one of these endings, which no file format has.
NOTICE, REPLY = ".notice", ".reply"
REMARK = f".remark{NOTICE}"  # said in passing: neither announced nor pinned
OnDraft = Callable[[str], None]  # is given the answer so far

Progress = Callable[[str, int, int], None]  # the stage, how much is done, and of how much


class Outcome(StrEnum):
    GREETING = "greeting"
    THANKS = "thanks"
    FAQ = "faq"
    ANSWERED = "answered"
    PARTIAL = "partial"
    CLARIFY = "clarify"
    UNKNOWN = "unknown"

    @property
    def is_small_talk(self) -> bool:
        return self in (Outcome.GREETING, Outcome.THANKS)


@dataclass(frozen=True)
class Turn:
    """One earlier exchange."""

    question: str
    answer: str
    query: str | None = None  # the question's standalone form, where it was kept
    outcome: str | None = None

    @property
    def informs(self) -> bool:
        """Whether the answer is about the subject, not a question back or "not in the docs"."""
        return bool(self.answer) and self.outcome not in (Outcome.CLARIFY, Outcome.UNKNOWN)


@dataclass(frozen=True)
class SavedAnswer:
    """What staff saved for a question: its answer or, as a section hint, the path and heading that it is about."""

    id: str
    question: str
    answer: str | None = None
    path: str | None = None
    heading: str | None = None
    author: str = ""
    date: str = ""


@dataclass(frozen=True)
class Question:
    """A message, with what is known of its conversation and its asker."""

    text: str
    history: tuple[Turn, ...] = ()  # oldest first
    collections: frozenset[str] = frozenset({DEFAULT_COLLECTION})  # what the asker may read
    saved: tuple[SavedAnswer, ...] = ()  # what staff saved where it is asked
    unasked: bool = False  # overheard: only a sure answer is wanted, and finding that out must cost no model call
    is_personal: bool = False  # it holds an attachment, so its answer is for this asker alone
    conversation: str = ""  # keeps a conversation in one arm of a split trial
    pictures: tuple[bytes, ...] = field(default=(), repr=False)  # JPEG, for a chat model with vision; set is_personal
    withheld: frozenset[str] = frozenset()  # the keys of sources that may not be read here, whatever their collection


@dataclass(frozen=True)
class Piece:
    """Some lines of a passage."""

    start: int
    end: int
    share: float  # how likely they are to be the best of all that were found


@dataclass(frozen=True)
class Passage:
    """A chunk of a document, as a search found it."""

    id: int
    document_id: int
    hash: str
    path: str
    title: str  # the headings that lead to it: "Install > Windows"
    url: str | None
    text: str  # Markdown, as written
    plain: str  # the title and text as the models read them
    edition: Edition = field(default_factory=Edition)
    tags: tuple[str, ...] = ()  # the glossary's; filled in only for the answering call
    age: float = 0.0  # from 0, current, to 1
    similarity: float = 0.0  # cosine with the query
    score: float = 0.0  # what it is ranked by
    confidence: float = 0.0  # from 0 to 1, that it answers the question
    pieces: tuple[Piece, ...] = ()

    @property
    def section(self) -> tuple[int, str]:
        return self.document_id, self.title

    @property
    def is_post(self) -> bool:
        return self.path.endswith((NOTICE, REPLY))

    def scaled(self, factor: float) -> Self:
        """That many times as likely, and so are its pieces."""
        pieces = tuple(replace(piece, share=piece.share * factor) for piece in self.pieces)
        return replace(self, confidence=self.confidence * factor, pieces=pieces)

    @property
    def label(self) -> str:
        """The title, with a warning if the passage is not current."""
        edition = self.edition
        version = edition.version if self.age and edition.version not in self.title else ""
        notes = ", ".join(filter(None, [version, "deprecated" if edition.is_deprecated else ""]))
        return f"{self.title} ({notes})" if notes and notes not in self.title.lower() else self.title


@dataclass(frozen=True)
class Citation:
    """A cited section."""

    path: str
    title: str
    url: str | None


@dataclass(frozen=True)
class File:
    name: str
    text: str


@dataclass(frozen=True)
class PlanRecord:
    """How a planning call went, for judging whether planning pays."""

    query: str
    confidence: float
    gain: float | None = None  # how much it raised the confidence, in log-odds


@dataclass
class Trace:
    """A record of what happened on the way to one answer. No step reads it."""

    timings_ms: dict[str, float] = field(default_factory=dict)
    llm_calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float = 0.0
    model_failure: str | None = None  # why the chat model gave no answer; empty if it gave one, None if not asked
    cached: bool = False
    is_rewritten: bool = False
    arm: str | None = None  # in a trial: "shadow", "planner" or "rules"
    plan: PlanRecord | None = None
    steps: list[tuple[str, str | Sequence[Passage]]] = field(default_factory=list)

    def note(self, stage: str, detail: str | Sequence[Passage]) -> None:
        self.steps.append((stage, detail))

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.timings_ms[stage] = self.timings_ms.get(stage, 0) + (time.perf_counter() - start) * 1000


@dataclass(frozen=True)
class Answer:
    """The reply to a question, with what it rests on."""

    outcome: Outcome
    text: str  # Markdown; [1] refers to the first of `sources`
    query: str = ""
    retrieved: tuple[str, ...] = ()
    faq: str | None = None
    options: tuple[str, ...] = ()  # the readings that a clarifying question offers
    cited: tuple[Passage, ...] = ()
    attachments: tuple[File, ...] = ()
    relevance: float | None = None  # the confidence, as log-odds
    seen: tuple[str, ...] = ()  # the start of the hash of each chunk that was weighed
    evidence: tuple[str, ...] = ()  # the paths of all that a chat model was shown
    language: str = ""  # the asker's, such as "es"
    is_personal: bool = False  # Another conversation may call for another answer, as where the documents fork.
    trace: Trace = field(default_factory=Trace)

    @property
    def sources(self) -> tuple[Citation, ...]:
        """One for each cited section, in order."""
        return tuple({each.section: Citation(each.path, each.label, each.url) for each in self.cited}.values())


@dataclass(frozen=True)
class SourceStatus:
    """How the last indexing of one source went."""

    documents: int = 0
    tried: float = 0
    succeeded: float | None = None
    failures: dict[str, str] = field(default_factory=dict)  # causes by path, where "" is the whole source


@dataclass(frozen=True)
class Finding:
    """What a check of the set-up found. With a warning, Docent works, but less well than it could."""

    level: Literal["ok", "warning", "fault"]
    text: str
    remedy: str = ""  # empty where the text gives its own

    @classmethod
    def ok(cls, text: str) -> Self:
        return cls("ok", text)

    @classmethod
    def warning(cls, text: str, remedy: str) -> Self:
        return cls("warning", text, remedy)

    @classmethod
    def fault(cls, text: str, remedy: str = "") -> Self:
        return cls("fault", text, remedy)


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers that do not watch."""


@dataclass
class IndexReport:
    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)  # the cause, by file or source
    skipped: dict[str, str] = field(default_factory=dict)  # why, by path or URL; only the first of each source
    sources: dict[str, dict[str, str]] = field(default_factory=dict)  # failures by source key, then path ("": all)
    fetched: list[str] = field(default_factory=list)  # keys of the sources that were looked at, not just their mirror
    redacted: list[str] = field(default_factory=list)  # files that are indexed without a secret that they hold
    unchanged: int = 0
    chunks_without_questions: int = 0
    characters_without_questions: int = 0

    @property
    def counts(self) -> dict[str, int]:
        listed = {"added": self.added, "changed": self.changed, "removed": self.removed, "failed": self.failed}
        return {name: len(paths) for name, paths in listed.items()} | {"unchanged": self.unchanged}

    @property
    def summary(self) -> str:
        return ", ".join(f"{count} {name}" for name, count in self.counts.items())
