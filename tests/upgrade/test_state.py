"""What Docent 0.1.0 stored opens whole, and is put to use."""

import asyncio
import shutil
from contextlib import asynccontextmanager

import pytest

from bot.cli.config import load_settings
from bot.core.answering.intake import Intake
from bot.core.app import open_app
from bot.core.messages import Address, Attention, Button, Person, Place, Reply
from tests.fakes.app import reindex
from tests.fakes.chat import Chat, Shown
from tests.fakes.process import docent as command
from tests.fakes.process import eventually
from tests.upgrade.released import Project, run_sql, unpack

pytestmark = pytest.mark.state

OPERATOR, STAFF = Person("discord:1", "Operator"), Person("discord:2", "Moderator")
MEMBER, OTHER = Person("discord:3", "Member"), Person("discord:4", "Other member")
DROPPED = {"pings"}  # It only counted the last hour's calls for the staff.


def place(channel, thread=None):
    return Place("discord", "10", channel, thread, is_one_conversation=bool(thread))


@asynccontextmanager
async def upgraded(project, **environment):
    """The bot on the released project. Its chat still holds the messages that the release sent."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"DOCENT_STATE_URL": project.url or "", **environment}.items():
            patch.setenv(name, value)
        settings = load_settings(project.folder / "config.toml")
    async with open_app(settings) as docent:
        chat = Chat(docent)
        chat.old = {}
        for name, each in project.chat["messages"].items():
            reply = Reply(each["text"], tuple(Button(*button) for button in each["buttons"].items()))
            address = Address(place(each["channel"], each["thread"]), each["id"])
            chat.old[name] = chat.shown[each["id"]] = Shown(each["id"], address, reply)
        yield chat


@pytest.fixture
async def project(tmp_path, postgres):
    return await Project.make(tmp_path, postgres and await postgres.new_database())


@pytest.fixture(scope="module")
async def shared(tmp_path_factory, postgres):
    return await Project.make(tmp_path_factory.mktemp("released"), postgres and await postgres.new_database())


@pytest.fixture(scope="module")
async def chat(shared):
    """Started with no chat model, on the index as the release left it. Each test keeps to places of its own."""
    async with upgraded(shared, DOCENT_LLM__MODEL="", DOCENT_SUPPORT__BURST_SECONDS="0") as chat:
        stop = asyncio.Event()
        recovery = asyncio.create_task(chat.docent.build(Intake).recover({chat.name: chat}, stop))
        await eventually(lambda: chat.versions)
        stop.set()
        await recovery
        chat.at_start = dict(chat.shown)
        yield chat


async def rows_of(database, tables):
    return {table: await run_sql(database, f"SELECT * FROM {table}") for table in tables if table not in DROPPED}


async def assert_holds(database, released):
    """Columns may have been added since."""
    for table, rows in released.items():
        assert rows, f"The fixture has no {table}."
        now = await run_sql(database, f"SELECT {', '.join(rows[0])} FROM {table}")
        assert sorted(now, key=repr) == sorted(rows, key=repr), table


async def test_every_row_survives_the_migrations(project):
    released = await rows_of(project.state, project.tables)
    async with upgraded(project):
        await assert_holds(project.state, released)


async def test_a_backup_restores_every_row_but_asks_nothing_again(tmp_path, postgres):
    project = Project(tmp_path, postgres and await postgres.new_database())
    project.lose_state_file()
    released = await rows_of(unpack(tmp_path / "untouched") / "backup.db", project.tables)
    result = await command(project.folder, "restore", "backup.db", DOCENT_STATE_URL=project.url or "")
    assert result.code == 0, result.err
    await assert_holds(project.state, released | {"jobs": [row | {"job": None} for row in released["jobs"]]})


async def test_the_index_answers_before_it_is_read_again(chat):
    assert "three days" in (await chat.say(MEMBER, "When do I get the deposit refunded?", place("30"))).text
    table = (await chat.say(MEMBER, "Which bikes have more than 5 gears?", place("31"))).text
    assert "Otter" in table and "Badger Trail" in table and "Heron" not in table


@pytest.mark.parametrize("has_index", [True, False])
async def test_reading_again_repeats_no_paid_call(project, scripted, monkeypatch, has_index):
    monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    (project.folder / "data/uploads/default/winter.md").unlink()  # only a copy of what the state holds
    if not has_index:
        shutil.rmtree(project.folder / "data/index")
    async with upgraded(project) as chat:
        assert not (await reindex(chat.docent)).failed
        assert not scripted.prompts("questions")
        generated = await chat.press(OPERATOR, chat.old["help"], "deposit")
        assert "You leave fifty euros with us" in generated.text and "deposit.md" in generated.text
        assert not scripted.calls
    index = project.folder / "data/index/index.db"
    assert len(await run_sql(index, "SELECT id FROM questions")) == 4
    assert await run_sql(index, "SELECT id FROM documents WHERE path = 'winter.md'")


async def test_an_upload_is_answered_from_and_listed(chat):
    assert "15 November — free" in (await chat.say(MEMBER, "When are studded tyres fitted?", place("32"))).text
    assert "winter.md" in (await chat.say(OPERATOR, "/uploads", place("32"))).text


async def test_pending_questions_are_answered_once(chat, shared):
    [new] = (shown for shown in chat.at_start.values() if shown.id not in {old.id for old in chat.old.values()})
    assert new.address.place == place("18") and "three days" in new.text
    finished = chat.at_start[chat.old["draft"].id]  # The half-written reply is edited, not sent again.
    assert finished.address.place == place("11", "21") and "blue code" in finished.text
    assert finished.address.place.is_one_conversation  # The release did not store that.
    assert not await run_sql(shared.state, "SELECT id FROM jobs WHERE job IS NOT NULL")


async def test_a_follow_up_has_its_history(chat, shared):
    assert "blue code" in (await chat.say(MEMBER, "and on iPhone?", place("11", "12"))).text
    [turn] = await run_sql(shared.state, "SELECT query FROM turns WHERE place = 'discord:11:12' AND parent IS NOT NULL")
    assert "install the app" in turn["query"]


async def test_a_clarifying_question_can_still_be_answered(chat):
    assert "blue code" in (await chat.press(MEMBER, chat.old["clarify"], "iPhone")).text


async def test_saved_answers_and_wordings_are_used(chat):
    saved = (await chat.say(MEMBER, "Do you lend helmets?", place("33"))).text
    assert "Helmets are lent for free" in saved and "Moderator" in saved
    assert "€50" in (await chat.say(MEMBER, "what about my bond", place("34"))).text


async def test_a_gap_is_listed_until_the_offered_answer_is_saved(chat):
    assert "ferry" in (await chat.say(STAFF, "/gaps", place("35"))).text
    await chat.press(STAFF, chat.old["offer"], "Save")
    assert "lower deck" in (await chat.say(OTHER, "Can I take a bike on the ferry?", place("35"))).text
    assert "ferry" not in (await chat.say(STAFF, "/gaps", place("35"))).text


async def test_an_old_answer_keeps_its_votes_and_its_explanation(chat):
    answer = chat.old["answer"]
    await chat.press(OTHER, answer, "Not helpful")
    assert "50% of 2 votes" in (await chat.say(STAFF, "/stats", place("36"))).text
    assert "Install the app on Android" in (await chat.say(STAFF, "/why", answer.address.place, answer)).text


async def test_operators_staff_and_enabled_servers_are_the_same(chat):
    listed = (await chat.say(OPERATOR, "/staff list", place("37"))).text
    assert all(name in listed for name in ("discord:2", "role:70", "discord:19"))
    assert "Only an operator" in (await chat.say(STAFF, "/staff list", place("37"))).text
    assert "not enabled" in (await chat.say(MEMBER, "Do you lend helmets?", Place("discord", "90", "91"))).text


async def test_switches_still_hold(chat):
    question = "Do you lend helmets?"
    assert await chat.say(MEMBER, question, place("14")) is None  # paused
    assert await chat.say(MEMBER, question, place("11", "17"), attention=Attention.OWN_THREAD) is None  # staff help
    assert await chat.say(MEMBER, question, place("38"), attention=Attention.OVERHEARD) is None
    assert "Helmets" in (await chat.say(MEMBER, question, place("13"), attention=Attention.OVERHEARD)).text


async def test_what_was_set_for_a_whole_telegram_group_still_holds_in_its_topics(project):
    await run_sql(project.state, "INSERT INTO switches VALUES ('telegram:-5', 'paused', 'telegram:-5', 'yes')")
    async with upgraded(project) as chat:
        assert await chat.docent.place_settings.get(Place("telegram", "-5", "-5", "42"), "paused")
