"""How long an adapter waits before it tries again."""

from collections.abc import Iterator

FIRST_SECONDS = 1.0


def delays(longest: float) -> Iterator[float]:
    """Seconds to wait after each failure in a row: twice as many each time, up to `longest`."""
    seconds = FIRST_SECONDS
    while True:
        yield min(seconds, longest)
        seconds = min(2 * seconds, longest)
