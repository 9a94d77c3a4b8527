"""What is sent to today's models and servers, and what happens when they refuse it."""

import asyncio
import json
from contextlib import asynccontextmanager
from functools import partial

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from rag import DocentError, Spend, Trace
from rag.models.budget import MemoryBudget
from rag.models.chat import ChatModel, ModelError, OverCapError
from rag.models.provider import deployment, litellm
from rag.models.registry import Models, model_key
from rag.settings import Endpoint, LlmSettings
from tests.fakes.model_server import Ending, ModelServer


def chat(server, model="openai/scripted", budget=None, **settings):
    settings = {"model": model, "api_base": server.url, "retries": 0, "context_tokens": 32_000} | settings
    if model in ("openai/scripted", "openai/own") and "base_model" not in settings:
        settings.setdefault("price", (0, 0))  # It would ask the server, which cannot answer while this blocks.
    return ChatModel(LlmSettings(**settings), "answering", budget)


async def answer(model):
    return [reply async for reply in model.stream("system", "user", 700, Trace())][-1]


@asynccontextmanager
async def recording(reply):
    """A server of any API. It keeps each request's body."""

    async def handle(request):
        server.bodies.append(await request.json())
        return web.json_response(reply) if reply else web.Response(status=404)

    app = web.Application()
    app.router.add_post("/{path:.*}", handle)
    async with TestServer(app) as server:
        server.bodies, server.url = [], str(server.make_url("/v1"))
        yield server


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("OWN_KEY", "made-up")


@pytest.mark.parametrize(
    ("model", "more", "sent", "unsent"),
    [
        ("openai/gpt-6-luna", {}, ['"reasoning_effort": "none"', '"max_completion_tokens": 700'], []),
        ("openai/gpt-6-astra", {}, ['"reasoning_effort": "low"', '"max_completion_tokens": 4700'], ["temperature"]),
        ("openai/gpt-5-mini", {}, ['"reasoning_effort": "minimal"'], ["temperature"]),
        ("openai/gpt-4o-mini", {}, ['"temperature": 0', 'tokens": 700'], ["reasoning"]),
        ("azure/ours", {"base_model": "azure/gpt-5-mini"}, ['"low"', "max_completion_tokens"], ["temperature"]),
        ("anthropic/claude-sonnet-5", {}, ['"type": "disabled"'], ["temperature"]),
        ("anthropic/claude-opus-5-5", {}, ['"effort": "low"', '"max_tokens": 4700'], ["temperature"]),
        ("anthropic/claude-haiku-4-5", {}, [], ["thinking"]),
        ("gemini/gemini-3.5-flash", {}, ['"thinkingLevel": "minimal"', "4700"], ['"temperature": 0']),
        ("ollama_chat/qwen3", {}, ['"think": false', '"num_ctx": 32000'], []),
        ("ollama_chat/gpt-oss:20b", {}, ['"think": "low"'], []),
        ("openai/own", {"context_tokens": 2048}, ['"max_tokens": 1984'], []),
        (
            "openai/own",
            {"parameters": {"reasoning_effort": "high", "max_tokens": 99, "extra_body": {"top_k": 7}}},
            ['"reasoning_effort": "high"', '"max_tokens": 99', '"top_k": 7'],
            ["temperature"],
        ),
    ],
)
async def test_the_least_thought_is_asked_for_and_room_is_left_for_it(model, more, sent, unsent):
    async with recording(None) as server:
        with pytest.raises(ModelError, match="no such model"):
            await answer(chat(server, model, api_key_env="OWN_KEY", **more))
    body = json.dumps(server.bodies[-1])
    assert all(each in body for each in sent) and not any(each in body for each in unsent), body


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("response_format", "'response_format.type' must be 'json_schema' or 'text'"),
        ("temperature", "Unsupported value: 'temperature' does not support 0 with this model."),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("stream_options", "Unknown field: stream_options"),
        ("reasoning_effort", "Unrecognized request argument supplied: reasoning_effort"),
        ("temperature", "Bad request"),
    ],
)
async def test_an_option_that_is_refused_is_left_out_from_then_on(scripted, option, message):
    scripted.refuse, scripted.answer, model = lambda body: option in body and message, "Yes", chat(scripted)
    for _ in range(2):
        scripted.calls.clear()
        assert (await model.complete_json("system", "user", 50, Trace()), await answer(model)) == ({}, "Yes")
    assert len(scripted.calls) == 2
    assert all(call.body.keys() & {"max_tokens", "max_completion_tokens"} for call in scripted.calls)


async def test_a_model_that_must_think_is_asked_to_think_little(scripted):
    scripted.refuse = lambda body: body["reasoning_effort"] == "none" and "Reasoning is mandatory for this endpoint"
    scripted.answer = ["<think>" + "Hm. " * 2000, "</think>Yes"]
    assert (await answer(chat(scripted))).endswith("Yes") and scripted.calls[-1].body["reasoning_effort"] == "low"


async def test_a_refusal_for_another_cause_changes_nothing(scripted):
    model = chat(scripted)
    for message, calls in (
        ("max_tokens is too large for the context window", 1),
        ("Not today", 2),
        ("Bad: temperature", 3),
    ):
        scripted.calls.clear()
        scripted.refuse = lambda body, message=message: message
        with pytest.raises(ModelError, match="400"):
            await answer(model)
        assert len(scripted.calls) == calls and scripted.calls[0].body["temperature"] == 0
    scripted.refuse = lambda body: None
    await answer(model)
    assert scripted.calls[-1].body["reasoning_effort"] == "none"


@pytest.mark.parametrize("reply", [Ending("length"), "", "I cannot write JSON."])
async def test_a_useless_json_reply_moves_on_to_the_fallback(scripted, reply):
    async with ModelServer() as spare:
        scripted.questions, spare.questions = reply, '{"a": 1}'
        model = chat(scripted, fallbacks=[{"model": "openai/spare", "api_base": spare.url}])
        assert await model.complete_json("system", "user", 50, Trace()) == {"a": 1}


async def test_the_last_model_is_given_up_on_when_silent_but_later_if_it_is_local(scripted):
    scripted.answer = [asyncio.Event()]
    with pytest.raises(ModelError, match="late"):
        await answer(chat(scripted, answer_seconds=0.4, fallback_seconds=0.1))
    local, hosted = chat(scripted), chat(scripted, price=(1, 1))
    assert [each._patience("answering-0", is_last=True) for each in (local, hosted)] == [60, 30]


@pytest.mark.parametrize("more", [{"base_model": "anthropic/claude-sonnet-5"}, {"price": (2, 10)}])
async def test_an_alias_at_a_local_proxy_is_paid_for_and_its_thought_is_set_aside_too(scripted, more):
    trace, model = Trace(), chat(scripted, budget=MemoryBudget(Spend(1)), **more)
    await model.complete_json("system", "user", 50, trace)
    assert trace.cost == pytest.approx((2 * trace.tokens_in + 10 * trace.tokens_out) / 1e6) and trace.cost
    with pytest.raises(OverCapError):
        await answer(chat(scripted, budget=MemoryBudget(Spend(0.02)), **more))
    assert len(scripted.calls) == 1


def test_prices_of_models_that_the_map_lacks(scripted):
    def prices(model, **more):
        return deployment(Endpoint(model=model, api_key_env="OWN_KEY", **more), 4096).prices

    assert prices("openrouter/anthropic/claude-opus-5.5") == prices("anthropic/claude-opus-5-5") != None  # noqa: E711
    assert prices("litellm_proxy/claude-opus-5-5", api_base=scripted.url) == prices("anthropic/claude-opus-5-5")
    chat(scripted, "openai/brand-new", price=(0, 0))
    assert prices("openai/brand-new") is None
    with pytest.raises(DocentError, match="base_model"):
        prices("openai/alias", base_model="gpt-typo")


@pytest.mark.parametrize("listed", [{"max_model_len": 20_000}, {"meta": {"n_ctx": 20_000}}])
async def test_a_server_that_guards_its_list_of_models_still_tells_its_window(listed):
    async def models(request):
        is_known = request.headers.get("Authorization") == "Bearer made-up"
        return web.json_response({"data": [{"id": "own", **listed}]}) if is_known else web.Response(status=401)

    app = web.Application()
    app.router.add_get("/v1/models", models)
    async with TestServer(app) as server:
        endpoint = Endpoint(model="openai/own", api_base=str(server.make_url("/v1")), api_key_env="OWN_KEY")
        assert (await asyncio.to_thread(deployment, endpoint, None)).window == 20_000


@pytest.mark.parametrize("host", ["100.101.102.103", "box.tail1234.ts.net", "nas.home.arpa"])
def test_ollama_on_a_private_network_is_free_and_told_its_window(host):
    found = deployment(Endpoint(model="ollama_chat/llama3.2", api_base=f"http://{host}:11434"), 6000)
    assert found.is_local and not found.spend(5, 5) and found.parameters["num_ctx"] == 6000


@pytest.mark.parametrize(
    ("model", "reply", "query", "passage"),
    [
        ("cohere/embed-english-v3.0", {"embeddings": {"float": [[3, 4]]}}, "search_query", "search_document"),
        ("voyage/voyage-3.5", {"data": [{"embedding": [3, 4], "index": 0}], "usage": {}}, '"query"', '"document"'),
        ("gemini/gemini-embedding-001", {"embeddings": [{"values": [3, 4]}]}, "RETRIEVAL_QUERY", "RETRIEVAL_DOCUMENT"),
        ("huggingface/BAAI/bge-small-en", [[3.0, 4.0]], '{"inputs": ["a"]}', '{"inputs": ["b"]}'),
        ("huggingface/sentence-transformers/own", [[3.0, 4.0]], '{"inputs": ["a"]}', '{"inputs": ["b"]}'),
    ],
)
async def test_an_embedder_is_told_what_a_text_is_and_the_hub_is_not_asked(model, reply, query, passage, monkeypatch):
    async with recording(reply) as server:
        monkeypatch.setattr("litellm.llms.huggingface.embedding.handler.HF_HUB_URL", server.url)  # It serves no GET.
        embedder = await Models().embedder(Endpoint(model=model, api_base=server.url, api_key_env="OWN_KEY"))
        for vectors in (await embedder.embed_queries(["a"]), await embedder.embed_passages(["b"])):
            assert vectors.tolist() == [pytest.approx([0.6, 0.8])]
    asked, stored = map(json.dumps, server.bodies)
    assert query in asked and passage in stored


async def test_anthropics_list_of_headers_is_not_fetched(scripted, monkeypatch):
    monkeypatch.setattr(litellm, "anthropic_beta_headers_url", f"{scripted.url}/models")
    reload = partial(asyncio.to_thread, litellm.anthropic_beta_headers_manager.reload_beta_headers_config)
    assert await reload() and not scripted.listed_with
    monkeypatch.delenv("LITELLM_OFFLINE_MODE")  # Left to itself, litellm does fetch it.
    assert await reload() and scripted.listed_with


async def test_a_reranker_at_a_server_of_ones_own(scripted):
    reranker = await Models().reranker(Endpoint(model="openai/ours", api_base=scripted.url, api_key_env="OWN_KEY"))
    weak, strong = await reranker.score("How many?", ["Invoices", "The supply"])
    assert weak < strong and [(call.body["model"], call.key) for call in scripted.calls] == [("ours", "made-up")]


def test_only_parameters_that_may_change_the_vectors_make_another_embedder():
    plain, headers, short = (
        model_key(Endpoint(model="openai/e", price=(1, 0), parameters=each))
        for each in ({}, {"extra_headers": {"team": "a"}}, {"dimensions": 256})
    )
    assert plain == headers != short


def test_the_suggested_model_is_not_marked_for_retirement():
    suggested = Endpoint.model_fields["model"].description.rstrip(".").rpartition("/")[2]
    assert "deprecation_date" not in litellm.model_cost[suggested]


@pytest.mark.parametrize(
    ("owner", "route", "price", "prices"),
    [
        ("llamacpp", None, None, (0, 0)),
        ("openai", {"model": "anthropic/x"}, 3e-6, (3e-6, 3e-6)),
        ("openai", {"model": "ollama_chat/x"}, 0, (0, 0)),
        ("openai", {"model": "openai/x"}, 0, None),
        ("anthropic", None, None, None),
    ],
)
async def test_a_local_proxy_is_asked_what_an_alias_costs(owner, route, price, prices):
    info = {"input_cost_per_token": price, "output_cost_per_token": price, "max_input_tokens": None}
    lists = {"/v1/models": {"id": "smart", "owned_by": owner}}
    lists |= {"/v1/model/info": {"model_name": "smart", "litellm_params": route, "model_info": info}} if route else {}

    async def listed(request):
        if not lists:
            return web.Response(status=503)
        return web.json_response({"data": [lists[request.path]]}) if request.path in lists else web.Response(status=404)

    app = web.Application()
    app.router.add_get("/{path:.*}", listed)
    async with TestServer(app) as server:
        endpoint = Endpoint(model="openai/smart", api_base=str(server.make_url("/v1")))
        assert (await asyncio.to_thread(deployment, endpoint, None)).prices == prices
        lists = None  # The server is starting.
        starting = await asyncio.to_thread(deployment, endpoint, None)
        assert starting.is_local and starting.spend(7, 3) == Spend(tokens=10)


async def test_with_no_token_limit_the_longest_reply_is_set_aside(scripted):
    scripted.refuse = lambda body: next((key for key in ("max_tokens", "max_completion_tokens") if key in body), None)
    scripted.answer, price = "Yes", (0, 10)  # The window of 32,000 tokens then costs $0.32.
    with pytest.raises(OverCapError):
        await answer(chat(scripted, price=price, budget=MemoryBudget(Spend(0.3))))
    assert all(scripted.refuse(call.body) for call in scripted.calls)
    model = chat(scripted, price=price, budget=MemoryBudget(Spend(0.33)))
    assert [await answer(model) for _ in range(3)] == ["Yes"] * 3  # What was not used is given back.
