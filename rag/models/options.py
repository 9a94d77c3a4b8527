"""The options of a request to a chat model: how little it can think, and what its server refuses."""

import re
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

_THOUGHT_TOKENS = 4000  # at the lowest effort
_CHOSEN_THOUGHT_TOKENS = 16_000  # at an effort that the operator chose
_REMEMBER_SECONDS = 3600  # A refusal may have had another cause, and servers get upgraded.
_EFFORT = "reasoning_effort"
_LIMITS = ("max_tokens", "max_completion_tokens")
# The words by which a refusal names each option.
_NAMED = {
    "temperature": "temperature",
    "response_format": "response.?format|json",
    "stream_options": "stream_options|include_usage",
    "max_tokens": "max_tokens",
    _EFFORT: "reasoning|effort|think",
    "max_completion_tokens": "max_completion_tokens",
}
_TOO_MUCH = re.compile(r"context (?:length|window|size)|too (?:long|large)|exceed|at most|less than", re.I)

Options = dict[str, Any]


def lowest_effort(name: str, known: Mapping[str, Any]) -> str | None:
    """The least reasoning that the model takes, going by its entry in litellm's map. None if it does not reason."""
    if known and not known.get("supports_reasoning"):
        return None
    if levels := known.get("reasoning_effort_levels"):
        return next((level for level in ("none", "minimal", "low") if level in levels), None)
    # For Azure, litellm drops "none" unless its map allows it, which would leave the model at its usual effort.
    if not known.get("supports_none_reasoning_effort", known.get("litellm_provider") != "azure"):
        return "minimal" if known.get("supports_minimal_reasoning_effort") else "low"
    return "low" if known.get("thinking_always_on") or "gpt-oss" in name else "none"


class RequestOptions:
    """What one model is sent besides the prompt. `given`, the operator's parameters, always go as they are."""

    def __init__(self, name: str, known: Mapping[str, Any], given: Mapping[str, Any]) -> None:
        self._limit: int | None = next((given[key] for key in _LIMITS if key in given), None)
        self._most = known.get("max_output_tokens")
        is_chosen = bool(given.keys() & {_EFFORT, "thinking", "reasoning"})
        effort = given.get(_EFFORT) if is_chosen else lowest_effort(name, known)
        if effort == "none":  # Many models think a little even so.
            self._thought = 0 if known.get("supports_none_reasoning_effort") else _THOUGHT_TOKENS
        elif is_chosen:
            self._thought = _CHOSEN_THOUGHT_TOKENS
        else:
            self._thought = _THOUGHT_TOKENS if effort or known.get("supports_reasoning") else 0
        usual: Options = {"response_format": {"type": "json_object"}, "stream_options": {"include_usage": True}}
        if not self._limit:
            usual["max_tokens"] = None  # Each call has its own.
        if effort and not is_chosen:
            usual[_EFFORT] = effort
        # Models that reason refuse a temperature, and Gemini may repeat itself for ever at 0.
        if not (effort != "none" and (effort or is_chosen)) and "gemini" not in name.lower():
            usual["temperature"] = 0
        self._usual = self._learned = {key: value for key, value in usual.items() if key not in given}
        self._learned_until = 0.0

    def limit(self, reply_tokens: int, room: int) -> int:
        """The most tokens that a reply and its thought may take, where the window has `room` for so many."""
        return self._limit or max(reply_tokens, min(reply_tokens + self._thought, room, self._most or room))

    async def send(
        self,
        request: Callable[..., Awaitable[Any]],
        limit: int,
        unlimited: Callable[[], Awaitable[None]],
        *,
        stream: bool,
    ) -> Any:
        """Makes the request, and makes it again without each option that the server refuses. A refusal is free.

        `unlimited` is awaited before a request that has no token limit.
        """
        options = first = self._learned if time.monotonic() < self._learned_until else self._usual
        unused = "response_format" if stream else "stream_options"
        while True:
            sent = {key: limit if key in _LIMITS else value for key, value in options.items() if key != unused}
            if not self._limit and sent.keys().isdisjoint(_LIMITS):
                await unlimited()
            is_refused = False
            try:
                return await request(**sent, stream=stream)
            except Exception as error:
                is_refused, words = getattr(error, "status_code", None) in (400, 422), str(error)
                if not is_refused or _TOO_MUCH.search(words):
                    raise
                if named := next((key for key in _NAMED if key in sent and re.search(_NAMED[key], words, re.I)), None):
                    options = _without(options, named)
                elif sent.keys() - _LIMITS:  # It does not say why, so try with none.
                    options = {key: options[key] for key in (*_LIMITS, unused) if key in options}
                else:
                    raise
            finally:
                if options is not first and not is_refused:  # Also if the caller stopped waiting.
                    self._learned, self._learned_until = options, time.monotonic() + _REMEMBER_SECONDS


def _without(options: Options, refused: str) -> Options:
    """With the next best thing in its place, if there is one."""
    rest = {key: value for key, value in options.items() if key != refused}
    if refused == "max_tokens":
        return rest | {"max_completion_tokens": None}
    return rest | {_EFFORT: "low"} if refused == _EFFORT and options[_EFFORT] != "low" else rest
