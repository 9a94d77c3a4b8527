"""No chat, model or bad question holds up the rest, and the limits hold whatever arrives together."""

import asyncio
import json
import threading
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from bot.core.answering import intake, reply
from bot.core.answering.queue import FairQueue
from bot.core.messages import Attention, Person, Place, Quoted
from bot.core.platform import DeliveryError, TooLargeError
from bot.core.state.db.base import StateError
from rag import work_for
from rag.models.workers import map_texts, usable_cores
from rag.text import content_hash
from tests.fakes.chat import ANN, BEN, CHANNEL, CLOSED, ELSEWHERE, OPERATOR, PRIVATE, PUBLIC, attached, chatting
from tests.fakes.process import PATIENCE, eventually

pytestmark = pytest.mark.state

SUPPLY, BILLING = "What is the maximum supply?", "When are invoices sent?"
KEY = "ghp_" + "b7" * 18
FAQ = """
[[faq]]
id = "scam"
triggers = ["recovery words"]
answer = "Staff never ask for those."
[[faq]]
id = "hours"
questions = ["When does the office open?"]
answer = "At nine."
"""
# As the first release stored it.
RELEASED_JOB = """{"message":{"id":"7","address":{"place":{"platform":"discord","community":"10","channel":"11",
"thread":null},"key":"7","reply_to":"7","token":null},"sender":{"key":"discord:2","name":"Ann","roles":[],
"is_bot":false,"is_anonymous":false},"text":"What is the maximum supply?","attention":"addressed","command":null,
"button":null,"quoted":null,"attachments":[],"opens_post":false,"fields":[]},"after_turn":null,"is_personal":false,
"unasked":false,"created":1790000000.5,"address":null,"shown":[],"attempts":1}"""


def crowd(size):
    return [Person(f"discord:{500 + number}", "Someone") for number in range(size)]


def count(chat, text):
    return sum(text in shown.text for shown in chat.shown.values())


async def soon(work):
    return await asyncio.wait_for(work, PATIENCE)


@asynccontextmanager
async def meanwhile(*work):
    """What is still under way at the end is cut off, as by a crash."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def recovering(chat):
    return meanwhile(chat.docent.build(intake.Intake).recover({chat.name: chat}, asyncio.Event()))


def hold(chat, method, applies):
    """Calls wait until the event is set. Returns it, and the list of those that came."""
    go_on, held, usual = asyncio.Event(), [], getattr(chat, method)

    async def waiting(first, *rest):
        if applies(first):
            held.append(first)
            await go_on.wait()
        return await usual(first, *rest)

    setattr(chat, method, waiting)
    return go_on, held


async def test_communities_take_turns_at_the_slots():
    queue, order = FairQueue(size=10, at_once=1), []

    async def work(name):
        await queue.take_slot(ticket := queue.join(name[0], frozenset([name]), name))
        order.append(name)
        await asyncio.sleep(0)
        queue.leave(ticket)

    await asyncio.gather(*map(work, ("a0", "a1", "a2", "a3", "b1")))
    assert order == ["a0", "a1", "b1", "a2", "a3"]


def test_a_conversation_keeps_its_order_and_a_crowd_leaves_room():
    queue = FairQueue(size=10, at_once=5)
    tickets = [queue.join("a", frozenset(["thread"])) for _ in range(10)]
    assert [ticket.started.is_set() for ticket in tickets] == [True] + [False] * 9
    assert not queue.admits("a") and queue.admits("b")


def test_one_chat_gets_half_of_the_slots():
    queue = FairQueue(size=100, at_once=32)
    tickets = [queue.join("a", frozenset([number]), "crowded") for number in range(40)]
    assert sum(ticket.started.is_set() for ticket in tickets) == 16
    assert queue.join("a", frozenset(), "quiet").started.is_set()


async def test_a_crowds_texts_do_not_all_go_before_anothers_at_the_local_models():
    steps, order, cores = threading.Semaphore(0), [], usable_cores()

    async def work(owner, texts):
        work_for(owner)
        await map_texts(lambda text: order.append(text) or text == "one" or steps.acquire(), [owner] * texts)

    everyone = asyncio.gather(*(work("crowd", 10) for _ in range(4 * cores)), work("one", 1))
    await eventually(lambda: len(order) == cores)
    steps.release(2 * cores)  # as many as the crowd may have in line
    try:
        await eventually(lambda: "one" in order)
    finally:
        steps.release(40 * cores)
        await everyone


@pytest.mark.parametrize("method", ["show", "open_conversation"])
async def test_chats_that_wait_out_a_flood_limit_hold_up_nobody_else(tmp_path, method):
    async with chatting(tmp_path, PUBLIC + "[limits]\nat_once = 2") as chat:
        go_on, held = hold(chat, method, lambda to: to.place.community)
        places = [Place("discord", "10", str(40 + number % 3)) for number in range(9)]
        async with meanwhile(*map(chat.say, crowd(9), [SUPPLY] * 9, places)) as asking:
            await eventually(lambda: len(held) >= 2)
            assert "first day" in (await soon(chat.say(ANN, BILLING, PRIVATE))).text
            go_on.set()
            await soon(asyncio.gather(*asking))
        assert count(chat, "84 million") == 9


async def test_a_reply_that_waits_does_not_keep_the_senders_next_question_from_being_stored(tmp_path):
    async with chatting(tmp_path) as chat:
        _, held = hold(chat, "show", lambda _: True)
        async with meanwhile(chat.say(ANN, "/help"), chat.say(ANN, SUPPLY)):
            await eventually(lambda: len(held) == 2)
            assert await chat.docent.db.run("SELECT count(job) FROM jobs") == [(1,)]


async def test_a_crowd_gets_few_busy_notices_but_every_slash_command_does(tmp_path):
    async with chatting(tmp_path, PUBLIC + "[limits]\nper_place = 2") as chat:
        chat.edit_interval = lambda _: 4.0  # as in a Telegram group
        await asyncio.gather(*(chat.say(person, SUPPLY) for person in crowd(20)))
        assert (count(chat, "84 million"), count(chat, "busy")) == (2, 3)
        slash = chat.incoming(ANN, f"/ask {SUPPLY}")
        await chat.dispatcher.receive(chat, replace(slash, address=replace(slash.address, token="deferred")))
        assert count(chat, "busy") == 4


async def test_limits_hold_for_messages_that_arrive_together_at_two_processes(tmp_path):
    config = PUBLIC + "[limits]\nper_person = 3\nper_place = 5"
    async with chatting(tmp_path, config) as one, chatting(tmp_path, config) as two:
        chats = [one, two] * 6
        await asyncio.gather(*(chat.say(person, SUPPLY) for chat, person in zip(chats, crowd(12), strict=True)))
        await asyncio.gather(
            *(chat.say(ANN, BILLING, Place("discord", "20", str(60 + number))) for number, chat in enumerate(chats))
        )
        told = ("84 million", "first day", "busy", "one person")
        assert [count(one, text) + count(two, text) for text in told] == [5, 3, 7, 9]


async def test_a_limit_outlasts_forget_and_a_restart_and_costs_no_download(tmp_path):
    config = PUBLIC + "[limits]\nper_person = 1"
    async with chatting(tmp_path, config) as chat:
        await chat.say(ANN, SUPPLY)
        await chat.say(ANN, "/forget")
    async with chatting(tmp_path, config) as chat:
        _, downloads = hold(chat, "download", lambda _: True)
        assert "one person" in (await soon(chat.say(ANN, SUPPLY, attachments=attached("a.log", "error")))).text
        assert not downloads


async def test_limits_hold_when_nothing_can_be_written(tmp_path, monkeypatch):
    async with chatting(tmp_path, PUBLIC + "[limits]\nper_person = 2") as chat:
        run = chat.docent.db.run

        async def full(sql, *parameters):
            if not sql.lstrip().startswith("SELECT"):
                raise StateError("database or disk is full")
            return await run(sql, *parameters)

        monkeypatch.setattr(chat.docent.db, "run", full)
        chat.docent.platforms["telegram"] = chat  # which has no operator
        await chat.docent.access.offer_setup()
        for _ in range(5):
            await chat.say(ANN, SUPPLY)
        assert (count(chat, "84 million"), count(chat, "one person")) == (2, 3)


async def test_fixed_replies_pass_a_hung_model_and_a_full_queue(tmp_path, scripted, monkeypatch):
    monkeypatch.setattr(reply, "PATIENCE_SECONDS", 0)
    (tmp_path / "faq.toml").write_text(FAQ)
    config = f"{PUBLIC}{scripted.config}answer_seconds = 600\n[index]\nquestions = 0\n[limits]\nat_once = 1\nqueue = 1"
    async with chatting(tmp_path, config) as chat:
        scripted.answer = [asyncio.Event()]

        async def fixed_replies_arrive():
            for sender, place in ((ANN, CHANNEL), (BEN, PRIVATE)):  # behind their own question, and behind another's
                assert "never ask" in (await soon(chat.say(sender, "A mod wants my recovery words", place))).text
                assert "At nine" in (await soon(chat.say(sender, "When does the office open?", place))).text
                assert "Hello" in (await soon(chat.say(sender, "hello", place))).text

        async with meanwhile(chat.say(ANN, SUPPLY)):
            await eventually(lambda: scripted.prompts("answer"))
            await fixed_replies_arrive()
            async with meanwhile(chat.say(OPERATOR, BILLING, ELSEWHERE)):
                await eventually(lambda: not chat.docent.queue.room)
                async with chat.docent.queue.lookups, chat.docent.queue.lookups:  # Its own look-up is over.
                    pass
                await fixed_replies_arrive()
                assert "busy" in (await soon(chat.say(BEN, BILLING, PRIVATE))).text


async def test_a_crash_during_a_download_loses_no_question(tmp_path):
    async with chatting(tmp_path) as chat:
        _, downloads = hold(chat, "download", lambda _: True)
        async with meanwhile(chat.say(ANN, "", attachments=attached("message.txt", f"{SUPPLY} {KEY}"))):
            await eventually(lambda: downloads)
    async with chatting(tmp_path) as chat, recovering(chat):
        await eventually(lambda: count(chat, "84 million"))
        assert count(chat, "replace the secret") == 1


async def test_the_part_of_a_reply_that_arrived_before_an_outage_is_not_sent_again(tmp_path, monkeypatch):
    async def cut_off(address, reply, shown=()):
        del chat.show
        error = DeliveryError("502", is_temporary=True)
        error.shown = await chat.show(address, replace(reply, text="the first part"), shown)
        raise error

    monkeypatch.setattr(intake, "RETRY_SECONDS", 0)
    async with chatting(tmp_path) as chat:
        chat.show = cut_off
        await chat.say(ANN, SUPPLY)
        async with recovering(chat):
            await eventually(lambda: count(chat, "84 million"))
        assert len(chat.shown) == 1


async def test_bad_jobs_stop_nothing_and_one_from_the_first_release_is_answered(tmp_path):
    stored = json.loads(RELEASED_JOB)
    renamed = {**stored, "message": {"words": SUPPLY}}
    cursed = {**stored, "message": {**stored["message"], "id": "8", "text": BILLING}, "attempts": 9}
    async with chatting(tmp_path) as chat:
        for number, job in enumerate(["{", json.dumps(renamed), json.dumps(cursed), RELEASED_JOB]):
            job_id = content_hash(CHANNEL.channel_key, str(10 - number))[:16]
            await chat.docent.db.run(
                "INSERT INTO jobs VALUES (?, 'discord', 'discord:10', 'discord:11', '', '', 1, 0, 0, ?)", job_id, job
            )
        show = chat.show

        async def failing_notices(address, reply, shown=()):
            if reply.private:
                raise ValueError("a fault in the adapter")
            return await show(address, reply, shown)

        chat.show = failing_notices
        async with recovering(chat) as [recovery], asyncio.timeout(PATIENCE):
            while await chat.docent.db.run("SELECT 1 FROM jobs WHERE job IS NOT NULL"):
                assert not recovery.done()
                await asyncio.sleep(0.02)
        assert len(chat.shown) == count(chat, "84 million") == 1


async def test_the_asker_of_a_job_that_cannot_be_read_is_told(tmp_path):
    stored = json.loads(RELEASED_JOB)
    async with chatting(tmp_path) as chat:
        for key, unasked in (("overheard", True), ("asked", False)):
            job = {**stored, "unasked": unasked, "message": {"address": {**stored["message"]["address"], "key": key}}}
            await chat.docent.db.run(
                "INSERT INTO jobs VALUES (?, 'discord', NULL, 'discord:11', '', '', 1, 0, 0, ?)", key, json.dumps(job)
            )
        _, told = hold(chat, "show", lambda _: True)
        async with recovering(chat), asyncio.timeout(PATIENCE):
            while not told or await chat.docent.db.run("SELECT 1 FROM jobs WHERE job IS NOT NULL"):
                await asyncio.sleep(0.02)
        assert [(each.place, each.key) for each in told] == [(CHANNEL, "asked")]


async def test_an_error_in_storing_a_question_blocks_no_later_one(tmp_path, monkeypatch):
    async def broken(*_):
        raise ValueError("unforeseen")

    async with chatting(tmp_path, PUBLIC + "[limits]\nat_once = 1") as chat:
        assert "84 million" in (await chat.say(replace(ANN, name="A\ud83d"), f"{SUPPLY} \ud83d")).text
        with monkeypatch.context() as patch:
            patch.setattr(chat.docent.jobs, "add", broken)
            assert "went wrong" in (await chat.say(ANN, SUPPLY)).text
        assert "first day" in (await soon(chat.say(ANN, BILLING))).text


async def test_a_file_that_is_not_read_is_refused_with_the_true_cause(tmp_path):
    async with chatting(tmp_path) as chat:
        log = attached("a.log", "error")
        assert "84 million" in (await chat.say(ANN, SUPPLY, attachments=log * 3)).text
        assert "up to 3 files" in (await chat.say(ANN, SUPPLY, attachments=log * 4)).text
        for error, told in ((DeliveryError("502", is_temporary=True), "download"), (TooLargeError(9), "200 KB")):

            async def download(*_, error=error):
                raise error

            chat.download = download
            assert told in (await chat.say(ANN, SUPPLY, attachments=log)).text


async def test_an_outage_is_not_told_as_a_refusal_and_lets_no_stranger_in(tmp_path):
    async def is_member(community, person):
        if community == "10":
            raise DeliveryError("502", is_temporary=True)
        return person == ANN

    async with chatting(tmp_path, CLOSED) as chat:
        for place in (CHANNEL, ELSEWHERE):
            await chat.say(OPERATOR, "/setup", place)
        chat.is_member = is_member
        assert "84 million" in (await chat.say(ANN, SUPPLY, PRIVATE)).text
        assert (await chat.say(BEN, SUPPLY, PRIVATE)).text == chat.docent.knowledge.phrases("try_again")
        assert await chat.dispatcher.suggest(chat, chat.incoming(BEN, "/ask", PRIVATE)) == []


async def test_whoever_sends_a_secret_is_told_once_wherever_it_stands(tmp_path):
    log = f"token {KEY}\n" + "all is well\n" * 200 + "error: no supply"
    cases = {
        "question": (ANN, f"{SUPPLY} {KEY}", {}),
        "too long": (ANN, KEY + " why" * 1001, {}),
        "outside the excerpt": (ANN, SUPPLY, {"attachments": attached("a.log", log)}),
        "with a refused file": (ANN, KEY, {"attachments": attached("a.log", "x") * 4}),
        "refused command": (ANN, f"/teach {KEY}", {}),
        "taught": (OPERATOR, "/teach Which token?", {"reply_to": Quoted("5", f"Use {KEY}", BEN)}),
        "form": (OPERATOR, "", {"button": "teach:", "fields": ("Which key?", f"Use {KEY}")}),
        "help channel": (BEN, f"look {KEY}", {"attention": Attention.OVERHEARD}),
    }
    async with chatting(tmp_path, PUBLIC + "[support]\nburst_seconds = 0") as chat:
        assert not await chat.say(BEN, f"look {KEY}", attention=Attention.OVERHEARD)  # It does not listen here yet.
        await chat.say(OPERATOR, "/helpchannel on")
        for name, (sender, text, more) in cases.items():
            chat.versions.clear()
            await chat.say(sender, text, **more)
            assert str(chat.versions).count("replace the secret") == 1, name
        assert "secret" not in (await chat.say(ANN, BILLING, reply_to=Quoted("5", KEY, BEN))).text
        assert KEY not in str([await chat.docent.db.run(f"SELECT * FROM {table}") for table in ("turns", "lessons")])
