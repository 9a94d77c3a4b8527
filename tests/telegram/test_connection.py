"""Starting, outlasting an outage, and stopping."""

import asyncio
import logging
import traceback

import pytest

from bot.core.commands import GROUPS
from rag import DocentError
from tests.fakes.process import eventually
from tests.fakes.telegram_rig import Rig
from tests.fakes.telegram_server import TOKEN, ApiError, TelegramServer


@pytest.mark.parametrize("privacy", [True, False])
async def test_start_up(idle, caplog, privacy):
    caplog.set_level(logging.DEBUG)
    idle.server.privacy, idle.server.webhook = privacy, True
    async with idle.running():
        await idle.hear("/ask@docent_bot what?")
    for_members = {"ask", "new", "help", "forget", "setup", "sources"}
    assert {scope: set(names) for scope, names in idle.server.menus.items()} == {
        "default": for_members,
        "all_chat_administrators": set(GROUPS),
        "all_private_chats": for_members,
    }
    assert "Telegram: connected as @docent_bot" in caplog.messages
    assert ("won't arrive" in caplog.text and "/setprivacy" in caplog.text) == privacy
    assert TOKEN not in caplog.text and "remove" not in caplog.text


@pytest.mark.parametrize("token", ["4242:wrong-secret", "4242:wrong-secret\nmore"])
async def test_a_bad_token_is_one_line_that_does_not_show_it(idle, token):
    with pytest.raises(DocentError, match=r"^Telegram rejected the token.*TELEGRAM_TOKEN.*$") as caught:
        await Rig(idle.server, token).platform.run(asyncio.Event())
    assert "wrong-secret" not in "".join(traceback.format_exception(caught.value))


async def test_outages_conflicts_and_a_failed_menu_do_not_stop_it(idle, caplog):
    conflict = ApiError(409, "Conflict: terminated by other getUpdates request")
    idle.server.fail("getMe", 502, "drop", 503)
    idle.server.fail("setMyCommands", 500)
    idle.server.fail("getUpdates", conflict, conflict, None, conflict)
    async with idle.running():
        assert [(await idle.hear(text)).text for text in ("one", "two")] == ["one", "two"]
    assert [caplog.text.count(line) for line in ("cannot reach", "409 conflict", "command menu")] == [1, 1, 1]
    assert TOKEN not in caplog.text and "Traceback" not in caplog.text


async def test_it_can_be_stopped_while_the_server_is_down(idle):
    idle.server.fail("getMe", *[502] * 100)
    async with idle.running() as task:
        await eventually(lambda: len(idle.server.called("getMe")) > 1)
    assert task.result() is None and idle.server.called("getUpdates") == []


async def test_a_revoked_telegram_token_does_end_it(monkeypatch):
    async with TelegramServer() as server:
        server.fail("getUpdates", refusal := ApiError(401, "Unauthorized"))
        server.fail("getMe", None, refusal)
        with pytest.raises(DocentError, match="rejected the token"):
            await Rig(server).platform.run(asyncio.Event())


async def test_telegram_is_not_listening_while_its_polls_fail(solo):
    assert solo.platform.is_listening
    solo.server.fail("getUpdates", *[502] * 10_000)
    await solo.hear("ends the poll under way")
    await eventually(lambda: not solo.platform.is_listening)
    solo.server.mend()
    await eventually(lambda: solo.platform.is_listening)
