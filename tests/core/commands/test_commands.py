import json
from dataclasses import replace

import pytest

from bot.core.commands import COMMANDS, GROUPS
from bot.core.state.jobs import VERSION, Job
from rag import IndexReport
from tests.fakes.chat import ANN, OPERATOR, PRIVATE, PUBLIC, chatting
from tests.fakes.process import eventually

pytestmark = pytest.mark.state


@pytest.fixture
async def chat(tmp_path):
    async with chatting(tmp_path) as chat:
        yield chat


async def picked(chat, name, **arguments):
    """As a platform with typed options sends it."""
    await chat.dispatcher.receive(chat, replace(chat.incoming(OPERATOR, ""), command=name, arguments=arguments))
    return chat.versions[-1]


def test_a_declaration_fits_a_platforms_menu():
    described = [*COMMANDS.values(), *GROUPS.values(), *(each for one in COMMANDS.values() for each in one.options)]
    assert [each.name for each in described if not 0 < len(each.description) <= 100] == []


async def test_typed_options_and_a_line_of_text_mean_the_same(chat):
    assert "role:7" in await picked(chat, "staff add", who="role:7")
    assert "`discord:55`" in await picked(chat, "staff chat", place="55")
    assert "discord:8, discord:9, role:7" in (await chat.say(OPERATOR, "/staff ADD 8 discord:9")).text
    for wrong in ("/staff promote 5", "/staff add", "/staff chat nowhere"):
        assert "`/staff add WHO`" in (await chat.say(OPERATOR, wrong)).text
    assert "[on|trial|off]" in (await chat.say(OPERATOR, "/helpchannel maybe")).text
    assert "server or group" in (await chat.say(OPERATOR, "/pause", PRIVATE)).text
    assert "expired" in (await chat.say(ANN, "", button="up:one:two")).text

    secret = "ghp_" + "a1B2" * 9
    assert "secret" in await picked(chat, "ask", question=f"Why is {secret} refused?")
    assert secret not in str(await chat.docent.db.run("SELECT question, query FROM turns"))

    for_member, for_operator = [(await chat.say(who, "/help")).text for who in (ANN, OPERATOR)]
    assert "/forget" in for_member and "/reindex" not in for_member
    assert all(f"/{name}" in for_operator for name in GROUPS)
    assert "Retract answer" in (with_menus := await picked(chat, "help")) and "/retract" not in with_menus


async def test_a_job_from_a_later_version_is_kept_for_it(chat):
    db, jobs = chat.docent.db, chat.docent.jobs
    await jobs.add(Job(chat.incoming(ANN, "Why?")), ANN.key)
    stored = json.loads((await db.run("SELECT job FROM jobs"))[0][0])
    assert stored["version"] == VERSION
    await db.run("UPDATE jobs SET node = 0, job = ?", later := json.dumps({"version": VERSION + 1}))
    assert await jobs.take_over([chat.name], 5) == []
    assert (await db.run("SELECT job FROM jobs"))[0][0] == later


async def test_indexing_is_reported_in_the_communitys_language(tmp_path, monkeypatch):
    async with chatting(tmp_path, 'language = "es"\n' + PUBLIC) as chat:

        async def refresh(progress, chosen):
            for stage, shown in (("Reading #staff-only", "Leyendo… 1/2"), ("Sorting", "Indexando… 1/2")):
                progress(stage, 1, 2)
                await eventually(lambda shown=shown: shown in chat.versions)
            return IndexReport(added=["a.md"], unchanged=3)

        monkeypatch.setattr(chat.docent.indexing, "refresh_everywhere", refresh)
        text = (await chat.say(OPERATOR, "/reindex")).text
        assert text == "Índice actualizado: 1 añadidos, 0 modificados, 0 eliminados, 0 con error, 3 sin cambios."
