"""The chat model of one role. litellm does the retries and fallbacks."""

import asyncio
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from rag.models.budget import Budget, Spend
from rag.settings import LlmSettings, Role
from rag.types import Trace

if TYPE_CHECKING:
    from rag.models.provider import Deployment

_TIMED_OUT = 408
_THINKING = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|\A.*?</think>", re.S | re.I)


class ModelError(Exception):
    """A call failed. The message is fit for a log, not for a chat."""


def describe_failure(error: Exception) -> str:
    """Not in the provider's own words, which may quote the prompt or the key."""
    if re.search("connect(ion)? ?error|cannot connect", str(error), re.I):  # litellm calls this a status 500
        return "its server cannot be reached"
    status = getattr(error, "status_code", None)
    return type(error).__name__ + (f" ({status})" if status else "")


def estimate_tokens(text: str) -> int:
    """On the high side for prose and code, in any script."""
    return len(text.encode(errors="replace")) // 3 + 1


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text)


def json_object(reply: str) -> dict[str, Any]:
    """The JSON object in a model's reply, whatever stands around it."""
    text = without_thinking(reply)
    try:
        found: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError) as error:
        raise ModelError("the reply was not the JSON that was asked for") from error
    return found


class ChatModel:
    """The constructor blocks: get one from `ChatModels`."""

    def __init__(self, settings: LlmSettings, role: Role, budget: Budget) -> None:
        from rag.models.provider import Router, deployment

        self._budget = budget
        self._chain = {
            f"{role}-{rank}": deployment(endpoint, settings.context_tokens)
            for rank, endpoint in enumerate(settings.chain(role))
        }
        self._name, *fallbacks = self._chain
        self.first: Deployment = self._chain[self._name]
        self.window = min(each.window for each in self._chain.values())
        self._router: Any = Router(
            model_list=[
                {"model_name": name, "litellm_params": dict(each.parameters), "model_info": {"id": name}}
                for name, each in self._chain.items()
            ],
            fallbacks=[{self._name: fallbacks}] if fallbacks else [],
            num_retries=settings.retries,
            # A model that hangs must leave its fallbacks some of the deadline.
            timeout=settings.answer_seconds / len(self._chain),
            disable_cooldowns=True,
        )

    async def rehearse(self) -> None:
        """litellm loads more on its first call, and would hold the event loop. This one goes to no server."""
        messages = [{"role": "user", "content": "Hello"}]
        with suppress(Exception):  # A real call reports what is wrong.
            async for _ in await self._router.acompletion(self._name, messages, stream=True, mock_response="Hello"):
                pass

    async def complete_json(self, system: str, user: str, max_tokens: int, trace: Trace) -> dict[str, Any]:
        async with self._call(system, user, max_tokens, trace) as call:
            response = await self._router.acompletion(**call.request, response_format={"type": "json_object"})
            call.note(response, response.choices[0].message.content)
        return json_object(call.reply)

    async def stream(self, system: str, user: str, max_tokens: int, trace: Trace) -> AsyncGenerator[str]:
        """The reply so far, each time it grows."""
        async with self._call(system, user, max_tokens, trace) as call:
            pieces = await self._router.acompletion(**call.request, stream=True, stream_options={"include_usage": True})
            try:
                async for piece in pieces:
                    call.note(piece, piece.choices[0].delta.content if piece.choices else None)
                    yield call.reply
            finally:
                await pieces.aclose()

    @asynccontextmanager
    async def _call(self, system: str, user: str, max_tokens: int, trace: Trace) -> AsyncIterator["_Call"]:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        call = _Call({"model": self._name, "messages": messages, "max_tokens": max_tokens, "temperature": 0})
        prompt_tokens = estimate_tokens(system + user)
        # Any model of the chain may end up serving it.
        spends = [each.spend(prompt_tokens, max_tokens) for each in self._chain.values()]
        most = Spend(max(each.dollars for each in spends), max(each.tokens for each in spends))
        receipt = await self._budget.reserve(most, background=trace.is_background) if most else None
        if most and not receipt:
            if spends[0]:
                raise ModelError("the day's spend cap is reached")
            call.request["disable_fallbacks"] = True
        trace.llm_calls += 1
        try:
            yield call
        except Exception as error:
            if not call.reply and 400 <= getattr(error, "status_code", 0) != _TIMED_OUT:
                call.usage = 0, 0  # A refusal is not billed, and an outage must not use up the day's budget.
            raise ModelError(describe_failure(error)) from error
        finally:
            tokens_in, tokens_out = call.usage or (prompt_tokens, estimate_tokens(call.reply))
            actual = self._chain.get(call.served_by, self.first).spend(tokens_in, tokens_out)
            trace.tokens_in += tokens_in
            trace.tokens_out += tokens_out
            trace.cost += actual.dollars
            if receipt:
                await self._budget.settle(receipt, most, actual, background=trace.is_background)


class _Call:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.reply = ""
        self.usage: tuple[int, int] | None = None
        self.served_by = ""

    def note(self, response: Any, text: str | None) -> None:
        self.reply += text or ""
        self.served_by = getattr(response, "_hidden_params", {}).get("model_id") or self.served_by
        if usage := getattr(response, "usage", None):
            self.usage = usage.prompt_tokens, usage.completion_tokens


class ChatModels:
    """The model of each role, loaded when it is first needed."""

    def __init__(self, settings: LlmSettings, budget: Budget) -> None:
        self._budget = budget
        self._settings = settings
        self._loaded: dict[Role, ChatModel] = {}
        self._lock = asyncio.Lock()

    def has(self, role: Role) -> bool:
        return bool(self._settings.chain(role))

    async def get(self, role: Role) -> ChatModel:
        async with self._lock:
            if role not in self._loaded:
                self._loaded[role] = await asyncio.to_thread(ChatModel, self._settings, role, self._budget)
        return self._loaded[role]
