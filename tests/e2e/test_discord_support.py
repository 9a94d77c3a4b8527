"""The support loop on Discord: the whole process, with no chat model."""

import sqlite3
from contextlib import AsyncExitStack, closing

import pytest

from tests.fakes.discord_process import Installation
from tests.fakes.discord_server import FORUM, DiscordServer, Role, User
from tests.fakes.process import write_project

MISSING, PARAPHRASE = "Is there a student discount?", "Do students get a discount?"
REPLY = "Yes, students pay half price with a valid card."


class Community(Installation):
    def __init__(self, folder, discord, stack):
        super().__init__(folder, discord, stack)
        self.operator, self.mod = User("olga"), User("mod", roles=(discord.guild.staff_role,))
        self.role = f"<@&{discord.guild.staff_role}>"
        self.staff_room, self.forum = discord.add_channel(), discord.add_channel(FORUM)
        discord.guild.members += [self.operator, self.mod]

    async def until(self, check):
        found = await super().until(lambda: self.discord.refused or check())
        assert not self.discord.refused
        return found

    async def privately(self, acting):
        """The response to a command, button or form, which only its user may see."""
        used = await acting
        await self.until(lambda: used.text)
        assert all(message.private for message in used.messages)
        return used.text

    async def command(self, user, name, argument=None, channel=None):
        return await self.privately(self.discord.command(user, channel or self.discord.general, name, argument))

    async def with_buttons(self, channel, after=0):
        return await self.until(lambda: next((each for each in channel.from_bot[after:] if each.buttons), None))

    async def answer_to(self, message):
        return await self.with_buttons(await self.until(lambda: message.thread))

    async def ask(self, user, question):
        return await self.answer_to(await self.discord.mention(user, self.discord.general, question))


@pytest.fixture(scope="module")
async def community(tmp_path_factory):
    async with DiscordServer() as discord, AsyncExitStack() as stack:
        config = discord.config + "[support]\nburst_seconds = 0.05\n"
        community = Community(write_project(tmp_path_factory.mktemp("support"), config), discord, stack)
        await community.start()
        await community.command(community.operator, "setup", (await community.bot.logged(r"/setup ([\w-]+)"))[1])
        await community.command(community.operator, "staff add", Role(discord.guild.staff_role))
        await community.command(community.operator, "staff here", channel=community.staff_room)
        yield community


async def test_the_loop_from_gap_to_saved_answer(community):
    discord, mod, alice, bob = community.discord, community.mod, community.discord.alice, community.discord.bob
    unanswered = await community.ask(alice, MISSING)
    thread = unanswered.channel
    assert MISSING in await community.command(mod, "gaps")
    assert "Only staff" in await community.command(bob, "gaps")

    assert "have told" in await community.privately(discord.press(alice, unanswered, "Ask a human"))
    assert "already" in await community.privately(discord.press(alice, unanswered, "Ask a human"))
    [call] = community.staff_room.from_bot
    assert MISSING in call.content
    assert f"https://discord.com/channels/{discord.guild.id}/{thread.id}/{unanswered.id}" in call.content

    await discord.say(mod, thread, REPLY)
    offer = await community.with_buttons(thread, after=1)
    assert "Only staff" in await community.privately(discord.press(bob, offer, "Save answer"))
    assert MISSING in await community.command(mod, "gaps")
    assert "get it from now on" in await community.privately(discord.press(mod, offer, "Save answer"))

    answer = await community.ask(bob, PARAPHRASE)
    assert REPLY in answer.content and "Saved by mod" in answer.content
    assert "discount" not in await community.command(mod, "gaps")

    assert await community.bot.stop() == 0
    await community.start()
    assert "Thanks" in await community.privately(discord.press(bob, answer, "👍 Helpful"))
    assert "100% of 1 vote" in await community.command(mod, "stats")
    assert (discord.notified, discord.pings) == ([community.role], [call.content])


async def test_a_forum_post_gets_one_answer_from_its_title_and_a_late_body(community):
    discord = community.discord
    rules = await discord.add_thread(community.forum, community.operator, name="Rules")
    await community.command(community.operator, "helpchannel", "on", rules)
    post = await discord.add_thread(community.forum, discord.alice, name="Installing Docker")
    await community.ask(discord.bob, "When are invoices sent?")  # the bot has long seen the thread by now
    assert not post.messages and not post.typing

    await discord.open_post(post, "How do I install it on Windows?")
    answer = await community.with_buttons(post)
    assert "Docker Desktop" in answer.content
    assert "Installing Docker" in await community.privately(discord.menu(community.mod, answer, "Why this answer"))
    assert post.from_bot == [answer]


async def test_staff_teach_through_a_form_and_members_get_none(community):
    discord = community.discord
    message = await discord.say(community.mod, discord.general, "bikes go behind the boathouse")
    assert "Only staff" in await community.privately(discord.menu(discord.bob, message, "Teach Docent"))

    opened = await discord.menu(community.mod, message, "Teach Docent")
    await community.until(lambda: opened.modal)
    assert opened.form == {"Question": "", "Answer": message.content}
    typed = ("Where can I park my bicycle?", "Park your bicycle behind the old boathouse.")
    assert "get it from now on" in await community.privately(discord.submit(community.mod, opened, *typed))

    question = await discord.say(discord.alice, discord.general, "Where do I park a bicycle?")
    await discord.menu(discord.bob, question, "Ask Docent")
    answer = await community.answer_to(question)
    assert typed[1] in answer.content
    with closing(sqlite3.connect(community.folder / "data/state.db")) as db:  # It is shown before its id is stored.
        await community.until(lambda: not db.execute("SELECT 1 FROM jobs WHERE job IS NOT NULL").fetchall())
    assert "Retracted" in await community.privately(discord.menu(community.mod, answer, "Retract answer"))
    assert not question.thread.from_bot
