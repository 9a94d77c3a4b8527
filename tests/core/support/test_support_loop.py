import asyncio
import re
import tomllib
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bot.core.answering import bursts
from bot.core.commands import COMMANDS
from bot.core.messages import Attention, Person, Place, Quoted, Role
from bot.core.platform import DeliveryError
from bot.core.state.db.copy import TABLES
from tests.fakes.app import reindex
from tests.fakes.chat import ANN, BEN, CHANNEL, ELSEWHERE, OPERATOR, PUBLIC, THREAD, attached, chatting
from tests.fakes.process import DOCS, eventually

pytestmark = pytest.mark.state

MOD = Person("discord:4", "Mod", roles=("77",))
STAFF_ROOM = Place("discord", "10", "66")
SUPPLY, MISSING = "What is the maximum supply?", "Is there a student discount?"
PARAPHRASE, REPLY = "Do students get a discount?", "Yes, students pay half price with a valid card."
CONFIG = PUBLIC + "[support]\nburst_seconds = 0.2\n"
OVERHEARD = {"attention": Attention.OVERHEARD}


async def staffed(chat):
    await chat.say(OPERATOR, "/staff add role:77")
    return chat


@pytest.fixture
async def chat(tmp_path):
    async with chatting(tmp_path, CONFIG) as chat:
        yield await staffed(chat)


@pytest.fixture
def close_together(monkeypatch):
    """However busy the machine, a message counts as sent right after the one before."""
    monkeypatch.setattr(bursts, "time", SimpleNamespace(monotonic=lambda: 0))


async def teach(chat, question=MISSING, answer=REPLY, place=CHANNEL):
    return await chat.say(MOD, f"/teach {question}", place, Quoted("1", answer, MOD))


async def test_the_loop_from_gap_to_saved_answer(chat):
    unanswered = await chat.say(ANN, MISSING, THREAD)
    await chat.say(BEN, PARAPHRASE)
    await chat.say(BEN, "Who painted the Mona Lisa?")
    gaps = await chat.say(MOD, "/gaps")
    assert gaps.reply.private and "discount? (2 people)" in gaps.text.splitlines()[1]

    assert "someone else's" in (await chat.press(BEN, unanswered, "human")).text
    await chat.press(ANN, unanswered, "human")
    assert "already" in (await chat.press(ANN, unanswered, "human")).text
    [call] = [shown for shown in chat.shown.values() if shown.reply.pings]
    assert call.reply.pings == ("role:77",) and MISSING in call.text and "https://example.org" in call.text

    assert await chat.say(BEN, "I think that it is free for all.", THREAD, **OVERHEARD) is None
    offer = await chat.say(MOD, REPLY, THREAD, attention=Attention.OWN_THREAD)
    assert "Only staff" in (await chat.press(ANN, offer, "Save")).text
    await chat.press(MOD, offer, "Save")
    answer = await chat.say(BEN, "Do you offer students a reduced price?")
    assert REPLY not in (await chat.say(ANN, "Is there a discount for seniors?", STAFF_ROOM)).text
    assert REPLY in answer.text and "Saved by Mod on 20" in answer.text
    assert REPLY not in (await chat.say(BEN, MISSING, ELSEWHERE)).text
    assert "student" not in (await chat.say(MOD, "/gaps")).text


async def test_a_gap_closes_when_the_docs_answer_it_and_staff_see_only_their_own(chat, tmp_path):
    await chat.say(ANN, MISSING, ELSEWHERE)
    assert "discount" not in (await chat.say(MOD, "/gaps")).text
    assert "discount" in (await chat.say(OPERATOR, "/gaps")).text
    (tmp_path / "docs/students.md").write_text("# Student discount\n\nThere is a student discount of 50%.")
    await reindex(chat.docent)
    assert (await chat.say(OPERATOR, "/gaps")).text == "No open gaps."


async def test_a_member_can_use_no_staff_command_or_form(chat):
    answer = await chat.say(ANN, SUPPLY)
    for command in COMMANDS.values():
        if command.role > Role.MEMBER:
            assert (await chat.say(ANN, f"/{command.name} add 2", reply_to=answer)).text.startswith("Only ")
    assert "Only staff" in (await chat.say(ANN, "", button="teach:", fields=(MISSING, REPLY))).text
    assert await chat.dispatcher.form(chat, chat.incoming(ANN, "/teach")) is None
    assert "Only staff" in (await chat.say(MOD, "/pause", ELSEWHERE)).text
    assert "Only an operator" in (await chat.say(MOD, "/staff add 2")).text


async def test_one_vote_a_person_and_only_the_askers_evicts(chat):
    answer = await chat.say(ANN, SUPPLY)
    for person, label in ((BEN, "Not helpful"), (BEN, "Not helpful"), (MOD, "Not helpful"), (MOD, "👍")):
        await chat.press(person, answer, label)
    await chat.say(BEN, SUPPLY)
    assert (await chat.press(ANN, answer, "Not helpful")).action("Ask a human")
    await chat.say(MOD, SUPPLY)
    stats = (await chat.say(MOD, "/stats")).text
    assert "3 questions" in stats and "33% of 3 votes" in stats and "cache: 33%" in stats
    assert "maximum supply" in (await chat.say(MOD, "/gaps")).text


async def test_hand_offs_are_rate_limited_and_go_to_the_staff_room(chat):
    await chat.say(OPERATOR, "/staff here", STAFF_ROOM)
    for number in range(4):
        last = await chat.press(ANN, await chat.say(ANN, MISSING, replace(THREAD, thread=f"9{number}")), "human")
    assert "try later" in last.text
    assert [shown.address.place for shown in chat.shown.values() if shown.reply.pings] == [STAFF_ROOM] * 3


async def test_pause_retract_and_why(chat):
    answer = await chat.say(ANN, SUPPLY)
    why = (await chat.say(MOD, "/why", reply_to=answer)).text
    assert re.search(r"score [\d.]+, cosine [\d.]+, confidence [\d.]+ +supply.md", why)
    await chat.say(MOD, "/retract", reply_to=answer)
    assert answer.id not in chat.shown
    assert "route: search" in (await chat.say(MOD, "/why", reply_to=await chat.say(BEN, SUPPLY))).text
    await chat.say(MOD, "/pause")
    assert await chat.say(ANN, SUPPLY, THREAD) is None and "paused" in (await chat.say(ANN, f"/ask {SUPPLY}")).text
    await chat.say(MOD, "/resume")
    assert "84 million" in (await chat.say(ANN, SUPPLY)).text


async def test_saved_answers_are_listed_edited_exported_and_removed(chat):
    await teach(chat)
    await teach(chat, "How do I run it on Windows?", 'Use "run.exe".')
    assert "run.exe" not in (await chat.say(ANN, "How do I run it on Linux?")).text
    first = (await chat.say(MOD, "/saved")).text.split("`")[1]
    await chat.say(MOD, f"/saved edit {first} Not any more.")
    assert "Not any more." in (await chat.say(ANN, MISSING)).text
    [file] = (await chat.say(MOD, "/saved export")).reply.files
    assert [entry["answer"] for entry in tomllib.loads(file.text)["faq"]] == ['Use "run.exe".', "Not any more."]
    await chat.say(MOD, f"/saved remove {first}")
    assert "couldn't find" in (await chat.say(ANN, MISSING)).text


async def test_what_is_taught_in_a_restricted_channel_stays_with_its_readers(tmp_path):
    config = f'[faq]\ncollection = "staff"\n{CONFIG}[access.places]\n"discord:66" = ["default", "staff"]'
    async with chatting(tmp_path, config) as chat:
        await teach(await staffed(chat), place=STAFF_ROOM)
        assert [REPLY in (await chat.say(MOD, MISSING, place)).text for place in (STAFF_ROOM, CHANNEL)] == [True, False]


async def test_a_wording_leads_to_its_section_after_an_edit_too(chat, tmp_path):
    wording = "Why does the thingy keep knocking?"
    assert "couldn't find" in (await chat.say(ANN, wording)).text
    await chat.press(MOD, await chat.say(MOD, f"/wording {wording} | webhook retries"), "Webhooks")
    (tmp_path / "docs/webhooks.md").write_text(DOCS["webhooks.md"].replace("five", "nine"))
    await reindex(chat.docent)
    assert "nine times" in (await chat.say(BEN, "why does the thingy keep on knocking")).text


async def test_a_help_channel_answers_a_burst_once_and_chatter_costs_no_call(tmp_path, scripted, close_together):
    async with chatting(tmp_path, CONFIG + scripted.config) as chat:
        assert await chat.say(ANN, SUPPLY, **OVERHEARD) is None
        await chat.say(OPERATOR, "/helpchannel on")
        scripted.calls.clear()
        for chatter in ("hello", "did you see the game last night?", "Docker is great", "Does Docker cost money?"):
            assert await chat.say(BEN, chatter, **OVERHEARD) is None
        assert not scripted.calls
        before = len(chat.shown)
        await asyncio.gather(*(chat.say(ANN, text, **OVERHEARD) for text in ("How do I install Docker", "on Windows?")))
    assert len(chat.shown) == before + 1 and "Docker Desktop" in chat.versions[-1]


async def test_the_figures_are_in_the_communitys_language(tmp_path):
    async with chatting(tmp_path, 'language = "es"\n' + PUBLIC) as chat:
        await chat.say(ANN, SUPPLY)
        figures = (await chat.say(OPERATOR, "/stats")).text
        assert f"1 {chat.docent.knowledge.phrases('outcome_answered')}" in figures and "answered" not in figures


async def test_a_trial_answers_only_to_the_staff(chat):
    await chat.say(OPERATOR, "/staff here", STAFF_ROOM)
    await chat.say(OPERATOR, "/helpchannel trial")
    shown = await chat.say(ANN, SUPPLY, **OVERHEARD)
    assert shown.address.place == STAFF_ROOM and "84 million" in shown.text and not shown.reply.pings


async def test_once_staff_help_the_bot_waits_to_be_addressed(chat):
    own = {"attention": Attention.OWN_THREAD}
    await chat.say(ANN, "When are invoices sent?", THREAD)
    assert await chat.say(ANN, SUPPLY, THREAD, **own)
    assert await chat.say(MOD, "Let me look into that", THREAD, **own) is None
    assert await chat.say(ANN, SUPPLY, THREAD, **own) is None
    assert "84 million" in (await chat.say(ANN, SUPPLY, THREAD)).text


async def test_ask_in_reply_and_logs(chat):
    assert "84 million" in (await chat.say(BEN, "/ask", reply_to=Quoted("5", SUPPLY, ANN))).text
    log = "all is well\n" * 500 + "ERROR webhook delivery failed, will retry\n" + "all is well\n" * 500
    for _ in range(2):
        await chat.say(ANN, "/new")
        answer = await chat.say(ANN, "what now?", attachments=attached("app.log", log))
        assert "five times" in answer.text and "route: search" in (await chat.say(MOD, "/why", reply_to=answer)).text
    assert "up to 200 KB" in (await chat.say(ANN, "help", attachments=attached("big.log", "x" * 300_000))).text


RESTRICTED = f'[faq]\ncollection = "staff"\n{CONFIG}[access.places]\n"discord:66" = ["default", "staff"]'


async def test_gaps_from_a_restricted_channel_are_listed_only_where_it_is_read(tmp_path):
    async with chatting(tmp_path, RESTRICTED) as chat:
        await (await staffed(chat)).say(ANN, MISSING, STAFF_ROOM)
        listed = [(await chat.say(MOD, "/gaps", place)).text for place in (STAFF_ROOM, CHANNEL)]
        assert ["discount" in text for text in listed] == [True, False]
        assert "discount" in (await chat.say(OPERATOR, "/gaps")).text


async def test_an_offer_to_save_shows_no_query_that_was_rewritten_in_a_restricted_channel(tmp_path):
    async with chatting(tmp_path, RESTRICTED) as chat:
        await (await staffed(chat)).say(OPERATOR, "/staff here")
        unanswered = await chat.say(ANN, MISSING, STAFF_ROOM)
        await chat.docent.db.run("UPDATE turns SET query = 'Is there a student discount on Project Zeta?'")
        await chat.press(ANN, unanswered, "human")
        [call] = [shown for shown in chat.shown.values() if shown.reply.pings]
        await chat.press(MOD, await chat.say(MOD, REPLY, reply_to=call), "Save")
        assert "student" in (await chat.say(MOD, "/saved")).text and "Zeta" not in str(chat.versions)


async def test_forget_does_not_lift_the_limit_on_pings(tmp_path):
    async with chatting(tmp_path, CONFIG + "handoffs_per_place = 2") as chat:
        await staffed(chat)
        for _ in range(3):
            await chat.press(ANN, await chat.say(ANN, MISSING), "human")
            await chat.say(ANN, "/forget")
        assert sum(bool(shown.reply.pings) for shown in chat.shown.values()) == 2


async def test_forget_erases_a_question_of_two_lines_from_an_offer_to_save(chat):
    await chat.press(ANN, await chat.say(ANN, MISSING.replace(" a ", " a\n"), THREAD), "human")
    assert (await chat.say(MOD, REPLY, THREAD, attention=Attention.OWN_THREAD)).action("Save")
    await chat.say(ANN, "/forget")
    assert not await chat.docent.db.run("SELECT 1 FROM lessons")


async def test_a_saved_answer_outlives_its_question(chat):
    await chat.press(ANN, await chat.say(ANN, MISSING, THREAD), "human")
    await chat.press(MOD, await chat.say(MOD, REPLY, THREAD, attention=Attention.OWN_THREAD), "Save")
    await chat.say(ANN, "/forget")
    assert REPLY in (await chat.say(BEN, MISSING)).text


async def test_a_stranger_cannot_empty_the_cache_with_forget(chat):
    await chat.say(ANN, SUPPLY)
    await chat.say(BEN, "/forget", ELSEWHERE)
    await chat.say(MOD, SUPPLY)
    assert "cache: 50%" in (await chat.say(MOD, "/stats")).text


async def test_staff_who_mention_the_bot_in_a_handed_off_thread_get_an_answer(chat):
    await chat.press(ANN, await chat.say(ANN, MISSING, THREAD), "human")
    assert "84 million" in (await chat.say(MOD, "Tell me the maximum supply of coins", THREAD)).text


async def test_a_retraction_that_cannot_delete_says_so(chat, monkeypatch):
    async def refuse(*_):
        raise DeliveryError("The message is too old.")

    monkeypatch.setattr(chat, "delete", refuse)
    assert "could not delete" in (await chat.say(MOD, "/retract", reply_to=await chat.say(ANN, SUPPLY))).text


async def test_a_seed_phrase_split_over_a_burst_is_not_stored(chat, close_together):
    await chat.say(OPERATOR, "/helpchannel on")
    parts = (
        "What is the maximum supply? zoo wrong abandon ability able about",
        "above absent absorb abstract absurd abuse",
    )
    await asyncio.gather(*(chat.say(ANN, part, **OVERHEARD) for part in parts))
    assert "secret" in chat.versions[-1]
    stored = str([await chat.docent.db.run(f"SELECT * FROM {table}") for table in TABLES])
    assert [word for word in " ".join(parts).partition("?")[2].split() if re.search(rf"\b{word}\b", stored)] == []


async def test_ending_a_trial_does_not_publish_the_answer_under_way(chat, monkeypatch):
    await chat.say(OPERATOR, "/staff here", STAFF_ROOM)
    await chat.say(OPERATOR, "/helpchannel trial")
    ask, answers, go_on = chat.docent.knowledge.ask, [], asyncio.Event()

    async def held(*arguments):
        answers.append(await ask(*arguments))
        await go_on.wait()
        return answers[0]

    monkeypatch.setattr(chat.docent.knowledge, "ask", held)
    asking = asyncio.create_task(chat.say(ANN, SUPPLY, **OVERHEARD))
    assert (await eventually(lambda: answers))[0].outcome == "answered"
    await chat.say(OPERATOR, "/helpchannel off")
    go_on.set()
    await asking
    assert not any("84 million" in each.text for each in chat.shown.values() if each.address.place == CHANNEL)


async def test_hand_offs_follow_a_staff_chat_that_gets_a_new_id(chat):
    await chat.say(OPERATOR, "/staff here", Place("discord", "10", "10"))
    await chat.dispatcher.community_moved(chat, "10", "30")
    moved = Place("discord", "30", "30")
    await chat.press(ANN, await chat.say(ANN, MISSING, moved), "human")
    assert [shown.address.place for shown in chat.shown.values() if shown.reply.pings] == [moved]


async def test_a_flood_spares_operators_and_leaves_no_slash_command_waiting(tmp_path):
    async with chatting(tmp_path, CONFIG + "[limits]\nper_person = 1") as chat:
        for _ in range(5):
            await chat.say(ANN, "hello")
            await chat.say(OPERATOR, "hello")
        assert await chat.say(ANN, "hello") is None and await chat.say(OPERATOR, "hello")
        slash = chat.incoming(ANN, f"/ask {SUPPLY}")
        await chat.dispatcher.receive(chat, replace(slash, address=replace(slash.address, token="deferred")))
        assert chat.versions[-1] == chat.docent.knowledge.phrases("too_many", limit=1)


async def test_a_reply_to_a_hand_off_brings_no_history_into_another_community(chat):
    await chat.docent.place_settings.set_staff_chat(CHANNEL.community_key, ELSEWHERE)
    await chat.press(ANN, await chat.say(ANN, MISSING), "human")
    [call] = [shown for shown in chat.shown.values() if shown.reply.pings]
    assert not await chat.docent.conversations.history(chat.incoming(BEN, "why?", ELSEWHERE, call))


async def test_nobody_else_can_vote_on_an_answer_in_a_private_chat(chat):
    action = (await chat.say(ANN, SUPPLY, Place("discord", None, "31"))).action("Not helpful")
    assert "expired" in (await chat.say(BEN, "", Place("discord", None, "32"), button=action)).text


async def test_a_hand_off_and_its_buttons_outlive_a_restart_and_are_erased_with_their_asker(tmp_path):
    async with chatting(tmp_path, CONFIG) as chat:
        await (await staffed(chat)).say(OPERATOR, "/staff here", STAFF_ROOM)
        await chat.press(ANN, answer := await chat.say(ANN, MISSING, THREAD), "human")
        [call] = [shown for shown in chat.shown.values() if shown.reply.pings]
    async with chatting(tmp_path, CONFIG) as chat:
        assert MISSING in (await chat.say(MOD, "/waiting")).text
        await chat.say(MOD, REPLY, STAFF_ROOM, call)
        assert [each.address.place for each in chat.shown.values() if each.reply.pings == (ANN.key,)] == [THREAD]
        asked = await chat.say(ANN, "Where do I show my card?", THREAD, attention=Attention.OWN_THREAD)
        assert asked.address.place == STAFF_ROOM
        assert "solved" in (await chat.press(ANN, answer, "Solved")).text
        assert "Solved before" in (await chat.say(BEN, MISSING)).text
        await chat.press(MOD, await chat.say(MOD, "/gaps"), "Dismiss 1")
        await chat.say(MOD, "/pause everywhere")
        assert (await chat.say(MOD, "/gaps")).text == "No open gaps." and await chat.say(BEN, SUPPLY, THREAD) is None
        await chat.say(ANN, "/forget")
        assert not await chat.docent.db.run("SELECT turn FROM solved UNION SELECT turn FROM handoffs")
