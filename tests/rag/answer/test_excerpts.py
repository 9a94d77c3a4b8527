"""Pieces, and the excerpts that are made of them."""

from hypothesis import given, settings
from hypothesis import strategies as st

from rag import Passage
from rag.answer.excerpts import LONGEST, Quoter
from rag.ingest.pieces import cut
from rag.languages.locale import Locale
from rag.settings import RagSettings
from rag.types import Piece

LOCALE = Locale("en", RagSettings())
QUOTER = Quoter(LOCALE.analyzer, LOCALE.phrases, {"port"})
LINES = [
    "",
    "Some words about a port. And more of them here.",
    "```sh",
    "```",
    "| a | b |",
    "|---|---|",
    "1. Do it:",
    "- `key`: on",
]
LINES += ["    indented", "> quoted", "SOLUTION", "x" * 900, "word " * 300, "端口" * 200, "~~~", ">", "-"]
TEXTS = st.lists(st.sampled_from(LINES), min_size=1, max_size=40).map("\n".join).filter(lambda text: text.strip("\n >"))


def passage(text, share=lambda lines: 1, number=1):
    pieces = tuple(Piece(start, end, share(text[start:end])) for start, end in cut(text, 384))
    return Passage(number, number, "", "page.md", f"Page {number}", None, text, text, confidence=1, pieces=pieces)


@given(TEXTS)
@settings(deadline=None, derandomize=True)
def test_pieces_hold_every_word_once_and_in_order(text):
    kept = "".join(text[start:end] for start, end in cut(text, 384))
    assert [letter for letter in kept if letter.isalnum()] == [letter for letter in text if letter.isalnum()]


@given(st.lists(TEXTS, min_size=1, max_size=5))
@settings(deadline=None, derandomize=True, max_examples=60)
def test_no_reply_is_too_long_or_has_more_than_three_sources(texts):
    passages = [passage(text, number=number) for number, text in enumerate(texts)]
    for answer in (QUOTER.sure(passages, 900), QUOTER.unsure(passages)):
        assert len(answer.text) <= LONGEST
        assert 1 <= len(answer.sources) <= 3


def test_a_code_block_comes_whole_or_with_its_fences():
    def quoted(count):
        code = "\n".join(f"option_{number} = {number}  # what this option is for" for number in range(count))
        return QUOTER.sure(
            [passage(f"```toml\n{code}\n```", lambda lines: 1 if "option_19 " in lines else 1e-6)], 900
        ).text

    assert "option_0 " in quoted(20)
    assert quoted(20).endswith("option_19 = 19  # what this option is for\n```")
    assert "option_19 " in quoted(90)
    assert quoted(90).count("```") == 2
    assert "```toml\n" in quoted(90)
