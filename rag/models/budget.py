"""What paid model calls may spend."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Spend:
    dollars: float = 0
    tokens: int = 0  # of hosted models whose price is unknown

    def __bool__(self) -> bool:
        return bool(self.dollars or self.tokens)


class Budget(Protocol):
    async def reserve(self, most: Spend, *, background: bool) -> str | None:
        """Sets `most` aside and returns a receipt, or None if that would pass the cap."""

    async def settle(self, receipt: str, reserved: Spend, actual: Spend, *, background: bool) -> None: ...
