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
    ],
)
def test_init_tells_sites_from_repositories(tmp_path, given, fields):
    assert tomllib.loads(_source_lines(given, tmp_path)) == fields
