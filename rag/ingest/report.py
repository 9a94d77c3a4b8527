"""What an indexing run did, and how far it has got."""

from collections.abc import Callable
from dataclasses import dataclass, field

Progress = Callable[[str, int, int], None]  # the stage, how much is done, and of how much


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
    unchanged: int = 0
    chunks_without_questions: int = 0
    characters_without_questions: int = 0

    @property
    def summary(self) -> str:
        return (
            f"{len(self.added)} added, {len(self.changed)} changed, {len(self.removed)} removed, "
            f"{len(self.failed)} failed, {self.unchanged} unchanged"
        )
