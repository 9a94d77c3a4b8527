import re

import pytest

from bot.discord.markdown import render


@pytest.mark.parametrize(
    "text",
    [
        "max_size and min_size",
        "a*b",
        "a*b + c*d",
        "x**2 + y**2",
        "src/*.py and lib/*.py",
        "*args and **kwargs",
        "List<T> and Vec<std::string>",
        "<your-token>",
        "<div>\nblock\n</div>",
        "<host:port>",
        "$A/$B",
        "__init__ and pkg/__main__.py",
        "a || b || c",
        r"C:\Users\me",
        "[1]: notes.md",
        pytest.param("*" * 2000 + "a" + "*" * 2000, id="runaway asterisks"),
    ],
)
def test_names_outside_code_show_as_written(text):
    rendered = render(text)
    # Discord drops the backslash before punctuation; whatever is left unescaped it may read as formatting.
    assert re.sub(r"\\([^\w\s]|_)", r"\1", rendered) == text
    assert not re.search(r"[*_]|\|\||~~", re.sub(r"\\.", "", rendered))


@pytest.mark.parametrize(
    "text",
    [
        "**bold**, *italic*, ~~gone~~ and `a_b*c`",
        "这是**重点**内容",
        "# One\n\n### Three",
        "- one\n  - nested\n- two",
        "3. three\n4. four",
        "> quoted\n> twice",
        "```py\nx = a_b * 2  # <T> https://example.org\n```",
        "`` a`b ``",
        "See <#123> [1] <:my_emoji:456>",
    ],
)
def test_formatting_that_discord_shares_is_kept(text):
    assert render(text) == text


@pytest.mark.parametrize(
    ("text", "rendered"),
    [
        ("__two words__ and _this_", "**two words** and *this*"),
        ("#### Deep", "**Deep**"),
        ("* a\n* b", "- a\n- b"),
        ("\\# not a heading", "\\# not a heading"),
        ("[Guide](https://example.org/a_(b) 'title')", "[Guide](<https://example.org/a_%28b%29>)"),
        ("[max_size of __init__](https://example.org)", "[max_size of `__init__`](<https://example.org>)"),
        ("See https://example.org/__a__/b_c.", "See <https://example.org/__a__/b_c>."),
        ("(<https://example.org>)", "(<https://example.org>)"),
        ("[https://example.org](https://example.org)", "<https://example.org>"),
        ("[Install](install.md) or [below](#below)", "Install (install.md) or below"),
        ("![A chart](https://example.org/c.png)", "[A chart](<https://example.org/c.png>)"),
        ("1. Run:\n   ```sh\n   make\n   ```\n2. Wait", "1. Run:\n```sh\nmake\n```\n2. Wait"),
        ("~~~js title=a.js\nlet a\n~~~", "```js\nlet a\n```"),
        ("````md\n```sh\n```\n````", "```md\n``\u200b`sh\n``\u200b`\n```"),
        ("```sh\nunfinished", "```sh\nunfinished\n```"),
    ],
)
def test_the_rest_is_translated(text, rendered):
    assert render(text) == rendered
