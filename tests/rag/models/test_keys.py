"""Which key goes to which host."""

import pytest

from rag import DocentError, setup_checks
from rag.models.provider import api_key
from rag.models.registry import model_key
from rag.settings import Endpoint
from tests.fakes.library import ask, indexed
from tests.fakes.model_server import ModelServer


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "usual")
    monkeypatch.setenv("OWN_KEY", "own")


def seen(server):
    return {*server.listed_with, *(call.key for call in server.calls)} - {"", "none", "fake-api-key"}


async def use(folder, config):
    async with indexed(folder, config) as knowledge:
        await ask(knowledge, "What is the maximum supply?")
        assert len([finding async for finding in setup_checks(knowledge.settings)["providers"]]) > 0


async def test_a_single_host_gets_the_usual_key(tmp_path, scripted):
    await use(tmp_path, f'{scripted.config}[index]\nembedder = {{model = "openai/e", api_base = "{scripted.url}"}}')
    assert {*scripted.listed_with, *(call.key for call in scripted.calls)} == {"usual"}


@pytest.mark.parametrize("provider", ["openai", "custom_openai", "hosted_vllm", "together_ai", "lm_studio"])
async def test_with_several_hosts_each_gets_only_the_key_that_it_names(tmp_path, scripted, provider):
    async with ModelServer() as spare, ModelServer() as embedder:
        scripted.answer = 400
        await use(
            tmp_path,
            f"""{scripted.config.replace("openai", provider)}
            fallbacks = [{{model = "openai/b", api_base = "{spare.url}", api_key_env = "OPENAI_API_KEY"}}]
            [index]
            embedder = {{model = "openai/e", api_base = "{embedder.url}", api_key_env = "OWN_KEY"}}""",
        )
    assert scripted.prompts("answer") and spare.prompts("answer") and set(spare.listed_with) == {"usual"}
    assert (seen(scripted), seen(spare), seen(embedder)) == (set(), {"usual"}, {"own"})


def test_beside_another_host_the_usual_key_goes_to_its_provider_alone():
    other = Endpoint(model="openai/small", api_base="https://llm.example.org/v1")
    for own in (Endpoint(model="gpt-4o"), Endpoint(model="openai/gpt-4o", api_base="https://api.openai.com/v1")):
        assert [api_key(each, [own, other]) for each in (own, other)] == ["usual", "none"]
    with pytest.raises(DocentError, match="needs UNSET_KEY"):
        api_key(Endpoint(model="openai/small", api_key_env="UNSET_KEY"), [])


def test_naming_a_key_does_not_make_the_index_embed_again():
    assert model_key(Endpoint(model="openai/e", api_key_env="OWN_KEY")) == '{"model":"openai/e","api_base":null}'


@pytest.mark.parametrize(
    ("variable", "key", "model", "base", "is_sent"),
    [
        ("OPENAI", "sk-proj-abc", "openai/small", "https://llm.example.org/v1", False),
        ("OPENAI", "sk-abcT3BlbkFJdef", "openai/gpt-4o", "https://notopenai.com/v1", False),
        ("OPENAI", "sk-proj-abc", "together_ai/small", "https://llm.example.org/v1", False),
        ("ANTHROPIC", "sk-ant-abc", "anthropic/small", "https://llm.example.org", False),
        ("ANTHROPIC", "sk-ant-abc", "anthropic/small", "https://api.anthropic.com", True),
        ("OPENAI", "sk-proj-abc", "openai/gpt-4o", None, True),
        ("OPENAI", "sk-proj-abc", "openai/gpt-4o", "https://eu.api.openai.com/v1", True),
        ("OPENAI", "sk-proj-abc", "openai/gpt-4o", "http://127.0.0.1:4000", True),
        ("OPENAI", "sk-or-abc", "openai/small", "https://openrouter.ai/api/v1", True),
        ("OPENAI", "sk-0123abcd", "openai/small", "https://llm.example.org/v1", True),
    ],
)
def test_a_lone_host_gets_no_key_that_another_company_issued(monkeypatch, caplog, variable, key, model, base, is_sent):
    monkeypatch.setenv(name := f"{variable}_API_KEY", key)
    endpoint = Endpoint(model=model, api_base=base)
    assert api_key(endpoint, [endpoint]) == (key if is_sent else "none")
    assert ("api_key_env" in caplog.text) != is_sent and key not in caplog.text
    assert api_key(Endpoint(model=model, api_base=base, api_key_env=name), []) == key
