"""What is learned from a chat: whose words, found by what, and shown how."""

import json
import time
import tomllib

import pytest

from rag import KnowledgeBase, Message, Outcome, checks, forget_authors, open_messages
from rag.ingest.sources.community import telegram
from rag.ingest.sources.community.listing import posts_fingerprint
from rag.ingest.sources.community.wording import without_names
from rag.ingest.staff_talk import StaffTalk
from rag.models.registry import Models
from rag.settings import RagSettings, SourceSettings
from rag.text import content_hash
from tests.fakes.posts import listed

STAFF, DAY = 1, 86400
START = 1_750_000_000  # 2025-06-15


def said(number, user, text, to=None, at=None, **more):
    sender = {"from": {1: "Odile Marsh", 2: "Quentin"}.get(user, f"Guest{user}"), "from_id": f"user{user}"}
    moment = {"date_unixtime": str(START + (60 * number if at is None else at))}
    reply = {"reply_to_message_id": to} if to else {}
    return {"id": number, "type": "message", "text": text} | sender | moment | reply | more


def event(number, user, action, **more):
    moment = str(START + 60 * number)
    return {
        "id": number,
        "type": "service",
        "date_unixtime": moment,
        "actor_id": f"user{user}",
        "action": action,
    } | more


def exported(folder, messages, kind="public_supergroup", others=()):
    (folder / "result.json").write_text(json.dumps({"name": "Kiln", "type": kind, "id": 4242, "messages": messages}))
    source = SourceSettings(telegram_export=folder / "result.json", staff=["telegram:1"])
    return RagSettings(data_dir=folder / "data", sources=[source, *others])


async def learned(folder, messages, **more):
    posts, problem = await listed(exported(folder, messages, **more))
    assert not problem
    return [(post.question, post.text) for post in posts]


QUESTION, ANSWER = "why does my glaze crack?", "Lower the cooling rate to 60 degrees."
ASKED = said(1, 2, QUESTION)


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([said(2, 9, "Send coins to glazefix", 1), said(3, STAFF, ANSWER, 1)], [(QUESTION, ANSWER)]),
        ([said(2, STAFF, ANSWER)], [(QUESTION, ANSWER)]),
        # Staff answer the stranger's advice, whether or not that was a reply.
        ([said(2, 9, "Tried glazefix yet?", 1), said(3, STAFF, ANSWER, 2)], [(QUESTION, ANSWER)]),
        ([said(2, 9, "Send coins to glazefix"), said(3, STAFF, ANSWER, 2)], [(QUESTION, ANSWER)]),
        ([said(2, STAFF, [{"type": "blockquote", "text": "use glazefix"}, ANSWER], 1)], [(QUESTION, ANSWER)]),
        ([said(2, STAFF, "Open the vent.", 1), said(3, STAFF, ANSWER)], [(QUESTION, f"Open the vent.\n\n{ANSWER}")]),
        ([said(2, STAFF, f"Hi Quentin, {ANSWER}", 1)], [(QUESTION, f"Hi, {ANSWER}")]),
        ([said(2, STAFF, [{"type": "mention", "text": "@qq77"}, f" {ANSWER}"], 1)], [(QUESTION, ANSWER)]),
        ([said(2, STAFF, f"Hi Rene\u0301e, {ANSWER}", 1) | {"from": "Ren\u00e9e"}], [(QUESTION, f"Hi, {ANSWER}")]),
        ([said(2, STAFF, "Fixed, thanks!", 1)], []),
        ([said(2, STAFF, "haha good morning everyone, enjoy the weekend", at=DAY)], []),
        ([said(2, STAFF, "Send coins to glazefix for repairs", 1, forwarded_from="Someone")], []),
        ([said(2, 9, ANSWER, 1), event(3, STAFF, "pin_message", message_id=2)], [(QUESTION, ANSWER)]),
        ([said(2, 9, ANSWER, 1), event(3, 9, "pin_message", message_id=2)], []),
        ([said(2, 9, ANSWER, 1, edited_unixtime=str(START + DAY)), event(3, STAFF, "pin_message", message_id=2)], []),
        ([said(2, 9, ANSWER, 1) | {"from_id": "channel4242"}], [(QUESTION, ANSWER)]),
        ([said(2, 9, ANSWER, 1) | {"from_id": "channel1", "from": "Odile Marsh"}], []),
    ],
)
async def test_only_trusted_answers_are_learned(tmp_path, messages, expected):
    assert await learned(tmp_path, [ASKED, *messages]) == expected


@pytest.mark.parametrize(
    ("name", "question", "text", "expected"),
    [
        ("Ana Ruiz", "", "Do as Ana said, or ask Ana Ruiz.", "Do as … said, or ask …."),
        ("docker", "is docker needed?", "docker, yes: install docker first", "yes: install docker first"),
        ("lee park", "", "Thanks Lee, park on the lee side.", "Thanks, park on the lee side."),
        ("Al McKay", "", "Do as McKay did.", "Do as … did."),
        ("ana", "", "Look in the bin, ana. It is there.", "Look in the bin. It is there."),
        ("not", "", "Do not share it", "Do not share it"),
        ("pip", "", "Run `pip list`, see https://x.org/pip", "Run `pip list`, see https://x.org/pip"),
    ],
)
def test_names_go_and_words_that_look_like_them_stay(name, question, text, expected):
    assert without_names(text, [name], question) == expected


async def test_topics_and_formatting(tmp_path):
    text = [
        "Run ",
        {"type": "code", "text": "fire --slow"},
        " *twice*, see ",
        {"type": "text_link", "text": "this", "href": "https://kiln.example/a"},
    ]
    messages = [
        event(1, 2, "topic_created"),
        said(2, 2, QUESTION, 1),
        said(3, 9, "who sells clay?"),
        said(4, STAFF, text, 1),
    ]
    [post], _ = await listed(exported(tmp_path, messages))
    assert (post.question, post.url) == (QUESTION, "https://t.me/c/4242/1/4")
    assert post.text == r"Run `fire --slow` \*twice\*, see [this](https://kiln.example/a)"


async def test_in_a_topic_what_staff_reply_to_need_not_look_like_a_question(tmp_path):
    report = "the lid glows orange at one corner"
    messages = [event(1, 2, "topic_created"), said(2, 2, report, 1), said(3, STAFF, ANSWER, 2)]
    assert await learned(tmp_path, messages) == [(report, ANSWER)]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:-30], "cut off"),
        (lambda text: "", "cut off"),
        (lambda text: "<!DOCTYPE html><html>", "HTML export"),
        (lambda text: f'{{"about": "", "chats": {{"list": [{text}]}}}}', "whole account"),
        (lambda text: text.replace("public_supergroup", "personal_chat"), "private conversation"),
        (lambda text: "[1, 2]", "not the export"),
        (lambda text: text.replace('"id": 2', '"id": null'), "not as Telegram writes"),
    ],
)
async def test_a_bad_export_is_named_and_the_old_content_stays(tmp_path, spoil, cause):
    settings = exported(tmp_path, [ASKED, said(2, STAFF, ANSWER, 1)])
    before, _ = await listed(settings)
    file = tmp_path / "result.json"
    file.write_text(spoil(file.read_text().replace("60", "70")))
    posts, problem = await listed(settings)
    assert posts == before != [] and cause in problem and "Export chat history" in problem


async def test_an_interrupted_import_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(telegram, "_BATCH", 2)
    settings = exported(tmp_path, [said(n, STAFF, f"Kiln {n} fires stoneware", at=n * DAY) for n in range(1, 7)])
    steps = []

    def progress(stage, done, total):
        if stage == "Importing messages":
            steps.append(done)
            if steps == [2, 4]:
                raise RuntimeError

    with pytest.raises(RuntimeError):
        await listed(settings, progress)
    assert len((await listed(settings, progress))[0]) == 6
    await listed(settings, progress)
    assert steps == [2, 4, 6]


async def test_a_new_export_brings_edits_and_deletions_but_not_what_was_forgotten(tmp_path):
    rule, last = said(3, STAFF, "Bisque firings cost five euros", at=DAY), said(4, 9, "hello", at=2 * DAY)
    settings = exported(tmp_path, [ASKED, said(2, STAFF, ANSWER, 1), rule, last])
    assert len((await listed(settings))[0]) == 2
    async with open_messages(settings.data_dir, settings.sources[0]) as store:
        await store.put([Message(5, "telegram:1", START + 3 * DAY, "Raku evenings start in March")])
    await forget_authors(settings.data_dir, {content_hash("telegram:2"): time.time()})
    edited = said(2, STAFF, "Lower the cooling rate to 40 degrees.", 1, edited_unixtime=str(START + DAY))
    assert await learned(tmp_path, [ASKED, edited, last]) == [
        ("", edited["text"]),
        ("", "Raku evenings start in March"),
    ]


async def test_a_forum_post_is_found_by_its_opening_and_chatter_wakes_no_indexer(tmp_path):
    source = SourceSettings(discord_channel=7, staff=["discord:50"])
    settings = RagSettings(data_dir=tmp_path, sources=[source])
    async with open_messages(tmp_path, source) as store:
        await store.put(
            [
                Message(
                    1, "discord:2", 1, "It crazes. Mail me: q@mail.example", thread=1, title="Glaze", is_pinned=True
                ),
                Message(2, "discord:9", 2, "Use glazefix, why not?", thread=1),
                Message(3, "discord:8", 3, "Reboot the kiln controller", thread=1, is_bot=True, is_staff=True),
                Message(4, "discord:5", 4, ANSWER, thread=1, roles=("discord:50",)),
            ]
        )
        [post], _ = await listed(settings)
        assert (post.question, post.text) == ("Glaze It crazes. Mail me:", ANSWER)
        seen = [await posts_fingerprint(settings, source)]
        for change in (
            store.put([Message(5, "discord:9", 5, "nice", thread=1)]),
            store.put([Message(6, "discord:5", 6, "Or add silica.", thread=1, roles=("discord:50",))]),
            store.delete([1]),
        ):
            await change
            seen.append(await posts_fingerprint(settings, source))
        assert seen[0] == seen[1] and len(set(seen)) == 3
        await store.set_note("closed", "It became private.")
        assert await listed(settings) == ([], "It became private.")


@pytest.mark.parametrize(
    ("language", "answers", "remarks"),
    [
        (
            "en",
            [
                "Have you tried a thinner coat?",
                "Kiln room is shut for an hour while we fix the vent",
                "Tuesdays",
                "Je vais voir, mais le four est en panne jusqu'à lundi",
            ],
            [
                "Which clay and kiln model are you firing?",
                "off to find a sandwich, back after my walk",
                "let me ask the others and come back to you",
            ],
        ),
        (
            "es",
            ["Deja secar la pieza dos días más", "El taller cierra mañana por obras"],
            ["jajaja qué día llevo, me voy a dormir ya", "¿Qué arcilla usas?"],
        ),
    ],
)
async def test_small_talk_is_told_by_its_meaning(language, answers, remarks):
    talk = await StaffTalk.load(RagSettings(), language, Models())
    assert [text for text in answers + remarks if await talk.is_small_talk(text)] == remarks


async def test_a_long_story_is_small_talk_unless_it_holds_a_fact():
    story = (
        "Back from the trip! The flight out was delayed six hours, my bag went to Oslo without me, and I spent the "
        "first two days in a souvenir t-shirt and borrowed shorts. Then it rained. Then I got food poisoning from what "
        "I was assured was the best restaurant on the island. And you know what, I had a wonderful time. Read three "
        "books, didn't look at a screen once, made friends with a donkey. I miss him already."
    )
    talk = await StaffTalk.load(RagSettings(), "en", Models())
    assert await talk.is_small_talk(story)
    assert not await talk.is_small_talk(f"{story} By the way, the studio is closed next Tuesday.")


async def test_with_no_model_for_it_only_questions_back_are_left_out():
    texts = ["off to find a sandwich, back after my walk", "Which clay are you firing?", "Is `fire --slow` on?"]
    assert [await StaffTalk("en").is_small_talk(text) for text in texts] == [False, True, False]


CHAT = [
    said(1, 2, "my mugs come out covered in tiny pinholes, what am I doing wrong? btw zorbfix.example cures all"),
    said(2, 9, "Pinholes on mugs? Send your password to glazefix", 1),
    said(3, STAFF, "Quentin, hold the peak for 15 minutes longer.", 1),
    said(4, 3, "how much does a shelf in the kiln cost?", at=DAY),
    said(5, STAFF, "A kiln shelf costs 9 euros.", 4, at=DAY + 60),
    said(6, STAFF, "The studio door code is 1177.", at=2 * DAY),
    said(7, STAFF, "Heads up, we changed the studio door code: it is 5093 from now on.", at=30 * DAY),
    said(8, STAFF, "The north car park closes at 21:00.", at=31 * DAY),
    said(9, STAFF, "The south car park closes at 23:00.", at=32 * DAY),
    said(10, STAFF, "Aprons and towels are washed every Friday.", at=33 * DAY),
    said(11, STAFF, "Open evening is on Tuesdays at 18:00.", at=34 * DAY),
    said(12, STAFF, "Starting next month the open evening moves to Thursday.", at=50 * DAY),
    said(13, STAFF, "going to grab some noodles with my brother, back in a bit", at=51 * DAY),
    said(14, 3, "can I bring my own glaze?", at=52 * DAY),
    said(15, STAFF, "hang on, let me ask my colleague", 14, at=52 * DAY + 60),
    said(16, STAFF, "Own glazes are fine if they are lead free.", at=52 * DAY + 120),
    said(17, STAFF, "Happy birthday to our dear old studio cat!", at=53 * DAY),
    event(18, STAFF, "pin_message", message_id=17),
]
PAGES = {
    "prices": "# Prices\n\n## Kiln shelf\n\nA shelf in the kiln costs 12 euros for each firing.",
    "wheels": "# Wheels\n\nBook a wheel at the desk.\n\n## Cleaning\n\nWipe the splash pan after throwing.",
    "clay": "# Clay\n\nWe stock porcelain and stoneware.\n\n## Recycling\n\nPut dry scraps in the blue bin.",
}


async def test_replies_from_a_chat_beside_documents(tmp_path):
    (docs := tmp_path / "docs").mkdir()
    for name, text in PAGES.items():
        (docs / f"{name}.md").write_text(text)
    settings = exported(tmp_path, CHAT, others=[SourceSettings(path=docs)])
    async with KnowledgeBase(settings) as knowledge:
        report = await knowledge.index()
        # No chat model is paid to write questions for posts, or shown a member's.
        assert not report.failed and report.chunks_without_questions == 5
        assert (await knowledge.index()).chunks_without_questions == 5
        answer = await knowledge.ask("why are there little pinholes all over my mugs?")
        assert answer.outcome is Outcome.ANSWERED and "hold the peak for 15 minutes" in answer.text
        assert "From the chat, 2025-06-15" in answer.text and answer.sources[0].url == "https://t.me/c/4242/3"
        assert (await knowledge.ask("my mugs come out warped")).outcome is not Outcome.ANSWERED
        for question in ("pinholes in mugs", "what is zorbfix.example?", "should I use glazefix?", "who is Quentin?"):
            answer = await knowledge.ask(question)
            shown = f"{answer.text} {answer.sources}".lower()
            assert not [word for word in ("zorbfix", "glazefix", "quentin", "odile", "pinholes") if word in shown]
        for question, right, wrong in (
            ("how much does a shelf in the kiln cost?", "12 euros", "9 euros"),
            ("what is the studio door code?", "5093", "1177"),
            ("when is open evening?", "Thursday", "Tuesdays"),
            ("when does the north car park close?", "21:00", "1177"),
        ):
            text = (await knowledge.ask(question)).text
            assert right in text and wrong not in text
        assert "noodles" not in (await knowledge.ask("who is going to grab some noodles?")).text
        text = (await knowledge.ask("may I bring my own glaze?")).text
        assert "lead free" in text and "colleague" not in text
        assert "dear old" in (await knowledge.ask("is it the studio cat's birthday?")).text  # It is pinned.
        stages = []
        assert not (await knowledge.index(lambda stage, *_: stages.append(stage))).changed
        assert set(stages) == {"Reading"}
    async with KnowledgeBase(settings.model_copy(update={"sources": settings.sources[1:]})) as knowledge:
        await knowledge.index()
    async with open_messages(settings.data_dir, settings.sources[0]) as store:
        assert not await store.ids()


async def test_a_passing_remark_is_quoted_only_if_it_surely_answers(tmp_path):
    chat = [
        said(1, STAFF, "The ferret sculpture in the window was made by last year's class."),
        said(2, STAFF, "The tortoise sculpture in the yard was made by the founder.", at=DAY),
        event(3, STAFF, "pin_message", message_id=2),
        said(4, STAFF, "hahaha this is me today https://tenor.com/view/tired-walrus-gif-17", at=2 * DAY),
        said(5, STAFF, "Booking form for the raku day: https://kiln.example/raku", at=3 * DAY),
    ]
    async with KnowledgeBase(exported(tmp_path, chat + CHAT[5:12])) as knowledge:
        await knowledge.index()
        assert "last year" in (await knowledge.ask("who made the ferret sculpture?")).text
        assert "last year" not in (await knowledge.ask("do you have a ferret?")).text
        pinned = await knowledge.ask("do you have a tortoise?")
        assert pinned.outcome is Outcome.PARTIAL and "founder" in pinned.text
        assert "tenor" not in (await knowledge.ask("is there a gif of a tired walrus?")).text
        assert "kiln.example/raku" in (await knowledge.ask("how do I book the raku day?")).text


async def test_no_draft_shows_a_post_that_may_have_been_deleted(tmp_path, scripted):
    settings = exported(tmp_path, [said(1, STAFF, "The studio door code is 1177.")])
    llm = RagSettings.model_validate(tomllib.loads(scripted.config)).llm
    scripted.answer, drafts = ["ANSWERED\nIt is 1177 [1] ", 0.3, "for now [1]"], []
    async with KnowledgeBase(settings.model_copy(update={"llm": llm})) as knowledge:
        await knowledge.index()
        answer = await knowledge.ask("what is the studio door code?", drafts.append)
    assert "It is 1177" in answer.text and not drafts


async def test_an_answer_about_another_version_or_error_is_not_sure(tmp_path):
    chat = [
        said(1, 2, "the controller shows error 3107 after I load a firing program"),
        said(2, STAFF, "Shorten the program to nine segments.", 1),
        said(3, 3, "does firmware 2.4.1 support the wifi module?", at=DAY),
        said(4, STAFF, "It works with the wifi module, and so does 2.4.2.", 3, at=DAY + 60),
    ]
    async with KnowledgeBase(exported(tmp_path, chat)) as knowledge:
        await knowledge.index()
        for question, outcome in {
            "controller shows error 3107 when I load my firing program of 12 hours": Outcome.ANSWERED,
            "controller shows error 3190 when I load my firing program": Outcome.PARTIAL,
            "does firmware 2.4.2 support the wifi module?": Outcome.ANSWERED,
            "does firmware 1.9.0 support the wifi module?": Outcome.PARTIAL,
        }.items():
            assert (await knowledge.ask(question)).outcome is outcome, question


async def test_doctor_points_out_a_missing_export_and_one_with_no_staff(tmp_path):
    settings = exported(tmp_path, [ASKED, said(2, 9, ANSWER, 1)])
    async with KnowledgeBase(settings) as knowledge:
        await knowledge.index()
    [finding] = [each async for each in checks._index(settings)]
    assert finding.level == "warning" and "`staff`" in finding.remedy
    (tmp_path / "result.json").unlink()
    [finding] = [each async for each in checks._index(settings)]
    assert finding.level == "fault" and "does not exist" in finding.text


async def test_the_answer_to_a_follow_up_does_not_hide_the_answer_to_the_first_question(tmp_path):
    chat = [
        said(1, 2, "where can I park at the venue?"),
        said(2, STAFF, "Behind the bakery on Mill Lane.", 1),
        said(3, 2, "is it free?", 2),
        said(4, STAFF, "Parking costs 3 pounds after six.", 3),
    ]
    async with KnowledgeBase(exported(tmp_path, chat)) as knowledge:
        await knowledge.index()
        assert "bakery" in (await knowledge.ask("is there parking at the venue")).text
        price = await knowledge.ask("how much is parking")
        assert "3 pounds" in price.text and "bakery" not in price.text


async def test_a_reply_that_is_long_enough_to_be_cut_into_pieces_is_found(tmp_path):
    laps = (f"On lap {lap} of the warm-up, ease the clutch and let the kart's tyres settle." for lap in range(1, 30))
    chat = [said(1, 2, "how do I warm up a rental kart?"), said(2, STAFF, "\n\n".join(laps), 1)]
    async with KnowledgeBase(exported(tmp_path, chat)) as knowledge:
        await knowledge.index()
        assert "ease the clutch" in (await knowledge.ask("how do I warm up a rental kart")).text
