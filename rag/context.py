"""What the steps of one question work with."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rag.errors import DocentError
from rag.languages.locale import Locale
from rag.languages.terms import Aliases, Analyzer
from rag.models.bridge import Bridge
from rag.models.chat import ChatModels
from rag.models.registry import Embedder, Reranker
from rag.settings import RagSettings
from rag.store.snapshot import Snapshot
from rag.types import Trace

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class QueryContext:
    """One snapshot of the index, holding only what the asker may read, and the models that go with it."""

    settings: RagSettings
    snapshot: Snapshot
    locale: Locale  # the asker's language
    analyzer: Analyzer  # the documents' language
    aliases: Aliases
    embedder: Embedder
    reranker: Reranker | None
    paraphrase_embedder: Embedder | None
    # Those two embedders as adapted to how members ask, in English. None unless it is the default one.
    query_embedder: Embedder | None
    matching_embedder: Embedder | None
    chat: ChatModels
    trace: Trace
    is_background: bool = False  # Nobody asked, so model calls get only a share of the budget.
    seen: Collection[str] | None = None  # in a recheck, the chunks that were weighed the first time
    # For a message in another language than the documents: the context for text in theirs, and a way into the index.
    native: "QueryContext | None" = None
    bridge: Bridge | None = None
    failed_steps: list[str] = field(default_factory=list)

    @property
    def is_foreign(self) -> bool:
        return self.native is not None

    @property
    def question_embedder(self) -> Embedder:
        """The best at hand for comparing one question with another."""
        return self.paraphrase_embedder or self.embedder

    @contextmanager
    def optional(self, step: str) -> Iterator[None]:
        """Lets the question go on if the block fails, and records the failure."""
        try:
            yield
        except Exception as error:
            cause = str(error) if isinstance(error, DocentError) else type(error).__name__
            log.warning("Answering without the %s step, which failed: %s", step, cause)
            self.trace.note("fallback", f"{step}: {cause}")
            self.failed_steps.append(step)
