import json

import pytest

from bot.cli.config import load_settings
from rag import DocentError
from tests.fakes.process import docent, write_project


@pytest.fixture(scope="module")
async def project(tmp_path_factory):
    folder = write_project(tmp_path_factory.mktemp("cli"), '[phrases]\ngreeting = "Ahoy {you}!"\n')
    assert (await docent(folder, "index")).code == 0
    return folder


async def test_ask_json_keeps_the_contract(project):
    history = [
        {"role": "user", "content": "How do I install Docker on Linux?"},
        {"role": "assistant", "content": "apt"},
    ]
    lines = [
        json.dumps({"question": "and on Windows?", "history": history, "id": 7}),
        "not json",
        json.dumps({"question": "hello"}),
        json.dumps({"question": "Who painted the Mona Lisa?"}),
    ]
    result = await docent(project, "ask", "--json", stdin="\n".join(lines))
    follow_up, bad, greeting, unrelated = map(json.loads, result.out.splitlines())
    assert follow_up.pop("timings_ms")["total"] > 0 and "Docker Desktop" in follow_up.pop("text")
    assert follow_up.pop("retrieved")[0] == "docker.md"
    assert follow_up == {
        "outcome": "answered",
        "query": "How do I install Docker on Windows?",
        "faq": None,
        "sources": [{"path": "docker.md", "title": "Docker > Install Docker on Windows", "url": None}],
        "attachments": [],
        "llm_calls": 0,
    }
    assert "Invalid JSON" in bad["error"]
    assert (greeting["outcome"], greeting["text"]) == ("greeting", "Ahoy {you}!")
    assert unrelated["outcome"] == "unknown" and not unrelated["sources"] and unrelated["retrieved"]


async def test_with_no_token_it_chats_through_a_pipe(project):
    result = await docent(project, stdin="How do I install Docker on Linux?\nthanks\nand on Windows?\n")
    assert result.code == 0
    assert "Docker Desktop" in result.out.split("You're welcome!")[1]


async def test_init_then_ask_from_another_folder(tmp_path):
    (tmp_path / "my notes").mkdir()
    (tmp_path / "my notes/wifi.txt").write_text("The wifi password is on the fridge.")
    assert (await docent(tmp_path, "init", "my notes")).code == 0
    assert "already exists" in (await docent(tmp_path, "init", "my notes")).err
    result = await docent(tmp_path / "my notes", "--config", "../config.toml", "ask", "Where is the wifi password?")
    assert "on the fridge" in result.out and "wifi.txt" in result.out
    assert (tmp_path / "data/state.db").exists()


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ('[[sources]]\npath = "missing"', "missing does not exist"),
        ('[llm]\nmodel = "gpt4-typo"', "provider/model"),
    ],
)
async def test_a_bad_path_or_model_gets_one_line(tmp_path, config, expected):
    (write_project(tmp_path) / "config.toml").write_text(config)
    result = await docent(tmp_path, "index")
    assert result.code == 1 and expected in result.err and "Traceback" not in result.err


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ('[discord]\ntoken = "abc"', "Secrets go in .env"),
        ('[sources]\npath = "docs"', r"write \[\[sources\]\]"),
        ("data_dir = data", "not valid TOML.*line 1"),
        ('[llm]\nmodle = "x"', "no setting llm.modle. Did you mean model"),
        ('[access]\noperators = ["123"]', r"access.operators\[1\]"),
        ('[llm]\napi_base = "localhost:8080"', "llm.api_base: must be a full address"),
    ],
)
def test_a_bad_config_names_the_key(tmp_path, config, expected):
    (tmp_path / "config.toml").write_text(config)
    with pytest.raises(DocentError, match=expected):
        load_settings(tmp_path / "config.toml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it_and_the_environment_over_it(tmp_path, monkeypatch, encoding):
    (tmp_path / "config.toml").write_bytes('data_dir = "dé"\r\n[access]\r\npublic = false\r\n'.encode(encoding))
    monkeypatch.setenv("DOCENT_ACCESS__PUBLIC", "true")
    monkeypatch.setenv("DOCENT_ACCESS__OPERATORS", '["discord:1"]')
    settings = load_settings(tmp_path / "config.toml")
    assert settings.data_dir == tmp_path / "dé"
    assert settings.access.public and settings.access.operators == ("discord:1",)
