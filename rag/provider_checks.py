"""Gives each model that a server provides one tiny, real task for each of its jobs."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import date, timedelta
from typing import get_args

from pydantic import ValidationError

from rag.answer.parse import ReplyReader
from rag.answer.prompt import answer_prompt
from rag.errors import DocentError
from rag.ingest.synthetic_questions import ask_for_questions
from rag.languages.locale import Locale
from rag.models.budget import MemoryBudget, OverBudgetError, Spend
from rag.models.chat import ChatModel, ModelError, OverCapError
from rag.models.registry import Models
from rag.retrieve.retrieval import Retrieval
from rag.settings import Endpoint, RagSettings
from rag.settings.sections import ChatRole, RoleSettings
from rag.text import shorten
from rag.types import Finding, Outcome, Passage, Question, Trace
from rag.understand.planner import ask_for_plan

_QUESTION = Question("When does the workshop open?")
_TEXT = "The workshop opens at 9 in the morning."
_PASSAGE = Passage(1, 1, "", "hours.md", "Opening hours", None, _TEXT, _TEXT)
_SECONDS = 50  # within the patience of `docent doctor`
_NOTICE = timedelta(days=90)  # of a model's retirement
_WRAPPING = re.compile(
    r"^(?:(?:litellm\.)?\w+(?:Error|Exception)(?::| -)\s*)+|\s*(?:LiteLLM Retried|Received Model).*", re.S
)


async def check_providers(settings: RagSettings) -> AsyncIterator[Finding]:
    if not any(map(settings.llm.chain, get_args(ChatRole))):
        yield Finding.ok("No chat model is set, so Docent quotes passages.")
    trials, noted = _Trials(settings), set()
    for job, endpoint, task in trials.all():
        try:
            notes = await asyncio.to_thread(_notes, endpoint, settings)
        except DocentError as error:
            notes = [Finding.fault(str(error))]
        else:
            yield await trials.run(job, endpoint, task)
        for note in notes:
            if note not in noted:
                noted.add(note)
                yield note


def _notes(endpoint: Endpoint, settings: RagSettings) -> list[Finding]:
    """What is known of the model without asking it. Raises DocentError if it cannot be called, as with no key."""
    from rag.models.provider import deployment

    model, notes = deployment(endpoint, 1024, settings.endpoints), []
    if (last := model.known.get("deprecation_date")) and last <= (date.today() + _NOTICE).isoformat():
        notes.append(Finding.warning(f"{endpoint.model} is marked for retirement on {last}.", "Name a newer model."))
    if model.prices is None:
        text = f"The price of {endpoint.model} is unknown, so llm.daily_tokens caps it and llm.daily_dollars does not."
        notes.append(Finding.warning(text, "Give its base_model or its price."))
    return notes


_Task = Callable[[Endpoint], Awaitable[None]]  # It raises if the reply is of no use.


class _Trials:
    def __init__(self, settings: RagSettings) -> None:
        self._settings = settings
        self._budget = MemoryBudget(Spend(settings.llm.daily_dollars, settings.llm.daily_tokens))
        self._models = Models(settings.endpoints, self._budget)
        self._started = 0.0

    def all(self) -> list[tuple[str, Endpoint, _Task]]:
        """Each job that is switched on, with each of its models."""
        settings, chain = self._settings, self._settings.llm.chain
        jobs: list[tuple[str, list[Endpoint] | list[str | Endpoint | None], _Task]] = [
            ("answering", chain("answering"), self._answer),
            ("planning", chain("planning") if settings.planning.mode != "off" else [], self._plan),
            ("indexing", chain("indexing") if settings.index.questions else [], self._write_questions),
            ("embedding", [settings.index.embedder], self._embed),
            ("reranking", [settings.search.reranker if settings.search.rerank_depth else None], self._rerank),
        ]
        return [(job, each, task) for job, models, task in jobs for each in models if isinstance(each, Endpoint)]

    async def run(self, job: str, endpoint: Endpoint, task: _Task) -> Finding:
        label, self._started = f"{endpoint.model}, for {job}", time.monotonic()
        try:
            async with asyncio.timeout(_SECONDS):
                await task(endpoint)
        except (OverCapError, OverBudgetError):
            return Finding.warning(
                f"{label}: the spend cap allows no call.", "Raise llm.daily_dollars or daily_tokens."
            )
        except TimeoutError:
            return Finding.fault(f"{label}: no reply in {_SECONDS} s.", "Check its server, or name a faster model.")
        except (ModelError, DocentError) as error:
            return Finding.fault(f"{label}: {str(error).rstrip('.')}.", self._remedy(endpoint, error.__cause__))
        seconds = time.monotonic() - self._started
        text = f"{label}: a usable reply in {seconds:.1f} s."
        if job == "planning" and seconds > self._settings.planning.seconds:
            return Finding.warning(text, "That is too late. Raise planning.seconds, or give planning a faster model.")
        return Finding.ok(text)

    def _remedy(self, endpoint: Endpoint, cause: BaseException | None) -> str:
        """The provider's own words may be shown here, as the prompt holds nothing of anyone's."""
        from rag.models.provider import NO_KEY, api_key

        if not (status := getattr(cause, "status_code", None)):
            return "Check its server and its parameters, or name a more capable model."
        key, words = api_key(endpoint, self._settings.endpoints), _WRAPPING.sub("", str(cause))
        if key and key != NO_KEY:
            words = words.replace(key, "[the key]")
        elif key and status == 401:
            return "It was sent no key. Put one in .env, and name its variable in api_key_env."
        return f"The reason given: {shorten(words, 400)}"

    async def _chat(self, role: ChatRole, endpoint: Endpoint) -> ChatModel:
        """That model alone, so that no fallback hides its failure."""
        alone = RoleSettings(**{name: getattr(endpoint, name) for name in Endpoint.model_fields}, fallbacks=())
        llm = self._settings.llm.model_copy(update={role: alone})
        model = await asyncio.to_thread(ChatModel, llm, role, self._budget, self._settings.endpoints)
        self._started = time.monotonic()
        return model

    async def _answer(self, endpoint: Endpoint) -> None:
        model, reply = await self._chat("answering", endpoint), ""
        room, retrieval = min(self._settings.llm.answer_tokens, model.window // 4), Retrieval(_QUESTION.text, [])
        prompt = answer_prompt(
            _QUESTION, retrieval, [_PASSAGE], tokens=model.window - room, strict=True, may_clarify=False
        )
        async for so_far in model.stream(prompt.system, prompt.user, room, Trace()):
            reply = so_far
        reader = ReplyReader([_PASSAGE], Locale("en", self._settings).phrases, strict=True, may_clarify=False)
        if not ((answer := reader.read(reply)) and answer.outcome is not Outcome.UNKNOWN):
            raise ModelError(f"its reply was not a cited answer, but {shorten(reply, 120)!r}")

    async def _plan(self, endpoint: Endpoint) -> None:
        settings = self._settings.planning.model_copy(update={"seconds": _SECONDS})
        try:
            await ask_for_plan(await self._chat("planning", endpoint), settings, _QUESTION, Trace())
        except ValidationError as error:
            raise ModelError("its reply was not a plan") from error

    async def _write_questions(self, endpoint: Endpoint) -> None:
        if not await ask_for_questions(await self._chat("indexing", endpoint), {"": _TEXT}, 1):
            raise ModelError("its reply held no questions")

    async def _embed(self, endpoint: Endpoint) -> None:
        vectors = await (await self._models.embedder(endpoint)).embed_queries([_QUESTION.text])
        if not (len(vectors) == 1 and abs(vectors).sum() > 0):
            raise ModelError("its reply held no vector")

    async def _rerank(self, endpoint: Endpoint) -> None:
        await (await self._models.reranker(endpoint)).score(_QUESTION.text, [_TEXT])
