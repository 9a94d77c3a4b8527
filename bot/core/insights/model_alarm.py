"""Notices when the chat model keeps failing, which members see only as poorer answers."""

from collections import deque
from collections.abc import Callable

from rag import Trace

_FAILURES, _AMONG = 3, 5  # of the latest answers that the model was asked for
_RECOVERY = 20  # good answers in a row, after which a new run of failures is news again


class ModelAlarm:
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._failed: deque[bool] = deque(maxlen=_RECOVERY)
        self._has_told = False

    def observe(self, _outcome: str, trace: Trace | None) -> None:
        """Gives `tell` the cause, once for a run of failures."""
        if trace is None or trace.model_failure is None:
            return
        self._failed.append(bool(trace.model_failure))
        self._has_told &= any(self._failed)
        if not self._has_told and sum(list(self._failed)[-_AMONG:]) >= _FAILURES:
            self._has_told = True
            self._tell(trace.model_failure)
