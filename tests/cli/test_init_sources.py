import tomllib

import pytest

from bot.cli.init import _source_lines


@pytest.mark.parametrize(
    ("given", "fields"),
    [
        ("https://example.org/docs/", {"url": "https://example.org/docs/"}),
        ("https://example.org/a.git", {"git": "https://example.org/a.git"}),
        ("git@example.org:a/b", {"git": "git@example.org:a/b"}),
        ("https://github.com/a/b/", {"git": "https://github.com/a/b"}),
        ("https://github.com/a/b/tree/v1/x/y", {"git": "https://github.com/a/b", "branch": "v1", "folder": "x/y"}),
        ("https://gitlab.com/a/b/c/-/tree/v1", {"git": "https://gitlab.com/a/b/c", "branch": "v1"}),
        ("https://github.com/a/b/issues", {"github_issues": "a/b"}),
        ("https://discord.com/channels/1/123456789012345678", {"discord_channel": 123456789012345678}),
        ("123456789012345678", {"discord_channel": 123456789012345678}),
    ],
)
def test_init_tells_sites_from_repositories(tmp_path, given, fields):
    assert tomllib.loads(_source_lines(given, tmp_path)) == fields


def test_init_tells_an_export_from_other_json(tmp_path):
    (tmp_path / "chat").mkdir()
    (tmp_path / "chat/result.json").write_text('{"name": "A", "type": "public_channel",\n "id": 5,\n "messages": []}')
    (tmp_path / "api.json").write_text('{"openapi": "3.1.0"}')
    assert tomllib.loads(_source_lines(str(tmp_path / "chat"), tmp_path)) == {"telegram_export": "chat/result.json"}
    assert tomllib.loads(_source_lines(str(tmp_path / "api.json"), tmp_path)) == {"path": "api.json"}
