import os

import pytest

from bot.cli.config import export_secrets, load_settings
from bot.cli.settings import reference
from rag import DocentError


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    (path := tmp_path / "config.toml").write_text(
        '[llm]\nmodel = "a/b"\nretries = 4\n[access.places]\n"discord:1" = ["default"]\n'
    )
    return path


def test_the_environment_wins_over_dotenv_and_that_over_the_file(config):
    (config.parent / ".env").write_text("DOCENT_LLM__RETRIES=5\nDOCENT_LANGUAGE=es\nDOCENT_PHRASES__THANKS=${NO} ta\n")
    os.environ |= {
        "DOCENT_LANGUAGE": "pt",
        "DOCENT_LLM__MODEL": "",
        "DOCENT_LLM__FALLBACKS": '[{model = "c/d"}]',
        "DOCENT_ACCESS__PLACES": """{"discord:2" = ['default']}""",
        "DOCENT_DATA_DIR": "12",
        "DOCENT_UNKNOWN": "x",
    }
    settings = load_settings(config)
    assert (settings.language, settings.llm.retries, settings.llm.model) == ("pt", 5, None)
    assert (settings.llm.fallbacks[0].model, settings.phrases) == ("c/d", {"thanks": "${NO} ta"})
    assert (list(settings.access.places), settings.data_dir) == (["discord:2"], config.parent / "12")


def test_loading_exports_nothing_and_only_secrets_are_ever_exported(config):
    (config.parent / ".env").write_text("DOCENT_LANGUAGE=es\nACME_API_KEY=one\nOTHER_KEY=two\n")
    os.environ.clear()
    assert load_settings(config).language == "es" and not os.environ
    os.environ["OTHER_KEY"] = "mine"
    export_secrets(config)
    assert os.environ == {"ACME_API_KEY": "one", "OTHER_KEY": "mine"}


@pytest.mark.parametrize(
    ("name", "value"),
    [("DOCENT_LIMITS__QUEUE", "many"), ("DOCENT_LLM__MODLE", "a/b"), ("DOCENT_ACCESS__OPERATORS", "[oops")],
)
def test_a_bad_variable_is_named_and_the_file_is_not(config, name, value):
    os.environ |= {name: value, "DOCENT_LANGUAGE": "pt"}
    with pytest.raises(DocentError, match=f"^{name}: "):
        load_settings(config)


def test_a_bad_file_is_not_blamed_on_a_variable(config):
    config.write_text('[llm]\nretries = "many"\n')
    os.environ["DOCENT_LLM__MODEL"] = "a/b"
    with pytest.raises(DocentError, match=r"config\.toml: llm\.retries"):
        load_settings(config)


def test_the_reference_leads_with_common_keys_and_names_tables_in_full():
    common, advanced = reference().split("## Advanced")
    assert "`llm.model`" in common and "piece_tokens" not in common
    assert "`[llm.planning]`" in advanced and advanced.count("`[planning]`") == 1
