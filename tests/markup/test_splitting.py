import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.markup.splitting import split_markdown

LINK = "[the install guide, part [2]](https://example.org/a_(b)#c)"


def size(text):
    return len(text.encode("utf-16-le")) // 2


def without_space(text):
    return "".join(text.split())


def test_text_that_fits_is_untouched():
    text = "# Title\n\n- one\n  ```sh\n  ls\n\n  pwd\n  ```\n- two\n\n\nThe end."
    assert split_markdown(text, len(text)) == [text]


@pytest.mark.parametrize("text", ["", " \n\n "])
def test_blank_text_has_no_parts(text):
    assert split_markdown(text, 10) == []


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("One two.\n\nThree four.\nFive six.", ["One two.", "Three four.\nFive six."]),
        ("One two\nthree. Four five six", ["One two", "three. Four five six"]),
        ("One two. Three four five six", ["One two.", "Three four five six"]),
        ("One two three **four five** six", ["One two three", "**four five** six"]),
        ("One two three `four five` six", ["One two three", "`four five` six"]),
        ("一二三四五六七八九十。一二三四五六七八九十一二三", ["一二三四五六七八九十。", "一二三四五六七八九十一二三"]),
        ("a" * 21 + r"\*b", ["a" * 21, r"\*b"]),
        ("Run this:\n```sh\nmake run\n```", ["Run this:", "```sh\nmake run\n```"]),
    ],
)
def test_cuts_at_the_most_natural_place(text, parts):
    assert split_markdown(text, 22) == parts


def test_emoji_count_twice():
    assert split_markdown("😀" * 7, 7) == ["😀" * 3, "😀" * 3, "😀"]


@pytest.mark.parametrize("fence", ["```", "````", "~~~"])
def test_every_part_of_a_long_code_block_is_fenced_and_tagged(fence):
    lines = [f"    call({number})" for number in range(250)]
    parts = split_markdown("\n".join([f"{fence}python", *lines, fence]), 2000)
    assert len(parts) == 2
    assert all(part.startswith(f"{fence}python\n") and part.endswith(f"\n{fence}") for part in parts)
    assert [line for part in parts for line in part.split("\n")[1:-1]] == lines


def test_a_shorter_fence_inside_a_block_does_not_end_it():
    parts = split_markdown("````md\n```sh\nls\n```\nmore text\n````", 26)
    assert parts == ["````md\n```sh\nls\n```\n````", "````md\nmore text\n````"]


def test_an_unfinished_block_is_closed():
    assert split_markdown("Try:\n```sh\nmake", 100) == ["Try:\n```sh\nmake\n```"]


@pytest.mark.parametrize("link", [LINK, "https://example.org/" + "p" * 30])
def test_a_link_is_never_split_wherever_it_falls(link):
    for offset in range(80):
        assert any(link in part for part in split_markdown(f"{'字' * offset}{link} and more words", 70))


@settings(deadline=None)
@given(
    st.lists(st.sampled_from(["word", " ", "\n", "\n\n", ". ", "😀", "**", "x" * 90, LINK, "CODE"]), max_size=60),
    st.text("ab \n😀", max_size=200),
    st.integers(70, 200),
)
def test_parts_fit_and_nothing_is_lost(atoms, code, limit):
    text = "".join(atoms).replace("CODE", f"\n```py\n{code}\n```\n")
    parts = split_markdown(text, limit)
    assert all(part.strip() and size(part) <= limit for part in parts)
    assert all(re.findall("```(?:py)?", part) == ["```py", "```"] * part.count("```py") for part in parts)
    assert sum(part.count(LINK) for part in parts) == text.count(LINK)
    unfenced = [without_space(re.sub("```(py)?", "", each)) for each in (text, "\n".join(parts))]
    assert unfenced[0] == unfenced[1]


@settings(deadline=None)
@given(st.text("`~[]()\\*a \n\r😀", max_size=80), st.integers(2, 30))
def test_any_text_fits_any_limit(text, limit):
    assert all(size(part) <= limit for part in split_markdown(text, limit))
