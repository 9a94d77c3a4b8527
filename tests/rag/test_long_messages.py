"""Reading a message takes time in step with its length."""

import pytest

from rag import Turn
from rag.languages.guards import conflict
from rag.languages.locale import Locale
from rag.languages.parsed import ParsedText
from rag.models.prompting import tagged
from rag.routes.wording import Wording
from rag.settings import RagSettings
from rag.understand.rewrite import rewrite
from tests.fakes.cost import cpu_seconds


@pytest.mark.parametrize("unit", ["7", "7,", "“", " ", "=", "Ab, ", "undo that "])
def test_one_long_message_costs_about_what_its_pieces_do(unit):
    locale = Locale("en", RagSettings())

    def read(text):
        rewrite(text, [Turn("How do I install Docker?", "With apt.")], locale.language)
        _ = ParsedText(text, locale.language).entities
        conflict(text, "csv to json", locale.language)
        Wording(text, locale, loosely=True)
        tagged("message", text)

    def cost(length):
        return cpu_seconds(lambda: read(f"<{(unit * length)[:length]} now"))

    pieces = sum(cost(500) for _ in range(32))
    assert any(cost(32 * 500) < 5 * pieces for _ in range(3))
