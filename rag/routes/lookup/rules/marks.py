"""What a stretch of a question stands for in one table."""

from collections.abc import Sequence
from dataclasses import dataclass

from rag.routes.lookup.grammar import Rule, Scale
from rag.routes.lookup.rules.literals import Literal
from rag.routes.lookup.typed import Field
from rag.routes.lookup.vocabulary import Meaning

NAMES = ("subject", "column", "value")
_NO_RULE = Rule("unknown")


@dataclass(frozen=True)
class Mark:
    kind: str  # a kind of rule word or literal, or: subject (the table's rows), column, value, unknown
    first: int  # tokens
    last: int
    meanings: tuple[Meaning, ...] = ()
    rule: Rule = _NO_RULE  # what it would be without the table
    literal: Literal | None = None
    scales: tuple[Scale, ...] = ()
    is_misspelt: bool = False
    is_part: bool = False  # only some words of a cell
    is_guess: bool = False  # It is only like what it stands for, so the reply has to say so.
    is_by_meaning: bool = False  # Nothing in its spelling bears it out.
    is_rows_noun: bool = False  # by its place in the question
    is_denied: bool = False  # "unpaid"

    @property
    def values(self) -> list[Meaning]:
        return [meaning for meaning in self.meanings if meaning.kind == "value"]

    @property
    def names_partly(self) -> bool:
        """Whether it is only ever a part of a column's name."""
        return all(meaning.kind == "part" for meaning in self.meanings)

    @property
    def fields(self) -> list[Field]:
        """The columns that it may name."""
        whole = [meaning.columns for meaning in self.meanings if meaning.kind == "column"]
        parts = [meaning.columns for meaning in self.meanings if meaning.kind == "part"]
        return list(dict.fromkeys(whole or parts)) if self.kind in ("column", "subject") else []


def kind_of(meanings: Sequence[Meaning]) -> str:
    kinds = {meaning.kind for meaning in meanings}
    return "subject" if "table" in kinds else "value" if "value" in kinds and "column" not in kinds else "column"
