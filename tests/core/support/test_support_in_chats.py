"""Hand-offs, solved posts, teaching and the staff's commands, through both real client libraries."""

import re

import pytest

from bot.core.support.teaching import Teaching
from tests.fakes.app import reindex
from tests.fakes.community import serving
from tests.fakes.discord_server import Role
from tests.fakes.process import DOCS, eventually

SUPPLY, MISSING = "What is the maximum supply?", "Is there a student discount?"
REPLY = "Yes, students pay half price with a valid card."
CONFIG = '[faq]\ncollection = "staff"\n[support]\nburst_seconds = 0\nhandoffs_per_person = 9\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("support")


@pytest.fixture(scope="module")
async def opening(folder):
    async with serving(folder, CONFIG) as opening:
        yield opening


@pytest.fixture(params=["discord", "telegram"])
async def here(opening, request):
    return await opening(request.param)


@pytest.fixture
async def discord(opening):
    return await opening("discord")


@pytest.fixture
async def telegram(opening):
    return await opening("telegram")


async def handed_off(here, staff_room=None):
    """Ann's unanswered question, and the notice to the staff."""
    if not staff_room:
        await here.command(here.operator, staff_room := here.staff_room, "staff here")
    [answer] = await here.mention(here.ann, here.help, MISSING)
    return answer, (await here.press(here.ann, answer, "human")).at(staff_room)


async def test_a_hand_off_goes_both_ways_and_the_bot_keeps_quiet_meanwhile(here):
    await here.command(here.operator, here.help, "helpchannel", "on")
    answer, notice = await handed_off(here)
    assert all(part in notice.text for part in ("Ann", MISSING, "found nothing", "https://"))
    assert "already" in (await here.press(here.ann, answer, "human")).text
    assert not await here.say(here.ann, answer.where, SUPPLY)
    await here.say(here.mod, notice.where, "one moment", notice)
    assert MISSING in (await here.command(here.mod, here.general, "waiting")).text

    assert "Only staff" in (await here.say(here.ben, notice.where, "It is free for all, trust me.", notice)).text
    replies = await here.say(here.mod, notice.where, REPLY, notice)
    passed = replies.at(answer.where)
    assert REPLY in passed.text and "Mo (staff)" in passed.text and not any("Save" in each for each in passed.buttons)
    assert "Nobody" in (await here.command(here.mod, here.general, "waiting")).text

    back = (await here.say(here.ann, passed.where, "Does a library card count?", passed)).at(notice.where)
    assert "library card" in back.text and MISSING in (await here.command(here.mod, here.general, "waiting")).text
    assert "Any card" in (await here.say(here.mod, back.where, "Any card", back)).at(answer.where).text

    offer = replies.at(notice.where)
    assert "Saved as" in (await here.press(here.mod, offer, "Save")).text
    assert "already saved" in (await here.press(here.mod, offer, "Save")).text
    assert REPLY in (await here.mention(here.ben, here.general, MISSING)).text
    assert "84 million" in (await here.mention(here.ann, answer.where, SUPPLY)).text
    assert "solved" in (await here.press(here.ann, passed, "Solved")).text
    assert "solved: 1; waiting for the staff: 0" in (await here.command(here.mod, here.general, "stats")).text


async def test_a_member_is_served_in_their_language_and_the_staff_in_the_communitys(here):
    await here.command(here.operator, here.staff_room, "staff here")
    [answer] = await here.mention(here.ann, here.help, "¿Cómo instalo Docker en un equipo con Linux?")
    assert "apt install" in answer.text and "Fuentes" in answer.text and "Sources" not in answer.text
    assert answer.buttons[:2] == ["👍 Útil", "👎 No me sirvió"]
    assert "Thanks" in (await here.press(here.ben, answer, "Útil")).text

    offer = (await here.press(here.ann, answer, "No me sirvió")).at(answer.where)
    assert "una persona?" in offer.text
    called = await here.press(here.ann, offer, "Preguntar a una persona")
    notice = called.at(here.staff_room)
    assert "He avisado al equipo" in called.text and "Reply to this" in notice.text
    assert "ya está avisado" in (await here.press(here.ann, offer, "Preguntar a una persona")).text

    passed = (await here.say(here.mod, notice.where, REPLY, notice)).at(answer.where)
    assert "(equipo)" in passed.text
    assert "Marcado como resuelto" in (await here.press(here.ann, passed, "Resuelto")).text
    assert "Ya está marcado" in (await here.press(here.ann, passed, "Resuelto")).text


async def test_the_member_goes_on_in_their_thread_and_closes_it_in_their_own_words(discord):
    here = discord
    answer, notice = await handed_off(here)
    await here.say(here.mod, notice.where, "Which school are you at?", notice)
    assert not await here.say(here.ben, answer.where, "I wonder about that too")
    assert "art college" in (await here.say(here.ann, answer.where, "I am at the art college")).at(notice.where).text
    passed = (await here.say(here.mod, notice.where, REPLY, notice)).at(answer.where)
    [closed] = await here.say(here.ann, answer.where, "that solved it, it works now", passed)
    assert "solved" in closed.text and not await here.say(here.ann, answer.where, "see you all at the art college")
    assert "Nobody" in (await here.command(here.mod, here.general, "waiting")).text


async def test_the_staff_chat_can_be_a_group_that_the_bot_does_not_serve(telegram):
    here, room = telegram, (telegram.server.group(telegram.mod).id, None)
    await here.command(here.operator, here.general, "staff chat", str(room[0]))
    answer, notice = await handed_off(here, room)
    replies = await here.say(here.mod, room, REPLY, notice)
    assert REPLY in replies.at(answer.where).text
    assert "Only staff" in (await here.press(here.ben, replies.at(room), "Save")).text
    await here.press(here.mod, replies.at(room), "Save")
    assert REPLY in (await here.mention(here.ben, here.general, MISSING)).text


async def test_a_reply_that_cannot_be_delivered_leaves_the_member_on_the_list(here):
    answer, notice = await handed_off(here)
    if here.name == "discord":
        answer.where.denied = {"send_messages_in_threads"}
    else:
        here.group.topics.remove(answer.where[1])
    assert "could not pass" in (await here.say(here.mod, notice.where, REPLY, notice)).text
    [waiting] = await here.command(here.mod, here.general, "waiting")
    assert MISSING in waiting.text and waiting.is_private
    for _ in range(2):
        assert "Dismissed" in (await here.press(here.mod, waiting, "Dismiss 1")).text
    assert "Nobody" in (await here.command(here.mod, here.general, "waiting")).text


async def test_a_reply_arrives_though_the_answer_was_deleted(here):
    answer, notice = await handed_off(here)
    answer.where.messages.remove(answer.raw) if here.name == "discord" else here.group.delete(answer.raw.id)
    assert REPLY in (await here.say(here.mod, notice.where, REPLY, notice)).at(answer.where).text


async def test_a_solved_post_is_tagged_counted_and_offered_to_those_who_can_read_it(discord):
    here, posts = discord, []
    for forum, tags in ((here.closed_forum, ()), (here.forum, ("Open",)), (here.forum, ()), (here.forum, ())):
        [answer] = await here.post(here.ann, "Maximum supply", f"{here.server.bot.mention} {SUPPLY}", forum, tags=tags)
        assert "Only the person who asked" in (await here.press(here.ben, answer, "Solved")).text
        await here.press(here.mod if tags else here.ann, answer, "Solved")
        posts.append(answer.where)
    assert posts[1].tags == ("✅ Solved",) and "already" in (await here.press(here.ann, answer, "Solved")).text
    assert "solved: 4" in (await here.command(here.mod, here.general, "stats")).text

    async def linked(question):
        text = (await here.mention(here.ben, here.general, question)).text
        return [number for number, post in enumerate(posts) if f"/{post.id}/" in text]

    assert len(found := await linked("whats the max supply")) == 2 and 0 not in found
    assert await linked("When are invoices sent?") == []
    await here.command(here.ann, here.general, "forget")
    assert await linked(SUPPLY) == []


async def test_a_post_is_solved_also_where_the_bot_may_not_tag_it(discord):
    [answer] = await discord.post(discord.ann, "Supply", f"{discord.server.bot.mention} {SUPPLY}")
    answer.where.denied = {"manage_threads"}
    assert len(await discord.press(discord.ann, answer, "Solved")) == 1 and not answer.where.tags
    assert "solved: 1" in (await discord.command(discord.mod, discord.general, "stats")).text


async def test_a_switch_names_what_it_changed_and_bare_shows_the_state(here):
    name = "#general" if here.name == "discord" else "General"
    assert "off" in (await here.command(here.operator, here.general, "helpchannel")).text
    assert not await here.say(here.ann, here.general, SUPPLY)
    confirmation = (await here.command(here.operator, here.general, "helpchannel", "on")).text
    assert name in confirmation and "a member's account" in confirmation
    assert "84 million" in (await here.say(here.ann, here.general, SUPPLY)).text
    assert not await here.say(here.ben, here.help, SUPPLY)

    assert name in (await here.command(here.mod, here.general, "pause")).text
    assert not await here.mention(here.ben, here.general, SUPPLY) and await here.mention(here.ben, here.help, SUPPLY)
    assert "whole" in (await here.command(here.mod, here.general, "pause", "everywhere")).text
    assert not await here.mention(here.ben, here.help, SUPPLY)
    await here.command(here.mod, here.help, "resume", "everywhere")
    assert await here.mention(here.ben, here.general, SUPPLY)


async def test_staff_who_try_a_help_channel_are_answered_only_when_they_mention_the_bot(here):
    assert "mention me" in (await here.command(here.operator, here.help, "helpchannel", "on")).text
    assert not await here.say(here.operator, here.help, SUPPLY)
    assert "84 million" in (await here.mention(here.operator, here.help, SUPPLY)).text


async def test_in_a_post_the_help_mode_is_the_forums_and_a_pause_is_the_posts(discord):
    post = await discord.server.add_thread(discord.forum, discord.ann)
    assert "#forum" in (await discord.command(discord.operator, post, "helpchannel", "on")).text
    assert "this thread" in (await discord.command(discord.mod, post, "pause")).text
    assert "84 million" in (await discord.post(discord.ben, "Supply", SUPPLY)).text


async def test_the_bot_can_be_limited_to_chosen_channels(here):
    await here.command(here.operator, here.help, "channels add")
    assert not await here.say(here.ann, here.general, SUPPLY)
    for refused in (
        await here.mention(here.ann, here.general, SUPPLY),
        await here.command(here.ann, here.general, "ask", SUPPLY),
    ):
        assert re.search("ask in (#help|topic)", refused.text) and "84" not in refused.text
    [answer] = await here.mention(here.ann, here.help, SUPPLY)
    assert "five times" in (await here.mention(here.ann, answer.where, "How often is a webhook retried?")).text
    await here.command(here.operator, here.general, "channels all")
    assert "84 million" in (await here.mention(here.ben, here.general, SUPPLY)).text


async def test_a_saved_answer_is_found_in_other_words(here):
    await here.teach(here.mod, here.general, "can I use it on a Chromebook?", "Yes, through the Linux container.")
    for asked in ("does it work on chromebooks", "will this run on my chromebook?"):
        assert "Linux container" in (await here.mention(here.ann, here.help, asked)).text
    assert "Linux container" not in (await here.mention(here.ben, here.general, "can I use it on an iPad?")).text


async def test_the_teacher_sees_who_gets_an_answer_and_can_choose(here):
    async def readers():
        places = here.staff_room, here.help
        return [REPLY in (await here.mention(here.ben, where, MISSING)).text for where in places]

    here.restrict(here.staff_room, "default", "staff")
    [saved] = await here.teach(here.mod, here.staff_room, MISSING, REPLY)
    assert "only for places that read the staff collection" in saved.text and await readers() == [True, False]
    assert "Only staff" in (await here.press(here.ann, saved, "everyone")).text
    assert "Members" in (await here.press(here.mod, saved, "everyone")).text and await readers() == [True, True]
    await here.command(here.mod, here.help, "saved share", re.search("[0-9a-f]{8}", saved.text)[0], "here")
    assert await readers() == [False, True]


async def test_a_wording_holds_within_a_message_and_its_loss_is_reported(here, folder):
    await here.command(here.operator, here.staff_room, "staff here")
    [offer] = await here.command(here.mod, here.general, "wording", "E417: peer went away", "webhook retries")
    await here.press(here.mod, offer, "Webhooks")
    pasted = "since tuesday my console is full of\n[warn] e417 - Peer went away (id 7)\nand I have no idea what to do"
    assert "five times" in (await here.mention(here.ann, here.help, pasted)).text
    assert "five times" not in (await here.mention(here.ben, here.help, "E418: disk went away")).text

    teaching, page = here.docent.build(Teaching), folder / "docs/webhooks.md"
    try:
        page.write_text(DOCS["webhooks.md"].replace("# Webhooks", "# Callbacks"))
        await reindex(here.docent)
        for _ in range(2):
            await teaching.check_wordings()
        assert sum("stopped working" in each.text for each in here.shown() if each.where == here.staff_room) == 1
        assert "section is gone" in (await here.command(here.mod, here.general, "saved list")).text
    finally:
        page.write_text(DOCS["webhooks.md"])
        await reindex(here.docent)
    assert "section is gone" not in (await here.command(here.mod, here.general, "saved list")).text


async def test_gaps_have_own_words_links_buttons_and_pages(here):
    others = "Who painted the Mona Lisa?", "Do you ship to Peru?", "Can I bring a dog?", "Is the pool heated?"
    for question in (MISSING, *others, "Which wine goes with fish?"):
        await here.mention(here.ann, here.help, question)
        await here.command(here.ann, here.help, "new")
    await here.mention(here.ben, here.general, MISSING)
    [first] = await here.command(here.mod, here.general, "gaps")
    assert first.is_private and f"{MISSING} (2 people)" in first.text and first.text.count("https://") == 5
    [second] = await here.press(here.mod, first, "More")
    assert second.is_private and second.buttons == ["Teach 6", "Dismiss 6"]

    for _ in range(2):
        assert "Dismissed" in (await here.press(here.mod, second, "Dismiss 6")).text
    assert "Saved as" in (await here.teach_gap(here.mod, first, "Teach 1", REPLY)).text
    assert REPLY in (await here.mention(here.ben, here.help, MISSING)).text
    [left] = await here.command(here.mod, here.general, "gaps")
    assert MISSING not in left.text and left.text.count("https://") == 4 and "More" not in left.buttons


async def test_gaps_keep_their_order_and_the_next_page_skips_none_after_a_dismissal(here):
    asked = ["Who painted the Mona Lisa?", "Do you ship to Peru?", "Can I bring a dog?", "Is the pool heated?"]
    asked += ["Which wine goes with fish?", MISSING, "Who won the World Cup?"]
    for question in reversed(asked):
        await here.mention(here.ann, here.help, question)
        await here.command(here.ann, here.help, "new")
    [first] = await here.command(here.mod, here.general, "gaps")
    await here.press(here.mod, first, "Dismiss 2")
    [second] = await here.press(here.mod, first, "More")
    assert re.findall(r"\d\. (.+?\?)", first.text + second.text) == asked


async def test_on_discord_the_choice_of_readers_is_for_the_teacher_alone(discord):
    [saved] = await discord.teach(discord.mod, discord.general, MISSING, REPLY)
    [kept] = await discord.press(discord.mod, saved, "Keep it")
    assert kept.is_private and kept.buttons == ["Give it to everyone"]


async def test_a_telegram_topic_goes_by_its_name(telegram):
    here = telegram
    await here.command(here.operator, here.help, "channels add")
    assert "topic “A topic”" in (await here.mention(here.ann, here.general, SUPPLY)).text
    here.server.say(here.group, here.operator, topic=here.help[1], forum_topic_edited={"name": "Q&A [en]"})
    await here.say(here.ben, here.help, "nice name")
    assert "topic “Q&A [en]”" in (await here.mention(here.ann, here.general, SUPPLY)).text


async def test_staff_are_shown_by_name_and_help_lists_what_each_may_use(here):
    listed = (await here.command(here.operator, here.general, "staff add", here.ben)).text
    assert "Mo" in listed and "Ben" in listed and here.key(here.ben) not in listed
    member, staff, operator = [
        set(re.findall(r"/(\w+):", (await here.command(person, here.general, "help")).text))
        for person in (here.ann, here.mod, here.operator)
    ]
    assert "ask" in member and {"gaps", "waiting"} <= staff - member and {"staff", "channels"} <= operator - staff


async def test_discord_has_pickers_and_completions_and_hides_the_staffs_commands(discord):
    here, server = discord, discord.server
    assert [server.commands[name]["default_member_permissions"] is None for name in ("ask", "waiting", "channels")] == [
        *(True, False, False)
    ]
    assert "#forum" in (await here.command(here.operator, here.general, "channels add", here.forum)).text
    assert "@staff" in (await here.command(here.operator, here.help, "staff add", Role(here.guild.staff_role))).text
    here.mod.name = f"Mo {here.guild.staff_role}"
    typing = await server.autocomplete(here.operator, here.general, "staff remove", "mo")
    [choice] = await eventually(lambda: typing.choices)
    assert "Staff: @staff." in (await here.command(here.operator, here.general, "staff remove", choice)).text


async def test_a_used_setup_code_says_where_the_next_one_is(here):
    text = (await here.command(here.ann, here.general, "setup", "ABCDEFGH23")).text
    assert "already used" in text and "log" in text
