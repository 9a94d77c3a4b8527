import re
from pathlib import Path

from bot.cli.settings import reference
from bot.core.commands import GROUPS
from bot.core.messages import Role
from tests.fakes.app import ask, indexed

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md")}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_settings_reference_is_current():
    assert PAGES["settings.md"] == reference(), "Run: docent settings > docs/settings.md"
    assert "| None" not in reference()


def test_every_page_has_a_title_and_something_to_say():
    assert [name for name, text in PAGES.items() if not text.startswith("# ") or len(text.split()) < 50] == []


def test_every_chat_command_is_listed_with_who_may_use_it():
    roles = {"anyone": Role.MEMBER, "members": Role.MEMBER, "staff": Role.STAFF, "operators": Role.OPERATOR}
    rows = re.findall(r"^\| (`/.*?) \| (\w+) \|", PAGES["commands.md"], re.M)
    listed = {name: roles[who] for forms, who in rows for name in re.findall(r"`/(\w+)", forms)}
    listed["setup"] = Role.MEMBER  # Anyone may try a code, which makes them an operator.
    assert listed == {name: group.role for name, group in GROUPS.items()}


def test_every_page_is_mentioned_and_every_link_leads_somewhere():
    assert [name for name in PAGES if f"docs/{name}" not in (ROOT / "README.md").read_text("utf-8")] == []
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target, anchor in re.findall(r"\]\(([\w./-]+\.(?:md|png)|(?=#))#?([\w-]*)\)", page.read_text("utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists() and (not anchor or anchor in anchors(linked)), f"{page.name}: {target}#{anchor}"


async def test_the_manual_says_how_to_connect_telegram(tmp_path):
    async with indexed(tmp_path, docs=PAGES) as bot:
        answer = await ask(bot, "How do I connect the bot to Telegram?")
    assert re.search(r"BotFather.*TELEGRAM_TOKEN.*/setup", answer.text, re.S)
