"""The support loop on Telegram: the whole process, with no chat model."""

from tests.fakes.process import running, write_project
from tests.fakes.telegram_server import TOKEN, TelegramServer

MISSING, PARAPHRASE = "Is there a student discount?", "Do students get a discount?"
REPLY = "Yes, students pay half price with a valid card."


class Group:
    def __init__(self, telegram, *members):
        self.telegram, self.chat, self.bot = telegram, telegram.group(*members), None

    async def until(self, check):
        return await self.bot.until(check, lambda: self.chat.sent)

    async def say(self, user, text, **fields):
        """Returns the bot's reply."""
        message = self.telegram.say(self.chat, user, text, **fields)
        return (await self.until(lambda: self.chat.replies_to(message)))[0]

    async def privately(self, user, command):
        """Sends a command in the group, and returns what arrives in the user's private chat."""
        private = self.telegram.private(user)
        before, public = len(private.sent), list(self.chat.sent)
        self.telegram.say(self.chat, user, command)
        [report] = await self.until(lambda: private.sent[before:])
        assert self.chat.sent == public
        return report.text

    async def press(self, user, sent, label):
        """Returns the alert."""
        press = self.telegram.press(sent, user, await self.until(lambda: sent.action(label)))
        await self.until(lambda: press in self.telegram.press_answers)
        return self.telegram.press_answers[press].get("text", "")


async def test_the_loop_from_gap_to_saved_answer(tmp_path):
    async with TelegramServer() as telegram:
        olga, mod, ann, ben = map(telegram.user, ("Olga", "Mod", "Ann", "Ben"))
        group = Group(telegram, olga, mod, ann, ben)
        write_project(tmp_path, telegram.config)
        async with running(tmp_path, TELEGRAM_TOKEN=TOKEN) as group.bot:
            code = (await group.bot.logged(r"/setup ([\w-]+)"))[1]
            await group.say(olga, f"/setup {code}")
            await group.say(olga, "/staff add", reply_to=telegram.say(group.chat, mod, "Morning")["message_id"])

            unanswered = await group.say(ann, f"/ask {MISSING}")
            await group.until(lambda: unanswered.buttons)
            assert MISSING in await group.privately(mod, "/gaps")
            assert "Only staff" in (await group.say(ben, "/gaps")).text

            assert "have told" in await group.press(ann, unanswered, "Ask a human")
            assert "already" in await group.press(ann, unanswered, "Ask a human")
            [call] = [sent for sent in group.chat.sent if sent.styled("text_mention")]
            assert call.text.startswith("Mod\n") and MISSING in call.text
            link = f"https://t.me/c/{int(str(group.chat.id).removeprefix('-100'))}/{unanswered.id}"
            assert [entity["url"] for entity in call.entities if "url" in entity] == [link]

            offer = await group.say(mod, REPLY, reply_to=unanswered.reply_to)
            assert "Only staff" in await group.press(ben, offer, "Save answer")
            assert MISSING in await group.privately(mod, "/gaps")
            assert "get it from now on" in await group.press(mod, offer, "Save answer")

            answer = await group.say(ben, f"/ask {PARAPHRASE}")
            assert REPLY in answer.text and "Saved by Mod" in answer.text
            assert await group.privately(mod, "/gaps") == "No open gaps."
            assert await group.bot.stop() == 0

        async with running(tmp_path, TELEGRAM_TOKEN=TOKEN) as group.bot:
            await group.bot.logged("Telegram: connected")
            assert "Thanks" in await group.press(ben, answer, "👍 Helpful")
            assert "100% of 1 vote" in await group.privately(mod, "/stats")
        assert telegram.pings == [mod["id"]]
