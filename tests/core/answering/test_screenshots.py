"""Members' screenshots, read by the real reader."""

import io

import pytest
from PIL import Image

from bench.screenshots import as_jpeg, terminal
from bot.core.messages import Attachment
from tests.fakes.chat import ANN, PUBLIC, chatting

ERROR = "ERROR webhook delivery failed, will retry"


def sent(data, size=None):
    return (Attachment("shot", size or len(data), data.decode("latin-1"), is_image=True),)


def blank(width, height):
    Image.new("1", (width, height)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


SHOT = sent(as_jpeg(terminal(["$ hooks send", ERROR])))


async def test_a_screenshot_is_a_question_and_one_that_is_not_read_gets_a_plain_line(tmp_path):
    async with chatting(tmp_path, PUBLIC + "[limits]\nper_person = 6\n[support]\nburst_seconds = 0\n") as chat:
        reply = (await chat.say(ANN, "", attachments=SHOT)).text
        assert reply.startswith(f"I read this in your picture:\n```\n{ERROR}\n```") and "five times" in reply
        for picture, line in [
            (sent(blank(60, 60)), "no text"),
            (sent(blank(6000, 5000)), "25 megapixels"),
            (sent(b"", 11 * 10**6), "10 MB"),
            (sent(b"junk"), "couldn't read"),
        ]:
            reply = (await chat.say(ANN, "", attachments=picture)).text
            assert line in reply and "\n" not in reply
        reply = (await chat.say(ANN, "What is the maximum supply?", attachments=sent(b"junk") * 4)).text
        assert "couldn't read" in reply and "up to 3 files" in reply and "84 million" in reply
        assert (await chat.say(ANN, "", attachments=SHOT)).text == chat.docent.knowledge.phrases("too_many", limit=6)


@pytest.mark.parametrize(
    ("model", "secret", "is_shown"), [("gpt-4o", False, True), ("gpt-4o", True, False), ("scripted", False, False)]
)
async def test_a_model_with_vision_sees_a_picture_that_holds_no_secret(tmp_path, scripted, model, secret, is_shown):
    picture = sent(as_jpeg(terminal([f"{ERROR} password=Tr4vel9Mug77"]))) if secret else SHOT
    config = PUBLIC + scripted.config.replace("scripted", model) + "[index]\nquestions = 0\n"
    async with chatting(tmp_path, config) as chat:
        reply = (await chat.say(ANN, "what now?", attachments=picture)).text
        stored = str(await chat.docent.db.run("SELECT * FROM turns")) + str(
            await chat.docent.db.run("SELECT * FROM jobs")
        )
    assert [call.kind for call in scripted.calls if "image_url" in str(call.body)] == ["answer"] * is_shown
    assert ERROR in scripted.prompts("answer")[0] and ("hold a secret" in reply) == secret
    assert "Tr4vel" not in reply + stored + str(scripted.calls) and "JFIF" not in stored


async def test_reading_pictures_can_be_turned_off(tmp_path):
    async with chatting(tmp_path, PUBLIC + "[limits]\npicture_mb = 0\n") as chat:
        assert "can't read images" in (await chat.say(ANN, "", attachments=SHOT)).text
