"""The chat model of one role, with its fallbacks. litellm does the retries."""

import asyncio
import base64
import itertools
import json
import logging
import re
import time
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from rag.models.budget import Budget, OverBudgetError, Spend, spending
from rag.models.options import RequestOptions
from rag.settings import Endpoint, LlmSettings
from rag.settings.sections import ChatRole
from rag.types import Trace

if TYPE_CHECKING:
    from rag.models.provider import Deployment

log = logging.getLogger(__name__)

PICTURE_TOKENS = 1600  # about the most that providers count for one
FRAMING_TOKENS = 60  # the chat template's own
_TIMED_OUT = 408
_REST_SECONDS = 60  # A model that hung is tried last for this long, so that one asker waits for it and not all.
_CHARACTERS_A_TOKEN = 10  # More than any text averages. Some servers ignore the limit that they are sent.
_PIECES_A_TURN = 10  # of the event loop: about a millisecond
_STATUSES = {
    400: "the request was refused",
    401: "the key was refused",
    402: "the account has no credit",
    403: "the key may not use this model",
    404: "the server has no such model",
    _TIMED_OUT: "its server did not answer in time",
    429: "the account is over its rate limit or quota",
} | dict.fromkeys(range(500, 600), "its server had an error")
_THINKING = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)|\A.*?</think>", re.S | re.I)


class ModelError(Exception):
    """A call failed. The message is fit for a log, not for a chat."""


class OverCapError(ModelError):
    def __init__(self) -> None:
        super().__init__("the day's spend cap leaves no room for it")


class _SilenceError(ModelError):
    def __init__(self) -> None:
        super().__init__("it was late")


def is_billed(error: Exception) -> bool:
    """A refusal is not, and an outage must not use up the day's budget."""
    return not 400 <= (getattr(error, "status_code", None) or 0) != _TIMED_OUT


def describe_failure(error: Exception) -> str:
    """Says why a call failed, without the provider's own words, which may quote the prompt or the key."""
    if re.search("connect(ion)? ?error|cannot connect", str(error), re.I):  # litellm calls this a status 500
        return "its server cannot be reached"
    status = getattr(error, "status_code", None)
    return _STATUSES.get(status or 0, type(error).__name__) + (f" ({status})" if status else "")


def estimate_tokens(text: str) -> int:
    """Estimates a text's tokens, on the high side for prose and code, in any script."""
    return len(text.encode(errors="replace")) // 3 + 1


def without_thinking(text: str) -> str:
    return _THINKING.sub("", text)


def json_object(reply: str) -> dict[str, Any]:
    """The JSON object in a model's reply, whatever stands around it."""
    text = without_thinking(reply)
    try:
        found: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))[0]
        json.dumps(found, ensure_ascii=False).encode()  # JSON can spell half a character, which nothing can store.
    except (ValueError, RecursionError) as error:
        raise ModelError("the reply was not the JSON that was asked for") from error
    return found


class ChatModel:
    """The constructor blocks: get one from `ChatModels`."""

    def __init__(
        self, settings: LlmSettings, role: ChatRole, budget: Budget, configured: Collection[Endpoint] = ()
    ) -> None:
        from rag.models.provider import Router, deployment

        self._settings = settings
        self._budget = budget
        chain = settings.chain(role)
        self._chain = {
            f"{role}-{rank}": deployment(endpoint, settings.context_tokens, [*chain, *configured])
            for rank, endpoint in enumerate(chain)
        }
        self._options = {
            name: RequestOptions(each.base_model or each.model or "", model.known, each.parameters)
            for (name, model), each in zip(self._chain.items(), chain, strict=True)
        }
        self._under_way: Counter[str] = Counter()
        self._name = next(iter(self._chain))
        self._rests_until = dict.fromkeys(self._chain, 0.0)
        self.first: Deployment = self._chain[self._name]
        self.window = min(each.window for each in self._chain.values())
        # The router's own fallbacks see neither a stream that stalls nor one that is cut off.
        self._router: Any = Router(
            model_list=[
                {"model_name": name, "litellm_params": dict(each.parameters)} for name, each in self._chain.items()
            ],
            num_retries=settings.retries,
            timeout=settings.answer_seconds,
            disable_cooldowns=True,
        )

    async def rehearse(self) -> None:
        """Makes a call that goes to no server, as litellm's first one loads more and holds the event loop."""
        messages = [{"role": "user", "content": "Hello"}]
        with suppress(Exception):  # A real call reports what is wrong.
            async for _ in await self._router.acompletion(self._name, messages, stream=True, mock_response="Hello"):
                pass

    async def complete_json(
        self,
        system: str,
        user: str,
        max_tokens: int,
        trace: Trace,
        seconds: float | None = None,
        *,
        background: bool = False,
    ) -> dict[str, Any]:
        """Asks for a JSON object. Raises TimeoutError after `seconds`; with none, each model has an answer's time."""
        deadline = time.monotonic() + seconds if seconds else None
        prompt, failures = _Prompt(system, user, max_tokens, trace, background), []
        for name in self._order():
            patience = deadline - time.monotonic() if deadline else self._settings.answer_seconds
            try:
                async with self._call(name, prompt) as call, asyncio.timeout(patience):
                    call.note_whole(await self._send(name, prompt, call, stream=False))
                call.check_whole()
                return json_object(call.reply)
            except ModelError as error:
                if deadline and isinstance(error, _SilenceError):
                    raise TimeoutError from error
                failures.append(error)
        raise _summed_up(failures)

    async def stream(
        self,
        system: str,
        user: str,
        max_tokens: int,
        trace: Trace,
        *,
        background: bool = False,
        pictures: Sequence[bytes] = (),
    ) -> AsyncGenerator[str]:
        """The reply so far, each time it grows. A fallback starts it afresh. It is whole if no error follows."""
        order = self._order()
        prompt, failures = _Prompt(system, user, max_tokens, trace, background, pictures), []
        for name in order:
            patience = self._patience(name, is_last=name == order[-1])
            try:
                async with aclosing(self._stream(name, prompt, patience)) as replies:
                    async for reply in replies:
                        yield reply
                return
            except ModelError as error:
                failures.append(error)
                if name != order[-1]:
                    log.warning("Trying the next model after %s: %s.", self._chain[name].parameters["model"], error)
        raise _summed_up(failures)

    async def _stream(self, name: str, prompt: "_Prompt", patience: float) -> AsyncGenerator[str]:
        async with self._call(name, prompt) as call:
            async with asyncio.timeout(call.time_left(patience)):
                pieces = await self._send(name, prompt, call, stream=True)
            try:
                for number in itertools.count(1):
                    async with asyncio.timeout(call.time_left(patience)):
                        piece = await anext(pieces, None)
                    if piece is None:
                        break
                    call.note_piece(piece)
                    if not number % _PIECES_A_TURN:  # Those that have already arrived are read without a pause.
                        await asyncio.sleep(0)
                    yield call.text("ignore")
            finally:
                await pieces.aclose()
            call.check_whole()

    def viewable(self, pictures: Sequence[bytes]) -> Sequence[bytes]:
        """Those that fit in half the window, if any model of the chain has vision."""
        return pictures[: self.window // 2 // PICTURE_TOKENS] if any(map(self._sees, self._chain)) else ()

    def _sees(self, name: str) -> bool:
        vision = self._settings.vision
        return bool(self._chain[name].known.get("supports_vision")) if vision is None else vision

    async def _send(self, name: str, prompt: "_Prompt", call: "_Call", *, stream: bool) -> Any:
        request = partial(self._router.acompletion, name, prompt.with_pictures if self._sees(name) else prompt.messages)

        async def set_aside_the_rest() -> None:
            model, call.usage = self._chain[name], (0, 0)  # Nothing is spent if there is no room.
            longest = model.known.get("max_output_tokens") or model.window
            more = spending(self._budget, model.spend(0, max(0, longest - call.limit)), background=prompt.background)
            (await call.set_aside.enter_async_context(more)).actual = Spend()  # The first bill counts it all.
            call.usage, call.limit = None, max(longest, call.limit)

        return await self._options[name].send(request, call.limit, set_aside_the_rest, stream=stream)

    def _patience(self, name: str, *, is_last: bool) -> float:
        """For how many seconds the model may be silent."""
        settings = self._settings
        if not is_last:
            return min(settings.fallback_seconds, settings.answer_seconds / len(self._chain))
        # A local model may take long to read a prompt, and reads one at a time.
        share = (1 + self._under_way[name]) / 2 if self._chain[name].is_local else 1 / 4
        return max(settings.fallback_seconds, share * settings.answer_seconds)

    def _order(self) -> list[str]:
        return sorted(self._chain, key=lambda name: time.monotonic() < self._rests_until[name])

    @asynccontextmanager
    async def _call(self, name: str, prompt: "_Prompt") -> AsyncIterator["_Call"]:
        model, trace = self._chain[name], prompt.trace
        call = _Call(prompt.max_tokens, self._options[name].limit(prompt.max_tokens, model.window - prompt.tokens))
        most = model.spend(prompt.tokens, call.limit)
        try:
            async with call.set_aside, spending(self._budget, most, background=prompt.background) as bill:
                trace.llm_calls += not prompt.was_sent
                prompt.was_sent = True
                self._under_way[name] += 1
                try:
                    yield call
                except Exception as error:
                    if not call.reply and not is_billed(error):
                        call.usage = 0, 0
                    raise
                finally:
                    self._under_way[name] -= 1
                    tokens_in, tokens_out = call.usage or (prompt.tokens, estimate_tokens(call.thought + call.reply))
                    bill.actual = model.spend(tokens_in, tokens_out)
                    trace.tokens_in += tokens_in
                    trace.tokens_out += tokens_out
                    trace.cost += bill.actual.dollars
        except ModelError:
            raise
        except OverBudgetError as error:
            raise OverCapError from error
        except TimeoutError as error:
            self._rests_until[name] = time.monotonic() + _REST_SECONDS
            raise _SilenceError from error
        except Exception as error:
            raise ModelError(describe_failure(error)) from error


def _summed_up(failures: list[ModelError]) -> ModelError:
    causes = dict.fromkeys(map(str, failures))
    return failures[0] if len(causes) == 1 else ModelError("; then ".join(causes))


class _Prompt:
    """What each model of a chain is asked in turn. It counts as one call."""

    def __init__(
        self, system: str, user: str, max_tokens: int, trace: Trace, background: bool, pictures: Sequence[bytes] = ()
    ) -> None:
        self.messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        urls = [f"data:image/jpeg;base64,{base64.b64encode(each).decode()}" for each in pictures]
        parts = [{"type": "text", "text": user}, *({"type": "image_url", "image_url": {"url": url}} for url in urls)]
        self.with_pictures = [self.messages[0], {"role": "user", "content": parts if pictures else user}]
        self.tokens = estimate_tokens(system + user) + FRAMING_TOKENS + PICTURE_TOKENS * len(pictures)
        self.max_tokens = max_tokens
        self.trace = trace
        self.background = background  # Nobody asked, so it gets only a share of the budget.
        self.was_sent = False


class _Call:
    """One model's reply, as it comes in."""

    def __init__(self, reply_tokens: int, limit: int) -> None:
        self.limit = limit  # for the reply and the thought before it
        self.set_aside = AsyncExitStack()  # more of the budget, where the server takes no limit
        self.reply = self.thought = ""
        self.usage: tuple[int, int] | None = None
        self._longest = reply_tokens * _CHARACTERS_A_TOKEN
        self._ending: str | None = None
        self._last_heard = time.monotonic()

    def note_whole(self, response: Any) -> None:
        self._note(response, response.choices[0].message.content)
        self._ending = response.choices[0].finish_reason

    def _note(self, response: Any, text: str | None) -> None:
        self.reply += text or ""
        if usage := getattr(response, "usage", None):
            self.usage = usage.prompt_tokens, usage.completion_tokens
        if len(self.reply) > self._longest and (
            len(self.reply) > self.limit * _CHARACTERS_A_TOKEN or len(without_thinking(self.reply)) > self._longest
        ):
            raise ModelError("its reply was far longer than it was allowed to be")

    def note_piece(self, piece: Any) -> None:
        delta = piece.choices[0].delta if piece.choices else None
        self._note(piece, delta.content if delta else None)
        if delta:
            self._ending = self._ending or piece.choices[0].finish_reason
            self.thought += (thought := getattr(delta, "reasoning_content", None) or "")
            if delta.content or thought:
                self._last_heard = time.monotonic()

    def time_left(self, patience: float) -> float:
        return self._last_heard + patience - time.monotonic()

    def text(self, errors: str) -> str:
        """Joins the halves of a character that came in two pieces."""
        return self.reply.encode("utf-16", "surrogatepass").decode("utf-16", errors)

    def check_whole(self) -> None:
        is_empty = not without_thinking(self.reply).strip()
        if self._ending == "length" and is_empty:
            raise ModelError('it spent all its tokens on thinking ("length"); raise max_tokens in its parameters')
        if self._ending == "length":
            raise ModelError('its reply was cut off ("length"); if that is common, raise llm.answer_tokens')
        if self._ending != "stop":
            raise ModelError(f'its reply was cut off ("{self._ending}")')
        if is_empty:
            raise ModelError("its reply was empty")
        try:
            self.text("strict")
        except UnicodeError as error:
            raise ModelError("its reply was not valid text") from error


class ChatModels:
    """The model of each role, loaded when it is first needed."""

    def __init__(self, settings: LlmSettings, budget: Budget, configured: Collection[Endpoint]) -> None:
        self._configured = configured
        self._budget = budget
        self._settings = settings
        self._loaded: dict[ChatRole, ChatModel] = {}
        self._lock = asyncio.Lock()

    def has(self, role: ChatRole) -> bool:
        return bool(self._settings.chain(role))

    async def get(self, role: ChatRole) -> ChatModel:
        async with self._lock:
            if role not in self._loaded:
                self._loaded[role] = await asyncio.to_thread(
                    ChatModel, self._settings, role, self._budget, self._configured
                )
        return self._loaded[role]
