"""Markdown to Telegram's text and entities, and the cutting of long replies."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.telegram.formatted import span, split
from bot.telegram.render import render
from tests.fakes.telegram_server import units


def styles(formatted):
    return [(each.type, formatted.text[slice(*span(each))]) for each in formatted.entities]


@pytest.mark.parametrize(
    "text",
    [
        "Set max_size and min_size",
        "a*b",
        "a*b + c*d and 2**8 or 2**16",
        "(a+b)*(c+d)*(e+f)",
        "src/*.py, lib/*.py, docs/**/a and src/**/b",
        "Match .*foo.* with *args and **kwargs",
        "List<T> and Map<K, V>",
        "<your-token>",
        "<div>\nblock\n</div>",
        "<host:port> and <me@example.org>",
        "$A/$B",
        "__init__ and __main__.py",
        "a || b || c",
        r"C:\Users\me and ~/a or ~/b",
        "[1]: Install",
        "https://medium.com/@name/a_b_c",
    ],
)
def test_technical_prose_shows_as_written(text):
    assert (render(text).text, render(text).entities) == (text, ())


def test_formatting_becomes_entities():
    formatted = render(
        "# Title\n\n**Bold**, *slanted*, _too_, ~~gone~~, `code`, [link](https://example.org/a), 是**重点**。"
    )
    assert formatted.text == "Title\n\nBold, slanted, too, gone, code, link, 是重点。"
    assert styles(formatted) == [
        ("bold", "Title"),
        ("bold", "Bold"),
        ("italic", "slanted"),
        ("italic", "too"),
        ("strikethrough", "gone"),
        ("code", "code"),
        ("text_link", "link"),
        ("bold", "重点"),
    ]


def test_lists_keep_their_numbers_nesting_and_code():
    formatted = render("3. Run:\n   ```sh\n   make $A\n   ```\n3. Then\n   - one\n   - two\n\n> Note")
    assert formatted.text == "3. Run:\nmake $A\n4. Then\n   • one\n   • two\n\nNote"
    assert styles(formatted) == [("pre", "make $A"), ("blockquote", "Note")]
    assert formatted.entities[0].language == "sh"


def test_bold_stops_around_code():
    assert styles(render("**run `make` now**")) == [("bold", "run "), ("code", "make"), ("bold", " now")]


def test_links_that_telegram_would_refuse_become_text():
    formatted = render("[Setup](../setup.md), [panel](http://localhost:3000), [Bob](tg://user?id=1)")
    assert (formatted.text, formatted.entities) == ("Setup, panel (http://localhost:3000), Bob", ())


def test_a_code_block_that_fits_one_message_is_not_cut():
    code = "\n".join(f"print({n:020})" for n in range(107))
    first, second = split(render("word " * 500 + f"\n\n```python\n{code}\n```"))
    assert first.entities == ()
    assert styles(second) == [("pre", code)]


def test_every_part_of_a_longer_block_is_code_with_its_language():
    code = "\n".join(f"    print({n})" for n in range(700))
    parts = split(render(f"```python\n{code}\n```"))
    assert len(parts) == 3
    assert "\n".join(part.text for part in parts) == code
    assert all(styles(part) == [("pre", part.text)] and part.entities[0].language == "python" for part in parts)


PIECES = ["😀" * 700, "word " * 300, "`c` " * 60, "**", "*", "\n", "\n\n", "\n```\n", "> ", "- ", "@name ", "\ud83d"]


@settings(max_examples=40, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_parts_fit_and_lose_nothing(markdown):
    whole = render(markdown)
    parts = split(whole)
    assert all(units(part.text) <= 4096 and len(part.entities) <= 100 for part in parts)
    assert all(0 <= start < end <= len(part.text) for part in parts for start, end in map(span, part.entities))
    assert "".join("".join(part.text for part in parts).split()) == "".join(whole.text.split())
