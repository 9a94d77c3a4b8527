"""When the bot speaks, and how it reads a question, through the real client libraries."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bot.core.answering import bursts
from bot.core.answering.intake import Intake
from bot.core.messages import Attention
from tests.fakes.chat import ANN, OPERATOR, PUBLIC, chatting
from tests.fakes.community import serving
from tests.fakes.process import DOCS, PATIENCE, eventually

SUPPLY, INVOICES = "What is the maximum supply?", "When are invoices sent?"
PAGES = DOCS | {
    "accounts.md": "# Accounts\n\n## Reset your password\n\nTo reset your password, press Forgot when signing in.\n",
    "apple.md": "# Apple computers\n\nOn a Mac, Docker comes from Homebrew: run `brew install colima`.\n",
    "office.md": "# Opening hours\n\nOur opening hours are nine to five on weekdays.\n",
    "voice.md": "# Voice chat\n\nTo talk to other people, join a voice channel and unmute.\n",
}
FAQ = '[[faq]]\nid = "scam"\nquestions = ["Is this a scam?"]\ntriggers = ["seed phrase"]\nanswer = "Never share it."\n'
on_discord, on_telegram = (pytest.mark.parametrize("chat", [name], indirect=True) for name in ("discord", "telegram"))


@pytest.fixture(scope="module")
async def open_community(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manners")
    (folder / "faq.toml").write_text(FAQ)
    async with serving(folder, '[faq]\npath = "faq.toml"\n[support]\nburst_seconds = 0\n', PAGES) as opener:
        yield opener


@pytest.fixture(params=["discord", "telegram"])
async def chat(open_community, request):
    return await open_community(request.param)


@pytest.fixture
def patient(chat, monkeypatch):
    """Whatever the bot waits for comes in time, so a test that makes it wait in vain fails."""
    monkeypatch.setitem(vars(chat.docent.settings.support), "burst_seconds", 2 * PATIENCE)


@asynccontextmanager
async def all_at_once(chat, messages):
    """Yields a list that, after the block, holds all that the bot showed for that many messages."""
    before, finished, shown = {id(each.raw) for each in chat.shown()}, chat.core.finished, []
    yield shown
    await eventually(lambda: chat.core.finished >= finished + messages)
    shown += [each for each in chat.shown() if id(each.raw) not in before]


async def send(chat, where, text=None, person=None, **fields):
    """Does not wait for the bot. "@bot" mentions it."""
    if chat.name == "discord":
        text = (text or "").replace("@bot", chat.server.bot.mention)
        return await chat.server.say(person or chat.ann, where, text, **fields)
    text = text and text.replace("@bot", "@docent_bot")
    return chat.server.say(chat.server.chats[where[0]], person or chat.ann, text, topic=where[1], **fields)


async def edit(chat, message, text, **more):
    async def change():
        if chat.name == "discord":
            return await chat.server.edit(message, text.replace("@bot", chat.server.bot.mention), **more)
        return chat.server.edit(message, text.replace("@bot", "@docent_bot"), **more)

    return await chat.act(change())


async def go_on(chat, answer, text):
    """As the asker would: in the thread on Discord, and by a reply on Telegram."""
    return await chat.say(chat.ann, answer.where, text, answer if chat.name == "telegram" else None)


async def asked(chat):
    rows = await chat.docent.db.run("SELECT question FROM turns WHERE community = ? ORDER BY created", chat.community)
    return [question for (question,) in rows]


async def switch(chat, where, name, value):
    await chat.docent.place_settings.set(chat.place_key(where), chat.community, name, value)


async def test_remarks_draw_no_search_and_a_fix_counts_as_solved(chat):
    [answer] = await chat.mention(chat.ann, chat.general, INVOICES)
    for remark in ("ok cool", "ha, should have guessed", "I'll look at it over the weekend", "😂"):
        assert not await go_on(chat, answer, remark)
    assert "84 million" in (await go_on(chat, answer, "cool, and whats the max supply")).text
    assert "solved" in (await go_on(chat, answer, "oh nvm, I fixed it")).text
    assert await asked(chat) == [INVOICES, "cool, and whats the max supply"]


@on_discord
async def test_bystanders_are_left_alone_until_they_address_the_bot(chat):
    [answer] = await chat.mention(chat.ann, chat.general, "How do I install Docker on Linux?")
    for aside in ("lol docker strikes again", "you need to add yourself to the docker group", "thanks", "tried WSL?"):
        assert not await chat.say(chat.ben, answer.where, aside)
    assert len(await asked(chat)) == 1
    assert "84 million" in (await chat.say(chat.ben, answer.where, SUPPLY, answer)).text


@on_telegram
async def test_members_who_answer_each_other_in_a_help_topic_are_left_alone(chat):
    await switch(chat, chat.help, "help", "on")
    question = await chat.say(chat.ann, chat.help, "How do I install Docker on Linux?")
    for aside in ("lol docker strikes again", "did you install Docker on Linux with apt?"):
        assert not await chat.say(chat.ben, chat.help, aside, question.cause)
    assert len(await asked(chat)) == 1
    assert "84 million" in (await chat.say(chat.ben, chat.help, SUPPLY, question[0])).text


async def test_a_question_put_to_the_team_is_no_advice(chat):
    await switch(chat, chat.help, "help", "on")
    assert not await chat.say(chat.ben, chat.help, "did you try restarting?")
    assert "nine to five" in (await chat.say(chat.ben, chat.help, "what are your opening hours?")).text
    [answer] = await chat.mention(chat.ann, chat.general, INVOICES)
    assert "nine to five" in (await go_on(chat, answer, "what are your opening hours?")).text


async def test_a_question_put_to_a_member_who_has_just_asked_is_left_alone(chat):
    await switch(chat, chat.help, "help", "on")
    assert not await chat.say(chat.ann, chat.help, "why does nobody come to my bakery?")
    assert not await chat.say(chat.ben, chat.help, "what are your opening hours?")


async def test_a_thumb_needs_no_reply_and_thanks_can_close_a_question(chat):
    [answer] = await chat.mention(chat.ann, chat.general, INVOICES)
    assert not await go_on(chat, answer, "👍")
    assert "welcome" in (await go_on(chat, answer, "thank you")).text
    assert "solved" in (await go_on(chat, answer, "thx, fixed")).text


async def test_a_follow_up_in_another_language_is_not_taken_for_chatter(chat):
    [answer] = await chat.mention(chat.ann, chat.general, INVOICES)
    assert await go_on(chat, answer, "bei mir kam noch keine an")


async def test_a_secret_in_two_messages_is_erased_though_its_end_reads_like_chatter(chat):
    await switch(chat, chat.help, "help", "on")
    await chat.say(chat.ann, chat.help, f"{SUPPLY} legal winner thank year wave sausage")
    assert "sausage" in str(await asked(chat))
    await chat.say(chat.ann, chat.help, "worth useful legal winner thank yellow")
    assert "sausage" not in str(await asked(chat))
    before = await asked(chat)
    assert not await chat.say(chat.ann, chat.help, "oops, silly me") and await asked(chat) == before


async def test_talk_about_the_bot_is_no_question_to_it(chat):
    for remark in ("haha @bot types faster than all of us", "🙂 you could have asked @bot", "@bot is slow today"):
        assert not await chat.act(send(chat, chat.general, remark))
    assert not await asked(chat)
    assert "84 million" in (await chat.act(send(chat, chat.general, "lol @bot is the supply capped"))).text


async def test_an_answer_that_did_not_help_is_not_repeated_and_the_staff_get_the_real_question(chat):
    await chat.command(chat.operator, chat.staff_room, "staff here")
    [answer] = await chat.mention(chat.ann, chat.general, question := "How do I reset my password?")
    for setback in ("that didn't work for me", "tried it, still nothing"):
        [answer] = await go_on(chat, answer, setback)
        assert "nothing more" in answer.text and "Forgot" not in answer.text
    gaps = (await chat.command(chat.mod, chat.general, "gaps")).text
    assert question in gaps and "nothing" not in gaps and "work for me" not in gaps
    notice = (await chat.press(chat.ann, answer, "human")).at(chat.staff_room)
    assert all(part in notice.text for part in (question, "still nothing", "accounts.md"))
    assert question in (await chat.command(chat.mod, chat.general, "waiting")).text
    assert question in (await chat.say(chat.mod, notice.where, "I sent you a new link.", notice)).at(notice.where).text


async def test_a_solved_question_is_open_again_when_the_trouble_is_back(chat):
    async def solved():
        return "solved: 1" in (await chat.command(chat.mod, chat.general, "stats")).text

    [answer] = await chat.mention(chat.ann, chat.general, "How do I reset my password?")
    await go_on(chat, answer, "that fixed it")
    assert "84 million" in (await go_on(chat, answer, SUPPLY)).text and await solved()
    await go_on(chat, answer, "vielen lieben Dank euch allen")
    assert await solved()
    [again] = await go_on(chat, answer, "oh no, it has stopped working again")
    assert "open again" in again.text and again.label("human") and not await solved()
    assert "solved" in (await go_on(chat, again, "ok, now it is fixed")).text and await solved()


@on_discord
@pytest.mark.parametrize("is_handed_off", [False, True])
async def test_a_reopened_post_loses_its_tag(chat, is_handed_off):
    [answer] = await chat.post(chat.ann, "Password", f"{chat.server.bot.mention} how do I reset it?")
    await switch(chat, chat.forum, "help", "on")
    if is_handed_off:
        await chat.press(chat.ann, answer, "👎")
        await go_on(chat, answer, "can I talk to a human")
    await chat.press(chat.ann, answer, "Solved")
    assert answer.where.tags == ("✅ Solved",)
    assert bool(await go_on(chat, answer, "it broke again today")) != is_handed_off
    assert answer.where.tags == ("Open",)
    assert ("Password" in (await chat.command(chat.mod, chat.general, "waiting")).text) == is_handed_off


async def test_nothing_is_marked_aloud_for_a_question_that_the_bot_only_overheard(chat):
    await switch(chat, chat.help, "help", "on")
    assert not await chat.say(chat.ann, chat.help, "can I pay an invoice in two halves?") and await asked(chat)
    assert not await chat.say(chat.ann, chat.help, "never mind, it works now")


async def test_a_statement_and_the_question_behind_it_get_one_answer(chat, patient):
    await switch(chat, chat.help, "help", "on")
    assert "five times" in (await chat.say(chat.ann, chat.help, "my webhook delivery failed")).text
    assert not await chat.say(chat.ann, chat.help, "how often is it retried?")


async def test_asking_for_a_person_calls_the_staff_and_then_the_bot_keeps_quiet(chat):
    [answer] = await chat.mention(chat.ann, chat.general, INVOICES)
    called = await go_on(chat, answer, "could i speak to an actual human")
    assert "told the staff" in called.text and "unmute" not in called.text
    assert not await go_on(chat, answer, "hello??")
    await switch(chat, chat.general, "help", "on")
    assert not await chat.say(chat.ann, answer.where, SUPPLY)
    assert "unmute" in (await chat.mention(chat.ben, chat.help, "how do I talk to other people in voice chat?")).text


async def test_asking_for_a_person_in_a_help_channel_needs_no_mention(chat):
    assert not await chat.say(chat.ann, chat.help, "could i speak to an actual human")
    await switch(chat, chat.help, "help", "on")
    assert not await chat.say(chat.ben, chat.help, "you should ask a mod about that")
    assert not await chat.say(chat.mod, chat.help, "could i speak to an actual human")
    assert "told the staff" in (await chat.say(chat.ann, chat.help, "could i speak to an actual human")).text


async def test_a_nudge_from_someone_who_waits_for_the_staff_draws_no_search(chat):
    [answer] = await chat.mention(chat.ann, chat.general, INVOICES)
    await go_on(chat, answer, "could i speak to an actual human")
    nudges = "still waiting", "any update?", "anyone there?"
    said = [(await chat.say(chat.ann, answer.where, nudge, answer)).text for nudge in nudges]
    assert set(said) - {""} == {chat.docent.knowledge.phrases("already_handed_off")}
    assert "84 million" in (await chat.say(chat.ann, answer.where, "what's the max supply?", answer)).text
    assert await asked(chat) == [INVOICES, "what's the max supply?"]


async def test_asking_whether_it_is_a_person_calls_nobody(chat):
    assert "I'm a bot" in (await chat.mention(chat.ann, chat.general, "are you a real person?")).text
    assert not await asked(chat)


async def test_asking_for_a_professional_is_a_question(chat):
    questions = ["Could I see a chiropractor there?", "can i speak with a notary at the branch"]
    for question in questions:
        assert "told the staff" not in (await chat.mention(chat.ann, chat.general, question)).text
    assert await asked(chat) == questions


async def test_asking_twice_for_a_person_pings_once_and_a_reply_to_any_message_counts(chat):
    assert "have told" in (await chat.mention(chat.ann, chat.general, "I need a human")).text
    [again] = replies = await chat.mention(chat.ann, chat.general, "a real person please")
    assert "already" in again.text
    await chat.say(chat.mod, chat.general, "I am here, tell me all about it.", replies.cause)
    assert "Nobody" in (await chat.command(chat.mod, chat.general, "waiting")).text


async def test_asking_for_a_person_where_there_is_no_staff_says_so(chat):
    await chat.docent.staff.remove(chat.community, chat.key(chat.mod))
    replies = await chat.mention(chat.ann, chat.general, "can i talk to a human")
    assert replies.text == chat.docent.knowledge.phrases("no_staff") and not await asked(chat)


@pytest.mark.parametrize("pointer", ["", "can you answer this one?"])
async def test_a_reply_to_a_question_has_it_answered(chat, pointer):
    question = (await chat.say(chat.ann, chat.general, SUPPLY)).cause
    parent = question if chat.name == "discord" else question["message_id"]
    assert "84 million" in (await chat.act(send(chat, chat.general, f"@bot {pointer}", chat.ben, reply_to=parent))).text
    assert await asked(chat) == [SUPPLY]


async def test_pointing_at_an_answered_question_gets_a_link_unless_staff_do_it(chat):
    question = (await chat.say(chat.ann, chat.general, SUPPLY)).cause
    parent = question if chat.name == "discord" else question["message_id"]
    first, again, by_staff = [
        (await chat.act(send(chat, chat.general, "@bot", person, reply_to=parent))).text
        for person in (chat.ben, chat.ann, chat.mod)
    ]
    assert "84 million" in first and "84 million" in by_staff
    assert "already answered" in again and "https://" in again and "84 million" not in again


@on_discord
async def test_a_post_that_asks_for_a_person_calls_the_staff_if_there_are_any(chat):
    await switch(chat, chat.forum, "help", "on")
    post = "Need an admin", "can I talk to a real person please"
    assert "told the staff" in (await chat.post(chat.ann, *post)).text
    assert "Need an admin" in (await chat.command(chat.mod, chat.general, "waiting")).text
    await chat.docent.staff.remove(chat.community, chat.key(chat.mod))
    assert chat.docent.knowledge.phrases("no_staff") in (await chat.post(chat.ben, *post)).text


@on_discord
async def test_pointing_at_a_deleted_message_gets_one_line(chat):
    question = (await chat.say(chat.ann, chat.general, SUPPLY)).cause
    chat.general.messages.remove(question)
    assert "can't see" in (await chat.act(send(chat, chat.general, "@bot", chat.ben, reply_to=question))).text


async def test_a_question_may_come_before_the_mention_or_after_it(chat):
    await chat.say(chat.ann, chat.general, SUPPLY)
    await chat.say(chat.ben, chat.general, "lol no idea")
    assert "84 million" in (await chat.mention(chat.ann, chat.general, "^^")).text
    assert "84 million" not in (await chat.mention(chat.ann, chat.general, "^^")).text
    assert "Go ahead" in (await chat.mention(chat.ben, chat.help, "got a quick question")).text
    assert not await chat.say(chat.ann, chat.help, SUPPLY)
    assert "first day" in (await chat.say(chat.ben, chat.help, INVOICES)).text
    assert not await chat.say(chat.ben, chat.help, SUPPLY)


@pytest.mark.parametrize("is_help_channel", [False, True])
async def test_fragments_get_one_answer(chat, patient, is_help_channel):
    await switch(chat, chat.help, "help", "on" if is_help_channel else "off")
    async with all_at_once(chat, 4) as shown:
        for text in ("hi" if is_help_channel else "@bot hi", "quick question", "how do I reset", "my password?"):
            await send(chat, chat.help, text)
    [answer] = [each for each in shown if "Hello" not in each.text]
    assert "Forgot" in answer.text and await asked(chat) == ["how do I reset my password?"]


async def test_a_whole_question_is_not_held_and_its_late_end_edits_the_answer(chat, patient):
    await switch(chat, chat.help, "help", "on")
    assert "84 million" in (await chat.say(chat.ben, chat.help, "whats the maximum supply")).text
    assert "Forgot" in (await chat.mention(chat.operator, chat.general, "forgot my password and can't sign in")).text
    async with all_at_once(chat, 2) as shown:
        await chat.mention(chat.ann, chat.general, "what do I run to install")
        await chat.say(chat.ann, chat.general, "docker on linux?")
    assert ["apt install" in each.text for each in shown] == [True]


@on_telegram
async def test_a_paste_that_telegram_splits_is_answered_from_its_error(chat, monkeypatch):
    monkeypatch.setattr(bursts, "PARTS_SECONDS", PATIENCE)
    paste = "@bot what is wrong?\n" + "INFO tick done\n" * 350 + "ERROR webhook delivery failed\n" + "INFO tick\n" * 60
    async with all_at_once(chat, 2) as shown:
        await send(chat, chat.general, paste[:4085])
        await send(chat, chat.general, paste[4085:])
    assert ["five times" in each.text for each in shown] == [True]


@on_discord
async def test_a_forward_is_read(chat):
    original = {"type": 0, "content": SUPPLY, "embeds": [], "attachments": [], "timestamp": "2026-01-01T00:00:00+00:00"}
    forward = {
        "message_reference": {"type": 1, "message_id": "1", "channel_id": chat.help.id},
        "message_snapshots": [{"message": original | {"edited_timestamp": None}}],
    }
    assert (
        "84 million" in (await chat.act(send(chat, chat.server.dm(chat.operator), "", chat.operator, **forward))).text
    )


@on_telegram
async def test_a_forward_is_read_on_telegram(chat):
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Cy"}
    assert "84 million" in (await chat.act(send(chat, (chat.ann["id"], None), SUPPLY, forward_origin=origin))).text


@on_telegram
async def test_a_rich_message_is_read(chat):
    mention = {"type": "mention", "text": "@docent_bot", "username": "docent_bot"}
    item = {"label": "1.", "blocks": [{"type": "paragraph", "text": ["What is the ", {"text": "maximum"}, " supply?"]}]}
    rich = {"blocks": [{"type": "paragraph", "text": mention}, {"type": "divider"}, {"type": "list", "items": [item]}]}
    assert "84 million" in (await chat.act(send(chat, chat.general, rich_message=rich))).text
    assert await asked(chat) == [SUPPLY]


@on_telegram
async def test_an_album_gets_one_reply(chat, monkeypatch):
    monkeypatch.setattr(bursts, "PARTS_SECONDS", PATIENCE)
    async with all_at_once(chat, 10) as shown:
        for caption in ({"caption": SUPPLY}, *[{}] * 9):
            photo = chat.server.photo(b"no picture")
            await send(chat, (chat.ann["id"], None), photo=photo, media_group_id="7", **caption)
    assert ["84 million" in each.text for each in shown] == [True]


@on_discord
async def test_several_pictures_in_one_message_get_one_reply(chat):
    files = {f"{number}.png": b"no picture" for number in range(3)}
    assert len(await chat.act(send(chat, chat.general, f"@bot {SUPPLY}", files=files))) == 1


async def test_an_edit_adds_the_mention_or_mends_the_question(chat):
    message = (await chat.say(chat.ann, chat.general, SUPPLY)).cause
    assert not await edit(chat, message, f"@bot {SUPPLY}", after=86400)
    [answer] = await edit(chat, message, f"@bot {SUPPLY}")
    assert "84 million" in answer.text
    assert not await edit(chat, message, f"@bot {INVOICES}", after=9)
    [now] = [each.text for each in chat.shown() if each.raw is answer.raw]
    assert "first day" in now and "84 million" not in now and await asked(chat) == [INVOICES]


@pytest.mark.parametrize("kind", ["voice", "video"])
async def test_a_recording_gets_one_line_and_a_sticker_none(chat, kind):
    [answer] = await chat.mention(chat.ann, chat.general, INVOICES)
    if chat.name == "discord":
        sticker = {"sticker_items": [{"id": "1", "name": "wave", "format_type": 1}]}
        name, mime = ("voice.ogg", "audio/ogg") if kind == "voice" else ("clip.mp4", "video/mp4")
        note = {"id": "2", "filename": name, "size": 9, "url": "", "proxy_url": "", "content_type": mime}
        recording, parent = {"attachments": [note]}, answer.raw
    else:
        file = {"file_id": "1", "file_unique_id": "1"}
        sticker = {
            "sticker": file | {"type": "regular", "width": 1, "height": 1, "is_animated": False, "is_video": False}
        }
        recording, parent = {kind: file | {"duration": 3, "width": 1, "height": 1}}, answer.raw.id
    async with all_at_once(chat, 1) as shown:
        await send(chat, answer.where, reply_to=parent, **sticker)
        await send(chat, answer.where, reply_to=parent, **recording)
    assert [each.text for each in shown] == [chat.docent.knowledge.phrases("no_media")]


async def test_a_help_channel_answers_questions_however_worded_and_not_advice(chat):
    await switch(chat, chat.help, "help", "on")
    assert "84 million" in (await chat.say(chat.ann, chat.help, "maximum supply of coins")).text
    assert "Forgot" in (await chat.say(chat.ben, chat.help, "i'd like to reset my password")).text
    assert not await chat.say(chat.ann, chat.help, "you just have to press Forgot on the sign-in page")
    assert not await chat.say(chat.ben, chat.help, "invoices are sent on the first of the month btw")
    assert "apt install" in (await chat.say(chat.ann, chat.help, "install docker on linux")).text


@on_discord
async def test_every_forum_post_gets_an_answer_or_a_way_to_staff_and_its_writer_may_follow_up(chat):
    await switch(chat, chat.forum, "help", "on")
    [reply] = await chat.post(chat.ann, "Student discount", "do you have one")
    assert reply.label("human")
    assert not await chat.say(chat.ben, reply.where, "pretty sure you have to email them")
    assert "84 million" in (await chat.say(chat.ann, reply.where, SUPPLY)).text
    assert not await chat.post(chat.mod, "Read before posting", "Be kind to each other.")
    await chat.docent.staff.remove(chat.community, chat.key(chat.mod))
    assert "ask a moderator" in (await chat.post(chat.ben, "Gift cards", "do you sell any")).text


@on_telegram
async def test_a_comment_under_a_linked_channels_post_is_no_reply_to_it(chat):
    await switch(chat, chat.general, "help", "on")
    post = await send(chat, chat.general, "Version 2 is out.", chat.ben, is_automatic_forward=True)
    assert "84 million" in (await chat.say(chat.ann, chat.general, SUPPLY, post)).text
    assert "What would you like" in (await chat.say(chat.ben, chat.general, "/ask", post)).text


@on_telegram
async def test_strangers_in_a_topic_share_no_history(chat):
    await chat.mention(chat.ann, chat.help, "How do I install Docker on Linux?")
    await chat.mention(chat.ben, chat.help, "and on Windows?")
    sql = "SELECT parent FROM turns WHERE community = ?"
    assert [parent for (parent,) in await chat.docent.db.run(sql, chat.community)] == [None, None]


@on_telegram
async def test_a_taught_answer_keeps_its_hyperlinks(chat):
    link = {"type": "text_link", "offset": 12, "length": 9, "url": "https://example.org/apply"}
    answer = (await chat.act(send(chat, chat.general, "🙂 Apply on this form.", chat.mod, entities=[link]))).cause
    await chat.say(chat.mod, chat.general, "/teach How do I become a tester?", answer)
    assert link["url"] in (await chat.mention(chat.ann, chat.general, "How do I become a tester?")).text


async def test_the_text_of_a_staff_members_file_is_never_shown(chat):
    name, text = "notes.txt", b"Project Zeta launches in May."
    if chat.name == "discord":
        [reply] = await chat.act(send(chat, chat.general, "@bot", chat.mod, files={name: text}))
        assert reply.where.parent is chat.general and "Zeta" not in reply.where.name
    else:
        file = chat.server.document(name, text)
        [reply] = await chat.act(send(chat, chat.general, None, chat.mod, document=file, caption="@docent_bot"))
    assert "Zeta" not in reply.text


async def test_a_safety_reply_is_given_where_the_bot_is_paused(chat):
    await switch(chat, chat.help, "help", "on")
    await switch(chat, chat.help, "paused", "on")
    warning = "support asked for my seed phrase"
    assert not await chat.mention(chat.ann, chat.help, SUPPLY)
    assert "Never share" in (await chat.mention(chat.ann, chat.help, warning)).text
    assert "Never share" in (await chat.say(chat.ben, chat.help, warning)).text
    assert "Never share" in (await chat.command(chat.ben, chat.help, "ask", warning)).text


@on_discord
async def test_a_question_that_waits_for_more_is_already_stored(chat, patient):
    await switch(chat, chat.help, "help", "on")
    async with all_at_once(chat, 2) as shown:
        await send(chat, chat.help, "how do I reset my")
        async with asyncio.timeout(PATIENCE):
            while not await chat.docent.db.run("SELECT 1 FROM jobs WHERE job LIKE '%how do I reset my%'"):
                await asyncio.sleep(0.01)
        await send(chat, chat.help, "password")
    assert ["Forgot" in each.text for each in shown] == [True]
    assert not await chat.docent.db.run("SELECT 1 FROM jobs WHERE job IS NOT NULL")


async def test_a_greeting_waits_for_no_database(chat):
    await chat.mention(chat.ben, chat.general, "hello")
    async with chat.docent.db.transaction():
        assert "Hello" in (await chat.mention(chat.ann, chat.general, "hello")).text


async def test_a_typed_reply_that_names_no_option_is_searched_with_its_own_words(chat):
    [question] = await chat.mention(chat.ann, chat.general, "How do I install Docker?")
    assert question.label("Linux") and question.label("Windows")
    answer = await go_on(chat, question, "mac")
    assert "brew install" in answer.text and "apt install" not in answer.text


async def test_a_question_that_waits_for_its_rest_survives_a_crash(tmp_path):
    async with chatting(tmp_path, PUBLIC + "[support]\nburst_seconds = 900\n") as chat:
        await chat.say(OPERATOR, "/helpchannel on")
        message = chat.incoming(ANN, "what is the maximum supply,", attention=Attention.OVERHEARD)
        waiting = asyncio.create_task(chat.dispatcher.receive(chat, message, stored := asyncio.Event()))
        await stored.wait()
        waiting.cancel()
        assert "84 million" not in str(chat.versions)
    async with chatting(tmp_path) as chat:
        recovering = asyncio.create_task(chat.docent.build(Intake).recover({"discord": chat}, stop := asyncio.Event()))
        await eventually(lambda: "84 million" in str(chat.versions))
        stop.set()
        await recovering
